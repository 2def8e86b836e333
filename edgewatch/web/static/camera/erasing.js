// Erasing an item or a time range for good, after saying what will go.
import { ask } from "../components/dialog.js";
import { field } from "../components/parts.js";
import { toast } from "../components/toast.js";
import { api, path, session } from "../lib/api.js";
import { h } from "../lib/dom.js";

async function confirmErasing(address, body, after) {
  const { summary } = await api.post(`${address}?dry_run=true`, body);
  const warning = h(".stack",
    h("p", "This erases ", h("strong", summary), ", and what the camera learnt as usual in that time. It cannot be undone."),
    h("p.hint", "Backups, exports and model versions that were made earlier are not changed."));
  ask("Erase for good?", warning, "Erase", async () => {
    const erased = await api.post(address, body);
    // Later, because a dialog hides the toasts while it is open.
    setTimeout(after, 0, `Erased ${erased.summary}.`);
  }, "danger");
}

/** `after` gets the item's id and what to say. */
export const eraseItem = (id, after) => confirmErasing(path`items/${id}/erase`, undefined, (message) => after(id, message));

export function eraseTimeRange(camera, after) {
  const time = (name) => h("input", { name, type: "datetime-local", required: true });
  const fields = h(".stack", field("From", time("since")), field("Until", time("until"), `That minute is included. Times are in ${session.timezone}.`));
  ask(`Erase a time range · ${camera}`, fields, "Continue", ({ since, until }) =>
    confirmErasing(path`cameras/${camera}/erase`, { since, until: `${until}:59.999999` }, (message) => {
      dispatchEvent(new Event("queue-changed"));
      after();
      toast(message);
    }));
}
