// The rule editor: for a rule made from an item, one made from scratch, and changing either.
import { spelled } from "../camera/state.js";
import { boxMark } from "../components/marks.js";
import { field, notice, segmented, select } from "../components/parts.js";
import { Stage } from "../components/stage.js";
import { toast } from "../components/toast.js";
import { api, path, waitForRunner } from "../lib/api.js";
import { iou } from "../lib/boxes.js";
import { fill, h, svg } from "../lib/dom.js";
import { capital, dateTime } from "../lib/format.js";
import { imageOf } from "../review/queue.js";
import { boxDrag } from "./drags.js";
import { OUTLINE_HINT, outlineTool } from "./outline-tool.js";
import { brokerWarning, inWords, ruleWarning, timingFields, timingOf } from "./rule-fields.js";
import { workbench } from "./workbench.js";
import { cameraPicture } from "./zones.js";

// Zone names are printable, so this cannot be one.
const DRAWN = "\tdrawn";

/** `save(body)` gives the verdict. */
export function makeRule(item, frame, camera, save) {
  const region = frame.regions[0]?.xyxy;
  const match = (box) => (region ? iou(box.xyxy, region) : 0);
  const known = (frame.detections ?? []).filter((box) => match(box) > 0.2).sort((a, b) => match(b) - match(a))[0];
  ruleEditor({
    title: "Make it a rule", camera, picture: imageOf(frame.id), size: frame.size_wh, terms: { label: known?.label },
    example: known?.xyxy ?? region, exampleIsOpen: true, exampleIsRough: !known,
    save: (rule, example) => save({ rule, example }),
    after: (verdict) => tellTrial(camera, verdict.rule_id),
  });
}

/** `draft` and `warning` are for a rule that somebody else changed while it was being edited here. */
export async function editRule(cameraName, rule, done, draft, warning) {
  const camera = await api.get(path`cameras/${cameraName}/status`);

  async function save(terms) {
    if (!rule) return api.post(path`cameras/${cameraName}/rules`, terms);
    try {
      return await api.patch(`rules/${rule.id}`, { terms, revision: rule.revision });
    } catch (error) {
      if (error.status !== 412) throw error;
      const latest = await api.get(`rules/${rule.id}`);
      const mine = Object.entries(terms).filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(rule.terms[key]));
      await editRule(cameraName, latest, done, { ...latest.terms, ...Object.fromEntries(mine) },
        `Somebody else has just changed this rule to: ${inWords(latest.terms)}. The form has your changes on top of theirs. Check it, and save again.`);
      return null;
    }
  }

  ruleEditor({
    title: rule ? "Change the rule" : "New rule", camera, size: camera.size_wh, terms: draft ?? rule?.terms ?? {}, example: rule?.example,
    picture: rule?.frame_id ? imageOf(rule.frame_id) : cameraPicture(cameraName), warning, save,
    after: (saved) => (done(), saved?.frame_id && tellTrial(camera, saved.id)),
  });
}

async function tellTrial(camera, ruleId) {
  if (!camera.watched) return toast(`The rule is saved, but cannot fire until ${camera.name} is watched.`, { tone: "warn" });
  toast("The rule is saved. Trying it on its picture…", { seconds: 120 });
  // Undoing the verdict meanwhile deletes the rule.
  const trial = await waitForRunner(() => api.get(`rules/${ruleId}`).then((rule) => rule.trial, (error) => error.status === 404 && {}));
  if (trial.message) toast(`Saved. ${trial.message}`, { tone: trial.would_fire ? "good" : "warn", seconds: trial.would_fire ? 6 : 60 });
}

