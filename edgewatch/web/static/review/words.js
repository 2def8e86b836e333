// How items, their reasons and their faults are put to the reviewer.
import { badge } from "../components/parts.js";
import { duration } from "../lib/format.js";

const NOTHING_WATCHED = "Nothing is watched on this camera, and its rules cannot alert.";
const ONLY_RULES = "Rules still alert, but nothing unusual is found on this camera.";
const AFTER_GOOD_PICTURES = "This clears by itself after 30 s of good pictures.";
const fault = (name, title, ...advice) => ({ name, tone: "bad", title, advice: advice.join(" ") });

/** A fault's `advice` says what is not being watched, what to do, and whether it clears by itself. */
export const REASONS = {
  rule: { name: "Rule", tone: "bad", title: "A rule alerted" },
  far: { name: "Unusual", tone: "warn", title: "Something unusual" },
  doubt: { name: "Unsure", tone: "info", title: "The model is unsure" },
  audit: { name: "Spot check", tone: "", title: "A spot check of the model" },
  teach: { name: "To label", tone: "accent", title: "A picture to label" },
  covered: fault("Covered", "The camera is covered", NOTHING_WATCHED, "Clear what is in front of the lens.", AFTER_GOOD_PICTURES),
  blurred: fault("Blurred", "The picture is blurred", ONLY_RULES, "Clean the glass, or focus the lens.", AFTER_GOOD_PICTURES),
  moved: fault("Moved", "The camera has moved", "Nothing unusual is found on this camera, and its zones may be in the wrong place.",
    "This clears by itself only if the camera is put back. To keep it where it is, an admin accepts the new view."),
  dark: fault("Dark", "The picture is dark", NOTHING_WATCHED, "Check the lights and the camera's night mode.", AFTER_GOOD_PICTURES),
  frozen: fault("Frozen", "The picture is frozen", NOTHING_WATCHED, "Restart the camera, or the recorder that passes it on.", AFTER_GOOD_PICTURES),
  offline: fault("Offline", "The camera is offline", NOTHING_WATCHED, "Check its power, its cable and its password.", "This clears by itself with the first picture."),
};

export const CHANGES = {
  appeared: { name: "Appeared", title: "Something appeared" },
  removed: { name: "Removed", title: "Something was removed" },
  motion: { name: "Unusual motion", title: "Something moved unusually" },
  scene: { name: "Scene changed", title: "The scene changed" },
};

const reasonsOf = (item) => Object.keys(REASONS).filter((reason) => item.reasons.includes(reason));
export const faultOf = (item) => reasonsOf(item).find((reason) => REASONS[reason].advice);
export const reasonBadges = (item) => reasonsOf(item).map((reason) => badge(REASONS[reason].name, REASONS[reason].tone, REASONS[reason].title));
export const headline = (item) => item.title || item.details.rule || (CHANGES[item.change] ?? REASONS[reasonsOf(item)[0]])?.title || "Item";

/** An item goes on only while its camera is watched: one of replayed footage ended with the footage. */
export const goesOn = (item, camera) => item.ongoing && !!camera?.watched;

export function lasted(item, camera) {
  const seconds = (new Date(item.last_seen) - new Date(item.time)) / 1000;
  if (seconds < 1) return goesOn(item, camera) ? "just begun" : "one picture";
  return goesOn(item, camera) ? `${duration(seconds)} so far` : duration(seconds);
}
