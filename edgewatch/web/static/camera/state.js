// How a camera is doing, in a word and in a sentence.
import { badge, notice } from "../components/parts.js";
import { h } from "../lib/dom.js";
import { REASONS } from "../review/words.js";

/** A camera as it must be shown while the server does not answer. */
export const unreachable = (camera) => ({ ...camera, watched: false, isUnreachable: true });

export function cameraBadges({ watched, status, isUnreachable }) {
  const state = isUnreachable ? ["Unknown", "warn"] : !watched ? ["Not watched"] : !status.up ? ["Offline", "bad"]
    : status.faults?.length ? [REASONS[status.faults[0]].name, "bad"] : status.learning ? ["Learning", "info"] : ["Watching", "good"];
  return [badge(...state), status.simulated && badge("Simulated", "", "Drawn by edgewatch's simulator, on a fast clock")];
}

export function cameraNotices({ watched, status, isUnreachable }) {
  if (isUnreachable) return null;
  if (!watched && status.runner && status.up) return notice("bad", `The runner ${status.runner} has stopped reporting. If it is only cut off from the database, it still watches and alerts, and its items arrive when it is back.`);
  if (!watched) return notice("info", "Nothing is watching this camera now, so it raises no items and no alerts. Start ", h("code", "edgewatch run"), " to watch it.");
  return [
    status.problem && notice("bad", status.problem),
    status.detector_problem && notice("bad", status.detector_problem),
    status.up && status.learning && notice("info", "This camera is learning what is usual in the present conditions. Until it knows, nothing counts as unusual. Rules work already."),
  ];
}

export const novelty = ({ distance, threshold }) => (distance != null && threshold ? `${(distance / threshold).toFixed(2)}×` : "Unknown");

/** A typed class as the camera and its model spell it, so that "Person" does not become a new class. */
export const spelled = (typed, { look_for: own, status }) =>
  [...own, ...status.stock_classes].find((name) => name.toLowerCase() === typed.trim().toLowerCase()) ?? typed.trim();
