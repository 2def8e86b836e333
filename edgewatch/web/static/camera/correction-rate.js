// A camera's correction rate: now, by reason, and over time.
import { chart } from "../components/chart.js";
import { badge, card, facts } from "../components/parts.js";
import { api, path, poll } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, percent } from "../lib/format.js";

const REASONS = { doubt: "Doubtful", far: "Far", rule: "Rules", teach: "Picked, not counted" };

const interval = (share) => `${percent(share.low)} to ${percent(share.high)}`;
const detailed = (share) => [percent(share.value), h(".hint", `${interval(share)}, ${count(share.count, "verdict")}`)];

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
  const rate = ({ overall }) => [overall.value, overall.low, overall.high];
  const [live, earlier] = [true, false].map((isLive) => points.filter(({ version }) => (version === history.live) === isLive));
  const series = [
    { name: "Earlier models", tone: "muted", points: broken(earlier, window, rate) },
    { name: "The live model, with 95% interval", points: broken(live, window, rate) },
    { name: "Its audits", tone: "info", points: broken(live, window, ({ audits }) => [audits?.value]) },
    { name: "Threshold", tone: "warn", dashed: true, points: points.map(({ time }) => [time, now.threshold]) },
  ].filter((line) => line.points.length);
  const empty = "Check the boxes of a few items in Review, and the rate appears here.";
  const others = Object.entries(REASONS).filter(([reason]) => now.by_reason[reason]);
  return [
    facts([
      ["Now", now.overall ? detailed(now.overall) : ["Unknown", h(".hint", now.why_unknown)]],
      now.overall && ["Audits alone, unbiased", now.audits ? detailed(now.audits) : "Unknown"],
    ]),
    chart({ label: "Correction rate over time", series, format: percent, empty }),
    others.length > 0 && facts(others.map(([reason, name]) => [name, detailed(now.by_reason[reason])])),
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
  const hint = "How often the model's boxes needed fixing. This alone starts retraining.";
  return card({ title: "Correction rate", hint, actions: [state, actions] }, body);
}
