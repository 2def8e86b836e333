// A camera's checked labels, and their import and export.
import { ask } from "../components/dialog.js";
import { badge, button, card, facts, field, select } from "../components/parts.js";
import { toast } from "../components/toast.js";
import { api, isAdmin, path, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";

function importLabels(camera, reload) {
  const hint = "COCO or YOLO with its images, as CVAT, Label Studio and FiftyOne export it. Every class in it counts as checked in every image.";
  const file = h("input.file", { type: "file", name: "file", accept: ".zip", required: true });
  ask("Import labels", field("A .zip file", file, hint), "Import", async (values) => {
    const { message } = await api.put(path`cameras/${camera}/labels`, values.file);
    await reload();
    toast(message, { tone: "good" });
  });
}

function exportLabels({ camera, labels }) {
  const classes = [["", "All"], ...Object.keys(labels.boxes).map((name) => [name, name])];
  const content = [
    field("Format", select([["coco", "COCO"], ["yolo", "YOLO"]], "coco", { name: "format" }), "Areas that nobody checked are painted grey."),
    field("Classes", select(classes, "", { name: "class" }), "Pictures that were checked for only some of them come as separate sets."),
  ];
  ask("Export labels", content, "Download", (values) =>
    h("a", { href: withQuery(path`api/cameras/${camera}/labels`, values), download: true }).click());
}

export function labelsCard(models, reload) {
  const { camera, labels, versions } = models;
  const actions = [
    isAdmin() && button("Import", () => importLabels(camera, reload), { kind: "small" }),
    button("Export", () => exportLabels(models), { kind: "small", disabled: !labels.frames }),
  ];
  const boxes = Object.entries(labels.boxes).map(([name, boxes]) => badge(`${name} ${boxes.toLocaleString()}`));
  return card({ title: "Labels", hint: "Training uses every picture that a person checked.", actions },
    facts([
      ["Checked pictures", labels.frames.toLocaleString()],
      versions.length > 0 && [`New since version ${versions[0].number}`, labels.new_frames.toLocaleString()],
      boxes.length > 0 && ["Boxes", h(".row", boxes)],
    ]));
}
