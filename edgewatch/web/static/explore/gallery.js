// The pictures beside the map: many chosen rows, or one with its neighbours.
import { button, facts } from "../components/parts.js";
import { path } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { shortNumber } from "./colours.js";

const PAGE = 48;

const hasPictures = (set) => set.key_fields[0] !== "row";
const address = (set, row, size) => path`api/sets/${set.id}/rows/${row}/image?size=${size}&content=${set.content}`;

function tile(set, row, caption, onpick) {
  const name = `Row ${row}`;
  const picture = hasPictures(set) && h("img", { src: address(set, row, 240), alt: name, loading: "lazy" });
  return h("button.explore-tile", { type: "button", "data-row": row, onclick: () => onpick(row) },
    picture || h("strong", name), h("span.clipped.hint.number", caption));
}

/** `caption(row)` is the text under a picture. Without `onclear` the rows are the whole set. */
export function gallery(set, rows, { caption, order, onpick, onclear }) {
  const tiles = h(".explore-tiles");
  const more = button("Show more", showMore);
  function showMore() {
    const shown = tiles.childElementCount;
    tiles.append(...rows.slice(shown, shown + PAGE).map((row) => tile(set, row, caption(row), onpick)));
    more.hidden = tiles.childElementCount === rows.length;
  }
  showMore();
  const title = `${count(rows.length, "sample")}${onclear ? " selected" : ""}`;
  return h(".stack",
    h(".row.spread", h("div", h("h2", title), h("p.hint", order)), onclear && button("Clear", onclear, { kind: "small" })),
    tiles, more);
}

export function detail(set, row, { fields, neighbours }, { onpick, onback }) {
  const shown = Object.entries(fields).filter(([name, value]) => value != null && !name.startsWith("map_"));
  const large = hasPictures(set) && h("img.explore-large", { src: address(set, row, 1024), alt: `Row ${row}` });
  return fill(h(".stack"),
    h(".row", button("Back", onback, { icon: "back", kind: "small" })),
    large && h("a", { href: address(set, row, 2048), target: "_blank" }, large),
    facts(shown.map(([name, value]) => [name, typeof value === "number" ? shortNumber(value) : value])),
    h("h2", "Most similar"),
    h(".explore-tiles", neighbours.map((other) => tile(set, other.row, other.similarity.toFixed(3), onpick))));
}
