// How unusual a camera's pictures have been, against its limit.
import { chart } from "../components/chart.js";
import { card, segmented } from "../components/parts.js";
import { api, path, poll } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";

const SPANS = [[1, "Hour"], [24, "Day"], [168, "Week"], [8760, "Year"]];

/** Where samples stopped for a while, the line breaks instead of bridging the gap. */
function withGaps(rows, name) {
  const steps = rows.slice(1).map((row, i) => new Date(row.time) - new Date(rows[i].time));
  const usual = steps.toSorted((a, b) => a - b)[Math.floor(steps.length * 0.9)];
  return rows.flatMap((row, i) => [...(steps[i - 1] > 5 * usual ? [[row.time, null]] : []), [row.time, row[name]]]);
}

export function distanceCard(camera, signal) {
  const body = h("div", h("p.chart-empty"));
  let hours = camera.status.simulated || !camera.watched ? 168 : 24;

  async function load() {
    const asked = hours;
    const rows = await api.get(path`cameras/${camera.name}/distances`, { hours });
    if (asked !== hours) return;
    fill(body, chart({
      label: "How unusual the pictures were, and the limit, over time",
      empty: "No pictures yet.",
      series: [
        { name: "How unusual", points: withGaps(rows, "distance"), filled: true },
        { name: "Limit", points: withGaps(rows, "threshold"), tone: "warn", dashed: true },
      ],
    }));
  }

  load();
  poll(camera.status.simulated ? 5 : 30, signal, async () => body.matches(":hover") || load());
  const spans = segmented("Time span", SPANS, hours, (chosen) => ((hours = chosen), load()));
  return card({ title: "How unusual", hint: "Above the limit is unusual, which is not the same as wrong.", actions: spans }, body);
}
