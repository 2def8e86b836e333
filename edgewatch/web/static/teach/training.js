// The last step: the training's progress, and what came of it.
import { card, notice } from "../components/parts.js";
import { api, path, poll } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { modelsPage, starvedNotice } from "../models/retrain.js";

async function outcome({ camera, label }, training) {
  if (training.error) return notice("bad", training.error, " Your labels are saved.");
  const [{ number, state, classes, report }] = (await api.get(path`cameras/${camera}/models`)).versions;
  if (state === "waiting") return notice("info", `Version ${number} is ready, and waits for an admin's approval on the Models page.`);
  if (state === "live" && classes.includes(label)) return notice("good", `Version ${number} is live. This camera now finds “${label}” with its own model.`);
  return notice("warn", `The camera's own model has not taken “${label}” over. `, state !== "live" && report.reason, " Your labels are saved.",
    h("ul.advice", report.advice.map((line) => h("li", line))));
}

export async function trainingStep(draft, { signal }) {
  const body = h(".stack", { role: "status" });
  const ended = new AbortController();
  async function show() {
    const training = await api.get(path`cameras/${draft.camera}/training`);
    if (training.ended_at) {
      fill(body, await outcome(draft, training));
      return ended.abort();
    }
    fill(body, h("progress.training", { max: 1, value: training.progress, "aria-label": "Training" }),
      h("p", training.running ? training.stage : "Waiting for its turn"), starvedNotice(training));
  }
  await show();
  poll(1, AbortSignal.any([signal, ended.signal]), show);
  return card({ title: "Training", hint: "It goes on if you leave this page. The camera is watched as usual meanwhile." }, body,
    h(".row.end", h("a.button", { href: modelsPage(draft.camera) }, "Models"), h("a.button.primary", { href: path`#/cameras/${draft.camera}` }, "Go to the camera")));
}
