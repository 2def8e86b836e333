// What is drawn over a picture: boxes, zones and the heat map.
import { bounds, clamp } from "../lib/boxes.js";
import { h, svg } from "../lib/dom.js";
import { percent } from "../lib/format.js";

const COLOURS = ["#3ee0c5", "#7db3ff", "#ff8ad0", "#b8f05a", "#c9a2ff", "#ff9d7a", "#6fe3ff", "#ffe66b"];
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

/** A model's detections, or a label's boxes. In a crowd, only the doubtful ones are captioned. */
export function detectionMarks(boxes, classes) {
  const doubtful = boxes.filter((box) => box.confident === false);
  return boxes.map((box) => {
    const captioned = (box.confident === false ? doubtful : boxes).length <= MOST_CAPTIONS;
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
  // Where most of the scene is far, a strong wash would only hide it.
  const opacity = cells.filter((novelty) => novelty > 1).length > cells.length / 4 ? 60 : 110;
  cells.forEach((novelty, i) =>
    image.data.set([255, 200 - 150 * clamp(novelty - 1, 0, 1), 30, opacity * clamp((novelty - 0.85) / 0.4, 0, 1)], 4 * i));
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}
