import { fill, h } from "../lib/dom.js";
import { button, iconButton } from "./parts.js";

const element = h(".toast", { popover: "manual", role: "status" });
let timer;

/** One short message at a time. `action` is [text, onclick]. */
export function toast(text, { tone = "", action, seconds = tone ? 10 : 5 } = {}) {
  const hide = () => element.isConnected && element.togglePopover(false);
  const act = () => {
    hide();
    return action[1]();
  };
  // Outside an open dialog it could not be clicked.
  ([...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body).append(element);
  element.className = `toast ${tone}`;
  element.togglePopover(true);
  fill(element, h("span", text), action && button(action[0], act, { kind: "quiet small" }), iconButton("close", "Dismiss", hide));
  clearTimeout(timer);
  timer = setTimeout(hide, 1000 * seconds);
}
