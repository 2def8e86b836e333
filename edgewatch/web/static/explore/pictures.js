// A sample's picture with its labelled boxes drawn solid, and its predicted ones dashed.
import { boxMark, colourOf } from "../components/marks.js";
import { badge } from "../components/parts.js";
import { Stage } from "../components/stage.js";
import { fill, h, svg } from "../lib/dom.js";
import { dateTime, percent } from "../lib/format.js";
import { shortNumber } from "./colours.js";

const MOST_CAPTIONS = 16;
const TONES = { dropped: "bad", fixed: "good", kept: "info" };

export const hasPictures = (set) => set.key_fields[0] !== "row";
export const nameOf = (set, sample) => (set.key_fields[0] === "frame" ? dateTime(sample.name) : sample.name);
export const inWords = (value) => (typeof value === "number" ? shortNumber(value) : value);

function marksOf(view, sample, withCaptions) {
  const shows = (kind) => !["none", kind === "labels" ? "predictions" : "labels"].includes(view.state.boxes);
  const labels = shows("labels") ? (sample.boxes ?? []) : [];
  const predictions = shows("predictions") ? sample.predictions.filter((box) => box.confident) : [];
  const classes = view.set.classes.length ? view.set.classes : [...new Set(predictions.map((box) => box.label))].sort();
  const mark = (box, kind, text) => boxMark(box.xyxy, {
    kind, colour: colourOf(box.label, classes), text: withCaptions && labels.length + predictions.length <= MOST_CAPTIONS && text,
  });
  return [
    predictions.map((box) => mark(box, "doubtful predicted", `${box.label} ${percent(box.confidence)}`)),
    labels.map((box) => mark(box, "labelled", box.label)),
  ];
}

/** A prediction's caption goes inside its box, so that it does not print over the label's. */
function lowerCaptions(overlay) {
  for (const text of overlay.querySelectorAll(":is(.predicted, .proposed) text")) {
    const { y, height } = text.previousElementSibling;
    for (const entry of Object.entries({ y: y.baseVal.value + height.baseVal.value, dy: "-0.45em", dx: "0.3em" })) text.setAttribute(...entry);
  }
}

/** A sample's part of the one strip that holds the pictures of all `samples`, which saves a request for each. */
function cellOf(view, sample, samples) {
  const [width, height] = sample.size_wh;
  const stretched = { preserveAspectRatio: "none" };
  return svg("svg", { width, height, viewBox: `0 ${samples.indexOf(sample)} 1 1`, ...stretched },
    svg("image", { href: view.thumbnails(samples.map(({ row }) => row)), width: 1, height: samples.length, ...stretched }));
}

/** `among` are the samples that are shown together with it. Without them it gets a larger picture of its own. */
export function thumbnail(view, sample, among) {
  const name = nameOf(view.set, sample);
  if (!hasPictures(view.set)) return h(".explore-picture", h("strong", name));
  const isCell = among && sample.size_wh;
  return h(".explore-picture", { class: sample.decision ?? "", role: "img", "aria-label": [name, sample.decision].filter(Boolean).join(", ") },
    !isCell && h("img", { src: view.image(sample.row, among ? 240 : 640), alt: "", loading: "lazy" }),
    sample.size_wh && svg("svg", { viewBox: `0 0 ${sample.size_wh.join(" ")}`, "aria-hidden": true }, isCell && cellOf(view, sample, among), marksOf(view, sample, false)),
    sample.decision && badge(sample.decision, TONES[sample.decision]));
}

/** A picture to zoom into. `marks` are drawn in place of its own boxes. */
export function largePicture(view, sample, marks = marksOf(view, sample, true)) {
  const image = h("img", { src: view.image(sample.row, 2048), alt: nameOf(view.set, sample) });
  const stage = new Stage(sample.size_wh ?? [4, 3], image);
  if (!sample.size_wh) image.onload = () => stage.resize([image.naturalWidth, image.naturalHeight]);
  lowerCaptions(fill(stage.overlay, marks));
  return Object.assign(stage, { image });
}

export function tile(view, sample, among, caption, onclick, ...more) {
  const name = nameOf(view.set, sample);
  return h(".explore-tile", { "data-row": sample.row },
    h("button", { type: "button", title: name, onclick }, thumbnail(view, sample, among),
      hasPictures(view.set) && h("span.clipped", { "aria-hidden": true }, name), h("span.clipped.hint.number", caption)),
    more);
}
