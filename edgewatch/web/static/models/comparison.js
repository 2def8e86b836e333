// How a version did at the gate.
import { badge, notice, table } from "../components/parts.js";
import { h } from "../lib/dom.js";
import { capital, percent } from "../lib/format.js";
import { modelName } from "./retrain.js";

const SCORES = [
  ["ap", "AP", percent],
  ["precision", "Precision", percent],
  ["recall", "Recall", percent],
  ["count_error", "Count error", (value) => value.toFixed(1)],
];

function change(slice, [score, , format]) {
  const [before, after] = [slice.live[score], slice.candidate[score]].map((value) => (value == null ? "–" : format(value)));
  return h("span.change", h("span.muted", `${before} → `), h("strong", after));
}

function row(slice, unverified) {
  const name = { class: slice.name, earlier: slice.name, light: `Light: ${slice.name}` }[slice.kind] ?? h("strong", capital(slice.name));
  const marks = [
    slice.worse && badge("Clearly worse", "bad"),
    slice.kind === "class" && unverified.includes(slice.name) && badge("Unverified", "warn"),
  ];
  return [h(".row", name, marks), slice.frames, slice.boxes, ...SCORES.map((score) => change(slice, score))];
}

export function comparison({ number, compared_with, report }) {
  const headings = ["", "Pictures", "Boxes", ...SCORES.map(([, name]) => name)];
  const [earlier, heldOut] = [true, false].map((wanted) => report.slices.filter(({ kind }) => (kind === "earlier") === wanted));
  const scores = (slices) => table(headings, slices.map((slice) => row(slice, report.unverified)));
  return h(".stack",
    notice(report.promote ? "good" : "warn", report.reason),
    heldOut.some(({ frames }) => frames) && scores(heldOut),
    h("p.hint", `${capital(modelName(compared_with))} → version ${number}, ${report.split}. Precision is the share of boxes that are right, `,
      "recall the share of things that are found, and AP sums both up."),
    earlier.length > 0 && h("details", { open: earlier.some(({ worse }) => worse) }, h("summary", "On pictures that it was trained on"),
      h("p.hint", "These scores flatter it. They count only if they show that it has forgotten something."), scores(earlier)),
    report.unverified.length > 0 &&
      h("p", badge("Unverified", "warn"), ` ${report.unverified.join(", ")}: learnt, but with no second item to test on.`),
    report.advice.length > 0 && h(".stack.tight", h("h3", "What to label next"), h("ul.advice", report.advice.map((line) => h("li", line)))));
}
