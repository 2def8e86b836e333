// Making decisions about a set, undoing them, and listing them.
import { ask, dialog } from "../components/dialog.js";
import { button, field, select } from "../components/parts.js";
import { toast } from "../components/toast.js";
import { editPicture } from "../editors/boxes.js";
import { iou } from "../lib/boxes.js";
import { api, isAdmin, session } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, dateTime } from "../lib/format.js";
import { nameOf } from "./pictures.js";

async function redraw(view) {
  await view.reloadSet();
  await view.onchange({ afterDecision: true });
}

/** Says what was decided, offers to undo it, and redraws the page. */
export async function decided(view, decision) {
  toast(`${decision.summary}.`, { actions: [["Undo", () => undo(view, decision)]] });
  await redraw(view);
}

export async function undo(view, decision = view.set.last_decision) {
  if (!decision) return toast("You have no decision to undo.");
  await api.delete(view.route(`decisions/${decision.id}`));
  toast(`Undone: ${decision.summary}.`);
  await redraw(view);
}

export async function decide(view, selection, action, value) {
  const decision = await api.post(view.route("decisions"), { selection, action, value });
  view.go({ picked: [] }, { quietly: true });
  await decided(view, decision);
}

/** A text field that suggests `known` values. */
export function suggesting(name, known, attributes) {
  const list = h("datalist", { id: `explore-${name}-list` }, known.map((value) => h("option", { value })));
  return [h("input", { name, list: list.id, required: true, maxlength: 100, autocomplete: "off", autocapitalize: "none", ...attributes }), list];
}

/** `action` is tag, untag, label or split. */
export function askForValue(view, selection, size, action) {
  const { tags, classes, splits } = view.set;
  const [title, label, known] = {
    tag: ["Tag", "Tag", tags], untag: ["Untag", "Tag", tags], label: ["Relabel", "Class", classes], split: ["Move", "Split", splits],
  }[action];
  ask(`${title} ${count(size, "sample")}`, field(label, suggesting("value", known)), title, ({ value }) => decide(view, selection, action, value));
}

export async function sendToReview(view, selection, size) {
  const cameras = view.set.key_fields[0] === "frame" ? null : (await api.get("cameras")).map(({ name }) => [name, name]);
  if (cameras?.length === 0) return toast("Review belongs to a camera, and this site has none. Use Edit boxes on a picture here.", { tone: "warn" });
  const content = cameras
    ? field("Camera", select(cameras, cameras[0][0], { name: "camera" }), "The pictures are copied to this camera. What is said of them there teaches its model.")
    : h("p.muted", "What is said of them in Review changes the camera's own labels.");
  ask(`Send ${count(size, "picture")} to Review`, content, "Send", async ({ camera }) => {
    const { sent, left_out } = await api.post(view.route("review"), { selection, camera });
    dispatchEvent(new Event("queue-changed"));
    toast(`Sent ${count(sent, "picture")} to Review.${left_out ? ` ${left_out} had been sent before.` : ""}`);
  });
}

/** Predictions that no box agrees with are offered as proposals, and so is `proposed`. */
export function editSample(view, sample, proposed) {
  const boxes = sample.boxes ?? [];
  const isNew = (box) => box.confident && [...boxes, ...(proposed ? [proposed] : [])].every(({ xyxy }) => iou(xyxy, box.xyxy) < 0.5);
  const known = (box) => !view.set.classes.length || view.set.classes.includes(box.label);
  editPicture({
    title: nameOf(view.set, sample), image: view.image(sample.row, 2048), size_wh: sample.size_wh, boxes, classes: view.set.classes,
    proposals: [...(proposed ? [proposed] : []), ...sample.predictions.filter(isNew).filter(known)],
    async save(edited) {
      const body = { boxes: edited.map(({ label, xyxy }) => ({ label, xyxy })), revision: sample.revision, content: view.set.content };
      await decided(view, await api.put(view.route(`rows/${sample.row}/boxes`), body));
    },
  });
}

export async function showHistory(view) {
  const list = h(".stack.tight");
  async function load() {
    const decisions = await view.get("decisions", { limit: 200 });
    fill(list, decisions.length ? decisions.map(line) : h("p.muted", "Nothing has been decided yet."));
  }
  const line = (decision) => h(".explore-decision",
    h("div", decision.summary, h("p.hint", `${decision.user}, ${dateTime(decision.time)}`)),
    (isAdmin() || decision.user === session.name) &&
      button("Undo", () => undo(view, decision).finally(load), { kind: "small", icon: "undo", "aria-label": `Undo: ${decision.summary}` }));
  await load();
  dialog("Decisions", h(".stack", h("p.hint", "They are kept apart from the set's own files, and applied when you export."), list));
}
