// The day-by-day list, with its filters and its ticks for bulk verdicts.
import { around } from "../components/cut-out.js";
import { icon } from "../components/icon.js";
import { badge, button, iconButton, notice } from "../components/parts.js";
import { fill, h, redraw } from "../lib/dom.js";
import { clock, count, dayName } from "../lib/format.js";
import { filterControls } from "./filters.js";
import { imageOf } from "./queue.js";
import { VERDICTS } from "./verdicts.js";
import { headline, lasted, reasonBadges } from "./words.js";

/** Zoomed towards what the item is about, which is often too small to see in the whole picture. */
function thumbnail({ frame_id: frameId, size_wh: size, regions }) {
  if (!frameId) return h(".thumbnail", icon("camera"));
  const whole = [0, 0, ...size];
  const part = around(regions[0]?.xyxy ?? whole, size, 1.5, 0.35);
  const style = { "aspect-ratio": `${part[2] - part[0]} / ${part[3] - part[1]}` };
  const placed = ([left, top, right, bottom]) => {
    const share = (length, axis) => `${(100 * length) / (part[axis + 2] - part[axis])}%`;
    return { left: share(left - part[0], 0), top: share(top - part[1], 1), width: share(right - left, 0), height: share(bottom - top, 1) };
  };
  return h(".thumbnail", h(".part", { style }, h("img", { loading: "lazy", src: imageOf(frameId, 480), alt: "", style: placed(whole) }),
    regions.map(({ xyxy }) => h("i", { style: placed(xyxy) }))));
}

/** `cameras()` gives them as they are now. `on` has filter(changes), open(id), more() and bulk(kind). */
export function itemList(queue, cameras, on) {
  const ticked = new Set();
  const [total, warning, rows, bulk] = [h("span.muted.number"), h(".stack"), h(".rows"), h(".bulk")];
  let drawn = new Map();
  let currentId;

  const element = h("section.list", { "aria-label": "Items" },
    h("header.stack.tight", h(".row.spread", h("h1", "Review"), total), filterControls(queue.filters, cameras(), on.filter), warning),
    rows, bulk);

  function tick(id) {
    if (!ticked.delete(id)) ticked.add(id);
    draw();
  }

  function row(item, howLong) {
    const open = (event) => {
      if (event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      return on.open(item.id);
    };
    return h(".item-row",
      h("a", { href: `#/items/${item.id}`, onclick: open }, thumbnail(item),
        h(".about",
          h("strong", headline(item)),
          h(".hint.clipped", `${clock(item.time)} · ${item.camera} · ${howLong}`),
          h(".row", reasonBadges(item), item.verdict && badge(VERDICTS[item.verdict.kind].name, "good")))),
      !item.verdict && h("input", { type: "checkbox", "aria-label": "Select for a bulk verdict", onchange: () => tick(item.id) }));
  }

  function draw() {
    for (const id of ticked) if (queue.position(id) < 0) ticked.delete(id);
    // Rows that have not changed are kept, and with them their loaded pictures and the keyboard's focus.
    const before = drawn;
    drawn = new Map();
    const kept = (key, make) => drawn.set(key, before.get(key) ?? make()).get(key);
    const byName = new Map(cameras().map((camera) => [camera.name, camera]));
    const wanted = queue.items.flatMap((item, i) => {
      const howLong = lasted(item, byName.get(item.camera));
      const node = kept(JSON.stringify(item) + howLong, () => row(item, howLong));
      node.firstChild.ariaCurrent = item.id === currentId ? "true" : null;
      if (!item.verdict) node.lastChild.checked = ticked.has(item.id);
      return item.day === queue.items[i - 1]?.day ? [node] : [kept(item.day, () => h("h2.day", dayName(item.day))), node];
    });
    if (queue.next) wanted.push(kept("more", () => button("Show more", on.more, { kind: "quiet" })));
    if (wanted.length !== rows.children.length || wanted.some((node, i) => rows.children[i] !== node)) fill(rows, wanted);
    total.textContent = count(queue.total, "item");
    const problem = cameras().find(({ watched, status }) => watched && status.second_look_problem)?.status.second_look_problem;
    fill(warning, problem && notice("info", problem));
    element.classList.toggle("ticking", ticked.size > 0);
    const tickAll = () => (queue.items.forEach(({ id }) => ticked.add(id)), draw());
    redraw(bulk, ticked.size > 0 && [
      h(".row", h("strong", `${ticked.size} selected`), button("Select all", tickAll, { kind: "quiet small" }),
        iconButton("close", "Select none", () => (ticked.clear(), draw()))),
      h(".row", ["seen", "nothing", "normal", "right"].map((kind) => button(VERDICTS[kind].name, () => on.bulk(kind), { kind: "small" }))),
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
