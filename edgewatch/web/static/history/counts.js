// How many of a class were in a zone, by the hour or the day.
import { chart } from "../components/chart.js";
import { icon } from "../components/icon.js";
import { card, segmented, select } from "../components/parts.js";
import { api, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";

/** `range` is the camera, since and until. */
export function countsCard(range) {
  const [plot, choice] = [h("div"), h("span")];
  const download = h("a.button.small", { download: "" }, icon("download"), "CSV");
  let chosen = null;
  let latest = null;

  async function load(by) {
    latest = by;
    download.href = withQuery("api/history/counts.csv", { ...range, by });
    const rows = await api.get("history/counts", { ...range, by });
    if (latest !== by) return;
    const series = Map.groupBy(rows, ({ zone, label }) => `${label} in ${zone || "the whole picture"}`);
    const draw = (name) => {
      chosen = name;
      const points = (column) => (series.get(name) ?? []).map((row) => [row.time, row[column]]);
      fill(plot, chart({
        label: `Counts of ${name}`,
        series: [{ name: "Average", points: points("mean"), filled: true }, { name: "Most at once", points: points("peak"), tone: "muted", dashed: true }],
        empty: "Nothing was counted in this time. A camera counts what it is told to look for.",
      }));
    };
    draw(series.has(chosen) ? chosen : [...series.keys()][0]);
    download.hidden = !series.size;
    fill(choice, series.size > 0 && select([...series.keys()].map((name) => [name, name]), chosen, { "aria-label": "What to count", onchange: ({ target }) => draw(target.value) }));
  }

  load("hour");
  const steps = segmented("Count by", [["hour", "By hour"], ["day", "By day"]], "hour", load);
  return card({ title: "Counts", hint: "A break in the line is a time when nothing could be counted.", actions: [choice, steps, download] }, plot);
}
