// What a camera looks for: a preview of each word as it is typed, and the ways to teach it.
import { button, card, form, iconButton, notice, submitButton } from "../components/parts.js";
import { toast } from "../components/toast.js";
import { api, command, isAdmin, path, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { wordPreview } from "../teach/preview.js";
import { teachPage } from "../teach/proposals.js";
import { spelled } from "./state.js";

/** Returns { element, update(camera) }. */
export function lookForCard(camera) {
  const [chips, notes, known] = [h(".row"), h(".stack.tight"), h("datalist", { id: "stock-classes" })];
  const input = h("input", { name: "typed", list: "stock-classes", required: true, placeholder: "people, traffic cone", "aria-label": "Classes to look for",
    autocomplete: "off", autocapitalize: "none", oninput: () => preview.show(typedNames().at(-1)) });
  const typedNames = () => input.value.split(",").map((name) => spelled(name, camera)).filter(Boolean);
  const teachTyped = () => (location.hash = teachPage(camera.name, { word: typedNames().at(-1), threshold: preview.threshold }));
  const preview = wordPreview(camera.name, h(".row", button("Train this camera on it", teachTyped, { icon: "spark", kind: "small" })));

  /** `change` takes the camera's edits as they are now, so that what another admin has just added stays. */
  async function save(change) {
    const { edited, revisions } = await api.get(path`cameras/${camera.name}/status`);
    update(await api.patch(path`cameras/${camera.name}/settings`, { ...change(edited), revisions }));
  }

  async function add() {
    const names = typedNames().filter((name) => !camera.look_for.includes(name));
    const { word, threshold } = preview;
    await save((edited) => ({
      look_for: [...edited.look_for, ...names],
      ...(word && threshold !== word.threshold && { word_thresholds: { ...edited.word_thresholds, [word.name]: threshold } }),
    }));
    input.value = "";
    preview.show();
  }

  function tryAgain(name) {
    input.value = name;
    preview.show(name);
  }

  async function teach() {
    const { queued } = await command(path`cameras/${camera.name}/teach`);
    if (!queued) return toast("There are no new pictures to queue yet. Try again when the camera has seen more.");
    dispatchEvent(new Event("queue-changed"));
    location.hash = withQuery("#/review", { camera: camera.name, reason: "teach" });
    toast(`${count(queued, "picture")} queued. Press Correct on each, and box what you want found.`, { seconds: 10 });
  }

  function chip(name) {
    const { counts } = camera.status;
    const configured = camera.configured.look_for.includes(name);
    const seen = camera.watched ? counts?.[""]?.[name] : null;
    return h("span.chip", { title: configured ? "From the config file" : null }, h("button.clipped", { type: "button", title: "Show what it finds", onclick: () => tryAgain(name) }, name),
      seen != null && h("span.muted.number", { title: "In view now" }, seen),
      isAdmin() && !configured && iconButton("close", `Stop looking for ${name}`, () => save((edited) => ({ look_for: edited.look_for.filter((other) => other !== name) }))));
  }

  let drawn;
  function update(latest) {
    camera = latest;
    const state = JSON.stringify([camera.look_for, camera.watched, camera.status.counts, camera.status.stock_classes, camera.status.word_notes]);
    if (state === drawn) return;
    drawn = state;
    fill(chips, camera.look_for.length ? camera.look_for.map(chip) : h("p.muted", "Nothing yet, so no detector runs. Unusual things are found all the same."));
    fill(notes, Object.values(camera.status.word_notes).map((note) => notice("warn", note)));
    if (!known.children.length) fill(known, camera.status.stock_classes.map((value) => h("option", { value })));
  }

  update(camera);
  const element = card({ title: "Looks for" }, chips, notes, known,
    isAdmin() && form(add, h(".pair", input, submitButton("Add", ""))), preview.element,
    h(".teach", h("p.hint", "Has it no good word? ", h("a", { href: teachPage(camera.name) }, "Start from one drawn box"), ". Teach puts about 30 varied pictures in Review, to box by hand."),
      button("Teach", teach)));
  return { element, update };
}
