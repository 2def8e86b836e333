// Where alerts go: the notification targets and the MQTT broker.
import { ask } from "../components/dialog.js";
import { badge, button, card, empty, facts, iconButton, notice, page } from "../components/parts.js";
import { api, isAdmin, poll } from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";
import { brokerCard, showTrial } from "../notifications/broker.js";
import { editTarget, KINDS } from "../notifications/target-form.js";

export default async function notifications({ signal }) {
  const title = "Notifications";
  if (!isAdmin()) return page({ title }, empty("bell", "An admin sets these up", "Ask one to add your phone or your e-mail address."));
  const cameraNames = (await api.get("cameras")).map((camera) => camera.name);
  const body = h(".stack");
  const outcomes = {};
  const outcomeOf = (id) => (outcomes[id] ??= h(".outcome", { role: "status" }));
  const edit = (target) => editTarget(target, cameraNames, (saved) => (delete outcomes[saved.id], reload(true)));

  function targetCard(target) {
    const { id, name, cameras, quiet_hours: quiet } = target;
    const remove = () => ask(`Remove ${name}?`, h("p.muted", "Nothing more is sent to it, not even what is waiting."), "Remove",
      () => api.delete(`notifications/${id}`).then(reload), "danger");
    const actions = [
      button("Send a test", () => showTrial(outcomeOf(id), api.post(`notifications/${id}/test`))),
      target.revision === null ? badge("Set in the config file")
        : [iconButton("edit", `Change ${name}`, () => edit(target)), iconButton("trash", `Remove ${name}`, remove)],
    ];
    const unknown = cameras.filter((camera) => !cameraNames.includes(camera));
    return card({ title: name, hint: target.service, actions }, facts([
      ["Sends", target.kinds.map((kind) => KINDS[kind]).join(", ")],
      ["Cameras", cameras.join(", ") || "All"],
      quiet && ["Quiet", `${quiet.start.slice(0, 5)} to ${quiet.end.slice(0, 5)}`],
      target.waiting > 0 && ["Waiting", target.waiting.toLocaleString()],
    ]), unknown.length > 0 && notice("warn", `There is no camera named ${unknown.join(" or ")}.`),
    target.problem && notice("bad", `${target.problem} Alerts are kept, and tried again.`), outcomeOf(id));
  }

  let drawn;
  async function reload(anyway) {
    const [targets, broker] = await Promise.all([api.get("notifications"), api.get("broker")]);
    const now = JSON.stringify([targets, broker]);
    if (now === drawn && !anyway) return;
    drawn = now;
    redraw(body, targets.map(targetCard),
      !targets.length && card({ title: "Nobody is told yet", hint: "Add a notification to get each alert on your phone or by e-mail, with its picture." }),
      brokerCard(broker, outcomeOf("broker"), reload));
  }
  await reload();
  poll(3, signal, reload);
  return page({ title, actions: button("Add a notification", () => edit(null), { icon: "plus", kind: "primary" }) }, body);
}
