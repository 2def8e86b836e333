// The two steps on whole frames: drawing a first box, and adding what was missed.
import { boxMark } from "../components/marks.js";
import { button, card } from "../components/parts.js";
import { Stage } from "../components/stage.js";
import { boxDrag } from "../editors/drags.js";
import { area, holds, iou } from "../lib/boxes.js";
import { fill, h, svg } from "../lib/dom.js";
import { dateTime } from "../lib/format.js";
import { SAME_PLACE } from "./draft.js";
import { imageOf } from "./proposals.js";

const LEAST_SUGGESTED = 0.25;
const MOST_UNSURE = 5;
const DOUBLE_PRESS_MS = 600;

/** A frame to drag boxes on. `marks()` gives what is drawn on it. */
function canvas(frame, { marks = () => [], drawn, tapped }) {
  const stage = new Stage(frame.size_wh, h("img", { src: imageOf(frame), alt: `The camera on ${dateTime(frame.time)}` }));
  const dragged = svg("g");
  const draw = () => fill(stage.overlay, marks(), dragged);
  stage.tool = (point) => boxDrag(stage, point, {
    preview: (xyxy) => fill(dragged, xyxy && boxMark(xyxy, { kind: "selected" })),
    done: (xyxy) => (drawn(xyxy), draw()),
    tapped: () => (tapped?.(point), draw()),
  });
  draw();
  return h(".teach-canvas", stage.element);
}

export async function drawStep(draft, { go, position }) {
  if (!draft.frames.length) await draft.addFrames();
  const frame = draft.frames[position % draft.frames.length];
  return card({ title: "Draw one box", hint: `Drag a tight box around one “${draft.label}”. Things that look like it are then proposed.`,
    actions: button("Another picture", () => go("draw", position + 1), { disabled: draft.frames.length < 2 }) },
    canvas(frame, { drawn: (xyxy) => (draft.startFrom(frame, xyxy), go("grid")) }));
}

/** The boxes that one press adds: this frame's unsure ones, and places where the thing stands in several others. */
function suggestions(draft, frame) {
  const standing = draft.groups.map((group) => group.filter(({ box }) => box.right)).filter((group) => group.length > 2);
  const unsure = frame.boxes.filter((box) => box.right == null && box.confidence >= LEAST_SUGGESTED).sort((a, b) => b.confidence - a.confidence);
  const offered = [];
  for (const { xyxy } of [...standing.map(([{ box }]) => box), ...unsure.slice(0, MOST_UNSURE)]) {
    const taken = [...offered, ...frame.boxes.filter((box) => box.right != null)];
    if (taken.every((other) => iou(other.xyxy, xyxy) < SAME_PLACE)) offered.push({ xyxy });
  }
  return offered;
}

export function wholeStep(draft, { go, position, train }) {
  const frame = draft.frames.find(({ id }) => id === draft.wholeIds[position]);
  const isLast = position === draft.wholeIds.length - 1;
  const kept = () => frame.boxes.filter((box) => box.right);

  function add(xyxy) {
    frame.boxes.push({ xyxy, confidence: 1, right: true });
    draft.keep();
  }

  function tapped(point) {
    const [box] = [...kept(), ...suggestions(draft, frame)].filter(({ xyxy }) => holds(xyxy, point)).sort((a, b) => area(a.xyxy) - area(b.xyxy));
    if (!box?.right) return box && add(box.xyxy);
    // A box is also taken off to be drawn again, so its place is not known to be empty.
    frame.boxes.splice(frame.boxes.indexOf(box), 1, { xyxy: box.xyxy, confidence: draft.threshold - 0.01 });
    draft.keep();
  }

  const finish = (whole) => () => {
    frame.whole = whole;
    draft.keep();
    return isLast ? train() : go("whole", position + 1);
  };
  const buttons = [
    button(isLast ? "Skip it, and train" : "Skip this picture", finish(false), { disabled: true }),
    button(isLast ? "All are boxed: train" : "All are boxed", finish(true), { kind: "primary", disabled: true }),
  ];
  // The second half of a double press must not vouch for a picture that has not been seen.
  setTimeout(() => buttons.forEach((element) => (element.disabled = false)), DOUBLE_PRESS_MS);
  const marks = () => [
    suggestions(draft, frame).map(({ xyxy }) => boxMark(xyxy, { kind: "doubtful" })),
    kept().map(({ xyxy }) => boxMark(xyxy, { colour: "#17d4b6" })),
  ];
  const hint = `Every “${draft.label}” needs a green box, and nothing else does. Drag to draw one, press a dashed one to accept it, or press a green one to remove it.`;
  return card({ title: `Add what was missed: picture ${position + 1} of ${draft.wholeIds.length}`, hint },
    canvas(frame, { marks, drawn: add, tapped }),
    h(".row.end", buttons));
}
