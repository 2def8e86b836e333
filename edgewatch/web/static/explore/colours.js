// A colour for each row, from a field's values.

const RAMP_STEPS = 64;
const FEW_NUMBERS = 10;
const HUES = [255, 45, 160, 330, 95, 295, 205, 20, 130, 65];
export const NO_VALUE = "oklch(0.68 0.01 250)";

const ramp = (share) => `oklch(${0.48 + 0.34 * share} 0.15 ${290 - 205 * share})`;
const category = (n) => `oklch(${[0.66, 0.52, 0.8][Math.floor(n / 10) % 3]} 0.16 ${HUES[n % 10] + 11 * Math.floor(n / 10)})`;

export const shortNumber = (value) => String(Math.abs(value) < 1 ? +value.toPrecision(3) : +value.toFixed(2));

/** `codes[row]` is a position in `colours`, whose last is for no value. The legend has `names` for `values`, or `low` and `high`. */
export function colouring({ categories, values }) {
  const distinct = categories ? [] : [...new Set(values)].filter((value) => value != null);
  const few = !categories && distinct.length <= FEW_NUMBERS && distinct.sort((a, b) => a - b);
  const coded = (colours, code) => ({
    colours: [...colours, NO_VALUE],
    codes: Uint8Array.from(values, (value) => (value == null ? colours.length : code(value))),
  });
  if (categories || few) {
    const names = categories ?? few.map(shortNumber);
    return { names, values: categories ?? few, ...coded(names.map((_, n) => category(n)), (value) => (few ? few.indexOf(value) : value)) };
  }
  const low = distinct.reduce((a, b) => Math.min(a, b));
  const high = distinct.reduce((a, b) => Math.max(a, b));
  const steps = Array.from({ length: RAMP_STEPS }, (_, step) => ramp(step / (RAMP_STEPS - 1)));
  return { low, high, ...coded(steps, (value) => Math.round(((value - low) / (high - low)) * (RAMP_STEPS - 1))) };
}

/** CSS colours as the 32-bit pixels of an ImageData. */
export function asPixels(colours, opacity) {
  const context = new OffscreenCanvas(colours.length, 1).getContext("2d", { willReadFrequently: true });
  context.globalAlpha = opacity;
  colours.forEach((colour, x) => {
    context.fillStyle = colour;
    context.fillRect(x, 0, 1, 1);
  });
  return new Uint32Array(context.getImageData(0, 0, colours.length, 1).data.buffer);
}
