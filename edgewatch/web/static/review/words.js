// How reasons and verdicts are put to the reviewer.
import { badge } from "../components/parts.js";
import { duration } from "../lib/format.js";

export const REASONS = {
  rule: { name: "Rule", tone: "bad", title: "A rule fired" },
  far: { name: "Far", tone: "warn", title: "Something unfamiliar" },
  doubt: { name: "Doubt", tone: "info", title: "The model is unsure" },
  audit: { name: "Audit", tone: "", title: "A spot check of the model" },
  teach: { name: "Teach", tone: "accent", title: "A frame to label" },
  covered: { name: "Covered", tone: "bad", title: "The camera is covered" },
  blurred: { name: "Blurred", tone: "bad", title: "The picture is blurred" },
  moved: { name: "Moved", tone: "bad", title: "The camera has moved" },
  dark: { name: "Dark", tone: "bad", title: "The picture is dark" },
  frozen: { name: "Frozen", tone: "bad", title: "The picture is frozen" },
  offline: { name: "Offline", tone: "bad", title: "The camera is offline" },
};

export const VERDICTS = {
  right: { name: "Right", key: "R", icon: "check", means: "The solid boxes stand, and the frame may join the reference." },
  corrected: { name: "Corrected", action: "Correct", key: "C", icon: "edit", means: "Add, move, resize, relabel or delete boxes." },
  nothing: { name: "Nothing", key: "N", icon: "nothing", means: "Noise, or a wrong alert. Only the flagged thing goes quiet." },
  normal: { name: "Normal now", key: "M", icon: "normal", means: "This scene joins the reference, so it is no longer far." },
  rule: { name: "Made a rule", action: "Make it a rule", key: "A", icon: "bell", means: "Alert at once when this happens again." },
};

const reasonsOf = (item) => Object.keys(REASONS).filter((reason) => item.reasons.includes(reason)).map((reason) => REASONS[reason]);
export const reasonBadges = (item) => reasonsOf(item).map(({ name, tone, title }) => badge(name, tone, title));
export const headline = (item) => item.details.rule ?? reasonsOf(item)[0]?.title ?? "Item";

export function lasted(item) {
  const seconds = (new Date(item.last_seen) - new Date(item.time)) / 1000;
  if (seconds < 1) return item.ongoing ? "just begun" : "one sample";
  return item.ongoing ? `${duration(seconds)} so far` : duration(seconds);
}
