// The work on one class so far. It is kept in the tab, so Back, a reload and an expired login lose none of it.
import { iou } from "../lib/boxes.js";
import { pickFrames, USUAL_THRESHOLD } from "./proposals.js";

export const SAME_PLACE = 0.3;
const FRAMES_AT_A_TIME = 10;
const WHOLE_FRAMES = 3;

/**
 * A frame has `boxes` once it has been searched, and `whole` once the person has said that all its things are boxed.
 * A box has `right` once the person has judged it: true, or false if it was struck out.
 */
export class Draft {
  frames = [];
  /** { frame_id, xyxy } where the class starts from a drawn box and not from its word. */
  example = null;
  /** The ids of the frames to check whole. */
  wholeIds = [];
  #key;

  constructor(camera, label, threshold = USUAL_THRESHOLD) {
    this.#key = `edgewatch-teach ${JSON.stringify([camera, label])}`;
    Object.assign(this, { camera, label, threshold }, JSON.parse(sessionStorage.getItem(this.#key)));
  }

  keep() {
    sessionStorage.setItem(this.#key, JSON.stringify(this));
  }

  discard() {
    sessionStorage.removeItem(this.#key);
  }

  /** Resolves to how many were new. */
  async addFrames() {
    const picked = await pickFrames(this.camera, this.frames.length + FRAMES_AT_A_TIME);
    const fresh = picked.filter(({ id }) => !this.frames.some((frame) => frame.id === id));
    this.frames.push(...fresh);
    this.keep();
    return fresh.length;
  }

  startFrom(frame, xyxy) {
    this.example = { frame_id: frame.id, xyxy };
    this.frames = [frame, ...this.frames.filter((other) => other !== frame)].map(({ id, time, size_wh }) => ({ id, time, size_wh }));
    this.keep();
  }

  /** The word's likeliest box that has not been struck out, as an example. */
  get bestExample() {
    const boxes = this.frames.flatMap(({ id, boxes = [] }) => boxes.filter((box) => !box.alike).map((box) => ({ ...box, id })));
    const [best] = boxes.filter((box) => box.right !== false && box.confidence >= this.threshold).sort((a, b) => b.confidence - a.confidence);
    return best && { frame_id: best.id, xyxy: best.xyxy };
  }

  /** Where the word has a box too, that one is kept, since it fits the thing and not the example. */
  addLookAlikes(frame, found) {
    for (const { xyxy, confidence } of found) {
      const same = frame.boxes.find((box) => iou(box.xyxy, xyxy) >= SAME_PLACE);
      if (same) same.confidence = Math.max(same.confidence, confidence);
      else frame.boxes.push({ xyxy, confidence, alike: true });
    }
    frame.widened = true;
    this.keep();
  }

  /** The grid's { frame, box } pairs, grouped by place, since a thing that stands still is proposed in every frame. */
  get groups() {
    const groups = [];
    for (const frame of this.frames) {
      for (const box of frame.boxes?.filter((box) => box.confidence >= this.threshold) ?? []) {
        const group = groups.find(([first]) => first.frame !== frame && iou(first.box.xyxy, box.xyxy) >= SAME_PLACE);
        group ? group.push({ frame, box }) : groups.push([{ frame, box }]);
      }
    }
    return groups;
  }

  /** What stands in the grid is right, and what the grid no longer shows is unknown. */
  confirmGrid() {
    for (const frame of this.frames) {
      // After Back its boxes may have changed, so it is asked about again.
      frame.whole = false;
      for (const box of frame.boxes) box.right = box.confidence >= this.threshold ? box.right ?? true : undefined;
    }
    // The frame with the fewest boxes is the likeliest to have a missed one.
    const kept = (frame) => frame.boxes.filter((box) => box.right).length;
    const ranked = this.frames.toSorted((a, b) => kept(b) - kept(a));
    const spread = Array.from({ length: WHOLE_FRAMES }, (_, i) => ranked[Math.round((i * (ranked.length - 1)) / (WHOLE_FRAMES - 1))].id);
    this.wholeIds = [...new Set(spread)];
    this.keep();
  }

  get checkedFrames() {
    const boxes = (frame, right) => frame.boxes.filter((box) => box.right === right).map(({ xyxy }) => xyxy);
    return this.frames.filter((frame) => frame.boxes)
      .map((frame) => ({ id: frame.id, boxes: boxes(frame, true), wrong: boxes(frame, false), whole: Boolean(frame.whole) }));
  }
}
