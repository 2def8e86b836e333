// Starting a job on the set, and showing how far it has got.
import { ask } from "../components/dialog.js";
import { button, field, notice, select } from "../components/parts.js";
import { toast } from "../components/toast.js";
import { api, isAdmin, poll } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { hasPictures } from "./pictures.js";
import { NOTHING_CHOSEN } from "./view.js";

const HINTS = {
  words: "Separate the words with commas. Where the set has boxes, their labels are then checked against what is found.",
  stock: "It knows 80 common things, such as person, car and dog. Where the set has boxes, their labels are then checked.",
  camera: "A model that was trained on these very labels has learnt their mistakes, and will not find them.",
  check: "Lists the labels that the predictions, or else similar pictures, disagree with.",
  slices: "Finds groups of similar pictures on which the predictions and the labels disagree most.",
  search: "Sorts the pictures by how well some English words describe them.",
  read: "Takes in added and changed files, and scores and maps the set again. Decisions are kept.",
};
const DONE = { predict: "The predictions are made.", check: "The labels are checked.", slices: "The slices are found.", read: "The set has been read again." };

export function jobPanel(view, signal) {
  const element = h("div", { role: "status" });
  let [watched, isOwn] = [null, false];

  function show(job) {
    watched = job?.running ? job : null;
    fill(element, watched && h(".explore-job",
      h("span", job.step, job.total > 1 && h("span.muted.number", ` ${job.done.toLocaleString()} of ${job.total.toLocaleString()}`)),
      h("progress", { "aria-label": job.step, ...(job.total > 1 && { max: job.total, value: job.done }) }),
      isAdmin() && button(job.stopped ? "Stopping…" : "Stop", () => api.delete(view.route("job")), { kind: "small" })));
  }

  async function finish(job) {
    if (job.error) return fill(element, notice("bad", job.error));
    if (job.stopped) return toast("Stopped. Running it again carries on from there.");
    const { content } = await view.get("");
    const results = { search: { ...NOTHING_CHOSEN, colour: job.result_field, lowest: null }, slices: { ...NOTHING_CHOSEN, groups: "slice" } };
    view.go({ ...(content !== view.set.content && NOTHING_CHOSEN), ...(isOwn && results[job.kind]) }, { quietly: true });
    if (DONE[job.kind]) toast([DONE[job.kind], ...job.notes].join(" "), { tone: job.notes.length ? "warn" : "" });
    dispatchEvent(new Event("hashchange"));
  }

  poll(0.7, signal, async () => {
    if (!watched) return;
    const job = await view.get("job");
    show(job);
    if (job && !job.running && !signal.aborted) await finish(job);
  });
  view.get("job").then(show);

  async function start(body) {
    show(await api.post(view.route("job"), body));
    isOwn = true;
  }

  async function choose(first) {
    const { set } = view;
    const cameras = (await api.get("cameras")).map(({ name }) => [name, name]);
    const canCheck = set.has_boxes ? set.has_predictions : set.classes.length > 1;
    const kinds = [
      ...(hasPictures(set) ? [["words", "Find boxes for typed words"], ["stock", "Find boxes with the stock detector"]] : []),
      hasPictures(set) && cameras.length > 0 && ["camera", "Find boxes with a camera's model"],
      canCheck && ["check", "Check the labels"], canCheck && ["slices", "Find weak slices"],
      hasPictures(set) && ["search", "Search by words"], ["read", "Read the set again"],
    ].filter(Boolean);
    const rest = h(".stack");
    const kind = select(kinds, first ?? kinds[0][0], { onchange: draw });
    function draw() {
      const words = set.detector?.words.length ? set.detector.words : set.has_boxes ? set.classes : [];
      const control = {
        words: ["Words", h("input", { name: "words", required: true, value: words.join(", "), placeholder: "forklift, person" })],
        camera: ["Camera", select(cameras, set.camera ?? cameras[0]?.[0], { name: "camera" })],
        search: ["Words", h("input", { name: "text", required: true, maxlength: 200, placeholder: "red truck at night" })],
      }[kind.value];
      fill(rest, control && field(...control), h("p.hint", HINTS[kind.value]));
    }
    draw();
    ask("Run on this set", [field("Job", kind), rest], "Start", ({ words = "", ...others }) => start({
      kind: ["words", "stock", "camera"].includes(kind.value) ? "predict" : kind.value,
      words: words.split(",").map((word) => word.trim()).filter(Boolean), ...others,
    }));
  }

  return { element, choose, start };
}
