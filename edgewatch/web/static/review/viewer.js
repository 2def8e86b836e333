// An item's pictures, with heat and boxes, and the pictures before and after to flip against.
import { boxMark, detectionMarks, heatMap } from "../components/marks.js";
import { button, empty } from "../components/parts.js";
import { Stage } from "../components/stage.js";
import { holds, middle } from "../lib/boxes.js";
import { fill, h, redraw } from "../lib/dom.js";
import { dateTime, exactTime } from "../lib/format.js";
import { clipButton, recordingLink } from "./clip.js";
import { imageOf } from "./queue.js";
import { comparisons, story } from "./story.js";
import { boxesOf } from "./verdicts.js";

// The choice of layers lasts from item to item.
const layers = { heat: false, boxes: true };

const inTimeOrder = (frames) => frames.toSorted((a, b) => new Date(a.time) - new Date(b.time));

export const frameStrip = (frames, current, choose, isDone = () => false) => frames.length > 1 &&
  h(".strip", inTimeOrder(frames).map((frame, i) => h("button", {
    type: "button", class: isDone(frame) ? "done" : "", title: exactTime(frame.time), "aria-label": `Picture ${i + 1}`,
    "aria-pressed": frame === current, onclick: () => choose(frame),
  }, h("img", { src: imageOf(frame.id, 320), alt: "" }))));

/** A little wider than the region, because a box that the model is unsure of is its own region and would hide it. */
export const regionMarks = (frame, kind = "flagged") =>
  frame.regions.map(({ xyxy }) => boxMark(xyxy.map((edge, i) => edge + (i < 2 ? -1 : 1) * frame.size_wh[0] / 200), { kind }));

/** After a verdict, the model's boxes stay only where the person did not check. */
function boxesToShow(item, frame) {
  const { label, detections } = frame;
  const isChecked = (box) => label.classes.includes(box.label) && label.areas.some((area) => holds(area, middle(box.xyxy)));
  return item.verdict && label ? [...label.boxes, ...(detections ?? []).filter((box) => !isChecked(box))] : boxesOf(frame);
}

function tally(boxes) {
  const sure = boxes.filter((box) => box.confident !== false);
  const counts = [...Map.groupBy(sure, (box) => box.label)].map(([label, found]) => `${found.length} ${label}`);
  return (counts.join(", ") || "no boxes") + (boxes.length > sure.length ? `, and ${boxes.length - sure.length} unsure` : "");
}

/** `onframe(frame)` is called with each picture that is chosen, the first too. `shown` resolves once that has loaded. */
export function viewer(item, firstId, onframe) {
  if (!item.frames.length) {
    const why = item.reasons.includes("offline") ? "The camera gave no picture for this item." : "Its pictures have expired, or were erased.";
    onframe(undefined);
    return { element: h(".viewer", empty("camera", "No picture", why)), keys: {} };
  }
  const [media, note, tools] = [h("div"), h(".stage-note"), h(".viewer-tools")];
  const stage = new Stage(item.frames[0].size_wh, media);
  const { before } = comparisons(item);
  const image = h("img");
  let frame, heat, compared;
  stage.element.append(note);

  function choose(chosen) {
    frame = chosen;
    heat = heatMap(frame.heat, frame.size_wh);
    Object.assign(image, { src: imageOf(frame.id), alt: `${item.camera} at ${dateTime(frame.time)}` });
    stage.resize(frame.size_wh);
    compare(null);
    onframe(frame);
  }

  function compare(picture) {
    compared = picture;
    draw();
  }

  function draw() {
    fill(media, image, layers.heat && heat, compared && h("img", { src: compared.src, alt: compared.name }));
    const { time } = compared ?? frame;
    const boxes = boxesToShow(item, frame);
    note.textContent = [compared?.name, time && exactTime(time), !compared && (frame.label || frame.detections) && tally(boxes)].filter(Boolean).join(" · ");
    fill(stage.overlay, layers.boxes && [!compared && detectionMarks(boxes, item.look_for), regionMarks(frame)]);
    const toggle = (text, symbol, key, pressed) =>
      button(text, keys[key.toLowerCase()], { icon: symbol, key, kind: "quiet small", "aria-pressed": pressed });
    redraw(tools,
      h(".row", clipButton(item), recordingLink(item), before && toggle(before.name, "flip", "F", compared?.src === before.src), toggle("Boxes", "box", "B", layers.boxes),
        heat && toggle("Heat", "heat", "H", layers.heat)),
      frameStrip(item.frames, frame, choose));
  }

  const frames = inTimeOrder(item.frames);
  const step = (by) => () => choose(frames.at((frames.indexOf(frame) + by) % frames.length));
  const keys = {
    ...stage.keys,
    h: () => ((layers.heat = !layers.heat), draw()),
    b: () => ((layers.boxes = !layers.boxes), draw()),
    f: () => compare(compared ? null : before),
    arrowleft: step(-1),
    arrowright: step(1),
  };
  choose(item.frames.find(({ id }) => id === firstId) ?? item.frames[0]);
  const lead = story(item, (picture) => (picture ? compare(picture) : choose(item.frames[0])));
  return { element: h(".pictures", lead, h(".viewer", stage.element, tools)), keys, frame: () => frame, shown: image.decode().catch(() => {}) };
}
