// One camera's past: its pictures along a timeline, when an area changed, and its counts.
import { boxMark } from "../components/marks.js";
import { button, card, empty, form, notice, page, submitButton } from "../components/parts.js";
import { Stage } from "../components/stage.js";
import { boxDrag } from "../editors/drags.js";
import { countsCard } from "../history/counts.js";
import { cameraField, closeUp, dayFields, pictureAddress } from "../history/parts.js";
import { scrubber } from "../history/scrubber.js";
import { api, path, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { dateTime, exactTime } from "../lib/format.js";

function changeList(changes, size, box, show) {
  const side = (name, picture) => h("button", { type: "button", onclick: () => show(picture) },
    closeUp(picture.picture_id, size, box, name, { marked: true }), h("span", h("strong", name), ` ${dateTime(picture.time)}`));
  return card({ title: "When it changed", hint: "The strongest change comes first." },
    changes.length
      ? h("ol.history-changes", changes.map(({ before, after }) => h("li", side("Before", before), side("After", after))))
      : h("p.muted", "That area does not change in the pictures of this time."));
}

function viewer(range, { size_wh: size, timeline }, query) {
  const image = h("img", { alt: `What ${range.camera} saw`, draggable: "false" });
  const stage = new Stage(size, image);
  const [note, changes] = [h(".stage-note"), h(".stack", { "aria-live": "polite" })];
  let [shown, box] = [null, null];
  const area = () => (box ?? [0, 0, ...size]).map(Math.round);
  const mark = (xyxy) => fill(stage.overlay, xyxy && boxMark(xyxy, { kind: "flagged" }));
  stage.element.append(note);
  stage.tool = (point) => boxDrag(stage, point, { preview: (drawn) => mark(drawn ?? box), done: (drawn) => mark((box = drawn)), tapped: () => mark((box = null)) });

  function show({ picture_id: id, time }) {
    [shown, image.src, note.textContent] = [id, pictureAddress(id), exactTime(time)];
  }

  function jumpTo(picture) {
    slider.goTo(+new Date(picture.time));
    show(picture);
    stage.element.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  async function findChanges() {
    const asked = area();
    fill(changes, changeList(await api.get("history/changes", { ...range, box: asked }), size, asked, jumpTo));
    changes.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  const slider = scrubber(timeline, show);
  slider.goTo(+new Date(query.get("at") ?? timeline.pictures.at(-1).time));
  if (query.has("picture")) show({ picture_id: query.get("picture"), time: query.get("at") });
  if (query.has("frame")) [shown, image.src, note.textContent] = [query.get("frame"), path`api/frames/${query.get("frame")}/image`, "The item's picture"];
  if (query.has("box")) mark((box = query.get("box").split(",").map(Number)));
  const findSimilar = () => (location.hash = withQuery("#/search", { like: shown, box: area() }));
  return [
    h("section.card.history-viewer", stage.element, slider.element,
      h(".row.spread", h("p.hint", "Drag a box around a thing or an area, then ask."),
        h(".row", button("When did this change?", findChanges, { icon: "clock", kind: "primary" }), button("Find similar", findSimilar, { icon: "search" })))),
    changes,
  ];
}

export default async function historyPage({ query }) {
  const cameras = await api.get("cameras");
  if (!cameras.length) return empty("clock", "No history yet", "History begins once a camera is watched.", h("a.button", { href: "#/cameras" }, "Go to Cameras"));
  const range = { camera: query.get("camera") ?? cameras[0].name, since: query.get("since"), until: query.get("until") };
  const history = await api.get("history/timeline", range);
  const go = (values) => (location.hash = withQuery("#/history", values));
  const filters = form(go, cameraField(cameras, range.camera), ...dayFields(query), submitButton("Show", ""));
  filters.classList.add("history-filters");
  filters.elements.camera.addEventListener("change", () => filters.requestSubmit());
  return page({ title: "History", lead: "A small picture is kept whenever the scene changes.", actions: h("a.button", { href: withQuery("#/search", range) }, "Search") },
    filters,
    !history.keeps_pictures && notice("info", "This camera keeps no new pictures. Turn history on in ", h("a", { href: path`#/cameras/${range.camera}` }, "its settings"), "."),
    history.timeline.pictures.length
      ? viewer(range, history, query)
      : empty("clock", "No pictures", history.timeline.kept ? `This camera was watched from ${history.timeline.kept.map(dateTime).join(" to ")}.` : "This camera has not given a picture yet."),
    countsCard(range));
}
