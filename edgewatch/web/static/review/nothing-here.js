// What to say, and what to offer, when the list is empty.
import { button, empty } from "../components/parts.js";
import { path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { retrainNow } from "../models/retrain.js";

const OTHER_STATES = {
  reviewed: ["Nothing reviewed yet", "Each verdict appears here with who gave it and when, and can be undone."],
  accepted: ["No accepted changes", "When a change lasts a week and nobody reviews it, edgewatch lets it join the reference. It then appears here, where you can undo that."],
  displaced: ["Nothing displaced", "When a day has more items than a camera's budget, the weaker ones move here."],
};

export const noCameras = () => empty("camera", "No cameras yet",
  ["Start watching one with ", h("code", "edgewatch run rtsp://…"), ", or try ", h("code", "edgewatch demo"), "."]);

export const itemNotHere = () => empty("search", "This item is not here",
  "If its alert has only just come, it will appear in a moment. Otherwise it has been removed.",
  h("a.button", { href: "#/review" }, "Go to the list"));

export function nothingHere({ state, camera, reason }, cameras) {
  if (!cameras.length) return noCameras();
  if (reason === "teach" && camera && !state) {
    return empty("spark", "No frames left to label", `Train ${camera}'s model on what you have checked. It goes live only if it is better.`,
      button("Retrain now", () => retrainNow(camera), { kind: "primary" }));
  }
  if (reason || (camera && state)) return empty("search", "No items match", "Choose all cameras and all reasons to see the rest.");
  if (state) return empty("inbox", ...OTHER_STATES[state]);
  const shown = cameras.filter(({ name }) => !camera || name === camera);
  const troubled = shown.find(({ watched, status }) => !watched || !status.up);
  const learning = shown.find(({ status }) => status.learning);
  const visit = ({ name }) => h("a.button", { href: path`#/cameras/${name}` }, "See the camera");
  if (troubled) return empty("warning", "Nothing to review", `But ${troubled.name} is not being watched just now, so nothing new can come from it.`, visit(troubled));
  if (learning) return empty("spark", "Still learning", `${learning.name} is learning what is ordinary. Items will appear here by themselves.`, visit(learning));
  return empty("check", "All clear", "Nothing waits for you. New items appear here by themselves, and a quiet day lists none.",
    h("a.button", { href: "#/cameras" }, "See the cameras"));
}
