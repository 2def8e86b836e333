// The pictures beside the map: the chosen samples, a field's groups, or one sample with its neighbours.
import { button, facts, segmented } from "../components/parts.js";
import { isAdmin } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { askForValue, decide, editSample, sendToReview } from "./deciding.js";
import { askToExport } from "./exporting.js";
import { filterBar } from "./filters.js";
import { hasPictures, inWords, largePicture, nameOf, thumbnail, tile } from "./pictures.js";
import { NOTHING_CHOSEN } from "./view.js";

export const PAGE = 24;
export const GROUPS = { duplicate_group: "Duplicate group", leak_group: "Leak", slice: "Slice" };
const MOST_PICKED = 200;

const small = (text, onclick, icon) => button(text, onclick, { kind: "small", icon });
const openGroup = (view, name, value) => view.go({ ...NOTHING_CHOSEN, where: [`${name}=${value}`] });

function boxChoice(view) {
  const { has_boxes, has_predictions } = view.set;
  const both = has_boxes && has_predictions;
  const choices = [["", both ? "Both" : "Boxes"], ...(both ? [["labels", "Labels"], ["predictions", "Predictions"]] : []), ["none", "None"]];
  return (has_boxes || has_predictions) && h(".row",
    segmented("Boxes to draw", choices, view.state.boxes ?? "", (boxes) => view.go({ boxes })),
    has_predictions && h("span.hint", "Predictions are dashed."));
}

/** What can be done with the `size` samples of `selection`. */
function actions(view, selection, size, { anyDropped }) {
  const { set } = view;
  const askFor = (action) => () => askForValue(view, selection, size, action);
  const findMore = () => view.go(selection.where ? { like: 1, top: null, row: null } : { ...NOTHING_CHOSEN, rows: selection.rows, like: 1 });
  return [
    !selection.like && small("More like this", findMore, "spark"),
    set.is_current && [
      small("Tag", askFor("tag")), set.tags.length > 0 && small("Untag", askFor("untag")),
      !set.has_boxes && small("Relabel", askFor("label")), small("Move to split", askFor("split")),
      small("Drop", () => decide(view, selection, "drop"), "trash"),
      anyDropped && small("Bring back", () => decide(view, selection, "restore"), "undo"),
      hasPictures(set) && small("Send to Review", () => sendToReview(view, selection, size), "inbox"),
    ],
  ];
}

/** `first` is the first page of the selection. */
export function gallery(view, first) {
  const { state, set } = view;
  const [tiles, tools] = [h(".explore-tiles"), h(".stack.tight")];
  const more = button("Show more", async () => add(await view.get("samples", { ...view.selection, field: state.colour, offset: tiles.childElementCount, limit: 2 * PAGE })));

  function pick(row, { target }) {
    target.checked &&= state.picked.length < MOST_PICKED;
    view.go({ picked: [...state.picked.filter((other) => other !== row), ...(target.checked ? [row] : [])] }, { quietly: true });
    drawTools();
  }

  function add({ samples, total }) {
    tiles.append(...samples.map((sample) => tile(view, sample, samples, inWords(sample.value), () => view.go({ row: sample.row }),
      h("input", { type: "checkbox", checked: state.picked.includes(sample.row), "aria-label": `Pick ${nameOf(set, sample)}`, onchange: (event) => pick(sample.row, event) }))));
    more.hidden = tiles.childElementCount >= total;
  }

  function drawTools() {
    const size = state.picked.length || first.total;
    const title = state.picked.length ? `${count(size, "sample")} picked` : `${count(size, "sample")}${view.isChoosing ? " selected" : ""}`;
    const isChosen = (view.isChoosing || state.picked.length > 0) && size > 0;
    const { sort, like } = view.selection;
    const order = like ? "The most alike first." : sort && `${state.lowest ? "Lowest" : "Highest"} ${sort} first.`;
    fill(tools,
      h(".row.spread",
        h("div", h("h2", title), h("p.hint", order || "Lasso points on the map, filter, or tick pictures.")),
        h(".row", sort && !like && small("Reverse", () => view.go({ lowest: state.lowest ? null : 1 })),
          isChosen && small("Clear", () => view.go(state.picked.length ? { picked: [] } : NOTHING_CHOSEN)))),
      h(".row", isChosen && actions(view, view.target, size, { anyDropped: set.dropped > 0 }),
        isChosen && set.is_current && isAdmin() && small("Export these", () => askToExport(view, view.target), "download")));
  }

  add(first);
  drawTools();
  return h(".stack", filterBar(view), tools, boxChoice(view), tiles, more);
}

export async function groupList(view) {
  const name = view.state.groups;
  const list = h(".stack");
  const more = button("Show more", add);
  async function add() {
    const { total, groups } = await view.get("groups", { name, offset: list.childElementCount });
    const shown = groups.flatMap(({ samples }) => samples);
    list.append(...groups.map(({ value, size, samples }) =>
      h("button.explore-group", { type: "button", onclick: () => openGroup(view, name, value) },
        h("span", h("strong", `${GROUPS[name] ?? name} ${value}`), h("span.muted", ` · ${count(size, "sample")}`)),
        h(".explore-strip", { "aria-hidden": true }, samples.map((sample) => thumbnail(view, sample, shown))))));
    more.hidden = list.childElementCount >= total;
    return total;
  }
  const total = await add();
  return h(".stack",
    h(".row.spread", h("h2", count(total, (GROUPS[name] ?? "group").toLowerCase())), small("Close", () => view.go({ groups: null }))),
    name === "slice" && h("p.hint", "Similar pictures on which the predictions and the labels disagree most."), list, more);
}

export function detail(view, { fields, sample, neighbours }) {
  const { set } = view;
  const shown = Object.entries(fields).filter(([name, value]) => value != null && !name.startsWith("map_") && !(name in GROUPS));
  const isPath = (name) => ["duplicate_of", "leak"].includes(name) && typeof fields[name] === "string";
  const alike = neighbours.map((other) => other.sample);
  const only = { rows: [sample.row], content: set.content };
  return h(".stack",
    h(".explore-title", small("Back", () => view.go({ row: null }), "back"), h("h2.clipped", { title: sample.name }, nameOf(set, sample))),
    hasPictures(set) && h(".explore-large", largePicture(view, sample).element), boxChoice(view),
    h(".row", set.is_current && hasPictures(set) && (set.has_boxes || !set.classes.length) && small("Edit boxes", () => editSample(view, sample), "edit"),
      actions(view, only, 1, { anyDropped: sample.decision === "dropped" }),
      Object.entries(GROUPS).map(([name, title]) => fields[name] != null && small(`Open its ${title.toLowerCase()}`, () => openGroup(view, name, fields[name]), "layers"))),
    facts(shown.map(([name, value]) => [name, isPath(name) ? value.split(/[/\\]/).at(-1) : inWords(value)])),
    neighbours.length > 0 && h("h2", "Most similar"),
    h(".explore-tiles", neighbours.map((other) => tile(view, other.sample, alike, other.similarity.toFixed(3), () => view.go({ row: other.row })))));
}
