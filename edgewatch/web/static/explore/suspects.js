// Going through a set's suspect labels, duplicates or leaks one at a time, by keyboard or by touch.
import { ask } from "../components/dialog.js";
import { boxMark, colourOf } from "../components/marks.js";
import { badge, button, empty, field } from "../components/parts.js";
import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, percent } from "../lib/format.js";
import { shortcuts } from "../lib/keys.js";
import { decided, editSample, suggesting, undo } from "./deciding.js";
import { hasPictures, largePicture, nameOf, thumbnail } from "./pictures.js";

export const CHECKS = { labels: "Suspect labels", duplicates: "Duplicates", leaks: "Leaks" };
/** A second tap must not decide about a suspect that has only just appeared. */
const SETTLING_MS = 350;

function wording({ mistake, box, proposed_box: proposed, proposed_label: label, samples: [sample] }) {
  const [was, better] = [box?.label ?? sample.label, proposed?.label ?? label];
  return {
    wrong_class: [`Labelled ${was}, but it looks like ${better}`, `Change to ${better}`],
    badly_placed: [`This ${was} box may be badly placed`, "Move the box"],
    missed: [`There may be a ${better} with no box`, "Add the box"],
    spurious: [`There may be no ${was} in this box`, "Remove the box"],
  }[mistake];
}

