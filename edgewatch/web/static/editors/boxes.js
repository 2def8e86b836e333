// The box editor, behind the verdict Corrected.
import { spelled } from "../camera/state.js";
import { dialog } from "../components/dialog.js";
import { colourOf } from "../components/marks.js";
import { button, notice } from "../components/parts.js";
import { Stage } from "../components/stage.js";
import { toast } from "../components/toast.js";
import { api, command } from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { keyTable } from "../review/dialogs.js";
import { imageOf } from "../review/queue.js";
import { frameStrip } from "../review/viewer.js";
import { boxTool, reshaped } from "./box-tool.js";
import { Sheet } from "./sheet.js";
import { workbench } from "./workbench.js";

const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };
const KEYS = [
  ["Drag", "Draw, move or resize. With Shift, always draw"],
  ["Wheel", "Zoom. Drag with the right button, or two fingers, to pan"],
  ["1 … 9", "Choose a class, also for the selected box"],
  ["J K", "Select the next or previous box"],
  ["← → ↑ ↓", "Move the selected box. With Shift, resize it"],
  ["N", "A new box in the middle"],
  ["Del", "Delete the selected box"],
  ["L", "Propose the selected box's look-alikes"],
  ["A", "Accept all proposals"],
  ["U", "Undo"],
  ["Enter", "Save"],
];
let lastLabel;

/** For the pictures of an item. `save(body)` gives the verdict. */
export function editBoxes(item, firstFrame, camera, save) {
  boxEditor({
    title: `Correct the boxes · ${item.camera}`, frames: item.frames, firstFrame, known: item.look_for,
    stock: camera.status.stock_classes, isTeaching: item.reasons.includes("teach"), isOfItem: true, save,
  });
}

/** For a picture that is no item's, at the address `image`. `save(boxes)` gets them in pixels. */
export function editPicture({ title, image, size_wh, boxes, proposals = [], classes, save }) {
  const detections = [...boxes, ...proposals.map((box) => ({ ...box, confident: false }))];
  const frame = { image, size_wh, detections, regions: [], classes };
  boxEditor({ title, frames: [frame], firstFrame: frame, known: classes, stock: [], save: (body) => save(body.boxes) });
}

