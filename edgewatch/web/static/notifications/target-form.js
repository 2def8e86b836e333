// The dialog that adds or changes one notification target.
import { ask } from "../components/dialog.js";
import { field, select } from "../components/parts.js";
import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { SERVICES } from "./services.js";

export const KINDS = {
  far: "Unusual things", rule: "Rule alerts", fault: "Camera faults", blind: "Rules that cannot be checked",
  digest: "The daily digest", drift: "A model that needs more corrections", model: "Model changes",
};
const NEW_TARGET = { name: "", kinds: ["far", "rule", "fault", "blind", "digest"], cameras: [], quiet_hours: null, digest_at: "07:00" };

export const checkbox = (label, attributes) => h("label.choice", h("input", { type: "checkbox", ...attributes }), label);
const timeInput = (name, value, attributes) => h("input", { type: "time", name, value: value?.slice(0, 5) ?? "", ...attributes });
const checked = (group) => [...group.querySelectorAll(":checked")].map((box) => box.value);
const choices = (legend, options, chosen, hint) => h("fieldset.field", h("legend", legend),
  h(".choices", options.map(([value, label]) => checkbox(label, { value, checked: chosen.includes(value) }))), hint && h("p.hint", hint));

function addressFields(service) {
  return SERVICES[service]?.fields().map(([name, label, attributes, hint]) => attributes.type === "checkbox" ? checkbox(label, { name })
    : field(label, h("input", { name, required: true, autocapitalize: "none", autocomplete: attributes.type === "password" ? "new-password" : "off", ...attributes }), hint));
}

/** `target` is null for a new one. `onsaved` gets the saved target. */
export function editTarget(target, cameraNames, onsaved) {
  const shown = target ?? NEW_TARGET;
  const keep = target?.service ? [["", `${target.service}, as it is saved`]] : [];
  const services = [...keep, ...Object.entries(SERVICES).map(([key, { title }]) => [key, title])];
  const address = fill(h(".stack"), addressFields(services[0][0]));
  const kinds = choices("What to send", Object.entries(KINDS), shown.kinds);
  const cameras = choices("From these cameras", cameraNames.map((name) => [name, name]), shown.cameras, "Tick none for all cameras, also those that you add later.");
  const more = h("details.spaced", { open: Boolean(target) }, h("summary", "What to send, and when"), h(".stack", kinds, cameraNames.length > 0 && cameras,
    h(".field", h(".pair", field("Quiet from", timeInput("quietFrom", shown.quiet_hours?.start)), field("Quiet until", timeInput("quietUntil", shown.quiet_hours?.end))),
      h("p.hint", "What happens in the quiet hours is sent when they end.")),
    field("Send the digest at", timeInput("digestAt", shown.digest_at, { required: true }))));

  async function save({ name, service, quietFrom, quietUntil, digestAt, ...typed }) {
    if (Boolean(quietFrom) !== Boolean(quietUntil)) throw new Error("Give both ends of the quiet hours, or neither.");
    const values = {
      name, kinds: checked(kinds), cameras: checked(cameras), digest_at: digestAt, pages_url: location.origin + location.pathname,
      quiet_hours: quietFrom ? { start: quietFrom, end: quietUntil } : null, ...SERVICES[service]?.address(typed),
    };
    await onsaved(await (target ? api.put(`notifications/${target.id}`, { ...values, revision: target.revision }) : api.post("notifications", values)));
  }

  ask(target ? `Change ${target.name}` : "Add a notification", [
    field("Name", h("input", { name: "name", value: shown.name, required: true, maxlength: 100, autocomplete: "off", placeholder: "My phone" })),
    field("Send through", select(services, services[0][0], { name: "service", onchange: (event) => fill(address, addressFields(event.target.value)) })),
    address, more,
  ], "Save", save);
}
