// One item: what it is, its frames, and the verdicts to choose from.
import { acceptViewButton } from "../camera/health.js";
import { badge, button, facts, iconButton, notice } from "../components/parts.js";
import { isAdmin, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capital, count, dateTime } from "../lib/format.js";
import { viewer } from "./viewer.js";
import { headline, lasted, reasonBadges, VERDICTS } from "./words.js";

function boxesFact(frame, item) {
  if (!frame.label && !frame.detections) return item.look_for.length ? "None from the detector yet" : "No detector ran";
  const boxes = frame.label?.boxes.length ? frame.label.boxes : (frame.detections ?? []);
  const sure = boxes.filter((box) => box.confident !== false);
  const tally = [...Map.groupBy(sure, (box) => box.label)].map(([label, found]) => `${found.length} ${label}`);
  return [tally.join(", ") || "None", boxes.length > sure.length && h("span.muted", ` and ${boxes.length - sure.length} unsure`)];
}

function standing(item, undo) {
  const { kind, user, time, rule_id: ruleId } = item.verdict;
  const said = user
    ? [h("strong", VERDICTS[kind].name), ` by ${user}, ${dateTime(time)}. `, ruleId && h("a", { href: "#/rules" }, "See the rule")]
    : [h("strong", "Accepted by edgewatch."), " This change lasted a week, so it joined the reference."];
  return h(".verdicts.given", h("p", said), button("Undo", undo, { icon: "undo", key: "U", title: ruleId && "This also deletes the rule." }));
}

function choices(item, judge) {
  return h(".verdicts", Object.entries(VERDICTS).map(([kind, { name, action = name, key, icon, means }]) =>
    button(kind === "nothing" && item.alerted ? "Wrong alert" : action, () => judge(kind),
      { icon, key, title: means, disabled: !item.frames.length && (kind === "corrected" || kind === "rule") })));
}

/** `on` has judge(kind), undo(), similar(), erase(), back() and help(). */
export function itemView(item, camera, on) {
  const pictures = viewer(item);
  const frame = pictures.frame?.();
  const undone = item.history.findLast((verdict) => verdict.undone_at);
  const duration = h("span");
  const showLasted = (latest) => (duration.textContent = capital(lasted(latest)));
  showLasted(item);
  const element = h("article.item", { "aria-label": headline(item), "data-id": item.id },
    h("header",
      iconButton("back", "Back to the list", on.back, { kind: "quiet square back" }),
      h(".title",
        h(".row", h("h2", headline(item)), reasonBadges(item), item.alerted && badge("Alerted"), camera?.status.simulated && badge("Simulated")),
        h("p.muted", h("a", { href: path`#/cameras/${item.camera}` }, item.camera), " · ", h("time", dateTime(item.time)))),
      !item.verdict && frame && button("Similar", on.similar, { icon: "layers", key: "S", kind: "quiet small similar", title: "Give similar items one verdict" }),
      isAdmin() && iconButton("trash", "Erase this item", on.erase),
      iconButton("keyboard", "Keys and verdicts", on.help, { kind: "quiet square needs-keys" })),
    h(".item-body",
      item.state === "displaced" && notice("info", "Better items took this day's budget, so this one left the list. You can still review it."),
      item.details.message && notice("info", item.details.message),
      item.ongoing && item.reasons.includes("moved") && h(".row", acceptViewButton(item.camera, item.details.shift)),
      pictures.element,
      facts([
        item.novelty > 0 && ["Novelty", `${item.novelty.toFixed(2)}× the threshold`],
        ["Lasted", duration],
        frame && [frame.label?.boxes.length ? "Checked boxes" : "Boxes", boxesFact(frame, item)],
        frame?.model_title && ["Model", capital(frame.model_title)],
        frame?.light && ["Light", capital(frame.light)],
        undone && [`${count(item.history.filter((verdict) => verdict.undone_at).length, "verdict")} undone`,
          `${VERDICTS[undone.kind].name} by ${undone.user ?? "edgewatch"}, undone by ${undone.undone_by}, ${dateTime(undone.undone_at)}`],
      ])),
    item.verdict ? standing(item, on.undo) : choices(item, on.judge));
  return { ...pictures, item, element, showLasted };
}
