import { fill, h } from "../lib/dom.js";
import { button, iconButton } from "./parts.js";

const element = h(".toast", { popover: "manual", role: "status" });
let timer;

/** One short message at a time. Each of `actions` is [text, onclick]. */
export function toast(text, { tone = "", actions = [], seconds = tone ? 10 : 5 } = {}) {
  const hide = () => element.isConnected && element.togglePopover(false);
  const offer = ([label, onclick]) => button(label, () => (hide(), onclick()), { kind: "quiet small" });
  // Outside an open dialog it could not be clicked.
  ([...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body).append(element);
  element.className = `toast ${tone}`;
  element.togglePopover(true);
  fill(element, h("span", text), actions.filter(Boolean).map(offer), iconButton("close", "Dismiss", hide));
  clearTimeout(timer);
  timer = setTimeout(hide, 1000 * seconds);
}
