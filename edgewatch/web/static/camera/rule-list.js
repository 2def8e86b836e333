// One camera's rules, to change, snooze, switch off and delete.
import { ask } from "../components/dialog.js";
import { badge, button, card, iconButton, notice, select } from "../components/parts.js";
import { editRule } from "../editors/rule.js";
import { inWords } from "../editors/rule-fields.js";
import { api, path, poll } from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";
import { dateTime, duration } from "../lib/format.js";
import { imageOf } from "../review/queue.js";

const SNOOZES = [900, 3600, 8 * 3600, 86400, 7 * 86400];
const STATES = {
  active: ["Alerting now", "bad"],
  blind: ["Blind", "bad", "The camera or its detector is not working, so this rule cannot alert."],
  unwatched: ["Not watched"],
};

function trialNote({ frame_id: frameId, trial, terms }) {
  if (!frameId || terms.when) return null;
  if (!trial) return h("p.hint", "Not yet tried on its picture.");
  return trial.would_fire ? h("p.hint", trial.message) : notice("warn", trial.message ?? trial.error);
}

function controls(rule, reload) {
  const change = (changes) => api.patch(`rules/${rule.id}`, changes).finally(reload);
  const remove = () => ask(`Delete “${rule.terms.name}”?`, h("p.muted", "It will raise no more alerts. Its past items and labels stay."),
    "Delete", () => api.delete(`rules/${rule.id}`).then(reload), "danger");
  return h(".row",
    rule.snoozed_until
      ? button("Wake", () => change({ snooze_for: 0 }))
      : select([["", "Snooze"], ...SNOOZES.map((seconds) => [seconds, duration(seconds)])], "",
        { "aria-label": "Snooze", onchange: ({ target }) => change({ snooze_for: +target.value }) }),
    button(rule.enabled ? "Turn off" : "Turn on", () => change({ enabled: !rule.enabled })),
    iconButton("edit", "Change the rule", () => editRule(rule.camera, rule, reload)),
    iconButton("trash", "Delete the rule", remove));
}

function row(rule, { watched, status }, reload) {
  const reported = watched ? status.rules[rule.terms.name] : "unwatched";
  const wordNote = status.word_notes?.[rule.terms.label];
  const state = !rule.enabled ? badge("Off") : rule.snoozed_until ? badge(`Snoozed until ${dateTime(rule.snoozed_until)}`, "warn")
    : badge(...(STATES[reported] ?? ["On", "good"]));
  return h(".rule-row",
    rule.frame_id && h("img.thumbnail", { src: imageOf(rule.frame_id, 320), alt: "" }),
    h(".about", h(".row", h("strong", rule.terms.name), state), h("p", inWords(rule.terms)), wordNote && notice("warn", wordNote), trialNote(rule),
      rule.created_by && h("p.hint", `Made by ${rule.created_by}, ${dateTime(rule.created_at)}`)),
    rule.id ? controls(rule, reload) : badge("In the config file"));
}

/** `rules` are the camera's, as loaded already. `head` is the card's title and hint. */
export function rulesCard(camera, rules, head, signal) {
  const body = h(".rule-rows");
  const draw = () => redraw(body, rules.length ? rules.map((rule) => row(rule, camera, reload))
    : h("p.muted", "No rules. Make one here, or from an item with “Make it a rule”."));
  const shown = () => JSON.stringify([rules, camera.watched, camera.status.rules, camera.status.word_notes]);
  async function reload() {
    const before = shown();
    [rules, camera] = await Promise.all([api.get("rules", { camera: camera.name }), api.get(path`cameras/${camera.name}/status`)]);
    if (shown() !== before) draw();
  }
  poll(5, signal, async () => rules.length && reload());
  draw();
  return card({ ...head, actions: button("New rule", () => editRule(camera.name, null, reload), { icon: "plus" }) }, body);
}
