// Drawing and reshaping outlines. A drag draws a rectangle; the faint handle on an edge pulls out a new corner.
import { handleMark, outlineMark } from "../components/marks.js";
import { area, bounds, clamp, corners, holds, stepWithin } from "../lib/boxes.js";
import { fill, svg } from "../lib/dom.js";
import { boxDrag, nearest, reach, stepDrag } from "./drags.js";

const MOST_CORNERS = 200;
const midpoints = (points) => points.map(([x, y], i) => [(x + points.at(i - 1)[0]) / 2, (y + points.at(i - 1)[1]) / 2]);

export const OUTLINE_HINT = "Drag a corner to move it, or a faint dot to add one. Double-click a corner to remove it.";

/**
 * `editor` has `shapes` ({ points, kind, name, fixed }), `selected`, `drawn(points)` and `changed()`.
 * Returns { layer, draw, tool } for the stage.
 */
export function outlineTool(stage, editor) {
  const [layer, draft] = [svg("g"), svg("g")];
  let lastTap = {};

  function draw() {
    const { shapes, selected } = editor;
    const mark = (shape) => outlineMark(shape.points,
      { kind: `${shape.kind ?? ""} ${shape.fixed ? "fixed" : ""} ${shape === selected ? "selected" : ""}`, text: shape.name });
    fill(layer, shapes.map(mark), selected && [
      midpoints(selected.points).map((at) => handleMark(at, stage.unit * 0.8, "minor")),
      selected.points.map((at) => handleMark(at, stage.unit)),
    ], draft);
  }

  function reshape(shape, start, reshaped) {
    const before = shape.points;
    const set = (points) => ((shape.points = points), editor.changed());
    return stepDrag(stage, start, { move: (step) => set(reshaped(before, step)), cancel: () => set(before) });
  }

  function grabHandle(shape, point, event) {
    const moved = (from, step) => from.map((at, axis) => clamp(at + step[axis], 0, stage.size[axis]));
    const corner = nearest(shape.points, point, reach(stage, event));
    if (corner >= 0) {
      const again = lastTap.corner === shape.points[corner] && event.timeStamp - lastTap.time < 400;
      lastTap = { corner: shape.points[corner], time: event.timeStamp };
      if (!again || shape.points.length === 3) return reshape(shape, point, (points, step) => points.with(corner, moved(points[corner], step)));
      shape.points = shape.points.toSpliced(corner, 1);
      editor.changed();
      return { move() {} };
    }
    const edge = shape.points.length < MOST_CORNERS ? nearest(midpoints(shape.points), point, reach(stage, event)) : -1;
    return edge >= 0 && reshape(shape, point, (points, step) => points.toSpliced(edge, 0, moved(midpoints(points)[edge], step)));
  }

  function tool(point, event) {
    const { selected } = editor;
    const grabbed = selected && grabHandle(selected, point, event);
    if (grabbed) return grabbed;
    const size = (shape) => area(bounds(shape.points));
    const [under] = editor.shapes.filter((shape) => !shape.fixed && holds(bounds(shape.points), point)).sort((a, b) => size(a) - size(b));
    if (selected && under === selected && !event.shiftKey) {
      return reshape(selected, point, (points, step) => {
        const [dx, dy] = stepWithin(bounds(points), step, stage.size);
        return points.map(([x, y]) => [x + dx, y + dy]);
      });
    }
    return boxDrag(stage, point, {
      preview: (box) => fill(draft, box && outlineMark(corners(box))),
      done: (box) => editor.drawn(corners(box)),
      tapped: () => ((editor.selected = under ?? null), editor.changed()),
    });
  }

  return { layer, draw, tool };
}
