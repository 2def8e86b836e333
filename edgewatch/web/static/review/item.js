// One item: what happened, its pictures, and the verdicts to choose from.
import { faultNotice } from "../camera/health.js";
import { icon } from "../components/icon.js";
import { badge, button, facts, iconButton, notice } from "../components/parts.js";
import { isAdmin, path, session, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { capital, count, dateTime } from "../lib/format.js";
import { VERDICTS, verdictsFor } from "./verdicts.js";
import { viewer } from "./viewer.js";
import { CHANGES, faultOf, goesOn, headline, lasted, reasonBadges } from "./words.js";

// Longer than the two taps of a double tap are apart.
const SETTLING_MS = 600;
const STATE_NOTES = {
  displaced: "Stronger items filled this day's list, so this one left it. You can still review it.",
  weather: "This looks like weather or light, so it raised no alert and is not in the day's list. You can still review it.",
};
// Whether Details is open lasts from item to item.
let showsDetails = false;

function detailsOf(item, frame) {
  const undone = item.history.filter((verdict) => verdict.undone_at);
  const last = undone.at(-1);
  return facts([
    item.change && ["Change", CHANGES[item.change].name],
    item.novelty > 0 && ["How unusual", `${item.novelty.toFixed(2)}× this camera's limit`],
    item.priority > 0 && ["Priority", item.priority.toFixed(2)],
    frame && ["Model", frame.model_title ? capital(frame.model_title) : item.look_for.length ? "It has not seen this picture" : "None runs on this camera"],
    frame?.light && ["Light", capital(frame.light)],
    frame && ["Picture", frame.size_wh.join(" × ")],
    last && [`${count(undone.length, "verdict")} undone`,
      `${VERDICTS[last.kind].name} by ${last.user ?? "edgewatch"}, undone by ${last.undone_by}, ${dateTime(last.undone_at)}`],
  ]);
}

function standing({ kind, user, time, note, rule_id: ruleId }, undo) {
  const said = user
    ? [h("strong", VERDICTS[kind].name), ` by ${user}, ${dateTime(time)}. `, note && h("q", note), ruleId && h("a", { href: "#/rules" }, "See the rule")]
    : [h("strong", "Accepted by edgewatch."), " This change lasted a week, so it became part of what is usual."];
  return [h("p", said), button("Undo", undo, { icon: "undo", key: user === session.name ? "U" : null, title: ruleId && "This also deletes the rule." })];
}

const choices = (offered, on) => Object.entries(offered).map(([kind, { action, key, icon: symbol, means }]) =>
  h(".verdict", button(action, () => on.judge(kind), { icon: symbol, key, "aria-describedby": `means-${kind}` }), h("small", { id: `means-${kind}` }, means),
    kind === "seen" && iconButton("note", "Close with a note", on.note)));

/**
 * `on` has judge(kind), note(), undo(), similar(), erase(), back() and help().
 * An item that `cameUnasked` takes no verdict until it has been on the screen for a moment. `frameId` is the picture to begin with.
 */
export function itemView(item, camera, on, { cameUnasked, frameId }) {
  const [title, duration, numbers] = [h("h2"), h("span"), h("div")];
  const bar = h("fieldset.verdicts", { class: item.verdict ? "given" : "", "aria-label": "Verdict", disabled: cameUnasked });
  const drawBoxes = button("Add boxes", () => on.judge("corrected"), { icon: "edit", key: "C", kind: "small" });
  const whenChanged = h("a.button.small", icon("clock"), "When did this change?");
  let offered;
  const pictures = viewer(item, frameId ?? item.verdict?.frame_id, (frame) => {
    offered = verdictsFor(item, frame);
    fill(bar, item.verdict ? standing(item.verdict, on.undo) : choices(offered, on));
    fill(numbers, detailsOf(item, frame));
    whenChanged.hidden = !frame?.regions.length;
    whenChanged.href = withQuery("#/history", { camera: item.camera, at: frame?.time, frame: frame?.id, box: frame?.regions[0]?.xyxy.map(Math.round) });
    drawBoxes.hidden = !frame || !!item.verdict || "corrected" in offered;
  });
  if (cameUnasked) Promise.resolve(pictures.shown).then(() => setTimeout(() => (bar.disabled = false), SETTLING_MS));
  const showProgress = (latest) => ([title.textContent, duration.textContent] = [headline(latest), lasted(latest, camera)]);
  showProgress(item);
  const fault = faultOf(item);
  const { message, shift } = item.details;
  const element = h("article.item", { "aria-label": headline(item), "data-id": item.id },
    h("header",
      iconButton("back", "Back to the list", on.back, { kind: "quiet square back" }),
      h(".title",
        h(".row", title, reasonBadges(item), item.alerted && badge("Alerted"), camera?.status.simulated && badge("Simulated")),
        h("p.muted", h("a", { href: path`#/cameras/${item.camera}` }, item.camera), " · ", h("time", dateTime(item.time)), " · ", duration)),
      !item.verdict && item.frames.length > 0 && button("Similar", on.similar, { icon: "layers", key: "S", kind: "quiet small similar", title: "Give similar items one verdict" }),
      isAdmin() && iconButton("trash", "Erase this item", on.erase),
      iconButton("keyboard", "Keys and verdicts", on.help, { kind: "quiet square needs-keys" })),
    h(".item-body",
      item.state in STATE_NOTES && notice("info", STATE_NOTES[item.state]),
      fault && goesOn(item, camera) ? faultNotice(item.camera, { fault, message, shift })
        : message && !(item.title && item.reasons.includes("rule")) && notice("info", message, fault && !item.ongoing && " This has cleared."),
      pictures.element,
      h("details", { open: showsDetails, ontoggle: ({ target }) => (showsDetails = target.open) },
        h("summary", "Details"), h(".stack", numbers, h(".row", drawBoxes, whenChanged)))),
    bar);
  return { ...pictures, item, element, showProgress, offers: (kind) => kind in offered, isSettled: () => !bar.disabled };
}
