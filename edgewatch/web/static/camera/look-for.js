// What a camera looks for, and Teach.
import { button, card, form, iconButton, submitButton } from "../components/parts.js";
import { toast } from "../components/toast.js";
import { api, command, isAdmin, path, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { spelled } from "./state.js";

/** Returns { element, update(camera) }. */
export function lookForCard(camera) {
  const [chips, known] = [h(".row"), h("datalist", { id: "stock-classes" })];
  const input = h("input", { name: "typed", list: "stock-classes", required: true, placeholder: "car, person", "aria-label": "Classes to look for", autocomplete: "off", autocapitalize: "none" });
  const save = async (names) => update(await api.patch(path`cameras/${camera.name}/settings`, { look_for: names }));

  async function add({ typed }) {
    const names = typed.split(",").map((name) => spelled(name, camera)).filter((name) => name && !camera.look_for.includes(name));
    await save([...camera.edited.look_for, ...names]);
    input.value = "";
  }

  async function teach() {
    const { queued } = await command(path`cameras/${camera.name}/teach`);
    if (!queued) return toast("There are no new frames to queue yet. Try again when the camera has seen more.");
    dispatchEvent(new Event("queue-changed"));
    location.hash = withQuery("#/review", { camera: camera.name, reason: "teach" });
    toast(`${count(queued, "frame")} queued. Press Correct on each, and box what you want found.`, { seconds: 10 });
  }

  function chip(name) {
    const { stock_classes: stock, counts } = camera.status;
    const configured = camera.configured.look_for.includes(name);
    const seen = camera.watched ? counts?.[""]?.[name] : null;
    return h("span.chip", { title: configured ? "From the config file" : null }, h("span.clipped", name),
      seen != null ? h("span.muted.number", { title: "In view now" }, seen) : stock.length > 0 && !stock.includes(name) && h("span.muted", "to teach"),
      isAdmin() && !configured && iconButton("close", `Stop looking for ${name}`, () => save(camera.edited.look_for.filter((other) => other !== name))));
  }

  let drawn;
  function update(latest) {
    camera = latest;
    const state = JSON.stringify([camera.look_for, camera.watched, camera.status.counts, camera.status.stock_classes]);
    if (state === drawn) return;
    drawn = state;
    fill(chips, camera.look_for.length ? camera.look_for.map(chip) : h("p.muted", "Nothing yet, so no detector runs. Unfamiliar things are found all the same."));
    if (!known.children.length) fill(known, camera.status.stock_classes.map((value) => h("option", { value })));
  }

  update(camera);
  const element = card({ title: "Looks for" }, chips, known,
    isAdmin() && form(add, h(".pair", input, submitButton("Add", ""))),
    h(".teach", h("p.hint", "A name that the model lacks can be taught: Teach queues about 30 varied frames to label."),
      button("Teach", teach, { icon: "spark" })));
  return { element, update };
}
