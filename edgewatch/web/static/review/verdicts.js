// The verdicts: which ones an item is offered, and what each will do to that kind of item.
import { faultOf } from "./words.js";

export const VERDICTS = {
  seen: { name: "Seen", key: "D", icon: "eye", means: "Closes the item, and teaches nothing." },
  nothing: { name: "Nothing", key: "N", icon: "nothing", means: "This thing goes quiet. Others there are still listed." },
  normal: { name: "Normal now", key: "M", icon: "normal", means: "This scene becomes part of what is usual." },
  right: { name: "Right", key: "R", icon: "check", means: "Confirms the solid boxes, and that none is missing." },
  corrected: { name: "Corrected", action: "Correct", key: "C", icon: "edit", means: "Mend the boxes. The model learns from them." },
  rule: { name: "Made a rule", action: "Make it a rule", key: "A", icon: "bell", means: "Alerts at once when this happens again." },
};

const ACCEPTS_PICTURE = "Takes this picture as usual, which clears the fault.";
const ACCEPTS_PAUSE = "Lets the picture stand still this long in future.";
const ON_FAULTS = {
  offline: {},
  moved: { normal: "Closes the item, but does not clear Moved." },
  frozen: { nothing: ACCEPTS_PAUSE, normal: ACCEPTS_PAUSE },
};

/** A person's boxes where there are any, even an empty list, and otherwise the model's. */
export const boxesOf = (frame) => frame.label?.boxes ?? frame.detections ?? [];

/** A spot check in which the model found nothing is a question about boxes too. */
export const asksAboutBoxes = (item, frame) => !!frame && !faultOf(item) &&
  (boxesOf(frame).length > 0 || (!!frame.detections && ["doubt", "audit", "teach"].some((reason) => item.reasons.includes(reason))));

function meanings(item, frame) {
  const has = (reason) => item.reasons.includes(reason);
  const fault = faultOf(item);
  if (fault) {
    const seen = item.ongoing ? "Closes the item. The fault stays until it is mended." : true;
    return { seen, ...(frame && (ON_FAULTS[fault] ?? { nothing: ACCEPTS_PICTURE, normal: ACCEPTS_PICTURE })) };
  }
  if (!frame) return { seen: true };
  const boxes = asksAboutBoxes(item, frame);
  return {
    seen: true,
    nothing: has("rule") ? "Says the alert was wrong. It does not quiet the rule." : has("far") || (frame.regions.length > 0 && "Says that nothing is in the marked place."),
    normal: has("far") && (!has("rule") || "The scene becomes usual. The rule still alerts."),
    right: boxes && (boxesOf(frame).some((box) => box.confident !== false) || "Confirms that there is nothing to box."),
    corrected: boxes || (has("teach") && "Box what you want found. The model learns from it."),
    rule: !has("rule"),
  };
}

/** By kind, the words of each verdict that makes sense for this picture of this item. */
export function verdictsFor(item, frame) {
  const action = (kind) => (kind === "nothing" && (item.reasons.includes("rule") || faultOf(item)) ? "Wrong alert" : (VERDICTS[kind].action ?? VERDICTS[kind].name));
  return Object.fromEntries(Object.entries(meanings(item, frame)).filter(([, means]) => means)
    .map(([kind, means]) => [kind, { ...VERDICTS[kind], action: action(kind), ...(means !== true && { means }) }]));
}

/** The runner may add boxes to a stored picture, so Right names those that the person saw. */
export function asShown(kind, frame) {
  if (kind !== "right") return { frame_id: frame?.id };
  const boxes = boxesOf(frame).filter((box) => box.confident !== false).map(({ label, xyxy }) => ({ label, xyxy }));
  return { frame_id: frame.id, boxes, classes: (frame.label ?? frame).classes };
}