export async function suspectsPage(view, signal) {
  const check = view.state.review;
  const [body, left] = [h(".explore-suspect"), h("span.muted.number", { role: "status" })];
  const undoButton = button("Undo", () => guarded(() => undo(view)), { icon: "undo", key: "U", kind: "small" });
  const back = view.address({ review: null });
  let [offset, keys, readyAt] = [0, {}, Infinity];

  async function guarded(work) {
    if (performance.now() < readyAt) return;
    [readyAt, body.ariaBusy] = [Infinity, true];
    try {
      await work();
    } catch (error) {
      await load();
      throw error;
    } finally {
      if (readyAt === Infinity && !body.querySelector(".stage img:not([data-shown])")) ready();
    }
  }

  function ready() {
    const at = (readyAt = performance.now() + SETTLING_MS);
    setTimeout(() => at === readyAt && (body.ariaBusy = null), SETTLING_MS + 1);
  }

  function action(text, key, work, options) {
    keys[key.toLowerCase()] = () => guarded(work);
    return button(text, () => guarded(work), { key, ...options });
  }

  const settle = (suspect, name, more) => async () => decided(view, await api.post(view.route("suspects"), { check, key: suspect.key, action: name, ...more }));
  const skip = (by) => () => ((offset = Math.max(0, offset + by)), load());
  const skipping = () => h(".row", action("Previous", "P", skip(-1), { kind: "quiet small", disabled: !offset }), action("Skip", "S", skip(1), { kind: "quiet small" }));

  function labelSuspect(suspect) {
    const { box, proposed_box: proposed, samples: [sample] } = suspect;
    const [title, mending] = wording(suspect);
    const others = (sample.boxes ?? []).filter((other) => String(other.xyxy) !== String(box?.xyxy));
    const isMoved = proposed && String(proposed.xyxy) !== String(box?.xyxy);
    const stage = hasPictures(view.set) && largePicture(view, sample, [
      others.map((other) => boxMark(other.xyxy, { kind: "bystander", colour: colourOf(other.label, view.set.classes), text: others.length < 12 && other.label })),
      box && boxMark(box.xyxy, { kind: "flagged selected", text: box.label }),
      isMoved && boxMark(proposed.xyxy, { kind: "doubtful proposed", text: `proposed ${proposed.label}` }),
    ]);
    if (stage) {
      Object.assign(keys, stage.keys);
      stage.image.decode().catch(() => {}).then(() => ((stage.image.dataset.shown = ""), stage.image.isConnected && ready()));
    }
    const relabel = () => ask("Another class", field("Class", suggesting("value", view.set.classes)), "Relabel", ({ value }) => settle(suspect, "label", { value })());
    return [
      stage ? stage.element : thumbnail(view, sample),
      h(".stack",
        h("div", h("h2", title), h("p.hint.clipped", { title: sample.name }, nameOf(view.set, sample))),
        h(".row", badge(`Suspicion ${percent(suspect.mistakenness)}`, suspect.mistakenness >= 0.5 ? "warn" : ""), sample.split && badge(sample.split)),
        h(".explore-choices",
          action(mending, "A", settle(suspect, "accept"), { kind: "primary", icon: "check" }),
          action("Keep it as it is", "K", settle(suspect, "keep")),
          suspect.proposed_label == null ? action("Edit the boxes", "E", () => editSample(view, sample, isMoved && proposed), { icon: "edit" }) : action("Another class", "E", relabel, { icon: "edit" }),
          action("Drop the picture", "D", settle(suspect, "drop"), { icon: "trash" })),
        skipping(), h("p.hint", "The likeliest mistakes come first. Stop when most turn out to be right as they are.")),
    ];
  }

  function groupSuspect(suspect) {
    const { samples, size } = suspect;
    const isLeak = check === "leaks";
    const keepOnly = ({ row }) => settle(suspect, "keep_only", { row });
    const splits = [...new Set([...samples.map(({ split }) => split), ...view.set.splits])].filter(Boolean).slice(0, 9);
    const about = ({ size_wh, boxes, label, split }) => [split, label, size_wh?.join("×"), boxes && `${boxes.length} ${boxes.length === 1 ? "box" : "boxes"}`].filter(Boolean).join(" · ");
    const member = (sample, n) => h(".explore-member", thumbnail(view, sample),
      h("span.clipped", { title: sample.name }, nameOf(view.set, sample)), h("span.hint", about(sample), !n && [" ", badge("best", "good")]),
      !isLeak && n < 9 ? action("Keep only this", String(n + 1), keepOnly(sample), { kind: "small" }) : button("Keep only this", () => guarded(keepOnly(sample)), { kind: "small" }));
    return [
      h(".explore-members", samples.map(member), size > samples.length && h("p.muted", `and ${(size - samples.length).toLocaleString()} more`)),
      h(".stack",
        h("h2", isLeak ? `${count(size, "picture")} alike, in different splits` : `${count(size, "picture")} alike`),
        h("p.hint", isLeak ? "A model that is tested on what it was trained on looks better than it is." : "The best one is labelled, and has the most boxes and then the most pixels."),
        h(".explore-choices",
          isLeak && splits.map((value, n) => action(`Put all in ${value}`, String(n + 1), settle(suspect, "split", { value }))),
          action("Keep only the best", "A", keepOnly(samples[0]), { kind: isLeak ? "" : "primary", icon: "check" }),
          action(isLeak ? "Leave them as they are" : "Keep them all", "K", settle(suspect, "keep"))),
        skipping()),
    ];
  }

  async function load() {
    const { total, suspect } = await view.get("suspects", { check, offset });
    [keys, readyAt, body.ariaBusy] = [{}, Infinity, true];
    left.textContent = `${total.toLocaleString()} to decide`;
    undoButton.disabled = !view.set.last_decision;
    const again = total > 0 && action("Go through the skipped ones", "P", skip(-offset));
    const done = () => empty("check", total ? "That was the last one" : "Nothing is left to decide", "Your decisions are applied when you export the set.",
      again, h("a.button.primary", { href: back }, "Back to the set"));
    if (suspect) delete keys.p;
    body.dataset.key = suspect?.key ?? "";
    fill(body, suspect ? (check === "labels" ? labelSuspect : groupSuspect)(suspect) : done());
    if (!body.querySelector(".stage")) ready();
  }

  view.onchange = load;
  await load();
  const element = h(".explore-review",
    h("header.row", h("a.button.small", { href: back }, "Back to the set"), h("h1", CHECKS[check]), left, undoButton), body);
  const press = (key) => [key, (event) => event.repeat || keys[key]?.()];
  shortcuts(element, signal, { ...Object.fromEntries([..."akedsp0123456789+-="].map(press)), u: () => guarded(() => undo(view)) });
  return element;
}
