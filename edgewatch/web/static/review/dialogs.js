// The review page's two dialogs: similar items, and the keys.
import { dialog } from "../components/dialog.js";
import { table } from "../components/parts.js";
import { toast } from "../components/toast.js";
import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dateTime } from "../lib/format.js";
import { bulkButtons, thumbnail } from "./list.js";
import { VERDICTS } from "./words.js";

export async function offerSimilar(item, bulk) {
  const similar = await api.get(`items/${item.id}/similar`);
  if (!similar.length) return toast("No other open item is like this one.");
  const tiles = h(".tiles", [item, ...similar].map((other) => h("label", thumbnail(other),
    h("span.choice", h("input", { type: "checkbox", checked: true, value: other.id }), dateTime(other.time)))));
  async function judge(kind) {
    const ids = [...tiles.querySelectorAll(":checked")].map((box) => box.value);
    element.close();
    if (ids.length) await bulk(kind, ids);
  }
  const element = dialog("Similar items", h(".stack",
    h("p.muted", "Open items of this camera with the same reasons, in the same place. Untick any that differ."), tiles,
    h(".row.end", h("span.muted", "Mark the ticked ones as"), bulkButtons(judge))), "wide");
}

const KEYS = [
  ["U", "Undo the last verdict"],
  ["J K", "Next and previous item"],
  ["← →", "The item's other frames"],
  ["F", "Flip to the nearest ordinary frame and back"],
  ["H B", "Show or hide heat and boxes"],
  ["+ - 0", "Zoom in, out, and to fit"],
  ["S", "Similar items, for one verdict on all"],
  ["X", "Select the item. R, N and M then judge all the selected"],
];

export const keyTable = (rows) =>
  table(["Key", "Does"], rows.map(([keys, text]) => [h(".row", keys.split(" ").map((key) => h("kbd", key))), text]));

export function showKeys() {
  const verdicts = Object.values(VERDICTS).map(({ key, name, action = name, means }) => [key, [h("strong", `${action}. `), means]]);
  dialog("Keys and verdicts", keyTable([...verdicts, ...KEYS]));
}
