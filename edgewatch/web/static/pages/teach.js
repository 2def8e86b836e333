// The guided flow from a word, or one drawn box, to the camera's own model. The address names the step, so Back works.
import { button, card, field, form, notice, page, submitButton } from "../components/parts.js";
import { api, path } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { Draft } from "../teach/draft.js";
import { drawStep, wholeStep } from "../teach/frames.js";
import { gridStep } from "../teach/grid.js";
import { teachPage } from "../teach/proposals.js";
import { trainingStep } from "../teach/training.js";

const STEPS = { draw: drawStep, grid: gridStep, whole: wholeStep, training: trainingStep };

function nameStep(camera) {
  const input = h("input", { name: "word", required: true, maxlength: 100, placeholder: "traffic cone", autocomplete: "off", autocapitalize: "none" });
  const start = (step) => (location.hash = teachPage(camera, { word: input.value.trim(), step }));
  return card({ title: "What should it find?" }, form(() => start("grid"),
    field("Name", input, "Use a plain English word if there is one. If there is none, choose any name and draw one box."),
    h(".row.end", button("Draw one box", () => input.reportValidity() && start("draw"), { icon: "box" }), submitButton("Find it by its name"))));
}

export default async function teach({ params: { name: camera }, query, signal }) {
  const head = { title: "Teach", lead: h("a", { href: path`#/cameras/${camera}` }, camera) };
  const word = query.get("word");
  if (!word) return page(head, nameStep(camera));
  const draft = new Draft(camera, word, Number(query.get("threshold")) || undefined);
  const [body, position] = [h(".stack"), Number(query.get("frame"))];
  const go = (step, frame) => (location.hash = teachPage(camera, { word, step, frame }));

  function fail(error) {
    if (signal.aborted) return;
    const restart = (step) => () => {
      draft.discard();
      history.replaceState(null, "", teachPage(camera, { word, step }));
      dispatchEvent(new Event("hashchange"));
    };
    fill(body, notice("bad", error.message), h(".row", button("Start again", restart("grid")), button("Draw one box instead", restart("draw"))));
  }

  async function train() {
    const { label } = await api.post(path`cameras/${camera}/teaching/labels`, { label: word, frames: draft.checkedFrames });
    draft.discard();
    location.replace(teachPage(camera, { word: label, step: "training" }));
  }

  // Back from the training leads to a step whose work has been saved.
  if (query.get("step") === "whole" && !draft.wholeIds[position]) return page(head, nameStep(camera));
  const step = await (STEPS[query.get("step")] ?? gridStep)(draft, { signal, go, position, fail, train });
  return page({ ...head, title: `Teach “${word}”` }, fill(body, step));
}
