// The full-screen frame that the editors share: a picture to draw on, beside a form.
import { ask, dialog } from "../components/dialog.js";
import { button, form, submitButton } from "../components/parts.js";
import { h } from "../lib/dom.js";
import { shortcuts } from "../lib/keys.js";

/** `save(values)` may throw, which keeps the editor open with the work in it. `after(result)` runs once it has closed. */
export function workbench({ title, stage, below, panel, action, save, after, keys, isChanged }) {
  const life = new AbortController();

  function leave(event) {
    event?.preventDefault();
    if (!isChanged()) return element.close();
    ask("Discard your changes?", h("p.muted", "They have not been saved."), "Discard", () => element.close(), "danger");
  }

  async function submit(values) {
    const result = await save(values);
    element.close();
    after?.(result);
  }

  const side = form(submit, h(".panel.stack", panel), h(".row.end", button("Cancel", leave), submitButton(action)));
  const canvas = h(".canvas", { tabindex: -1 }, stage.element, below);
  const element = dialog(title, h(".bench", canvas, side), "workbench");
  element.querySelector(".dialog-head button").remove();
  element.addEventListener("cancel", leave);
  element.addEventListener("close", () => life.abort());
  addEventListener("beforeunload", (event) => isChanged() && event.preventDefault(), { signal: life.signal });
  shortcuts(element, life.signal, { ...stage.keys, enter: () => side.requestSubmit(), ...keys });
  canvas.focus();
  return canvas;
}
