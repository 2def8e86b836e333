// What happened, at a glance: the place before, the place after, and a close-up of the thing.
import { around, cutOut } from "../components/cut-out.js";
import { boxMark } from "../components/marks.js";
import { bounds, corners } from "../lib/boxes.js";
import { h } from "../lib/dom.js";
import { clock, date, dayAndClock } from "../lib/format.js";
import { imageOf } from "./queue.js";
import { faultOf } from "./words.js";

/** The pictures to compare an item with, as { name, src, time }. Without a picture from just before, a usual one serves. */
export function comparisons(item) {
  const usual = item.frames.find((frame) => frame.has_ordinary);
  const kept = (name, picture) => picture && { name, src: `api/items/${item.id}/${name.toLowerCase()}`, time: picture.time };
  return {
    before: kept("Before", item.before) ?? (usual && { name: "Usual", src: `api/frames/${usual.id}/ordinary` }),
    after: kept("After", item.after),
  };
}

/** `show(picture)` puts one of them on the stage, or with none the item's main picture. */
export function story(item, show) {
  const [frame] = item.frames;
  const { before, after } = comparisons(item);
  if (!before && !(frame.regions.length && !faultOf(item))) return null;
  const main = { name: "After", src: imageOf(frame.id), time: frame.time };
  const place = frame.regions.length ? bounds(frame.regions.flatMap(({ xyxy }) => corners(xyxy))) : null;
  const context = place ? around(place, frame.size_wh, 1.7, 0.3) : undefined;
  const marks = () => frame.regions.map(({ xyxy }) => boxMark(xyxy, { kind: "flagged" }));
  const when = (time) => (date(time) === date(item.time) ? clock(time) : dayAndClock(time));
  const figure = (picture, name, part, over) =>
    h("button", { type: "button", onclick: () => show(picture === main ? null : picture) },
      cutOut(picture.src, frame.size_wh, part, over),
      h("span.clipped", h("strong", name), name !== "Close-up" && picture.time && ` ${when(picture.time)}`));
  // What was removed can be seen only in the picture from before.
  const thing = item.change === "removed" && before ? before : main;
  return h(".story", { role: "group", "aria-label": "Before and after" },
    before && [figure(before, before.name, context, marks()), figure(after ?? main, before.time ? "After" : "This time", context, marks())],
    place && item.change !== "scene" && figure(thing, "Close-up", around(frame.regions[0].xyxy, frame.size_wh, 1.15, 0.06)));
}
