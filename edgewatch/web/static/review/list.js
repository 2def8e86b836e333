// The day-by-day list, with its filters and its ticks for bulk verdicts.
import { icon } from "../components/icon.js";
import { badge, button, iconButton, segmented, select } from "../components/parts.js";
import { fill, h, redraw } from "../lib/dom.js";
import { clock, count, dayName } from "../lib/format.js";
import { imageOf } from "./queue.js";
import { lasted, REASONS, reasonBadges, VERDICTS } from "./words.js";

const STATES = [["", "Open"], ["reviewed", "Reviewed"], ["accepted", "Accepted"], ["displaced", "Displaced"]];

export const thumbnail = (item) =>
  item.frame_id ? h("img.thumbnail", { loading: "lazy", src: imageOf(item.frame_id, 320), alt: "" }) : h(".thumbnail", icon("camera"));

export const bulkButtons = (judge) =>
  ["right", "nothing", "normal"].map((kind) => button(VERDICTS[kind].name, () => judge(kind), { kind: "small", title: VERDICTS[kind].means }));

/** `on` has filter(changes), open(id), more() and bulk(kind, ids). */
export function itemList(queue, cameras, on) {
  const ticked = new Set();
  const total = h("span.muted.number");
  const rows = h(".rows");
  const bulk = h(".bulk");
  let drawn = new Map();
  let currentId;

  const filter = (name, label, choices) => select([["", `All ${name}s`], ...choices], queue.filters[name] ?? "",
    { "aria-label": label, onchange: ({ target }) => (target.blur(), on.filter({ [name]: target.value })) });
  const element = h("section.list", { "aria-label": "Items" },
    h("header.stack.tight",
      h(".row.spread", h("h1", "Review"), total),
      segmented("Which items", STATES, queue.filters.state ?? "", (state) => on.filter({ state })),
      h(".pair",
        filter("camera", "Camera", cameras.map(({ name }) => [name, name])),
        filter("reason", "Reason", Object.entries(REASONS).map(([reason, { name }]) => [reason, name])))),
    rows, bulk);

  function tick(id) {
    if (!ticked.delete(id)) ticked.add(id);
    draw();
  }

  function row(item) {
    const open = (event) => {
      if (event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      return on.open(item.id);
    };
    return h(".item-row",
      h("a", { href: `#/items/${item.id}`, onclick: open }, thumbnail(item),
        h(".about",
          h(".line", h("strong.clipped", item.camera), h("span.novelty.number", { title: "Novelty" }, item.novelty > 0 && `${item.novelty.toFixed(1)}×`)),
          h(".hint.clipped", `${clock(item.time)} · ${lasted(item)}`),
          h(".row", reasonBadges(item), item.verdict && badge(VERDICTS[item.verdict.kind].name, "good")))),
      !item.verdict && h("input", { type: "checkbox", "aria-label": "Select for a bulk verdict", onchange: () => tick(item.id) }));
  }

  function draw() {
    for (const id of ticked) if (queue.position(id) < 0) ticked.delete(id);
    // Rows that have not changed are kept, and with them their loaded pictures and the keyboard's focus.
    const before = drawn;
    drawn = new Map();
    const kept = (key, make) => drawn.set(key, before.get(key) ?? make()).get(key);
    const wanted = queue.items.flatMap((item, i) => {
      const node = kept(JSON.stringify(item), () => row(item));
      node.firstChild.ariaCurrent = item.id === currentId ? "true" : null;
      if (!item.verdict) node.lastChild.checked = ticked.has(item.id);
      return item.day === queue.items[i - 1]?.day ? [node] : [kept(item.day, () => h("h2.day", dayName(item.day))), node];
    });
    if (queue.next) wanted.push(kept("more", () => button("Show more", on.more, { kind: "quiet" })));
    if (wanted.length !== rows.children.length || wanted.some((node, i) => rows.children[i] !== node)) fill(rows, wanted);
    total.textContent = count(queue.total, "item");
    element.classList.toggle("ticking", ticked.size > 0);
    const tickAll = () => (queue.items.forEach(({ id }) => ticked.add(id)), draw());
    redraw(bulk, ticked.size > 0 && [
      h(".row", h("strong", `${ticked.size} selected`), button("Select all", tickAll, { kind: "quiet small" }),
        iconButton("close", "Select none", () => (ticked.clear(), draw()))),
      h(".row", bulkButtons((kind) => on.bulk(kind, [...ticked]))),
    ]);
  }

  return {
    element,
    draw,
    tick,
    ticked,
    mark(id) {
      currentId = id;
      draw();
      rows.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
    },
  };
}
