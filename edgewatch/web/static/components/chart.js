// Values over time.
import { fill, h, svg } from "../lib/dom.js";
import { clock, dateTime, formatTime } from "../lib/format.js";

const HEIGHT = 200;
const MARGIN = { left: 40, right: 10, top: 10, bottom: 24 };

/**
 * Each of `series` is { name, points, tone, dashed, filled, dots }. A point is [time, value] or, with an interval,
 * [time, value, low, high]. A null value breaks the line. With `dots`, points are marked instead of joined.
 */
export function chart({ label, series, format = (value) => +value.toPrecision(3), empty = "Nothing to show yet." }) {
  const lines = series.map((line) => ({ ...line, points: line.points.map(([time, ...rest]) => [+new Date(time), ...rest]) }));
  const known = lines.flatMap((line) => line.points).filter((point) => point[1] != null);
  if (!known.length) return h("p.chart-empty", empty);
  const times = known.map((point) => point[0]);
  const ticks = roundSteps(Math.max(...known.map((point) => point[3] ?? point[1])));
  const plot = h(".plot", { role: "img", "aria-label": label });
  const range = { start: Math.min(...times), end: Math.max(...times), ticks };
  new ResizeObserver(() => plot.clientWidth && draw(plot, lines, range, format)).observe(plot);
  const legend = lines.map((line) => h("span", { class: look(line) }, h("i"), line.name));
  return h(".chart", plot, h(".legend", legend));
}

const look = (line) => `${line.tone ?? "accent"} ${line.dashed ? "dashed" : ""} ${line.dots ? "dots" : ""}`;

function roundSteps(highest) {
  const rough = (highest || 1) / 4;
  const step = [1, 2, 2.5, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(rough))).find((n) => n >= rough);
  return Array.from({ length: Math.ceil((highest || 1) / step) + 1 }, (_, i) => i * step);
}

function unbrokenRuns(points) {
  const runs = [[]];
  for (const point of points) point[1] == null ? runs.push([]) : runs.at(-1).push(point);
  return runs.filter((run) => run.length);
}

function draw(plot, lines, { start, end, ticks }, format) {
  const width = plot.clientWidth;
  const [left, right, bottom] = [MARGIN.left, width - MARGIN.right, HEIGHT - MARGIN.bottom];
  const x = (time) => left + (end > start ? (time - start) / (end - start) : 0.5) * (right - left);
  const y = (value) => bottom - (value / ticks.at(-1)) * (bottom - MARGIN.top);
  const trace = (run, column) => run.map((point) => `${x(point[0])},${y(point[column] ?? point[1])}`).join(" ");

  const marks = (line) => unbrokenRuns(line.points).map((run) => [
    run[0].length > 2 && svg("polygon.band", { points: `${trace(run, 3)} ${trace(run.toReversed(), 2)}` }),
    line.filled && svg("polygon.band", { points: `${x(run[0][0])},${bottom} ${trace(run, 1)} ${x(run.at(-1)[0])},${bottom}` }),
    line.dots || run.length === 1
      ? run.map(([time, value]) => svg("circle", { cx: x(time), cy: y(value), r: 2.5 }))
      : svg("polyline", { points: trace(run, 1) }),
  ]);

  const days = (end - start) / 864e5;
  const timeText = (time) => formatTime(time, days > 4 ? { day: "numeric", month: "short" } : { weekday: "short", hour: "numeric", minute: "2-digit" });
  // Ticks under a minute apart would repeat one time.
  const gaps = Math.min(4, Math.max(1, Math.floor(width / 130)), Math.floor((end - start) / 6e4));
  const timeTicks = Array.from({ length: gaps + 1 }, (_, i) => {
    const time = start + (end - start) * (gaps ? i / gaps : 0.5);
    const anchor = gaps && i === 0 ? "start" : gaps && i === gaps ? "end" : "middle";
    return svg("text", { x: x(time), y: HEIGHT - 5, "text-anchor": anchor }, days > 1 ? timeText(time) : clock(time));
  });

  const cursor = svg("line.cursor", { y1: MARGIN.top, y2: bottom });
  const tip = h(".tip");
  const point = (event) => {
    const pointer = event.clientX - plot.getBoundingClientRect().left;
    const nearest = (points) => points.filter((p) => p[1] != null)
      .reduce((best, p) => (!best || Math.abs(x(p[0]) - pointer) < Math.abs(x(best[0]) - pointer) ? p : best), null);
    const [time] = nearest(lines.flatMap((line) => line.points));
    const values = lines.map((line) => [line.name, line.points.find((p) => p[0] === time)?.[1]]);
    fill(tip, h("strong", dateTime(time)), values.map(([name, value]) => value != null && h("div", `${name}: ${format(value)}`)));
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, x(time));
    tip.style.inset = x(time) > width / 2 ? `0 ${width - x(time) + 8}px auto auto` : `0 auto auto ${x(time) + 8}px`;
  };

  fill(plot, svg("svg", { width, height: HEIGHT, onpointermove: point, onpointerdown: point },
    ticks.map((tick) => [
      svg("line.rule", { x1: left, x2: right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: left - 8, y: y(tick) + 4, "text-anchor": "end" }, `${format(tick)}`),
    ]),
    timeTicks, lines.map((line) => svg("g", { class: look(line) }, marks(line))), cursor), tip);
}
