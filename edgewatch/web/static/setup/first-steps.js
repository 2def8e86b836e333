// The way from the first login to a watched camera, something to look for and a notification.
import { icon } from "../components/icon.js";
import { button, card, empty } from "../components/parts.js";
import { api, isAdmin, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { addCameraButton } from "./add-camera.js";

const DISMISSED = "edgewatch-first-steps";

/** Whether an alert would reach anybody. Only an admin may ask, so for others it is null. */
export async function isAnybodyTold() {
  return isAdmin() ? (await api.get("notifications")).length > 0 : null;
}

export const noCameras = () => (isAdmin()
  ? empty("camera", "No cameras yet", "Add one, say what to look for, and send yourself a test notification. It takes about three minutes.", addCameraButton())
  : empty("camera", "No cameras yet", "An admin can add one on the Cameras page."));

/** A card for an admin whose site is not yet set up, and otherwise null. `camera` is the one to begin with. */
export async function firstSteps(camera) {
  if (!isAdmin() || localStorage.getItem(DISMISSED) || camera.status.simulated) return null;
  const [cameras, isTold] = await Promise.all([api.get("cameras"), isAnybodyTold()]);
  const looks = cameras.some(({ look_for: classes }) => classes.length);
  const hasAlerts = isTold || cameras.some(({ has_broker: has }) => has);
  if (looks && hasAlerts) return null;

  function toLookFor() {
    const input = document.querySelector("[aria-label='Classes to look for']");
    input ? input.focus() : (location.hash = path`#/cameras/${camera.name}`);
  }

  const step = (isDone, text, action) => h("li", { class: isDone ? "done" : "" }, icon(isDone ? "check" : "clock"), h("span", text), !isDone && action);
  const hide = button("Hide", () => (localStorage.setItem(DISMISSED, "hidden"), element.remove()), { kind: "quiet small" });
  const element = card({ title: "First steps", actions: hide }, h("ol.steps",
    step(true, "A camera is added. It finds unusual things by itself."),
    step(looks, "Say what else to look for, such as person or van.", button("Type a word", toLookFor, { kind: "small" })),
    step(hasAlerts, "Choose where alerts go, and send a test.", h("a.button.small", { href: "#/notifications" }, "Set up notifications"))));
  return element;
}
