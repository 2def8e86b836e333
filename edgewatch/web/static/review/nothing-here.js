// What to say, and what to offer, when the list is empty.
import { isSetUp } from "../camera/state.js";
import { button, empty } from "../components/parts.js";
import { path, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { retrainNow } from "../models/retrain.js";
import { noCameras } from "../setup/first-steps.js";
import { narrowedBy } from "./filters.js";

export { noCameras };

const OTHER_STATES = {
  reviewed: ["Nothing reviewed yet", "Each verdict appears here with who gave it and when, and can be undone."],
  accepted: ["No accepted changes", "When a change lasts a week and nobody reviews it, edgewatch takes it as usual. It then appears here, where you can undo that."],
  displaced: ["Nothing left out", "When a camera finds more than its items a day, the weaker ones move here."],
  weather: ["No weather or light", "Flare, glare, shadow, cloud, fog, drops and insects are kept here. They raise no alert."],
};

export const itemNotHere = () => empty("search", "This item is not here",
  "If its alert has only just come, it will appear in a moment. Otherwise it has been removed.",
  h("a.button", { href: "#/review" }, "Go to the list"));

export function nothingHere(filters, cameras) {
  const { state, camera, reason } = filters;
  if (!cameras.length) return noCameras();
  if (reason === "teach" && camera && !state) {
    return empty("spark", "No pictures left to label", `Train ${camera}'s model on what you have checked. It goes live only if it is better.`,
      button("Retrain now", () => retrainNow(camera), { kind: "primary" }));
  }
  if (narrowedBy(filters).some((name) => name !== "camera" || state)) {
    return empty("search", "No items match", "Clear the filters to see the rest.", h("a.button", { href: withQuery("#/review", { state }) }, "Clear the filters"));
  }
  if (state) return empty("inbox", ...OTHER_STATES[state]);
  const chosen = cameras.filter(({ name }) => !camera || name === camera);
  const shown = chosen.some(isSetUp) ? chosen.filter(isSetUp) : chosen;
  const troubled = shown.find(({ watched, status }) => !watched || !status.up || status.faults?.length);
  const learning = shown.find(({ status }) => status.learning);
  const visit = ({ name }) => h("a.button", { href: path`#/cameras/${name}` }, "See the camera");
  if (troubled) return empty("warning", "Nothing to review", `But ${troubled.name} is not being watched just now, so nothing new can come from it.`, visit(troubled));
  if (learning) return empty("spark", "Still learning", `${learning.name} is learning what is usual. Items will appear here by themselves.`, visit(learning));
  return empty("check", "All clear", "Nothing waits for you. New items appear here by themselves, and a quiet day lists none.",
    h("a.button", { href: "#/cameras" }, "See the cameras"));
}
