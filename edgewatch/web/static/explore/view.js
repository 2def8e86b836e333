// What the Explore page shows. All of it lives in the address, so reload, Back and a copied link keep it.
import { api, path } from "../lib/api.js";

const NUMBER_LISTS = ["lasso", "rows", "picked"];
const CHOOSING = ["where", "lasso", "rows", "like", "top"];

/** Changes that drop the selection, and whatever was open within it. */
export const NOTHING_CHOSEN = { where: [], lasso: [], rows: [], picked: [], like: null, top: null, row: null, groups: null };

function queryOf(values, joined = []) {
  const pairs = Object.entries(values).flatMap(([name, value]) =>
    (Array.isArray(value) && !joined.includes(name) ? value : [value]).map((one) => [name, String(one ?? "")]));
  return String(new URLSearchParams(pairs.filter(([, value]) => value !== "")));
}

export class View {
  /** Called after `go` has changed the address. */
  onchange = () => {};

  constructor(set, query) {
    this.set = set;
    const numbers = (name) => [name, (query.get(name) ?? "").split(",").filter(Boolean).map(Number)];
    this.state = { ...Object.fromEntries(query), ...Object.fromEntries(NUMBER_LISTS.map(numbers)), where: query.getAll("where"), set: set.id };
  }

  address(changes = {}) {
    return `#/explore?${queryOf({ ...this.state, ...changes }, NUMBER_LISTS).replaceAll("%2C", ",")}`;
  }

  /** With `quietly` the change is no step for Back, and nothing is redrawn. */
  go(changes, { quietly = false } = {}) {
    history[quietly ? "replaceState" : "pushState"](null, "", this.address(changes));
    Object.assign(this.state, changes);
    return quietly || this.onchange();
  }

  get isChoosing() {
    return CHOOSING.some((name) => this.state[name]?.length || this.state[name] > 0);
  }

  /** The samples on show, as the API takes them. A field of numbers that colours the map also sorts them. */
  get selection() {
    const { where, lasso, rows, like, top, colour, lowest } = this.state;
    const sort = this.set.text_fields.includes(colour) ? null : colour;
    return { where, lasso, rows, like: !!like, top: top || null, sort, lowest: !!lowest, content: this.set.content };
  }

  /** What an action applies to: the ticked samples, or else all on show. */
  get target() {
    return this.state.picked.length ? { rows: this.state.picked, content: this.set.content } : this.selection;
  }

  /** The address of one of the set's routes, below `api/`. */
  route(name, query = {}) {
    return `${path`sets/${this.set.id}`}${name && `/${name}`}?${queryOf(query)}`;
  }

  get(name, query) {
    return api.get(this.route(name, query));
  }

  image(row, size) {
    return `api/${this.route(`rows/${row}/image`, { size, content: this.set.content })}`;
  }

  thumbnails(rows) {
    return `api/${this.route("thumbnails", { rows, content: this.set.content })}`;
  }

  async reloadSet() {
    const { content } = this.set;
    const set = await this.get("");
    if (set.content !== content) throw new Error("The set's files have changed. Reload this page.");
    this.set = set;
  }
}
