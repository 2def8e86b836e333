// What the History and Search pages share.
import { boxMark } from "../components/marks.js";
import { field, notice, select } from "../components/parts.js";
import { path } from "../lib/api.js";
import { h, svg } from "../lib/dom.js";

export const pictureAddress = (id) => path`api/history/pictures/${id}`;

/** A part of a history picture with some of its surroundings. `xyxy` is in pixels of `size`. */
export function closeUp(pictureId, size, xyxy, label, { marked = false } = {}) {
  const margin = marked ? 1.4 : 1;
  const height = Math.min(size[1], margin * Math.max(xyxy[3] - xyxy[1], 0.75 * (xyxy[2] - xyxy[0])));
  const sides = [Math.min(size[0], height / 0.75), height];
  const corner = sides.map((side, axis) => Math.max(0, Math.min(size[axis] - side, (xyxy[axis] + xyxy[axis + 2] - side) / 2)));
  return svg("svg.history-close-up", { viewBox: [...corner, ...sides].join(" "), role: "img", "aria-label": label },
    svg("image", { href: pictureAddress(pictureId), width: size[0], height: size[1], preserveAspectRatio: "none" }),
    marked && boxMark(xyxy, { kind: "flagged" }));
}

export const cameraField = (cameras, value, ...first) =>
  field("Camera", select([...first, ...cameras.map(({ name }) => [name, name])], value ?? "", { name: "camera" }));

export const dayFields = (query) => [["From", "since"], ["To", "until"]].map(([label, name]) =>
  field(label, h("input", { type: "date", name, value: query.get(name)?.slice(0, 10) })));

export const indexNotice = ({ pictures, waiting }) => waiting > 0 && notice("info",
  `Search covers ${(pictures - waiting).toLocaleString()} of ${pictures.toLocaleString()} pictures so far. `,
  "The rest are added, the newest first, while the machine has time to spare.");
