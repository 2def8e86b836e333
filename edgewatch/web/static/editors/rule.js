// The rule editor: for a rule made from an item, one made from scratch, and changing either.
import { spelled } from "../camera/state.js";
import { boxMark } from "../components/marks.js";
import { field, notice, segmented, select } from "../components/parts.js";
import { Stage } from "../components/stage.js";
import { toast } from "../components/toast.js";
import { api, path, waitForRunner } from "../lib/api.js";
import { corners, iou } from "../lib/boxes.js";
import { fill, h, svg } from "../lib/dom.js";
import { imageOf } from "../review/queue.js";
import { boxDrag } from "./drags.js";
import { OUTLINE_HINT, outlineTool } from "./outline-tool.js";
import { automaticName, CLASSLESS, inWords, nobodyToldWarning, ruleWarning, timingFields, timingOf } from "./rule-fields.js";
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
    title: "Make it a rule", camera, picture: imageOf(frame.id), size: frame.size_wh, terms: known || !CLASSLESS[item.change] ? { label: known?.label } : { when: item.change, zone: region && corners(region) },
    example: known?.xyxy ?? region, exampleIsOpen: true, exampleIsRough: !known,
    save: async (rule, example) => ({ ...(await save({ rule, example })), isTried: !rule.when }),
    after: (verdict) => verdict.isTried && tellTrial(camera, verdict.rule_id),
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
    after: (saved) => (done(), saved?.frame_id && !saved.terms.when && tellTrial(camera, saved.id)),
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

  const name = h("input", { name: "name", maxlength: 100, value: terms.name === automaticName(terms) ? "" : terms.name });
  const label = h("input", { name: "label", list: "rule-classes", maxlength: 100, autocapitalize: "none", autocomplete: "off", placeholder: "A word, such as person", value: terms.label, oninput: draw });
  const labelField = h(".field", field("Alert on", label));
  const kinds = [["class", "A thing that I name is there"], ...(example || exampleIsOpen ? [["look", "This thing appears again"]] : []),
    ...Object.entries(CLASSLESS).map(([when, { choice }]) => [when, choice])];
  const kind = select(kinds, terms.when ?? (terms.name && !terms.label ? "look" : "class"), { onchange: changeKind });
  const timing = h(".stack", timingFields(terms));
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

  const subject = () => ({
    label: kind.value === "class" ? spelled(label.value, camera) : null,
    when: kind.value in CLASSLESS ? kind.value : null,
    zone: where.value === DRAWN ? (drawnZone?.points ?? []) : where.value || null,
  });

  function drawThing(xyxy) {
    fill(thing, xyxy && !subject().when && boxMark(xyxy, { kind: "flagged", text: subject().label || "this" }));
  }

  function changeKind() {
    tools.firstChild.click();
    const dwell = timing.querySelector("[name=dwell]");
    if (dwell.value === "0") dwell.value = CLASSLESS[kind.value]?.dwell ?? 0;
    draw();
  }

  function draw() {
    const named = zones.has(where.value) && { points: scaled(zones.get(where.value)), name: where.value, fixed: true };
    editor.selected = where.value === DRAWN ? drawnZone : null;
    editor.shapes = [editor.selected, named].filter(Boolean);
    outlines.draw();
    const now = subject();
    tools.hidden = !!now.when;
    labelField.hidden = now.label === null;
    timing.querySelector("[name=count]").disabled = !!now.when;
    name.placeholder = automaticName({ ...now, label: now.label === "" ? "person" : now.label });
    const classes = [...camera.look_for, ...camera.status.stock_classes];
    labelHint.textContent = now.when ? "This needs no class: it compares the place with what is usual there, once the camera has learnt that."
      : now.label && !classes.includes(now.label) ? "This word is new to the camera. Once the rule is saved, check under Looks for what it finds." : "";
    labelHint.hidden = !labelHint.textContent;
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
    const now = subject();
    if (now.label === "") throw new Error("Type what to alert on, or choose another kind of rule.");
    if (where.value === DRAWN && !drawnZone) throw new Error("Drag on the picture to draw the zone.");
    if (exampleIsRough && now.label && example) {
      // A flagged region is whole cells wide, which would teach the model loose boxes.
      exampleIsRough = false;
      tools.lastChild.click();
      throw new Error(`The amber box becomes a label. Drag a tight one around the ${label.value.trim()}, or save again if it fits.`);
    }
    return save({ name: values.name.trim() || name.placeholder, ...now, ...timingOf(values) }, now.when ? null : example);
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
      field("Alert when", kind), labelField, labelHint,
      h("datalist", { id: "rule-classes" }, [...new Set([...camera.look_for, ...camera.status.stock_classes])].map((value) => h("option", { value }))),
      field("Where", where), timing, field("Name in the alert", name), ruleWarning(camera.interval), nobodyToldWarning([camera]),
    ],
  });
  canvas.parentElement.addEventListener("input", () => (isChanged = true));
}
