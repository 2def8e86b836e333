import { svg } from "../lib/dom.js";

const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

// Strokes on a 20 by 20 grid.
const PATHS = {
  back: "M12 4l-6 6 6 6",
  bell: "M3.5 14.5h13l-1.5-2.5V8a5 5 0 0 0-10 0v4zM8.5 17.5h3",
  box: "M3 7V3h4M13 3h4v4M17 13v4h-4M7 17H3v-4",
  camera: "M2 6.5A1.5 1.5 0 0 1 3.5 5h8A1.5 1.5 0 0 1 13 6.5v7a1.5 1.5 0 0 1-1.5 1.5h-8A1.5 1.5 0 0 1 2 13.5zM13 9l5-3v8l-5-3",
  chart: "M3 3v14h14M6.5 12.5l3-4 3 2.5 4-5.5",
  check: "M4 10.5l4 4 8-9",
  clock: `${circle(10, 10, 7.5)}M10 5.5V10l3 2`,
  close: "M5 5l10 10M15 5L5 15",
  code: "M7 6l-4 4 4 4M13 6l4 4-4 4",
  copy: "M7 7h10v10H7zM13 4V3H3v10h1",
  download: "M10 3v10M6 9.5l4 4 4-4M3.5 17h13",
  edit: "M3 17l1-4L14 3l3 3L7 16zM12 5l3 3",
  explore: `${circle(10, 10, 7.5)}M13 7l-1.5 4.5L7 13l1.5-4.5z`,
  eye: `M1.5 10s3-5.5 8.5-5.5 8.5 5.5 8.5 5.5-3 5.5-8.5 5.5S1.5 10 1.5 10z${circle(10, 10, 2.5)}`,
  flip: "M3 7h13l-3-3M17 13H4l3 3",
  heat: `${circle(10, 10, 7)}${circle(10, 10, 3)}`,
  inbox: "M2.5 11L5 4h10l2.5 7v5h-15zM2.5 11H7l1 2h4l1-2h4.5",
  info: `${circle(10, 10, 7.5)}M10 9.5v4M10 6.5v.01`,
  key: `${circle(6.5, 13.5, 3.5)}M9 11l7.5-7.5M14 6l2.5 2.5`,
  keyboard: "M2 5h16v10H2zM5.5 8.5h.01M8.5 8.5h.01M11.5 8.5h.01M14.5 8.5h.01M7 12h6",
  layers: "M10 3l7.5 4L10 11 2.5 7zM2.5 11L10 15l7.5-4",
  leave: "M8 3H3v14h5M8 10h9M14 7l3 3-3 3",
  minus: "M4 10h12",
  moon: "M16.5 12A7 7 0 0 1 8 3.5a7 7 0 1 0 8.5 8.5z",
  more: `${circle(4.5, 10, 0.6)}${circle(10, 10, 0.6)}${circle(15.5, 10, 0.6)}`,
  normal: "M2 16l5.5-8 4 5.5 2-2.5 4.5 5zM14.5 5.5h.01",
  note: "M3 4h14v10H9l-4 3v-3H3zM6.5 7.5h7M6.5 10.5h4",
  nothing: `${circle(10, 10, 7)}M5 15L15 5`,
  pause: "M7 4v12M13 4v12",
  play: "M6 4l10 6-10 6z",
  plus: "M4 10h12M10 4v12",
  search: `${circle(9, 9, 5.5)}M13 13l4 4`,
  send: "M17.5 2.5l-15 6 6 3 3 6zM8.5 11.5l9-9",
  settings: `M3 6h7M14 6h3M3 14h3M10 14h7${circle(12, 6, 2)}${circle(8, 14, 2)}`,
  spark: "M10 2.5l2 5.5 5.5 2-5.5 2-2 5.5L8 12l-5.5-2L8 8z",
  trash: "M3.5 5.5h13M8 3h4M5 5.5L6 17h8l1-11.5",
  undo: "M7 4L3 8l4 4M3 8h9.5a4 4 0 0 1 0 8H9",
  warning: "M10 3l8 14H2zM10 8.5v3.5M10 14.5v.01",
  zone: "M4 6l8-3 5 6-3 8-11-3z",
};

export const icon = (name) => svg("svg.icon", { viewBox: "0 0 20 20", "aria-hidden": true }, svg("path", { d: PATHS[name] }));
