// The items that the list holds, and the ones loaded ahead.
import { api } from "../lib/api.js";

const PAGE = 50;
const LARGEST_PAGE = 500;
const FRESH_MS = 20_000;

export const imageOf = (frameId, size) => `api/frames/${frameId}/image${size ? `?size=${size}` : ""}`;

export class Queue {
  items = [];
  total = 0;
  next = null;
  #ahead = new Map();
  #changes = 0;

  constructor(filters) {
    this.filters = filters;
  }

  #fetch(paging) {
    const { state, ...rest } = this.filters;
    return api.get("items", { ...rest, ...(state === "accepted" ? { accepted: true } : { state }), ...paging });
  }

  /** An answer that a verdict or another request overtook is dropped, or it would bring a reviewed item back. */
  async reload() {
    const change = ++this.#changes;
    const page = await this.#fetch({ limit: Math.min(LARGEST_PAGE, Math.max(PAGE, this.items.length)) });
    if (change === this.#changes) Object.assign(this, page);
  }

  async more() {
    const change = ++this.#changes;
    const page = await this.#fetch({ limit: PAGE, after: this.next });
    const unseen = page.items.filter((item) => this.position(item.id) < 0);
    if (change === this.#changes) Object.assign(this, page, { items: [...this.items, ...unseen] });
  }

  position(id) {
    return this.items.findIndex((item) => item.id === id);
  }

  /** Takes items out, and returns the one to look at in place of `currentId`. */
  remove(ids, currentId) {
    this.#changes++;
    const stays = (item) => !ids.includes(item.id);
    const following = this.items.slice(Math.max(0, this.position(currentId))).find(stays);
    this.total -= this.items.filter((item) => !stays(item)).length;
    this.items = this.items.filter(stays);
    for (const id of ids) this.#ahead.delete(id);
    return following ?? this.items.at(-1);
  }

  /** The whole item, at once if it was loaded ahead. */
  async take(id) {
    const ahead = this.#ahead.get(id);
    this.#ahead.delete(id);
    return (ahead && Date.now() - ahead.time < FRESH_MS && (await ahead.item)) || api.get(`items/${encodeURIComponent(id)}`);
  }

  loadAhead(currentId) {
    const start = this.position(currentId) + 1;
    const upcoming = this.items.slice(start, start + 2).map(({ id, frame_id }) => {
      const known = this.#ahead.get(id);
      if (known && Date.now() - known.time < FRESH_MS / 2) return [id, known];
      const image = Object.assign(new Image(), frame_id && { src: imageOf(frame_id) });
      return [id, { time: Date.now(), image, item: api.get(`items/${id}`).catch(() => null) }];
    });
    this.#ahead = new Map(upcoming);
  }
}
