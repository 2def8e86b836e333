// When a rule applies: its weekdays, hours, count, dwell and snooze.
import { field, notice, select } from "../components/parts.js";
import { session } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capital, dateTime, duration } from "../lib/format.js";
import { isAnybodyTold } from "../setup/first-steps.js";

const WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

export const ruleWarning = (interval) => notice("warn",
  `A stay shorter than the time between pictures${interval ? ` (${interval} s)` : ""} can be missed, and so can anything the model fails to see. `,
  h("strong", "edgewatch is not a safety device."));

/** Empty unless it turns out that alerts go nowhere. */
export function nobodyToldWarning(cameras) {
  const element = h(".stack");
  const warning = notice("info", "Nobody is told yet, so a rule only adds an item to Review. Choose where alerts go under ", h("a", { href: "#/notifications" }, "Notifications"), ".");
  if (cameras.some((camera) => camera.has_broker === false)) isAnybodyTold().then((isTold) => isTold === false && element.append(warning));
  return element;
}

/** The rules that need no class, by their `when`. */
export const CLASSLESS = {
  left: { choice: "Something is left", subject: "Something left", dwell: 300 },
  removed: { choice: "Something is removed", subject: "Something removed", dwell: 0 },
  motion: { choice: "Something moves unusually", subject: "Unusual motion", dwell: 0 },
};

/** The name of a rule that has been given none. It follows the rule's terms. */
export function automaticName({ label, when, zone }) {
  const subject = when ? CLASSLESS[when].subject : label ? capital(label) : `Look-alike of ${dateTime(Date.now())}`;
  return (subject + (Array.isArray(zone) ? " in the zone" : zone ? ` in ${zone}` : "")).slice(0, 100);
}

export function inWords({ label, when, zone, weekdays, hours, count, dwell, snooze }) {
  const subject = CLASSLESS[when]?.subject ?? label ?? "a look-alike of its example,";
  return capital([
    `${count > 1 ? `${count} or more: ` : ""}${subject} ${Array.isArray(zone) ? "in a drawn zone" : zone ? `in ${zone}` : "anywhere"}`,
    dwell > 0 && `for ${duration(dwell)}`,
    weekdays?.map(capital).join(", "),
    hours && `${hours.start.slice(0, 5)}–${hours.end.slice(0, 5)}`,
    snooze > 0 && `then quiet for ${duration(snooze)}`,
  ].filter(Boolean).join(" · "));
}

function seconds(name, value, none, usual) {
  const choices = [...new Set([0, ...usual, value])].sort((a, b) => a - b);
  return select(choices.map((choice) => [choice, choice ? duration(choice) : none]), value, { name });
}

export function timingFields({ weekdays, hours, count = 1, dwell = 0, snooze = 0 }) {
  const time = (name) => h("input", { type: "time", name, value: hours?.[name].slice(0, 5) });
  return [
    h("fieldset", h("legend", "On"), h(".days", WEEKDAYS.map((day) =>
      h("label", h("input", { type: "checkbox", name: day, checked: !weekdays || weekdays.includes(day) }), capital(day))))),
    h(".field", h(".pair", field("From", time("start")), field("Until", time("end"))),
      h("p.hint", `${session.timezone} time; overnight works. Empty is all day.`)),
    h(".pair",
      field("At least", h("input", { type: "number", name: "count", min: 1, max: 1000, required: true, value: count })),
      field("Lasting", seconds("dwell", dwell, "Any time", [2, 5, 10, 30, 60, 120, 300, 600, 900, 1800, 3600])),
      field("Then snooze", seconds("snooze", snooze, "No", [30, 60, 300, 900, 3600, 6 * 3600, 86400]))),
  ];
}

export function timingOf(values) {
  const weekdays = WEEKDAYS.filter((day) => values[day]);
  if (!weekdays.length) throw new Error("Choose at least one day.");
  if (!values.start !== !values.end) throw new Error("Give both From and Until, or neither.");
  return {
    weekdays: weekdays.length < 7 ? weekdays : null,
    hours: values.start ? { start: `${values.start}:00`, end: `${values.end}:00` } : null,
    count: +(values.count ?? 1),
    dwell: +values.dwell,
    snooze: +values.snooze,
  };
}
