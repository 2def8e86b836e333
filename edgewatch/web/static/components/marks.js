// What is drawn over a picture: boxes, zones and the heat map.
import { bounds, clamp } from "../lib/boxes.js";
import { h, svg } from "../lib/dom.js";
import { percent } from "../lib/format.js";

const COLOURS = ["#17d4b6", "#7db3ff", "#ff8ad0", "#b8f05a", "#c9a2ff", "#ff9d7a", "#6fe3ff", "#ffe66b"];
const MOST_CAPTIONS = 12;

/** `classes` are the camera's, so that a class keeps its colour from frame to frame. */
export const colourOf = (label, classes) => COLOURS.at(classes.indexOf(label) % COLOURS.length);

const caption = (text, [left, top]) =>
  text && svg("text", { x: left, y: top, dy: top < 20 ? "1.2em" : "-0.4em", dx: top < 20 ? "0.3em" : 0 }, text);

export function boxMark([left, top, right, bottom], { kind = "", colour, text } = {}) {
  const shape = { x: left, y: top, width: right - left, height: bottom - top };
  return svg("g.mark", { class: kind, style: colour && { color: colour } },
    svg("rect.halo", shape), svg("rect", shape), caption(text, [left, top]));
}

export const outlineMark = (points, { kind = "", text } = {}) =>
  svg("g.mark.outline", { class: kind }, svg("polygon.halo", { points: points.join(" ") }),
    svg("polygon", { points: points.join(" ") }), caption(text, bounds(points)));

export const handleMark = ([cx, cy], unit, kind = "") => svg("circle.handle", { class: kind, cx, cy, r: 5 * unit });

/** A model's detections, or a label's boxes. In a crowd of one class, only the doubtful ones are captioned. */
export function detectionMarks(boxes, classes) {
  const doubtful = boxes.filter((box) => box.confident === false);
  const byClass = Map.groupBy(boxes, (box) => box.label);
  return boxes.map((box) => {
    const captioned = (box.confident === false ? doubtful : byClass.get(box.label)).length <= MOST_CAPTIONS;
    const text = captioned && (box.confidence == null ? box.label : `${box.label} ${percent(box.confidence)}`);
    return boxMark(box.xyxy, { kind: box.confident === false ? "doubtful" : "", colour: colourOf(box.label, classes), text });
  });
}

/** Clear where the picture is ordinary, amber from the threshold, and red well above it. */
export function heatMap(heat, [frameWidth, frameHeight]) {
  if (!heat?.cells[0]?.length) return null;
  const [left, top, right, bottom] = heat.area.map((edge, i) => (100 * edge) / (i % 2 ? frameHeight : frameWidth));
  const style = { left: `${left}%`, top: `${top}%`, width: `${right - left}%`, height: `${bottom - top}%` };
  const canvas = h("canvas.heat", { width: heat.cells[0].length, height: heat.cells.length, style });
  const image = new ImageData(canvas.width, canvas.height);
  const cells = heat.cells.flat();
  // Where most of the scene is far, as in snow, a wash over all of it would hide what stands out.
  const from = Math.max(0.85, cells.toSorted((a, b) => a - b)[Math.floor(0.75 * cells.length)]);
  cells.forEach((novelty, i) =>
    image.data.set([255, 190 - 170 * clamp(novelty - from, 0, 1), 30, 115 * clamp((novelty - from) / 0.4, 0, 1)], 4 * i));
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}
