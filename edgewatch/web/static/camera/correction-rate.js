// A camera's correction rate: now, by reason, and over time.
import { chart } from "../components/chart.js";
import { badge, card, facts } from "../components/parts.js";
import { api, path, poll } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { duration, percent } from "../lib/format.js";

const REASONS = { audit: "Spot checks", doubt: "Unsure", far: "Unusual", rule: "Rules", teach: "Picked, not counted" };
const DRIFT_TEST = "Retraining starts by itself when the model needs fixing so much more often than it used to, or than a sound one would, that chance cannot explain it.";

const plain = (share) => `${share.corrected.toLocaleString()} of ${share.count.toLocaleString()}`;

/** One line for each version, since its rate says nothing of the next. */
function broken(points, window, values) {
  return points.flatMap((point, i) => {
    const last = points[i - 1];
    const apart = last && (last.version !== point.version || new Date(point.time) - new Date(last.time) > 1000 * window);
    return [...(apart ? [[point.time, null]] : []), [point.time, ...values(point)]];
  });
}

function content(history) {
  const { now, points, window } = history;
  const rate = ({ overall }) => [overall.value];
  const [live, earlier] = [true, false].map((isLive) => points.filter(({ version }) => (version === history.live) === isLive));
  const series = [
    { name: "Earlier models", tone: "muted", points: broken(earlier, window, rate) },
    { name: "The live model", points: broken(live, window, rate) },
    { name: "Its spot checks", tone: "info", points: broken(live, window, ({ audits }) => [audits?.value]) },
  ].filter((line) => line.points.length);
  const empty = "Check the boxes of a few items in Review, and the rate appears here.";
  const others = Object.entries(REASONS).filter(([reason]) => now.by_reason[reason]);
  return [
    facts([[`Needed fixing in the last ${duration(window)}`,
      now.overall ? [plain(now.overall), h(".hint", `${percent(now.overall.value)} of the items whose boxes were checked`)] : ["Unknown", h(".hint", now.why_unknown)]]]),
    chart({ label: "Correction rate over time", series, format: percent, empty }),
    others.length > 0 && facts(others.map(([reason, name]) => [name, plain(now.by_reason[reason])])),
    h("p.hint", now.threshold < 1 ? DRIFT_TEST : "The drift test is turned off, so retraining starts only when you ask."),
  ];
}

export function correctionRateCard(camera, signal, actions) {
  const [body, state] = [h(".stack.rate"), h("span")];
  let shown;
  async function load() {
    const history = await api.get(path`cameras/${camera}/correction-rate`);
    if (shown === (shown = JSON.stringify(history))) return;
    fill(body, content(history));
    fill(state, history.now.drifting && badge("Drifting", "bad"));
  }
  load();
  poll(10, signal, load);
  const hint = "How often the model's boxes needed fixing.";
  return card({ title: "Correction rate", hint, actions: [state, actions] }, body);
}
