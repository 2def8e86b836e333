// A picture with room to draw on it in the source's pixels, and to zoom and pan by mouse, keys or touch.
import { clamp, iou } from "../lib/boxes.js";
import { h, svg } from "../lib/dom.js";
import { iconButton } from "./parts.js";

const DEEPEST_ZOOM = 16;

export class Stage {
  /** Called with (point, event) on a press. It may return { move(point), end(), cancel() } to take the drag. */
  tool = null;
  /** Called when a screen pixel covers another length, `unit`. */
  onzoom = () => {};
  unit = 1;
  #zoom = 1;
  #centre = [0.5, 0.5];
  #pointers = new Map();
  #drag = null;

  constructor(size, ...media) {
    this.overlay = svg("svg.overlay", { preserveAspectRatio: "none" });
    this.layer = h(".layer", media, this.overlay);
    this.viewport = h(".viewport", {
      onpointerdown: (event) => this.#press(event),
      onpointermove: (event) => this.#move(event),
      onpointerup: (event) => this.#release(event, "end"),
      onpointercancel: (event) => this.#release(event, "cancel"),
      oncontextmenu: (event) => this.tool && event.preventDefault(),
    }, this.layer);
    this.viewport.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    this.element = h(".stage", this.viewport, h(".zoom",
      iconButton("minus", "Zoom out", () => this.zoomBy(1 / 1.6)), iconButton("plus", "Zoom in", () => this.zoomBy(1.6))));
    this.resize(size);
    new MutationObserver(() => this.#placeCaptions()).observe(this.overlay, { childList: true, subtree: true });
    new ResizeObserver(() => this.#layOut()).observe(this.viewport);
  }

  get keys() {
    const closer = () => this.zoomBy(1.6);
    return { "+": closer, "=": closer, "-": () => this.zoomBy(1 / 1.6), 0: () => this.zoomBy(0) };
  }

  resize(size) {
    this.size = size;
    this.overlay.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
    this.element.style.setProperty("--shape", size.join("/"));
    this.#layOut();
  }

  /** `anchor`, in fractions of the frame, stays where it is on the screen. */
  zoomBy(factor, anchor = this.#centre) {
    const zoom = clamp(this.#zoom * factor, 1, DEEPEST_ZOOM);
    this.#centre = anchor.map((fixed, axis) => fixed + ((this.#centre[axis] - fixed) * this.#zoom) / zoom);
    this.#zoom = zoom;
    this.#layOut();
  }

  /** The point at the middle of what is shown. */
  get middle() {
    return this.#centre.map((share, axis) => share * this.size[axis]);
  }

  #layOut() {
    const room = [this.viewport.clientWidth, this.viewport.clientHeight];
    if (!room[0] || !room[1]) return;
    const scale = Math.min(room[0] / this.size[0], room[1] / this.size[1]) * this.#zoom;
    const [width, height] = (this.shown = this.size.map((side) => side * scale));
    const margins = room.map((side, axis) => Math.min(0.5, side / 2 / this.shown[axis]));
    this.#centre = this.#centre.map((share, axis) => clamp(share, margins[axis], 1 - margins[axis]));
    const [left, top] = room.map((side, axis) => side / 2 - this.#centre[axis] * this.shown[axis]);
    Object.assign(this.layer.style, { left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px` });
    this.element.classList.toggle("zoomed", this.#zoom > 1);
    if (this.unit === 1 / scale) return;
    this.unit = 1 / scale;
    this.overlay.style.setProperty("--unit", `${this.unit}px`);
    this.onzoom();
    this.#placeCaptions();
  }

  /** Keeps captions inside the picture, and hides each that would be printed over another. The selected box's comes first. */
  #placeCaptions() {
    const captions = [...this.overlay.querySelectorAll(".selected text"), ...this.overlay.querySelectorAll(".mark:not(.selected) text")];
    for (const caption of captions) caption.style.translate = "";
    const edge = this.layer.getBoundingClientRect().right;
    const printed = [];
    for (const [caption, { left, top, right, bottom }] of captions.map((one) => [one, one.getBoundingClientRect()])) {
      const spill = Math.max(0, right - edge);
      const place = [left - spill, top + 1, right - spill, bottom - 1];
      const isFree = printed.every((other) => iou(other, place) === 0);
      if (isFree) printed.push(place);
      Object.assign(caption.style, { visibility: isFree ? "" : "hidden", translate: `${-spill * this.unit}px` });
    }
  }

  #fractions([x, y]) {
    const { left, top, width, height } = this.layer.getBoundingClientRect();
    return [clamp((x - left) / width, 0, 1), clamp((y - top) / height, 0, 1)];
  }

  #point(event) {
    return this.#fractions([event.clientX, event.clientY]).map((share, axis) => share * this.size[axis]);
  }

  #press(event) {
    this.viewport.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, [event.clientX, event.clientY]);
    // A second finger turns whatever the first began into a pinch.
    this.#drag?.cancel?.();
    this.#drag = this.#pointers.size === 1 && event.button === 0 ? this.tool?.(this.#point(event), event) : null;
  }

  #move(event) {
    const before = this.#pointers.get(event.pointerId);
    if (!before) return;
    const now = [event.clientX, event.clientY];
    const other = [...this.#pointers].find(([id]) => id !== event.pointerId)?.[1];
    this.#pointers.set(event.pointerId, now);
    if (this.#drag) return this.#drag.move(this.#point(event));
    if (other) {
      const apart = ([x, y]) => Math.hypot(x - other[0], y - other[1]) || 1;
      this.zoomBy(apart(now) / apart(before), this.#fractions(now.map((at, axis) => (at + other[axis]) / 2)));
    }
    const fingers = this.#pointers.size;
    this.#centre = this.#centre.map((share, axis) => share - (now[axis] - before[axis]) / this.shown[axis] / fingers);
    this.#layOut();
  }

  #release(event, how) {
    this.#pointers.delete(event.pointerId);
    this.#drag?.[how]?.();
    this.#drag = null;
  }

  #wheel(event) {
    // Outside the editors the wheel scrolls the page. A trackpad's pinch arrives with Ctrl.
    if (!this.tool && !event.ctrlKey) return;
    event.preventDefault();
    this.zoomBy(Math.exp(-clamp(event.deltaY, -40, 40) / 160), this.#fractions([event.clientX, event.clientY]));
  }
}
