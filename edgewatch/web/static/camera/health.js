// A camera's faults and short outages, and accepting its new view.
import { ask } from "../components/dialog.js";
import { badge, button, card, field, notice, select, table } from "../components/parts.js";
import { toast } from "../components/toast.js";
import { api, command, isAdmin, path, poll } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { dateTime, duration } from "../lib/format.js";
import { REASONS } from "../review/words.js";

const SHOWN = 8;
const WAYS = {
  realign: ["Re-align", "Zones, ignored areas, rules and what is usual move with the picture. Check the privacy masks afterwards."],
  new_reference: ["Learn the view afresh", "The camera forgets what is usual and learns it again, which cannot be undone. Check its zones, rules and privacy masks afterwards."],
};

/** `shift` is the fault's, if it has one: without it there is nothing to re-align by. */
const acceptViewButton = (name, shift) => isAdmin() && button("Accept the new view", () => {
  const ways = shift ? Object.keys(WAYS) : ["new_reference"];
  const means = h("p.muted", WAYS[ways[0]][1]);
  const choice = select(ways.map((way) => [way, WAYS[way][0]]), ways[0],
    { name: "how", onchange: ({ target }) => (means.textContent = WAYS[target.value][1]) });
  ask("Accept the new view", h(".stack", field("How", choice), means), "Accept", async ({ how }) => {
    await command(path`cameras/${name}/view`, { how });
    toast("The new view is accepted.");
    dispatchEvent(new Event("hashchange"));
  });
}, { kind: "small" });

export const faultNotice = (name, { fault, message, shift }) =>
  notice("bad", h(".stack.tight", h("p", message || `${REASONS[fault].title}.`), h("p", REASONS[fault].advice),
    h(".row", ["moved", "covered", "blurred"].includes(fault) && acceptViewButton(name, shift))));

function row({ fault, item_id: item, start, end, message, why }) {
  const what = fault ? h("a", { href: path`#/items/${item}`, title: message }, badge(REASONS[fault].name, end ? "" : "bad")) : badge("Short outage");
  return [what, dateTime(start), end ? duration((new Date(end) - new Date(start)) / 1000) : "Still now", why ?? message];
}

/** `notices` are for the faults of the picture that go on now, and `history` is a card. */
export function cameraHealth(name, signal) {
  const [notices, body] = [h(".stack"), h(".stack")];
  let [shown, all] = [null, false];
  async function reload() {
    const { faults, outages } = await api.get(path`cameras/${name}/health`, { limit: all ? 1000 : SHOWN + 1 });
    if (shown === (shown = JSON.stringify([faults, outages, all]))) return;
    const events = [...faults, ...outages].sort((a, b) => !b.end - !a.end || new Date(b.start) - new Date(a.start));
    fill(notices, faults.filter(({ fault, end }) => !end).map((fault) => faultNotice(name, fault)));
    fill(body, events.length ? table(["What", "Began", "Lasted", "Why"], events.slice(0, all ? undefined : SHOWN).map(row)) : h("p.muted", "No faults and no outages."),
      !all && events.length > SHOWN && h(".row", button("Show all", () => ((all = true), reload()), { kind: "small" })));
  }
  reload();
  poll(5, signal, reload);
  return { notices, history: card({ title: "Health", hint: "Faults, and outages that were too short for an alert." }, body) };
}
