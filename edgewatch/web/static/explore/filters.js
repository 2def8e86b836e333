// The conditions that choose samples, as chips, and the dialog that adds one.
import { ask } from "../components/dialog.js";
import { icon } from "../components/icon.js";
import { button, field, select } from "../components/parts.js";
import { fill, h } from "../lib/dom.js";
import { suggesting } from "./deciding.js";

const FOR_NAMES = [["=", "is"], ["!=", "is not"]];
const PRESENCE = [["!= ", "has any value"], ["= ", "has no value"]];
const FOR_TEXT = [...FOR_NAMES, ["~", "contains"], ...PRESENCE];
const FOR_NUMBERS = [[">=", "is at least"], ["<=", "is at most"], ...FOR_NAMES, ...PRESENCE];

export const addCondition = (view, condition) =>
  view.go({ where: [...new Set([...view.state.where, condition])], like: null, top: null, picked: [], row: null, groups: null });

function askForCondition(view) {
  const { set } = view;
  const names = {
    ...(set.classes.length && { class: set.classes }), ...(set.has_predictions && { predicted_class: set.classes }),
    ...(set.tags.length && { tag: set.tags }),
  };
  const fields = [...new Set([...Object.keys(names), ...set.fields.filter((name) => name !== "tags" && !name.startsWith("map_"))])];
  const rest = h(".stack");
  const choice = select(fields.map((name) => [name, name]), fields[0], { name: "name", onchange: draw });

  async function draw() {
    const name = choice.value;
    const isText = set.text_fields.includes(name);
    const comparisons = name in names ? [...FOR_NAMES, ...PRESENCE] : isText ? FOR_TEXT : FOR_NUMBERS;
    const [input, list] = suggesting("value", names[name] ?? [], { maxlength: 500, ...(!isText && !(name in names) && { type: "number", step: "any" }) });
    const onchange = ({ target }) => (input.disabled = target.value.endsWith(" "));
    fill(rest, field("Condition", select(comparisons, name === "source" ? "~" : comparisons[0][0], { name: "comparison", onchange })), field("Value", [input, list]));
    if (isText && !set.key_fields.includes(name)) fill(list, (await view.get("field", { name })).categories.map((value) => h("option", { value })));
  }

  draw();
  ask("Add a filter", [field("Field", choice), rest], "Filter", ({ name, comparison, value = "" }) => addCondition(view, `${name}${comparison}${value}`.trim()));
}

export function filterBar(view) {
  const { where, lasso, rows, like, top } = view.state;
  const chip = (text, changes) =>
    h("button.explore-chip", { type: "button", "aria-label": `Remove the filter ${text}`, onclick: () => view.go({ picked: [], ...changes }) },
      h("span.clipped", text), icon("close"));
  const spaced = (condition) => condition.replace(/!=$/, ": any").replace(/=$/, ": none").replace(/(<=|>=|!=|[=<>~])/, " $1 ");
  return h(".row",
    button("Filter", () => askForCondition(view), { icon: "plus", kind: "small" }),
    where.map((condition) => chip(spaced(condition), { where: where.filter((other) => other !== condition), like: null })),
    lasso.length > 0 && chip("Lasso", { lasso: [], like: null }),
    rows.length > 0 && chip(`${rows.length} picked`, { rows: [], like: null }),
    like && chip("More like those", { like: null, top: null }),
    top && !like && chip(`First ${top}`, { top: null }));
}
