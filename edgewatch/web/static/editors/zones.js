// A camera's zones, ignored areas and privacy masks.
import { badge, iconButton, segmented } from "../components/parts.js";
import { Stage } from "../components/stage.js";
import { api, path } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { OUTLINE_HINT, outlineTool } from "./outline-tool.js";
import { workbench } from "./workbench.js";

const KINDS = [["zone", "Zone"], ["ignored", "Ignored area"], ["private", "Privacy mask"]];
const titleOf = ({ kind, name }) => name ?? Object.fromEntries(KINDS)[kind];

export const shapesOf = ({ zones, ignore, privacy_masks: masks }, fixed) => [
  ...Object.entries(zones).map(([name, points]) => ({ kind: "zone", name, points, fixed })),
  ...ignore.map((points) => ({ kind: "ignored", points, fixed })),
  ...masks.map((points) => ({ kind: "private", points, fixed })),
];

const allShapes = (camera) => [...shapesOf(camera.configured, true), ...shapesOf(camera.edited, false)];

export const cameraPicture = (name, size) => `api/${path`cameras/${name}/picture`}?${size ? `size=${size}&` : ""}at=${Date.now()}`;

export function editZones(camera, after) {
  const stage = new Stage(camera.size_wh, h("img", { src: cameraPicture(camera.name), alt: `The view of ${camera.name}` }));
  const editor = { shapes: allShapes(camera), selected: null, drawn, changed };
  const { layer, draw, tool } = outlineTool(stage, editor);
  const before = JSON.stringify(editor.shapes);
  const list = h(".stack.tight");
  let kind = "zone";

  function drawn(points) {
    let number = 1;
    while (editor.shapes.some(({ name }) => name === `zone ${number}`)) number++;
    editor.shapes.push((editor.selected = { kind, points, name: kind === "zone" ? `zone ${number}` : undefined }));
    changed();
    if (matchMedia("(pointer: fine)").matches) list.lastChild.querySelector("input")?.select();
  }

  function remove(shape) {
    editor.shapes = editor.shapes.filter((other) => other !== shape);
    editor.selected = null;
    changed();
  }

  function row(shape) {
    if (shape.fixed) return h(".row.spread.shape-row", h("span.clipped", titleOf(shape)), badge("In the config file"));
    const pick = () => ((editor.selected = shape), draw());
    return h(".pair.shape-row", { onfocusin: pick, onclick: pick },
      shape.kind === "zone"
        ? h("input", { value: shape.name, required: true, maxlength: 100, "aria-label": "Zone name", oninput: ({ target }) => ((shape.name = target.value), draw()) })
        : h("span", titleOf(shape)),
      iconButton("trash", "Delete", (event) => (event.stopPropagation(), remove(shape))));
  }

  function changed() {
    draw();
    fill(list, editor.shapes.length ? editor.shapes.map(row) : h("p.muted", "None yet. Drag on the picture to draw one."));
  }

  async function save() {
    const own = (wanted) => editor.shapes.filter((shape) => !shape.fixed && shape.kind === wanted);
    const zones = Object.fromEntries(own("zone").map(({ name, points }) => [name.trim(), points]));
    if (Object.keys(zones).length < own("zone").length) throw new Error("Two zones have the same name.");
    const outlines = (wanted) => own(wanted).map(({ points }) => points);
    const marks = { zones, ignore: outlines("ignored"), privacy_masks: outlines("private") };
    try {
      return await api.patch(path`cameras/${camera.name}/settings`, { ...marks, revisions: camera.revisions });
    } catch (error) {
      if (error.status !== 412) throw error;
      takeIn(await api.get(path`cameras/${camera.name}/status`));
      throw new Error("Somebody else has saved zones or masks meanwhile. Their changes are now drawn with yours: check them, and save again.");
    }
  }

  /** Keeps what was added and deleted here, on top of what the camera has now. */
  function takeIn(latest) {
    const lacks = (shapes) => (shape) => !shapes.some((other) => JSON.stringify(other) === JSON.stringify(shape));
    const opened = allShapes(camera);
    const [added, deleted] = [editor.shapes.filter(lacks(opened)), opened.filter(lacks(editor.shapes))];
    const theirs = allShapes(latest).filter(lacks(deleted));
    Object.assign(editor, { shapes: [...theirs, ...added.filter(lacks(theirs))], selected: null });
    camera = latest;
    changed();
  }

  Object.assign(stage, { tool, onzoom: draw });
  stage.overlay.append(layer);
  changed();
  workbench({
    title: `Zones and masks · ${camera.name}`, stage, action: "Save", save, after,
    below: h("p.hint", OUTLINE_HINT),
    keys: { delete: () => remove(editor.selected), backspace: () => remove(editor.selected) },
    isChanged: () => JSON.stringify(editor.shapes) !== before,
    panel: [
      segmented("What a drag draws", KINDS, kind, (chosen) => ((kind = chosen), (editor.selected = null), draw())),
      h("p.hint", "A zone is a place for rules and counts. An ignored area, such as a burnt-in clock or a neighbour's road, is never listed as unusual."),
      h("p.hint", "A privacy mask is painted black in every picture, earlier ones too, and live view then shows stills."),
      list,
    ],
  });
}
