// Which hours and seasons a camera's reference knows.
import { card } from "../components/parts.js";
import { h } from "../lib/dom.js";
import { count, formatTime } from "../lib/format.js";

const HOURS = [...Array(24).keys()];
const monthName = (month) => formatTime(Date.UTC(2000, month, 15), { month: "short" });

export function coverageCard({ coverage, reference_size: size }) {
  const head = { title: "What is usual", hint: `${count(size, "usual picture")}, by month and hour. Empty cells are conditions still to be learnt.` };
  if (!coverage.length) return card(head, h("p.chart-empty", "Nothing has been learnt so far."));
  const most = Math.max(1, ...coverage.flat());
  const cell = (samples, month, hour) => h("i", {
    title: `${monthName(month)}, ${hour}:00: ${count(samples, "picture")}`,
    style: { "--share": `${samples && 30 + 70 * Math.sqrt(samples / most)}%` },
  });
  const covered = coverage.flat().filter(Boolean).length;
  return card(head, h(".coverage", { role: "img", "aria-label": `The usual pictures cover ${covered} of 288 pairs of month and hour.` },
    coverage.map((hours, month) => [h("span", monthName(month)), hours.map((samples, hour) => cell(samples, month, hour))]),
    h("span"), HOURS.map((hour) => h("span", hour % 3 === 0 && hour))));
}
