// How a camera is doing, in a word and in a sentence.
import { badge, notice } from "../components/parts.js";
import { h } from "../lib/dom.js";
import { REASONS } from "../review/words.js";

/** A camera as it must be shown while the server does not answer. */
export const unreachable = (camera) => ({ ...camera, watched: false, isUnreachable: true });

/** False for one that has only recordings, or that the config file no longer names. */
export const isSetUp = (camera) => camera.watched || camera.source !== null || camera.config_keys !== null;

function stateOf(camera) {
  const { watched, status } = camera;
  if (camera.isUnreachable) return ["Unknown", "warn"];
  if (camera.paused) return ["Paused"];
  if (camera.needs_source) return ["Needs its password", "bad"];
  if (!watched) return isSetUp(camera) ? ["Not watched", "warn"] : ["Recordings only"];
  if (!status.up) return ["Offline", "bad"];
  return status.faults?.length ? [REASONS[status.faults[0]].name, "bad"] : status.learning ? ["Learning", "info"] : ["Watching", "good"];
}

export const cameraBadges = (camera) =>
  [badge(...stateOf(camera)), camera.status.simulated && badge("Simulated", "", "Drawn by edgewatch's simulator, on a fast clock")];

const UNWATCHED = "Nothing on it is watched, and its rules cannot alert.";
/** A model that is on its way is no fault. */
const ON_ITS_WAY = /^(Downloading|Preparing) the /;

export function cameraNotices(camera) {
  const { watched, status } = camera;
  if (camera.isUnreachable) return null;
  if (camera.paused) return notice("info", `This camera is paused. ${UNWATCHED}`);
  if (camera.needs_source) return notice("bad", `This camera's password cannot be read without the key that it was saved with, as after a restore. ${UNWATCHED} An admin gives its address and login again under Settings.`);
  if (!isSetUp(camera)) return notice("info", "This camera has only what was stored earlier. An admin can give it a source, or remove it, under Settings.");
  if (!watched && status.runner && status.up) return notice("bad", `The machine ${status.runner} has stopped reporting. If it is only cut off from the database, it still watches and alerts, and its items arrive when it is back.`);
  if (!watched) return notice("info", "This camera is not being watched. If it was just added or resumed, that takes a few seconds. Otherwise start ", h("code", "edgewatch run"), ".");
  return [
    // Once the camera is Offline, the fault's own notice gives the cause.
    status.problem && !status.faults?.includes("offline") && notice("bad", status.problem),
    status.detector_problem && notice(ON_ITS_WAY.test(status.detector_problem) ? "info" : "bad", status.detector_problem),
    status.up && status.learning && notice("info", "This camera is learning what is usual in the present conditions. Until it knows, nothing counts as unusual. Rules work already."),
  ];
}

export function sceneNow({ watched, status: { up, learning, distance, threshold } }) {
  if (!watched || !up || distance == null || !threshold) return "Not known";
  return learning ? "Being learnt" : distance > threshold ? "Unusual" : "As usual";
}

/** A typed class as the camera and its model spell it, so that "Person" does not become a new class. */
export const spelled = (typed, { look_for: own, status }) =>
  [...own, ...status.stock_classes].find((name) => name.toLowerCase() === typed.trim().toLowerCase()) ?? typed.trim();
