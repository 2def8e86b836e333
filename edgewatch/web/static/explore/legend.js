import { h } from "../lib/dom.js";
import { shortNumber } from "./colours.js";

const MOST_NAMES = 100;

/** A click on a category calls `onchoose` with its value, or with "" for no value. */
export function legend({ names, values, low, high, colours, codes }, onchoose) {
  if (!names) {
    const background = `linear-gradient(90deg, ${colours.slice(0, -1)})`;
    return h(".explore-legend.number", shortNumber(low), h(".explore-ramp", { style: { background } }), shortNumber(high));
  }
  const counts = new Uint32Array(colours.length);
  for (const code of codes) counts[code]++;
  return h(".explore-legend", [...names, names.length < MOST_NAMES ? "None" : "Other or none"].map((name, code) => counts[code] > 0 &&
    h("button", { type: "button", title: name, onclick: () => onchoose(values[code] ?? "") },
      h("i", { style: { background: colours[code] } }), h("span.clipped", name),
      h("span.muted.number", counts[code].toLocaleString()))));
}
