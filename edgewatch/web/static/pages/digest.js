// One day at a glance: its top items, faults, blind time and model changes.
import { card, empty, iconButton, page, table } from "../components/parts.js";
import { api, path } from "../lib/api.js";
import { h, svg } from "../lib/dom.js";
import { capital, clock, dayAndClock, dayName, duration } from "../lib/format.js";

const cameraLink = (name) => h("a", { href: path`#/cameras/${name}` }, name);
const shifted = (day, days) => new Date(Date.parse(day) + days * 864e5).toISOString().slice(0, 10);
const open = (day) => day && (location.hash = `#/digest?day=${day}`);

function itemTile({ id, camera, time, title, frame_id: frame, size_wh: size, regions }) {
  const outlines = regions.map(([x, y, right, bottom]) => svg("rect", { x, y, width: right - x, height: bottom - y }));
  const picture = frame && [h("img", { src: `api/frames/${frame}/image?size=640`, alt: "" }),
    svg("svg", { viewBox: `0 0 ${size.join(" ")}`, "aria-hidden": true }, outlines)];
  return h("a.digest-item", { href: `#/items/${id}` }, h(".digest-picture", [picture]), h("strong", title), h("span.muted", `${camera}, ${clock(time)}`));
}

const section = (title, hint, headings, rows) => rows.length > 0 && card({ title, hint }, table(headings, rows));

export default async function digest({ query }) {
  const found = await api.get("digest", { day: query.get("day") });
  const { day, top_items: items } = found;
  const actions = [
    iconButton("back", "The day before", () => open(shifted(day, -1))),
    // A typed year is a valid date from its first digit on.
    h("input", { type: "date", value: day, "aria-label": "Day", onchange: ({ target }) => target.value >= "1971" && open(target.value) }),
    iconButton("back", "The day after", () => open(shifted(day, 1)), { kind: "quiet square mirrored", disabled: dayName(day) === "Today" }),
  ];
  const cards = [
    items.length > 0 && card({ title: "Top items" }, h(".digest-items", items.map(itemTile))),
    section("Faults", null, ["Camera", "Fault", "From", "Until"], found.faults.map(({ id, camera, fault, time, until }) =>
      [cameraLink(camera), h("a", { href: `#/items/${id}` }, capital(fault)), dayAndClock(time), until ? dayAndClock(until) : "Still going on"])),
    section("Not watched", "The camera gave no usable picture, or edgewatch was not running.", ["Camera", "For"],
      Object.entries(found.blind_seconds).sort((a, b) => b[1] - a[1]).map(([camera, seconds]) => [cameraLink(camera), duration(seconds)])),
    section("Most in view at once", null, ["Camera", "Counted"], Object.entries(found.peak_objects).map(([camera, peaks]) =>
      [cameraLink(camera), Object.entries(peaks).map(([label, peak]) => `${label} ${peak}`).join(", ")])),
    section("Models", null, ["Camera", "Time", "Change"], found.model_changes.map(({ camera, time, message }) => [cameraLink(camera), clock(time), message])),
  ].filter(Boolean);
  const title = `Digest: ${dayName(day)}`;
  if (cards.length) return page({ title, lead: found.summary, actions }, cards);
  return page({ title, actions }, empty(found.watched_cameras ? "check" : "camera", found.summary, "Choose another day above."));
}
