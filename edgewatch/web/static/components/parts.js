// The small pieces that every page is made of. A tone is one of good, warn, bad, info and accent.
import { h } from "../lib/dom.js";
import { icon } from "./icon.js";

/** While an asynchronous `onclick` runs, further clicks are ignored. `kind` is primary, quiet, danger or small. */
export function button(text, onclick, { icon: symbol, kind = "", key, ...attributes } = {}) {
  async function run(event) {
    if (element.ariaBusy) return;
    element.ariaBusy = true;
    try {
      await onclick(event);
    } finally {
      element.ariaBusy = null;
    }
  }
  const element = h("button.button", { type: "button", class: kind, onclick: run, "aria-keyshortcuts": key, ...attributes },
    symbol && icon(symbol), text && h("span", text), key && h("kbd", { "aria-hidden": true }, key));
  return element;
}

export const iconButton = (symbol, label, onclick, attributes) =>
  button(null, onclick, { icon: symbol, kind: "quiet square", title: label, "aria-label": label, ...attributes });

export const badge = (text, tone = "", title = null) => h("span.badge", { class: tone, title }, text);

export const notice = (tone, ...content) =>
  h(".notice", { class: tone }, icon({ good: "check", info: "info" }[tone] ?? "warning"), h("div", content));

export const empty = (symbol, title, text, ...actions) =>
  h(".empty", h(".empty-symbol", icon(symbol)), h("h2", title), h("p", text), h(".row", actions));

export const page = ({ title, lead, actions }, ...content) =>
  h(".page", h("header.page-head", h("div", h("h1", title), lead && h(".lead", lead)), h(".row", actions)), content);

export const card = ({ title, hint, actions }, ...content) =>
  h("section.card", h("header.card-head", h("div", h("h2", title), hint && h("p.hint", hint)), h(".row", actions)), content);

/** On a phone each row of a wide table becomes a block, so that no button is out of sight. */
export const table = (headings, rows) =>
  h(".scrolls", h("table", { class: headings.length > 3 || headings.includes("") ? "stacks" : "" },
    h("thead", h("tr", headings.map((heading) => h(heading ? "th" : "td", heading)))),
    h("tbody", rows.map((cells) => h("tr", cells.map((cell, i) =>
      h("td", { "data-heading": typeof headings[i] === "string" ? headings[i] : null }, [cell])))))));

/** `entries` are [name, value]; false ones are left out. */
export const facts = (entries) =>
  h("dl.facts", entries.filter(Boolean).map(([name, value]) => h("div", h("dt", name), h("dd", [value]))));

export const field = (label, control, hint) =>
  h(".field", h("label", h("span", label), control), hint && h("p.hint", hint));

/** `choices` are [value, text]. */
export const select = (choices, value, attributes) =>
  h("select", { ...attributes, value }, choices.map(([choice, text]) => h("option", { value: choice }, text)));

/** A row of buttons of which one is pressed. `choices` are [value, text]. */
export function segmented(label, choices, value, onchange) {
  const press = (chosen) => {
    buttons.forEach((element, i) => (element.ariaPressed = choices[i][0] === chosen));
    return onchange(chosen);
  };
  const buttons = choices.map(([choice, text]) =>
    h("button", { type: "button", "aria-pressed": choice === value, onclick: () => press(choice) }, text));
  return h(".segmented", { role: "group", "aria-label": label }, buttons);
}

/** A form that shows why `onsubmit` failed, above its last child, and keeps what was typed. */
export function form(onsubmit, ...content) {
  const problem = h(".problem", { role: "alert" });
  async function submit(event) {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = true;
    problem.replaceChildren();
    try {
      await onsubmit(Object.fromEntries(new FormData(element)));
    } catch (error) {
      problem.replaceChildren(notice("bad", error.message));
    } finally {
      element.ariaBusy = null;
    }
  }
  const element = h("form.stack", { onsubmit: submit }, content.slice(0, -1), problem, content.at(-1));
  return element;
}

export const submitButton = (text, kind = "primary") => h("button.button", { type: "submit", class: kind }, text);
