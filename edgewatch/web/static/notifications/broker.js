// The MQTT broker: how it is doing, and the dialog that sets it.
import { ask } from "../components/dialog.js";
import { badge, button, card, facts, field, iconButton, notice } from "../components/parts.js";
import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { checkbox } from "./target-form.js";

/** Runs a test, and shows how it went in `outcome`. */
export async function showTrial(outcome, trial) {
  fill(outcome, notice("info", "Trying…"));
  await trial.then(({ detail }) => fill(outcome, notice("good", detail)), (error) => fill(outcome, notice("bad", error.message)));
}

function editBroker(broker, onsaved) {
  const input = (name, attributes) => h("input", { name, value: broker?.[name] ?? "", autocomplete: "off", autocapitalize: "none", ...attributes });
  const values = ({ port, tls, home_assistant: announce, ca_certificate: authority, ...typed }) => ({
    ...typed, port: port ? Number(port) : null, tls: Boolean(tls), home_assistant: Boolean(announce),
    ca_certificate: tls ? authority : null, revision: broker?.revision,
  });
  const outcome = h("div", { role: "status" });
  function test({ target }) {
    const form = target.closest("form");
    return form.reportValidity() && showTrial(outcome, api.post("broker/test", values(Object.fromEntries(new FormData(form)))));
  }
  ask("The MQTT broker", [
    h(".pair", field("Host", input("host", { required: true, placeholder: "192.168.1.10" })),
      field("Port", input("port", { type: "number", min: 1, max: 65535, placeholder: "1883, or 8883 with TLS" }))),
    h(".pair", field("User", input("username")),
      field("Password", input("password", { type: "password", autocomplete: "new-password", placeholder: broker?.has_password ? "As it is saved" : "" }))),
    checkbox("Show the cameras in Home Assistant", { name: "home_assistant", checked: broker?.home_assistant }),
    checkbox("Encrypt the connection (TLS)", { name: "tls", checked: broker?.tls }),
    h("details.spaced", h("summary", "More"), h(".stack",
      field("Topic prefix", input("topic_prefix", { value: broker?.topic_prefix ?? "edgewatch" })),
      field("Certificate authority", h("textarea", { name: "ca_certificate", rows: 3, value: broker?.ca_certificate ?? "" }),
        "For TLS with a certificate of your own, paste the text of its ca.crt."))),
    h(".row", button("Test", test)), outcome,
  ], "Save", (typed) => api.put("broker", values(typed)).then(onsaved));
}

/** `outcome` outlives redrawing, and holds the last test's result. */
export function brokerCard(broker, outcome, reload) {
  const head = { title: "MQTT broker", hint: "Home Assistant, Frigate's events and your own programs need one. Notifications do not." };
  const saved = () => (fill(outcome), reload());
  if (!broker) return card({ ...head, actions: button("Set a broker", () => editBroker(null, saved), { icon: "plus" }) });
  const remove = () => ask("Remove the broker?", h("p.muted", "Nothing more is sent to it, and Frigate's events stop."), "Remove", () => api.delete("broker").then(saved), "danger");
  const actions = [
    button("Test", () => showTrial(outcome, api.post("broker/test"))),
    broker.revision === null ? badge("Set in the config file")
      : [iconButton("edit", "Change the broker", () => editBroker(broker, saved)), iconButton("trash", "Remove the broker", remove)],
  ];
  const state = broker.problem ? badge("Not working", "bad") : broker.connected ? badge("Connected", "good") : badge("Connecting");
  return card({ ...head, actions }, facts([
    ["Address", broker.port ? `${broker.host}:${broker.port}` : broker.host],
    (broker.problem || broker.connected !== null) && ["State", state],
    broker.waiting > 0 && ["Waiting", broker.waiting.toLocaleString()],
    ["Home Assistant", broker.home_assistant ? "On" : "Off"],
  ]), broker.problem && notice("bad", broker.problem), outcome);
}
