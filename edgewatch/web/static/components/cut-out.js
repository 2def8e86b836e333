// A part of a picture, enlarged, with marks over it.
import { clamp } from "../lib/boxes.js";
import { svg } from "../lib/dom.js";

const SHAPE = 16 / 10;

/** The part of a picture of `size` that shows `box` with `margin` times its size, and at least `least` of its width. */
export function around([left, top, right, bottom], size, margin, least) {
  const wanted = Math.max((right - left) * margin, (bottom - top) * margin * SHAPE, least * size[0]);
  const sides = [Math.min(wanted, size[0]), Math.min(wanted / SHAPE, size[1])];
  const [x, y] = [left + right, top + bottom].map((twice, axis) => clamp((twice - sides[axis]) / 2, 0, size[axis] - sides[axis]));
  return [x, y, x + sides[0], y + sides[1]];
}

/** `part` and `marks` are in the pixels of `size`, whatever size the picture at `href` has. */
export const cutOut = (href, [width, height], [left, top, right, bottom] = [0, 0, width, height], marks = []) =>
  svg("svg.cut-out", { viewBox: `${left} ${top} ${right - left} ${bottom - top}`, "aria-hidden": true },
    svg("image", { href, width, height, preserveAspectRatio: "none" }), marks);