function ruleEditor({ title, camera, picture, size, terms, example, exampleIsOpen, exampleIsRough, warning, save, after }) {
  const stage = new Stage(size, h("img", { src: picture, alt: `The view of ${camera.name}` }));
  const scaled = (points) => points.map((point) => point.map((at, axis) => (at * size[axis]) / camera.size_wh[axis]));
  const zones = new Map(Object.entries({ ...camera.edited.zones, ...camera.configured.zones }));
  let drawnZone = Array.isArray(terms.zone) ? { points: terms.zone } : null;
  let isChanged = !!warning;

  const name = h("input", { name: "name", maxlength: 100, value: terms.name });
  const label = h("input", { name: "label", list: "rule-classes", maxlength: 100, autocapitalize: "none", autocomplete: "off", placeholder: "A class, such as person", value: terms.label, oninput: draw });
  const byAppearance = h("input", { type: "checkbox", checked: !!terms.name && !terms.label, onchange: draw });
  const where = select([["", "Anywhere"], [DRAWN, "In the zone that I draw"], ...[...zones.keys()].map((zone) => [zone, zone])],
    drawnZone ? DRAWN : (terms.zone ?? ""), { onchange: draw });
  const labelHint = h("p.hint");

  const editor = {
    drawn(points) {
      drawnZone = { points };
      where.value = DRAWN;
      editor.changed();
    },
    changed: () => ((isChanged = true), draw()),
  };
  const outlines = outlineTool(stage, editor);
  const thing = svg("g");

  function drawThing(xyxy) {
    fill(thing, xyxy && boxMark(xyxy, { kind: "flagged", text: (!label.disabled && label.value) || "this" }));
  }

  function draw() {
    const named = zones.has(where.value) && { points: scaled(zones.get(where.value)), name: where.value, fixed: true };
    editor.selected = where.value === DRAWN ? drawnZone : null;
    editor.shapes = [editor.selected, named].filter(Boolean);
    outlines.draw();
    label.disabled = byAppearance.checked;
    const subject = label.disabled ? `Look-alike of ${dateTime(Date.now())}` : capital(label.value.trim() || "person");
    name.placeholder = subject + (named ? ` in ${named.name}` : editor.selected ? " in the zone" : "");
    const classes = [...camera.look_for, ...camera.status.stock_classes];
    const unknown = !label.disabled && label.value && camera.status.stock_classes.length && !classes.includes(spelled(label.value, camera));
    labelHint.textContent = unknown ? "The model does not know this class yet, so the rule cannot fire until you have taught it." : "";
    labelHint.hidden = !unknown;
    drawThing(example);
  }

  const thingTool = (point) => boxDrag(stage, point, {
    preview: (xyxy) => drawThing(xyxy ?? example),
    done(xyxy) {
      [example, exampleIsRough] = [xyxy, false];
      editor.changed();
    },
  });
  const tools = segmented("What a drag draws", [[outlines.tool, "Draw the zone"], [thingTool, "Box the thing"]], outlines.tool, (tool) => (stage.tool = tool));

  function submit(values) {
    if (!label.disabled && !label.value.trim()) throw new Error(`Type a class${example ? ", or match by appearance" : ""}.`);
    if (where.value === DRAWN && !drawnZone) throw new Error("Drag on the picture to draw the zone.");
    if (exampleIsRough && !label.disabled && example) {
      // A flagged region is whole cells wide, which would teach the model loose boxes.
      exampleIsRough = false;
      tools.lastChild.click();
      throw new Error(`The amber box becomes a label. Drag a tight one around the ${label.value.trim()}, or save again if it fits.`);
    }
    return save({
      name: values.name.trim() || name.placeholder,
      label: label.disabled ? null : spelled(label.value, camera),
      zone: where.value === DRAWN ? drawnZone.points : where.value || null,
      ...timingOf(values),
    }, example);
  }

  Object.assign(stage, { tool: outlines.tool, onzoom: outlines.draw });
  stage.overlay.append(outlines.layer, thing);
  draw();
  const canvas = workbench({
    title: `${title} · ${camera.name}`, stage, action: "Save rule", save: submit, after, isChanged: () => isChanged,
    below: h(".viewer-tools",
      exampleIsOpen && tools,
      h("p.hint", `A thing is in the zone when its bottom centre is. ${OUTLINE_HINT}`)),
    panel: [
      warning && notice("warn", warning),
      h(".field", field("Alert on", label), labelHint,
        h("datalist", { id: "rule-classes" }, [...new Set([...camera.look_for, ...camera.status.stock_classes])].map((value) => h("option", { value }))),
        (example || exampleIsOpen) && h("label.choice.hint", byAppearance, "No class fits: alert me when this appears again")),
      field("Where", where), timingFields(terms), field("Name in the alert", name), ruleWarning(camera.interval), brokerWarning([camera]),
    ],
  });
  canvas.parentElement.addEventListener("input", () => (isChanged = true));
}
