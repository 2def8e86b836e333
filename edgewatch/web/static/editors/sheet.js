// The boxes of one frame while they are being corrected, with their own undo.
import { holds, iou, middle } from "../lib/boxes.js";

const SAME_THING = 0.4;
const plain = ({ label, xyxy }) => ({ label, xyxy: [...xyxy] });

export class Sheet {
  selected = null;
  /** The classes of which the person has boxed every object, besides those that have a box. */
  checked = new Set();
  #past = [];

  constructor(frame) {
    this.frame = frame;
    this.startFrom(frame.label?.boxes ?? frame.detections ?? []);
    this.areas = frame.label?.areas ?? [];
    this.#past = [];
  }

  get isChanged() {
    return this.#past.length > 0;
  }

  /** Once a part is marked as checked, only the boxes whose middle lies in it are saved. */
  counts(box) {
    return !this.areas.length || this.areas.some((area) => holds(area, middle(box.xyxy)));
  }

  /** Call it before each change. */
  remember() {
    this.#past.push(structuredClone({ boxes: this.boxes, proposals: this.proposals, areas: this.areas }));
  }

  undo() {
    Object.assign(this, this.#past.pop(), { selected: null });
  }

  /** Boxes that the model was unsure of become proposals, which count only once accepted. */
  startFrom(boxes) {
    this.remember();
    this.boxes = boxes.filter((box) => box.confident !== false).map(plain);
    this.proposals = boxes.filter((box) => box.confident === false).map(plain);
    this.selected = null;
  }

  add(box) {
    this.remember();
    this.boxes.push((this.selected = box));
    this.proposals = this.proposals.filter((proposal) => iou(proposal.xyxy, box.xyxy) < SAME_THING);
  }

  removeSelected() {
    if (!this.selected) return;
    this.remember();
    this.boxes = this.boxes.filter((box) => box !== this.selected);
    this.selected = null;
  }

  /** Replaces the proposals with those of `found` that have no box yet. */
  propose(label, found) {
    const fresh = found.filter((xyxy) => this.boxes.every((box) => iou(box.xyxy, xyxy) < SAME_THING));
    if (!fresh.length) return 0;
    this.remember();
    this.proposals = fresh.map((xyxy) => ({ label, xyxy }));
    return fresh.length;
  }

  settleProposals(accept) {
    this.remember();
    if (accept) this.boxes.push(...this.proposals);
    this.proposals = [];
  }
}
