// A slider through a camera's kept pictures, over a strip that marks its items, faults and gaps.
import { iconButton } from "../components/parts.js";
import { path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capital, dateTime } from "../lib/format.js";

/** Calls `show(picture)` for the picture that is chosen. `goTo(time)` chooses the nearest. */
export function scrubber({ pictures, items, faults, gaps }, show) {
  const times = pictures.map((picture) => +new Date(picture.time));
  const [start, end] = [times[0], times.at(-1)];
  const share = (time) => `${100 * Math.max(0, Math.min(1, (new Date(time) - start) / (end - start || 1)))}%`;
  const placed = (since, until) => ({ left: share(since), width: `calc(${share(until)} - ${share(since)})` });
  let place = 0;

  function choose(next) {
    place = Math.max(0, Math.min(times.length - 1, next));
    slider.value = times[place];
    slider.ariaValueText = dateTime(times[place]);
    show(pictures[place]);
  }
  const goTo = (time) => choose(times.reduce((best, t, i) => (Math.abs(t - time) < Math.abs(times[best] - time) ? i : best), 0));

  function step(event) {
    const by = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
    if (!by) return;
    event.preventDefault();
    choose(place + by);
  }

  const slider = h("input", { type: "range", min: start, max: end, "aria-label": "Time", onkeydown: step, oninput: () => goTo(+slider.value) });
  const mark = (kind) => ({ item_id: id, since, until, title, reasons }) => {
    const name = `${title ?? (kind === "fault" ? capital(reasons.join(", ")) : "Item")}, ${dateTime(since)}`;
    return h("a", { class: kind, href: path`#/items/${id}`, title: name, "aria-label": name, tabindex: -1, style: placed(since, kind === "fault" ? until : since) });
  };
  const strip = h(".history-strip",
    gaps.map(([since, until]) => h("span.gap", { title: `No pictures from ${dateTime(since)} to ${dateTime(until)}`, style: placed(since, until) })),
    faults.map(mark("fault")), items.map(mark("event")));
  const legend = [["event", "Item"], ["fault", "Fault"], ["gap", "No pictures"]].map(([kind, name]) => h("span", h("i", { class: kind }), name));
  const element = h(".history-scrubber",
    iconButton("back", "Earlier picture", () => choose(place - 1)),
    h("div", strip, slider, h(".row.spread.hint", h("span", dateTime(start)), h(".history-legend", legend), h("span", dateTime(end)))),
    iconButton("back", "Later picture", () => choose(place + 1), { kind: "quiet square history-later" }));
  return { element, goTo };
}
