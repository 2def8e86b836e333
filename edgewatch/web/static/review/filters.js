// The tabs and filters above the list.
import { field, segmented, select } from "../components/parts.js";
import { h } from "../lib/dom.js";
import { CHANGES, REASONS } from "./words.js";

const TABS = [["", "Open"], ["weather", "Weather and light"], ["reviewed", "Reviewed"]];
const SET_ASIDE = [["displaced", "Left out of a full day"], ["accepted", "Accepted as usual"]];
const NARROWING = ["camera", "reason", "change", "label", "since", "until"];

export const filtersIn = (query) => Object.fromEntries(["state", ...NARROWING].map((name) => [name, query.get(name)]));
export const narrowedBy = (filters) => NARROWING.filter((name) => filters[name]);

/** `apply(changes)` sets them in `filters`, and loads the list again. */
export function filterControls(filters, cameras, apply) {
  const summary = h("summary");
  const named = (words) => Object.entries(words).map(([value, { name }]) => [value, name]);
  const plain = (names) => [...new Set(names)].filter(Boolean).map((name) => [name, name]);
  const choice = (name, label, all, choices) => field(label, select([["", all], ...choices], filters[name] ?? "",
    { "aria-label": label, onchange: ({ target }) => (target.blur(), change({ [name]: target.value })) }));
  const day = (name, label) => field(label, h("input", { type: "date", value: filters[name], onchange: ({ target }) => change({ [name]: target.value }) }));
  const tabs = segmented("Which items", TABS, filters.state ?? "", (state) => change({ state }));
  const setAside = choice("state", "Other lists", "None", SET_ASIDE);

  function draw(now) {
    const isSetAside = SET_ASIDE.some(([state]) => state === now.state);
    const active = narrowedBy(now).length + isSetAside;
    summary.textContent = active ? `Filters (${active})` : "Filters";
    TABS.forEach(([state], i) => (tabs.children[i].ariaPressed = state === (now.state ?? "")));
    setAside.querySelector("select").value = isSetAside ? now.state : "";
    return active;
  }

  function change(changes) {
    draw({ ...filters, ...changes });
    return apply(changes);
  }

  return [tabs, h("details.filters", { open: draw(filters) > 0 }, summary, h("div",
    choice("camera", "Camera", "All", plain([...cameras.map(({ name }) => name), filters.camera])), choice("reason", "Reason", "All", named(REASONS)),
    choice("change", "Change", "All", named(CHANGES)), choice("label", "Class", "All", plain([...cameras.flatMap((camera) => camera.look_for), filters.label])),
    day("since", "First day"), day("until", "Last day"), setAside))];
}
