// Times, lengths and counts as people read them. Times are in the site's time zone.
import { session } from "./api.js";

const formats = new Map();

export function formatTime(time, options) {
  const key = JSON.stringify(options) + session.timezone;
  if (!formats.has(key)) formats.set(key, dateFormat({ timeZone: session.timezone, ...options }));
  return formats.get(key).format(new Date(time));
}

function dateFormat(options) {
  try {
    return new Intl.DateTimeFormat(undefined, options);
  } catch {
    // A machine's zone may have no name that browsers know.
    return new Intl.DateTimeFormat(undefined, { ...options, timeZone: undefined });
  }
}

export const clock = (time) => formatTime(time, { hour: "numeric", minute: "2-digit" });
export const date = (time) => formatTime(time, { day: "numeric", month: "short", year: "numeric" });
export const dateTime = (time) => `${date(time)}, ${clock(time)}`;
export const exactTime = (time) => `${date(time)}, ${formatTime(time, { timeStyle: "medium" })}`;
export const dayAndClock = (time) => `${formatTime(time, { day: "numeric", month: "short" })}, ${clock(time)}`;

/** `day` is YYYY-MM-DD. */
export function dayName(day) {
  const label = (options) => formatTime(`${day}T12:00Z`, { ...options, timeZone: "UTC" });
  const short = label({ day: "numeric", month: "short", year: "numeric" });
  if (short === date(Date.now())) return "Today";
  return short === date(Date.now() - 864e5) ? "Yesterday" : `${label({ weekday: "short" })}, ${short}`;
}

export function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${+(seconds / 3600).toFixed(1)} h`;
  return `${+(seconds / 86400).toFixed(1)} days`;
}

export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const coreShare = (cores) => (cores < 0.005 ? "under 1% of a core" : `${percent(cores)} of a core`);
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