function boxEditor({ title, frames, firstFrame, known, stock, isTeaching, isOfItem = false, save }) {
  const sheets = new Map(frames.map((frame) => [frame, new Sheet(frame)]));
  const labelsOf = (sheet) => [...sheet.boxes, ...sheet.proposals].map((box) => box.label).filter(Boolean);
  const classes = [...new Set([...known, ...[...sheets.values()].flatMap(labelsOf)])];
  // A class that no detector looked for here is not assumed to be absent, unless the frame came to teach it.
  const toTeach = isTeaching && stock.length ? classes.filter((name) => !stock.includes(name)) : [];
  for (const sheet of sheets.values()) sheet.checked = new Set(sheet.frame.label?.classes ?? [...sheet.frame.classes, ...toTeach]);
  const image = h("img", { alt: "The picture to label" });
  const stage = new Stage(firstFrame.size_wh, image);
  const editor = { classes, label: classes.includes(lastLabel) ? lastLabel : classes[0], markingArea: false, changed, drawn };
  const drawBoxes = boxTool(stage, editor);
  const [classList, actions, below] = [h(".classes"), h(".stack"), h(".viewer-tools")];
  const newClass = h("input", { placeholder: "New class, such as snowplough", "aria-label": "New class", maxlength: 100, autocapitalize: "none",
    onkeydown: (event) => event.key === "Enter" && (event.preventDefault(), addClass()) });

  const act = (work) => async (event) => {
    await work(editor.sheet, event);
    changed();
  };

  function choose(frame) {
    editor.sheet = sheets.get(frame);
    image.src = frame.image ?? imageOf(frame.id);
    stage.resize(frame.size_wh);
    changed();
  }

  function drawn(xyxy) {
    const { sheet } = editor;
    if (editor.markingArea) {
      sheet.remember();
      sheet.areas = [xyxy];
    } else {
      sheet.add({ label: editor.label, xyxy });
      if (!editor.label) newClass.focus();
    }
    editor.markingArea = false;
    changed();
  }

  function setLabel(label) {
    const { sheet } = editor;
    lastLabel = editor.label = label;
    if (sheet.selected && sheet.selected.label !== label) {
      sheet.remember();
      sheet.selected.label = label;
    }
    for (const { boxes } of sheets.values()) for (const box of boxes) box.label ??= label;
    changed();
  }

  function addClass() {
    const typed = newClass.value.trim();
    if (!typed) return;
    const label = spelled(typed, { look_for: classes, status: { stock_classes: stock } });
    if (!classes.includes(label)) classes.push(label);
    newClass.value = "";
    setLabel(label);
    canvas.focus();
  }

  const findLookAlikes = act(async (sheet) => {
    const box = sheet.selected;
    if (!box?.label) return toast("Select a box that has a class first.");
    toast("Looking for more like it…", { seconds: 120 });
    const { boxes } = await command(`frames/${sheet.frame.id}/look-alikes`, { xyxy: box.xyxy });
    const found = sheet.propose(box.label, boxes);
    toast(found ? `Found ${count(found, "look-alike")}.` : "Found nothing like it that has no box yet.");
  });

  const fromLastChecked = act(async (sheet) => {
    sheet.startFrom((await api.get(`frames/${sheet.frame.id}/last-checked`)).boxes);
    classes.push(...new Set(labelsOf(sheet).filter((label) => !classes.includes(label))));
    editor.label ??= classes[0];
  });

  function classRow(label, i) {
    const { checked } = editor.sheet;
    const boxes = editor.sheet.boxes.filter((box) => box.label === label).length;
    return h(".class-row",
      h("button", { type: "button", "aria-pressed": editor.label === label, onclick: () => (setLabel(label), canvas.focus()) },
        h("i", { style: { background: colourOf(label, classes) } }), h("span.clipped", label), h("span.muted.number", boxes),
        i < 9 && h("kbd.needs-keys", i + 1)),
      isOfItem && h("input", { type: "checkbox", checked: boxes > 0 || checked.has(label), disabled: boxes > 0, "aria-label": `I checked every ${label}`,
        title: `I checked every ${label}`, onchange: () => checked.delete(label) || checked.add(label) }));
  }

  function changed() {
    const { sheet } = editor;
    const small = (text, onclick, options) => button(text, onclick, { kind: "small", ...options });
    // The highlighted class is both the selected box's and the one that the next drag draws.
    editor.label = sheet.selected?.label ?? editor.label;
    drawBoxes();
    redraw(classList, classes.map(classRow));
    redraw(below,
      h(".row",
        isOfItem && small("Look-alikes", findLookAlikes, { icon: "spark", key: "L", disabled: !sheet.selected, title: "Propose boxes for things like the selected one" }),
        small("Delete", keys.delete, { icon: "trash", disabled: !sheet.selected }),
        small("Undo", keys.u, { icon: "undo", disabled: !sheet.isChanged }),
        small("Keys", keys["?"], { icon: "keyboard", kind: "quiet small needs-keys" })),
      frameStrip(frames, sheet.frame, choose, (frame) => sheets.get(frame).isChanged));
    redraw(actions,
      sheet.proposals.length > 0 && notice("info", h(".stack.tight",
        `${count(sheet.proposals.length, "proposal")}, drawn dashed. Click one to accept it; the rest are not saved.`,
        h(".row", small("Accept all", keys.a, { key: "A" }), small("Dismiss", act(() => sheet.settleProposals(false)))))),
      isOfItem && h(".stack.tight", h("h3", "Start from"), h(".row",
        small("The model", act(() => sheet.startFrom(sheet.frame.detections)), { disabled: !sheet.frame.detections }),
        small("Last checked picture", fromLastChecked),
        small("Blank", act(() => sheet.startFrom([]))))),
      isOfItem && h(".stack.tight", h("h3", "Checked area"),
        h("p.hint", editor.markingArea ? "Drag over the part that you checked." : "Too much to label? Mark the part that you checked, and the rest stays unknown."),
        h(".row", small("Mark a part", act(() => (editor.markingArea = !editor.markingArea)), { "aria-pressed": editor.markingArea }),
          sheet.areas.length > 0 && small("Whole picture", act(() => (sheet.remember(), (sheet.areas = [])))))));
  }

  const cycle = (by) => act((sheet) => (sheet.selected = sheet.boxes.at((sheet.boxes.indexOf(sheet.selected) + by) % sheet.boxes.length) ?? null));
  const nudge = (step) => act((sheet, event) => {
    if (!sheet.selected) return;
    if (!event.repeat) sheet.remember();
    sheet.selected.xyxy = reshaped(sheet.selected.xyxy, event.shiftKey ? [2, 3] : [0, 1, 2, 3], step.map((d) => d * Math.max(1, 2 * stage.unit)), stage.size);
  });
  const keys = {
    ...Object.fromEntries(Object.entries(ARROWS).map(([key, step]) => [key, nudge(step)])),
    ...Object.fromEntries([1, 2, 3, 4, 5, 6, 7, 8, 9].map((n) => [n, () => classes[n - 1] && setLabel(classes[n - 1])])),
    ...Object.fromEntries(["delete", "backspace"].map((key) => [key, act((sheet) => sheet.removeSelected())])),
    ...Object.fromEntries(["u", "mod+z"].map((key) => [key, act((sheet) => sheet.undo())])),
    j: cycle(1),
    k: cycle(-1),
    l: isOfItem && findLookAlikes,
    a: act((sheet) => sheet.proposals.length && sheet.settleProposals(true)),
    n: () => drawn(reshaped([...stage.middle, ...stage.middle], [2, 3], [60 * stage.unit, 60 * stage.unit], stage.size)),
    "?": () => dialog("Keys of the box editor", keyTable(KEYS.filter(([key]) => isOfItem || key !== "L"))),
  };

  function submit() {
    addClass();
    // Frames that were only glanced at are not labelled.
    const touched = [...sheets.values()].filter((sheet) => sheet.isChanged);
    const [first, ...others] = (touched.length ? touched : [editor.sheet]).map(({ frame, boxes, checked, areas }) =>
      ({ frame_id: frame.id, boxes, classes: [...checked], areas: areas.length ? areas : null }));
    if ([first, ...others].some(({ boxes }) => boxes.some((box) => !box.label))) throw new Error("Type a class for the box that you drew.");
    return save({ ...first, other_frames: others });
  }

  choose(firstFrame);
  const canvas = workbench({
    title, stage, below, keys, action: "Save boxes", save: submit,
    isChanged: () => [...sheets.values()].some((sheet) => sheet.isChanged),
    panel: [
      h(".stack.tight", h("h3", "Classes"), classList, h(".pair", newClass, button("Add", addClass)),
        h("p.hint", "Drag on the picture to draw.", isOfItem && " Box every object of a ticked class: one left out teaches the model that it is not there.")),
      actions,
    ],
  });
}
