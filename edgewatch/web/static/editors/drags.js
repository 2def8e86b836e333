// Gestures that the editors share.
import { bounds } from "../lib/boxes.js";

const SMALLEST_DRAG = 4;

/** How near a press must be to a handle, in the picture's pixels. Fingers need more. */
export const reach = (stage, event) => (event.pointerType === "touch" ? 18 : 8) * stage.unit;
export const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** The position of the point nearest to `point` and within `limit` of it, or -1. */
export function nearest(points, point, limit) {
  const distances = points.map((other) => apart(other, point));
  const least = Math.min(...distances);
  return least <= limit ? distances.indexOf(least) : -1;
}

/** Draws a box from `start`: `preview(box or null)` while it grows, then `done(box)`, or `tapped()` if it never did. */
export function boxDrag(stage, start, { preview, done, tapped }) {
  let box = null;
  const isBox = () => box && Math.min(box[2] - box[0], box[3] - box[1]) >= SMALLEST_DRAG * stage.unit;
  return {
    move: (point) => preview((box = bounds([start, point]))),
    end() {
      preview(null);
      isBox() ? done(box) : tapped?.();
    },
    cancel: () => preview(null),
  };
}

/** Calls `move(step)` once the pointer has really left `start`, so that a click changes nothing. */
export function stepDrag(stage, start, { begin, move, cancel }) {
  let begun = false;
  return {
    move(point) {
      if (!begun && apart(point, start) < SMALLEST_DRAG * stage.unit) return;
      if (!begun) begin?.();
      begun = true;
      move([point[0] - start[0], point[1] - start[1]]);
    },
    cancel: () => begun && cancel(),
  };
}
