import { fill, h } from "../lib/dom.js";
import { button, iconButton } from "./parts.js";

const element = h(".toast", { popover: "manual", role: "status" });
let timer;

export const hideToast = () => element.isConnected && element.togglePopover(false);
/** Keeps a message on show when the dialog that holds it closes. */
export const raiseToast = () => element.matches(":popover-open") && show();

function show() {
  // Outside an open dialog it could not be clicked.
  ([...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body).append(element);
  element.togglePopover(true);
}

/** One short message at a time. Each of `actions` is [text, onclick]. */
export function toast(text, { tone = "", actions = [], seconds = tone ? 10 : 5 } = {}) {
  const offer = ([label, onclick]) => button(label, () => (hideToast(), onclick()), { kind: "quiet small" });
  element.className = `toast ${tone}`;
  show();
  fill(element, h("span", text), actions.filter(Boolean).map(offer), iconButton("close", "Dismiss", hideToast));
  clearTimeout(timer);
  timer = setTimeout(hideToast, 1000 * seconds);
}
