// Boxes as [left, top, right, bottom] and outlines as [[x, y], ...], in the source's pixels.

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const area = ([left, top, right, bottom]) => Math.max(0, right - left) * Math.max(0, bottom - top);
export const holds = ([left, top, right, bottom], [x, y]) => x >= left && x <= right && y >= top && y <= bottom;
export const middle = ([left, top, right, bottom]) => [(left + right) / 2, (top + bottom) / 2];
export const corners = ([left, top, right, bottom]) => [[left, top], [right, top], [right, bottom], [left, bottom]];

export function bounds(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

export function iou(a, b) {
  const shared = area([Math.max(a[0], b[0]), Math.max(a[1], b[1]), Math.min(a[2], b[2]), Math.min(a[3], b[3])]);
  return shared / (area(a) + area(b) - shared || 1);
}

/** As much of the step [dx, dy] as keeps `box` inside the frame. */
export const stepWithin = (box, step, size) => step.map((d, axis) => clamp(d, -box[axis], size[axis] - box[axis + 2]));
