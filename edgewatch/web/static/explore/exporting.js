// The dialog that downloads a selection, or the whole cleaned set.
import { ask } from "../components/dialog.js";
import { field, notice, select } from "../components/parts.js";
import { toast } from "../components/toast.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";

const FORMATS = { coco: "COCO", yolo: "YOLO", folders: "Class folders", list: "File list" };
const SPLITS = [["", "As they are"], ["80,20", "New: 80% train, 20% val"], ["80,10,10", "New: 80% train, 10% val, 10% test"], ["70,15,15", "New: 70% train, 15% val, 15% test"]];

export function askToExport(view, selection) {
  const format = select(view.set.formats.map((name) => [name, FORMATS[name]]), view.set.formats[0], { onchange: preview });
  const splits = select(SPLITS, "", { onchange: preview });
  const summary = h(".stack.tight", { role: "status" });
  const query = () => ({ ...selection, format: format.value, splits: splits.value });
  let latest;

  async function preview() {
    fill(summary, h("p.muted", "Working out what it will hold…"));
    const asked = (latest = view.get("export/summary", query()));
    const content = await asked.then(({ samples, changes, splits: sizes, notes }) => {
      const bySplit = Object.entries(sizes).map(([name, size]) => `${name} ${size.toLocaleString()}`).join(", ");
      return [
        h("p", `${count(samples, "sample")}${bySplit && ` (${bySplit})`}, with ${count(changes, "change")} listed in changes.csv.`),
        notes.map((note) => notice("warn", note)),
      ];
    }, (error) => notice("bad", error.message));
    if (asked === latest) fill(summary, content);
  }

  preview();
  ask(selection.where || selection.rows ? "Export the selection" : "Export the cleaned set", [
    field("Format", format), field("Splits", splits, "New splits keep duplicates, and the pictures of one day, together."), summary,
    h("p.hint", "Dropped samples are left out. The set's own files are not changed."),
  ], "Download", async () => {
    if (!(await latest.catch(() => null))) throw new Error("There is nothing to download with these choices.");
    h("a", { href: `api/${view.route("export", query())}`, download: "" }).click();
    toast("The download is starting.");
  });
}
