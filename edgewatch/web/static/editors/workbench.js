// The full-screen frame that the editors share: a picture to draw on, beside a form.
import { ask, dialog } from "../components/dialog.js";
import { button, form, submitButton } from "../components/parts.js";
import { h } from "../lib/dom.js";
import { shortcuts } from "../lib/keys.js";
import { guardWork } from "../lib/unsaved.js";

/** `save(values)` may throw, which keeps the editor open with the work in it. `after(result)` runs once it has closed. */
export function workbench({ title, stage, below, panel, action, save, after, keys, isChanged }) {
  const life = new AbortController();
  let question = null;

  function close() {
    life.abort();
    element.close();
  }

  function confirm(discard) {
    question?.close();
    question = ask("Discard your changes?", h("p.muted", "They have not been saved."), "Discard", () => (close(), discard?.()), "danger");
    // Enter, a moment after Esc, must not be what throws the work away.
    question.querySelector(".row.end button").focus();
  }

  const leave = () => (isChanged() ? confirm() : close());

  async function submit(values) {
    const result = await save(values);
    close();
    after?.(result);
  }

  const side = form(submit, h(".panel.stack", panel), h(".row.end", button("Cancel", leave), submitButton(action)));
  const canvas = h(".canvas", { tabindex: -1 }, stage.element, below);
  const element = dialog(title, h(".bench", canvas, side), "workbench");
  element.querySelector(".dialog-head button").remove();
  // A browser lets a page refuse only one request to close in a row, so Esc is taken before it becomes one.
  element.setAttribute("closedby", "none");
  addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || [...document.querySelectorAll("dialog[open]")].at(-1) !== element) return;
    event.preventDefault();
    leave();
  }, { signal: life.signal });
  element.addEventListener("cancel", (event) => (event.preventDefault(), leave()));
  element.addEventListener("close", () => life.abort());
  guardWork(isChanged, confirm, life.signal);
  shortcuts(element, life.signal, { ...stage.keys, enter: () => side.requestSubmit(), ...keys });
  canvas.focus();
  return canvas;
}
