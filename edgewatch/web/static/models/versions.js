// The list of versions, and the buttons that change which one is live.
import { ask, dialog } from "../components/dialog.js";
import { badge, button, card, facts, table } from "../components/parts.js";
import { toast } from "../components/toast.js";
import { api, isAdmin, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capital, dateTime, percent } from "../lib/format.js";
import { comparison } from "./comparison.js";
import { modelName } from "./retrain.js";

const STATES = {
  live: ["Live", "good"],
  waiting: ["Waits for approval", "info"],
  refused: ["Refused", "warn"],
  replaced: ["Replaced"],
  rolled_back: ["Rolled back"],
  failed: ["Failed", "bad"],
};
const ORIGINS = { trained: "Trained here", command: "Training command", registered: "Registered file" };
const DOUBLE_PRESS_MS = 1000;
let rolledBackAt = -Infinity;

export const stateBadge = (version) => badge(...STATES[version.state]);
const address = (models, version) => path`cameras/${models.camera}/versions/${version.number}`;

/** `show` takes the camera's models as they are afterwards. */
export function versionButtons(models, version, show, size = "") {
  if (!isAdmin() || !version.has_file) return [];
  async function act(action, body) {
    // The second of two quick presses meets the button that the first has just drawn, which names another version.
    if (action === "rollback" && performance.now() - rolledBackAt < DOUBLE_PRESS_MS) return;
    const after = await api.post(`${address(models, version)}/${action}`, body);
    if (action === "rollback") rolledBackAt = performance.now();
    show(after);
    if (after.live !== models.live) toast(`${capital(modelName(after.live, after.stock_title))} is live.`);
  }
  const force = () => ask(`Make version ${version.number} live?`,
    h("p", `It was refused, and may find less than ${modelName(models.live, models.stock_title)}. You can roll back afterwards.`),
    "Make live", () => act("promote", { force: true }), "danger");
  const once = (action) => (event) => event.detail < 2 && act(action);
  switch (version.state) {
    case "live":
      return [button("Roll back", once("rollback"), { icon: "undo", kind: size, title: `Return to ${modelName(models.rolls_back_to, models.stock_title)}` })];
    case "waiting":
      return [button("Approve", once("promote"), { kind: `primary ${size}` }), button("Reject", once("reject"), { kind: size })];
    default:
      return [button("Make live", version.state === "refused" ? force : once("promote"), { kind: size })];
  }
}

function details(models, version) {
  const about = facts([
    ["State", stateBadge(version)],
    ["Made", dateTime(version.created_at)],
    ["Origin", ORIGINS[version.origin]],
    version.frames > 0 && ["Checked pictures", version.frames],
    version.origin === "trained" && ["Backbone", version.settings.inference.embedder],
    ["Id", h("code", version.id)],
  ]);
  const download = version.has_file && h(".row.end", h("a.button", { href: `api/${address(models, version)}/model.onnx`, download: true }, "Download ONNX"));
  dialog(`Version ${version.number}`, h(".stack", about, comparison(version), download), "wide");
}

export function versionsCard(models, show) {
  const row = (version) => {
    const ap = version.report.slices.find((slice) => slice.kind === "overall")?.candidate.ap;
    const classes = version.classes.length > 5 ? `${version.classes.slice(0, 4).join(", ")} and ${version.classes.length - 4} more` : version.classes.join(", ");
    return [
      h("strong", version.number), stateBadge(version), h("span.change", dateTime(version.created_at)), classes, version.frames || "–", ap == null ? "–" : percent(ap),
      h(".row.end", versionButtons(models, version, show, "small"), button("Details", () => details(models, version), { kind: "quiet small" })),
    ];
  };
  return card({ title: "Versions" }, table(["Version", "State", "Made", "Classes", "Pictures", "AP", ""], models.versions.map(row)));
}
