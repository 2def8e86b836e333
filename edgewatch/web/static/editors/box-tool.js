// Drawing, picking, moving and resizing a sheet's boxes on the stage.
import { boxMark, colourOf, handleMark } from "../components/marks.js";
import { area, bounds, clamp, corners, holds, middle, stepWithin } from "../lib/boxes.js";
import { fill, svg } from "../lib/dom.js";
import { regionMarks } from "../review/viewer.js";
import { boxDrag, nearest, reach, stepDrag } from "./drags.js";

/** The edges that each handle moves, as positions in [left, top, right, bottom]. Corners come first. */
const HANDLES = [[0, 1], [2, 1], [2, 3], [0, 3], [0], [1], [2], [3]];
const NARROWEST_CAPTIONED = 56;

function handlePoints(xyxy, unit) {
  const [left, top, right, bottom] = xyxy;
  const [x, y] = middle(xyxy);
  const roomy = Math.min(right - left, bottom - top) > 44 * unit;
  return [...corners(xyxy), ...(roomy ? [[left, y], [x, top], [right, y], [x, bottom]] : [])];
}

/** `xyxy` with the given edges moved by `step`, inside the frame and never flat. */
export function reshaped(xyxy, edges, step, size) {
  const within = edges.length === 4 ? stepWithin(xyxy, step, size) : step;
  const [a, b, c, d] = xyxy.map((edge, i) => (edges.includes(i) ? clamp(edge + within[i % 2], 0, size[i % 2]) : edge));
  return Math.abs(c - a) < 1 || Math.abs(d - b) < 1 ? xyxy : bounds([[a, b], [c, d]]);
}

/** `editor` has sheet, classes, label, markingArea and changed(). Returns the function that draws. */
export function boxTool(stage, editor) {
  const draft = svg("g");

  function draw() {
    const { sheet, classes } = editor;
    const mark = (box, kind) => boxMark(box.xyxy, {
      kind, colour: colourOf(box.label, classes),
      text: kind !== "doubtful" && (kind === "selected" || box.xyxy[2] - box.xyxy[0] > NARROWEST_CAPTIONED * stage.unit) && (box.label ?? "?"),
    });
    fill(stage.overlay,
      regionMarks(sheet.frame, "flagged fixed region"),
      sheet.areas.map((xyxy) => boxMark(xyxy, { kind: "fixed", text: "checked area" })),
      sheet.proposals.map((box) => mark(box, "doubtful")),
      sheet.boxes.map((box) => box !== sheet.selected && mark(box, sheet.counts(box) ? "" : "unchecked")),
      sheet.selected && [mark(sheet.selected, "selected"), handlePoints(sheet.selected.xyxy, stage.unit).map((at) => handleMark(at, stage.unit))],
      draft);
  }

  function reshape(box, edges, start) {
    const before = box.xyxy;
    return stepDrag(stage, start, {
      begin: () => editor.sheet.remember(),
      move: (step) => ((box.xyxy = reshaped(before, edges, step, stage.size)), draw()),
      cancel: () => (editor.sheet.undo(), editor.changed()),
    });
  }

  stage.onzoom = draw;
  stage.tool = (point, event) => {
    const { sheet } = editor;
    const under = (boxes) => boxes.filter((box) => holds(box.xyxy, point)).sort((a, b) => area(a.xyxy) - area(b.xyxy))[0];
    if (!event.shiftKey && !editor.markingArea) {
      const handle = sheet.selected ? nearest(handlePoints(sheet.selected.xyxy, stage.unit), point, reach(stage, event)) : -1;
      if (handle >= 0) return reshape(sheet.selected, HANDLES[handle], point);
      const box = under([...sheet.boxes, ...sheet.proposals]);
      if (sheet.boxes.includes(box)) {
        sheet.selected = box;
        editor.changed();
        return reshape(box, [0, 1, 2, 3], point);
      }
    }
    return boxDrag(stage, point, {
      preview: (xyxy) => fill(draft, xyxy && boxMark(xyxy, { kind: "selected" })),
      done: editor.drawn,
      tapped() {
        const proposal = under(sheet.proposals);
        proposal ? sheet.add(proposal) : (sheet.selected = null);
        editor.changed();
      },
    });
  };
  return draw;
}
