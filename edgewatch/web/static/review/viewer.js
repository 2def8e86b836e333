// An item's frames, with heat and boxes, and the nearest ordinary frame to flip against.
import { boxMark, detectionMarks, heatMap } from "../components/marks.js";
import { button, empty } from "../components/parts.js";
import { Stage } from "../components/stage.js";
import { fill, h, redraw } from "../lib/dom.js";
import { dateTime } from "../lib/format.js";
import { imageOf } from "./queue.js";

// The choice of layers lasts from item to item.
const layers = { heat: true, boxes: true };

export const frameStrip = (frames, current, choose, isDone = () => false) => frames.length > 1 &&
  h(".strip", frames.map((frame, i) => h("button", {
    type: "button", class: isDone(frame) ? "done" : "", title: dateTime(frame.time), "aria-label": `Frame ${i + 1}`,
    "aria-pressed": frame === current, onclick: () => choose(frame),
  }, h("img", { src: imageOf(frame.id, 320), alt: "" }))));

export function viewer(item) {
  if (!item.frames.length) {
    const why = item.reasons.includes("offline") ? "The camera gave no frame for this item." : "Its frames have expired, or were erased.";
    return { element: h(".viewer", empty("camera", "No picture", why)), keys: {} };
  }
  const media = h("div");
  const note = h(".stage-note");
  const tools = h(".viewer-tools");
  const stage = new Stage(item.frames[0].size_wh, media);
  let frame, ordinary, heat, flipped;
  stage.element.append(note);

  function choose(chosen) {
    frame = chosen;
    flipped = false;
    heat = heatMap(frame.heat, frame.size_wh);
    const comparable = [frame, ...item.frames].find((other) => other.has_ordinary);
    ordinary = comparable && h("img", { src: `api/frames/${comparable.id}/ordinary`, alt: "The nearest ordinary frame" });
    fill(media, h("img", { src: imageOf(frame.id), alt: `${item.camera} at ${dateTime(frame.time)}` }), heat, ordinary);
    stage.resize(frame.size_wh);
    draw();
  }

  function draw() {
    if (heat) heat.hidden = !layers.heat;
    if (ordinary) ordinary.hidden = !flipped;
    note.textContent = flipped ? "Nearest ordinary frame" : "";
    const boxes = frame.label?.boxes.length ? frame.label.boxes : (frame.detections ?? []);
    fill(stage.overlay, layers.boxes && [
      !flipped && detectionMarks(boxes, item.look_for),
      // A little wider, because a doubted box is its own region and would hide it.
      frame.regions.map(({ xyxy }) => boxMark(xyxy.map((edge, i) => edge + (i < 2 ? -1 : 1) * frame.size_wh[0] / 200), { kind: "flagged" })),
    ]);
    const toggle = (text, symbol, key, pressed, available) =>
      button(text, keys[key.toLowerCase()], { icon: symbol, key, kind: "quiet small", "aria-pressed": pressed && !!available, disabled: !available });
    redraw(tools,
      h(".row", toggle("Heat", "heat", "H", layers.heat, heat), toggle("Boxes", "box", "B", layers.boxes, true),
        toggle("Ordinary", "flip", "F", flipped, ordinary)),
      frameStrip(item.frames, frame, choose));
  }

  const step = (by) => () => choose(item.frames.at((item.frames.indexOf(frame) + by) % item.frames.length));
  const keys = {
    ...stage.keys,
    h: () => ((layers.heat = !layers.heat), draw()),
    b: () => ((layers.boxes = !layers.boxes), draw()),
    f: () => ((flipped = !!ordinary && !flipped), draw()),
    arrowleft: step(-1),
    arrowright: step(1),
  };
  choose(item.frames.find(({ id }) => id === item.verdict?.frame_id) ?? item.frames[0]);
  return { element: h(".viewer", stage.element, tools), keys, frame: () => frame };
}
