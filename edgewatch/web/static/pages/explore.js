// A set's map and pictures: see it, choose parts of it, decide about its suspects, and export it.
import { button, empty, field, notice, page, select } from "../components/parts.js";
import { colouring } from "../explore/colours.js";
import { showHistory } from "../explore/deciding.js";
import { askToExport } from "../explore/exporting.js";
import { addCondition } from "../explore/filters.js";
import { detail, gallery, groupList, PAGE } from "../explore/gallery.js";
import { jobPanel } from "../explore/jobs.js";
import { legend } from "../explore/legend.js";
import { mapPanel } from "../explore/map.js";
import { hasPictures } from "../explore/pictures.js";
import { Scatter } from "../explore/scatter.js";
import { CHECKS, suspectsPage } from "../explore/suspects.js";
import { NOTHING_CHOSEN, View } from "../explore/view.js";
import { api, isAdmin, path, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";

const FIRST_COLOURS = ["label", "largest_object", "light", "uniqueness"];
const DECIDED_FIELDS = ["label", "split", "decision", "tags"];
const GROUP_FIELDS = { duplicates: "duplicate_group", leaks: "leak_group" };

const nameFirst = (name) => name.replace(/^([/\\].*|[A-Z]:.*)[/\\](.+)$/, "$2 (in $1)");

/** The rows whose bits are set in Base64 text. */
function rowsOf(members) {
  const [bytes, rows] = [atob(members), []];
  for (let row = 0; row < 8 * bytes.length; row++) if (bytes.charCodeAt(row >> 3) & (128 >> (row & 7))) rows.push(row);
  return rows;
}

function toDo(view, jobs) {
  const { set } = view;
  const small = (text, onclick, icon) => button(text, onclick, { kind: "small", icon });
  if (!set.is_current) {
    return notice("info", h(".row.spread", "An earlier version stored this set. Read it again to see its boxes and to clean it.",
      isAdmin() && small("Read it again", () => jobs.start({ kind: "read" }))));
  }
  const checks = Object.entries(set.suspects).map(([check, left]) => h(".explore-check",
    h("a.button.small", { href: view.address({ review: check }), class: left ? "waits" : "" }, CHECKS[check], h("span.number", left.toLocaleString())),
    GROUP_FIELDS[check] && button(null, () => view.go({ ...NOTHING_CHOSEN, groups: GROUP_FIELDS[check] }),
      { kind: "small", icon: "layers", title: `List the ${check} as groups`, "aria-label": `List the ${check} as groups` })));
  return [
    h(".row",
      set.has_boxes && !("labels" in set.suspects) && isAdmin() && small("Check the labels", () => jobs.choose(set.has_predictions ? "check" : "words"), "spark"),
      checks, set.fields.includes("slice") && small("Slices", () => view.go({ ...NOTHING_CHOSEN, groups: "slice" }), "layers"),
      set.decisions > 0 && small(count(set.decisions, "decision"), () => showHistory(view), "clock")),
    set.lapsed > 0 && notice("warn", `The source has changed under ${count(set.lapsed, "decision")}, which cannot be applied in full. An export's log lists them.`),
    set.passed_over.length > 0 && h("details.hint", h("summary", "Some files were passed over"), set.passed_over.map((text) => h("p", text))),
  ];
}

export default async function explore({ query, signal }) {
  const sets = (await api.get("sets")).filter((set) => set.fields.includes("map_x"));
  if (!sets.length) {
    return page({ title: "Explore" }, empty("explore", "No set has been opened yet", [
      "Run ", h("code", "edgewatch corpus open FOLDER"), " or ", h("code", "edgewatch corpus open --camera NAME"),
      " with this site's data directory, then reload this page.",
    ]));
  }
  const named = sets.find(({ id }) => id === query.get("set"));
  const view = new View(await api.get(path`sets/${(named ?? sets[0]).id}`), named || !query.has("set") ? query : new URLSearchParams());
  if (view.state.review in CHECKS) return suspectsPage(view, signal);

  const [xs, ys] = await Promise.all(["map_x", "map_y"].map((name) => view.get("field", { name })));
  const scatter = new Scatter(xs.values, ys.values, signal);
  const jobs = jobPanel(view, signal);
  const [side, key, tasks] = [h("aside.explore-side", { "aria-label": "Images" }), h("div"), h(".stack.tight")];
  const colourChoice = select([], null, { onchange: () => view.go({ colour: colourChoice.value, lowest: null, row: null }) });
  let [coloured, turn] = [null, 0];

  async function drawColours(afterDecision) {
    const { fields } = view.set;
    const name = (view.state.colour = [view.state.colour, ...FIRST_COLOURS, "map_x"].find((known) => fields.includes(known)));
    fill(colourChoice, fields.map((value) => h("option", { value }, value))).value = name;
    if (name === coloured && !(afterDecision && DECIDED_FIELDS.includes(name))) return;
    const shades = colouring(await view.get("field", { name }));
    if (name !== view.state.colour) return;
    coloured = name;
    scatter.colour(shades);
    const choose = (value) => {
      view.state.where = view.state.where.filter((condition) => !condition.startsWith(`${name}=`));
      addCondition(view, `${name}=${value}`);
    };
    fill(key, legend(shades, choose));
  }

  async function sidePanel() {
    const { row, groups, colour } = view.state;
    const [chosen, one] = await Promise.all([view.get("samples", { ...view.selection, field: colour, limit: PAGE }), row != null && view.get(`rows/${+row}`)]);
    return { chosen, one, content: one ? detail(view, one) : groups ? await groupList(view) : gallery(view, chosen) };
  }

  view.onchange = async ({ afterDecision = false } = {}) => {
    const own = ++turn;
    const colours = drawColours(afterDecision);
    fill(tasks, toDo(view, jobs));
    const { chosen, one, content } = await sidePanel().catch((error) =>
      ({ content: h(".stack", notice("bad", error.message), button("Clear the selection", () => view.go(NOTHING_CHOSEN))) }));
    if (own !== turn) return;
    scatter.choose(chosen?.members ? rowsOf(chosen.members) : null, view.state.lasso);
    scatter.link(one ? [one.sample.row, ...one.neighbours.map((other) => other.row)] : []);
    fill(side, content);
    if (!afterDecision) side.scrollTo(0, 0);
    // On a phone the panel lies below the map.
    if (!afterDecision && (one || view.state.groups)) side.firstChild.firstChild.scrollIntoView({ block: "start" });
    await colours;
  };
  await view.onchange();

  const setChoice = select(sets.map(({ id, name }) => [id, nameFirst(name)]), view.set.id, {
    onchange: () => (location.hash = withQuery("#/explore", { set: setChoice.value })),
  });
  const onlasso = (lasso) => view.go({ lasso, rows: [], picked: [], like: null, top: null, row: null, groups: null });
  return h(".explore",
    h(".explore-main",
      h("header.explore-head", h("h1", "Explore"),
        isAdmin() && h(".row",
          hasPictures(view.set) && button("Search", () => jobs.choose("search"), { icon: "search" }),
          button("Run", () => jobs.choose(), { icon: "play" }),
          view.set.is_current && button("Export", () => askToExport(view, { content: view.set.content }), { icon: "download", kind: "primary" }))),
      h(".explore-head", field("Set", setChoice), field("Colour by", colourChoice)),
      jobs.element, tasks, mapPanel(scatter, { onlasso, onpick: (row) => view.go({ row }) }), key),
    side);
}
