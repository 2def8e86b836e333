// The review page's dialogs: one verdict for several items, a note, and the keys.
import { cutOut } from "../components/cut-out.js";
import { ask, dialog } from "../components/dialog.js";
import { detectionMarks } from "../components/marks.js";
import { button, field, table } from "../components/parts.js";
import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dateTime } from "../lib/format.js";
import { imageOf } from "./queue.js";
import { boxesOf, VERDICTS, verdictsFor } from "./verdicts.js";
import { regionMarks } from "./viewer.js";

const MOST_TILES = 48;

function tile({ item, frame }) {
  return h("label", cutOut(imageOf(frame.id, 640), frame.size_wh, undefined, [detectionMarks(boxesOf(frame), item.look_for), regionMarks(frame)]),
    h("span.choice", h("input", { type: "checkbox", checked: true }), dateTime(frame.time)));
}

/**
 * Shows each item's picture with its boxes, because a verdict is about what the person saw.
 * `view` is the item on the screen, and `judge(kind, shown)` gets the ticked ones as { item, frame }.
 */
export async function judgeTogether(title, lead, ids, view, judge) {
  const load = async (id) => {
    const item = id === view?.item.id ? view.item : await api.get(`items/${id}`).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
    return { item, frame: item === view?.item ? view.frame?.() : item?.frames[0] };
  };
  const shown = (await Promise.all(ids.slice(0, MOST_TILES).map(load))).filter(({ frame }) => frame);
  const tiles = h(".tiles", shown.map(tile));
  const choice = (kind) => button(VERDICTS[kind].name, () => {
    const ticked = shown.filter((_, i) => tiles.children[i].querySelector(":checked"));
    element.close();
    return ticked.length && judge(kind, ticked);
  }, { title: VERDICTS[kind].means });
  const kinds = ["seen", "nothing", "normal", "right"].filter((kind) => shown.every(({ item, frame }) => kind in verdictsFor(item, frame)));
  const element = dialog(title, h(".stack",
    h("p.muted", lead, ids.length > MOST_TILES && ` These are the first ${MOST_TILES} of ${ids.length}.`), tiles,
    h(".row.end", h("span.muted", "Mark the ticked ones as"), kinds.map(choice))), "wide");
}

export const askForNote = (save) =>
  ask("Seen, with a note", field("Note", h("input", { name: "note", maxlength: 500, autocomplete: "off", placeholder: "Called the foreman" }), VERDICTS.seen.means),
    "Save", ({ note }) => save(note.trim() || null));

const KEYS = [
  ["U", "Undo your last verdict"],
  ["J K", "Next and previous item"],
  ["← →", "The item's other pictures"],
  ["F", "Flip to the picture from before, and back"],
  ["H B", "Show or hide heat and boxes"],
  ["+ - 0", "Zoom in, out, and to fit"],
  ["S", "Similar items, for one verdict on all"],
  ["X", "Select the item. D, N, M and R then judge all the selected"],
];

export const keyTable = (rows) =>
  table(["Key", "Does"], rows.map(([keys, text]) => [h(".row", keys.split(" ").map((key) => h("kbd", key))), text]));

export function showKeys(view) {
  const offered = view ? verdictsFor(view.item, view.frame?.()) : VERDICTS;
  const verdicts = Object.values(offered).map(({ key, name, action = name, means }) => [key, [h("strong", `${action}. `), means]]);
  dialog("Keys and verdicts", keyTable([...verdicts, ...KEYS]));
}
