// The map's points. They are written straight into pixels, which is quick for 100,000 and needs no GPU.
import { h } from "../lib/dom.js";
import { asPixels, NO_VALUE } from "./colours.js";

const MARGIN = 0.92;
const PICK_WITHIN = 10;
const MOST_CORNERS = 80;

function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) if (value != null) [low, high] = [Math.min(low, value), Math.max(high, value)];
  return { middle: (low + high) / 2, span: high - low || 1 };
}

/** Positions on the screen are [x, y] in CSS pixels of the canvas. */
export class Scatter {
  canvas = h("canvas", { role: "img", "aria-label": "Map of the set" });
  #view = { zoom: 1, x: 0, y: 0 };
  #queued = false;
  #xs; #ys; #middle; #spans; #codes; #bright; #faint; #image;
  #chosen = null;
  #links = [];
  #lasso = [];
  #outline = [];

  constructor(xs, ys, signal) {
    const [across, down] = [extent(xs), extent(ys)];
    this.#xs = Float32Array.from(xs, (x) => (x ?? NaN) - across.middle);
    this.#ys = Float32Array.from(ys, (y) => down.middle - (y ?? NaN));
    this.#middle = [across.middle, down.middle];
    this.#spans = [across.span, down.span];
    const resizing = new ResizeObserver(() => this.#redraw());
    resizing.observe(this.canvas);
    signal.addEventListener("abort", () => resizing.disconnect());
  }

  colour({ colours, codes }) {
    [this.#codes, this.#bright, this.#faint] = [codes, asPixels(colours, 1), asPixels([NO_VALUE], 0.28)[0]];
    this.#redraw();
  }

  /** Fades all but these rows; null fades none. `outline` is the lasso that chose them, as `onMap` gives it. */
  choose(rows, outline = []) {
    [this.#chosen, this.#outline] = [rows, outline];
    this.#redraw();
  }

  /** Rings the first row, and joins it to the others. */
  link(rows) {
    this.#links = rows;
    const [x, y] = rows.length ? this.#place(rows[0]) : [0, 0];
    if (x < 0 || y < 0 || x > this.canvas.clientWidth || y > this.canvas.clientHeight) {
      Object.assign(this.#view, { x: this.#xs[rows[0]], y: this.#ys[rows[0]] });
    }
    this.#redraw();
  }

  trace(points) {
    this.#lasso = points;
    this.#redraw();
  }

  pan(right, down) {
    const { scale } = this.#frame();
    this.#view.x -= right / scale;
    this.#view.y -= down / scale;
    this.#redraw();
  }

  zoom(factor, [x, y] = [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2]) {
    const before = this.#frame();
    this.#view.zoom = Math.min(2000, Math.max(0.5, this.#view.zoom * factor));
    const after = this.#frame();
    const change = after.scale / before.scale;
    this.pan(x - after.left - (x - before.left) * change, y - after.top - (y - before.top) * change);
  }

  fit() {
    this.#view = { zoom: 1, x: 0, y: 0 };
    this.#redraw();
  }

  nearest([x, y]) {
    const { scale, left, top } = this.#frame();
    let [best, least] = [null, PICK_WITHIN ** 2];
    for (let row = 0; row < this.#xs.length; row++) {
      const apart = (left + this.#xs[row] * scale - x) ** 2 + (top + this.#ys[row] * scale - y) ** 2;
      if (apart < least) [best, least] = [row, apart];
    }
    return best;
  }

  /** An outline on the screen as x, y, x, y… in the map's own coordinates, short enough for an address. */
  onMap(outline) {
    const { scale, left, top } = this.#frame();
    const digits = Math.min(20, Math.max(0, Math.ceil(Math.log10(scale))));
    return outline.filter((_, n) => n % Math.ceil(outline.length / MOST_CORNERS) === 0)
      .flatMap(([x, y]) => [this.#middle[0] + (x - left) / scale, this.#middle[1] - (y - top) / scale])
      .map((value) => +value.toFixed(digits));
  }

  /** The outline is painted as a mask, so the time does not depend on how many corners it has. */
  catchesAny(outline) {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
    for (const corner of outline) context.lineTo(...corner);
    context.fill();
    const mask = context.getImageData(0, 0, width, height).data;
    const { scale, left, top } = this.#frame();
    return this.#xs.some((_, row) => {
      const x = Math.floor(left + this.#xs[row] * scale);
      return x >= 0 && x < width && mask[4 * (Math.floor(top + this.#ys[row] * scale) * width + x) + 3] > 127;
    });
  }

  #frame() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const scale = MARGIN * this.#view.zoom * Math.min(width / this.#spans[0], height / this.#spans[1]);
    return { scale, left: width / 2 - this.#view.x * scale, top: height / 2 - this.#view.y * scale };
  }

  #place(row) {
    const { scale, left, top } = this.#frame();
    return [left + this.#xs[row] * scale, top + this.#ys[row] * scale];
  }

  #redraw() {
    if (this.#queued) return;
    this.#queued = true;
    requestAnimationFrame(() => {
      this.#queued = false;
      const ratio = Math.min(2, devicePixelRatio);
      const [width, height] = [this.canvas.clientWidth, this.canvas.clientHeight].map((side) => Math.round(side * ratio));
      if (!width || !height || !this.#codes) return;
      if (this.#image?.width !== width || this.#image.height !== height) {
        Object.assign(this.canvas, { width, height });
        this.#image = new ImageData(width, height);
      }
      const context = this.canvas.getContext("2d");
      this.#plot(ratio);
      context.putImageData(this.#image, 0, 0);
      context.setTransform(ratio, 0, 0, ratio, 0, 0);
      this.#drawMarks(context);
    });
  }

  #plot(ratio) {
    const { width, height } = this.#image;
    const pixels = new Uint32Array(this.#image.data.buffer).fill(0);
    const { scale, left, top } = this.#frame();
    const [xs, ys, codes, bright] = [this.#xs, this.#ys, this.#codes, this.#bright];
    const radius = ratio * Math.min(4.5, Math.max(1, 130 * Math.sqrt(this.#view.zoom / xs.length)));
    const reach = Math.floor(radius);
    const disc = [];
    for (let y = -reach; y <= reach; y++) {
      for (let x = -reach; x <= reach; x++) if (x * x + y * y <= radius * radius) disc.push(y * width + x);
    }
    const dot = (row, pixel) => {
      const x = (left + xs[row] * scale) * ratio;
      const y = (top + ys[row] * scale) * ratio;
      if (!(x >= reach && y >= reach && x < width - reach && y < height - reach)) return;
      const centre = (y | 0) * width + (x | 0);
      for (let i = 0; i < disc.length; i++) pixels[centre + disc[i]] = pixel;
    };
    for (let row = 0; row < xs.length; row++) dot(row, this.#chosen ? this.#faint : bright[codes[row]]);
    for (const row of this.#chosen ?? []) dot(row, bright[codes[row]]);
  }

  #drawMarks(context) {
    context.strokeStyle = context.fillStyle = getComputedStyle(this.canvas).color;
    const places = this.#links.map((row) => this.#place(row));
    places.forEach(([x, y], n) => {
      context.lineWidth = n ? 1 : 2.5;
      context.beginPath();
      context.arc(x, y, n ? 5.5 : 9, 0, 2 * Math.PI);
      context.moveTo(...places[0]);
      context.lineTo(x, y);
      context.stroke();
    });
    context.lineWidth = 1.5;
    context.beginPath();
    for (const corner of this.#lasso) context.lineTo(...corner);
    const { scale, left, top } = this.#frame();
    for (let n = 0; n < this.#outline.length && !this.#lasso.length; n += 2) {
      context.lineTo(left + (this.#outline[n] - this.#middle[0]) * scale, top + (this.#middle[1] - this.#outline[n + 1]) * scale);
    }
    context.closePath();
    context.globalAlpha = 0.5;
    context.stroke();
    context.globalAlpha = 0.06;
    context.fill();
    context.globalAlpha = 1;
  }
}
