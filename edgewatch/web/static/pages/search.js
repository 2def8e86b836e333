// Finding things in history by words or by a boxed example.
import { empty, field, form, notice, page, select, submitButton } from "../components/parts.js";
import { cameraField, closeUp, dayFields, indexNotice } from "../history/parts.js";
import { api, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, dateTime, duration } from "../lib/format.js";

const RETRY_MS = 3000;
const STAYS_PREPARED_MS = 60000;
let preparedAt = -Infinity;

/** The model loads while the person types. If that fails, the search itself will say why. */
function prepare() {
  if (performance.now() - preparedAt < STAYS_PREPARED_MS) return;
  preparedAt = performance.now();
  api.post("history/search/prepare").catch(() => {});
}

function visitTile({ camera, size_wh: size, since, until, matches }) {
  const [{ picture_id: picture, time, xyxy, label }] = matches;
  const more = matches.length > 1 && `, ${count(matches.length, "picture")} over ${duration((new Date(until) - new Date(since)) / 1000)}`;
  return h("li", h("a", { href: withQuery("#/history", { camera, at: time, picture, box: xyxy }) },
    closeUp(picture, size, xyxy, label ?? "A match"), h("strong", dateTime(time)), h("span.hint.clipped", camera, more)));
}

async function showResults(element, asked, signal) {
  try {
    const { visits, index } = await api.get("history/search", asked);
    fill(element, indexNotice(index), visits.length
      ? [h("p.hint", "The closest matches come first. They are shown even if none is right."), h("ol.history-visits", visits.map(visitTile))]
      : empty("search", "Nothing found", "No picture of that camera, time and class can be searched."));
  } catch (error) {
    fill(element, notice("warn", error.message));
    // The model is still on its way.
    if (error.status === 409) setTimeout(() => signal.aborted || showResults(element, asked, signal), RETRY_MS);
  }
}

export default async function searchPage({ query, signal }) {
  const cameras = await api.get("cameras");
  const asked = Object.fromEntries(query);
  const example = asked.like && { like: asked.like, box: asked.box };
  const classes = [...new Set(cameras.flatMap((camera) => camera.look_for))].sort();
  const words = h("input", { type: "search", name: "words", oninput: prepare, value: asked.words, maxlength: 200, required: !example, placeholder: example ? "Things like the one you boxed" : "white van" });
  const filters = form((values) => (location.hash = withQuery("#/search", { ...values, ...(!values.words && example) })),
    field("What to find", words), cameraField(cameras, asked.camera, ["", "All cameras"]),
    classes.length > 0 && field("Class", select([["", "Any"], ...classes.map((name) => [name, name])], asked.label ?? "", { name: "label" })),
    ...dayFields(query), submitButton("Search"));
  filters.classList.add("history-filters");
  const results = h(".stack", { "aria-live": "polite" });
  if (asked.words || example) {
    showResults(fill(results, h("p.muted", "Searching…")), asked, signal);
  } else {
    prepare();
    fill(results, empty("search", "Find it in history", "Describe a thing in a few English words, or box one on the timeline and choose Find similar."));
  }
  return page({ title: "Search", actions: h("a.button", { href: withQuery("#/history", { camera: asked.camera }) }, "Timeline") }, filters, results);
}
