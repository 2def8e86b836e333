import { h } from "../lib/dom.js";
import { button, form, iconButton, submitButton } from "./parts.js";
import { hideToast, raiseToast } from "./toast.js";

/** Opens a modal dialog, which leaves the page when it closes. */
export function dialog(title, content, kind = "") {
  const element = h("dialog", { class: kind, "aria-label": title, onclose: () => (raiseToast(), element.remove()) },
    h("header.dialog-head", h("h2", title), iconButton("close", "Close", () => element.close())), content);
  document.body.append(element);
  element.showModal();
  hideToast();
  element.querySelector("input:not([readonly]), [type=submit]")?.focus();
  return element;
}

/** A dialog with a form. It closes once `onsubmit(values)` has succeeded. */
export function ask(title, content, action, onsubmit, kind = "primary") {
  const submit = async (values) => {
    await onsubmit(values);
    element.close();
  };
  const actions = h(".row.end", button("Cancel", () => element.close()), submitButton(action, kind));
  const element = dialog(title, form(submit, content, actions));
  return element;
}
