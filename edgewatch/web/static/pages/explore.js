// A set's map: colour it by a field, lasso points to see their images, pick an image to see its neighbours.
import { empty, field, page, select } from "../components/parts.js";
import { colouring, shortNumber } from "../explore/colours.js";
import { detail, gallery } from "../explore/gallery.js";
import { legend } from "../explore/legend.js";
import { mapPanel } from "../explore/map.js";
import { Scatter } from "../explore/scatter.js";
import { api, path, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";

const FIRST_COLOURS = ["label", "largest_object", "light", "uniqueness"];

const nameFirst = (name) => name.replace(/^([/\\].*|[A-Z]:.*)[/\\](.+)$/, "$2 (in $1)");

export default async function explore({ query, signal }) {
  const sets = (await api.get("sets")).filter((set) => set.fields.includes("map_x"));
  if (!sets.length) {
    return page({ title: "Explore" }, empty("explore", "No set has been mapped yet", [
      "Run ", h("code", "edgewatch corpus map FOLDER"), " or ", h("code", "edgewatch corpus map --camera NAME"),
      " with this site's data directory, then reload this page.",
    ]));
  }
  const set = sets.find(({ id }) => id === query.get("set")) ?? sets[0];
  const getField = (name) => api.get(path`sets/${set.id}/field`, { name });
  const [xs, ys] = await Promise.all(["map_x", "map_y"].map(getField));
  const scatter = new Scatter(xs.values, ys.values, signal);
  const side = h("aside.explore-side", { "aria-label": "Images" });
  const key = h("div");
  let [colour, chosen, asked] = [null, null, 0];

  function choose(rows) {
    chosen = rows?.length ? rows : null;
    scatter.choose(chosen);
    showGallery();
  }

  function showGallery() {
    asked++;
    const { name, categories, values } = colour;
    const rows = [...(chosen ?? values.keys())];
    if (!categories) rows.sort((a, b) => (values[b] ?? -Number.MAX_VALUE) - (values[a] ?? -Number.MAX_VALUE));
    const caption = (row) => (values[row] == null ? "" : (categories?.[values[row]] ?? shortNumber(values[row])));
    const order = categories ? "Lasso points on the map, or pick an image." : `Highest ${name} first.`;
    scatter.link([]);
    fill(side, gallery(set, rows, { caption, order, onpick: pick, onclear: chosen && (() => choose(null)) })).scrollTo(0, 0);
  }

  async function pick(row) {
    if (row == null) return choose(null);
    const turn = ++asked;
    const found = await api.get(path`sets/${set.id}/rows/${row}`);
    if (turn !== asked) return;
    scatter.link([row, ...found.neighbours.map((other) => other.row)]);
    fill(side, detail(set, row, found, { onpick: pick, onback: showGallery })).scrollTo(0, 0);
  }

  async function colourBy(name) {
    const found = await getField(name);
    if (name !== colourChoice.value) return;
    colour = { name, ...found };
    const shades = colouring(found);
    scatter.colour(shades);
    fill(key, legend(shades, choose));
    showGallery();
  }

  const first = [query.get("colour"), ...FIRST_COLOURS, "map_x"].find((name) => set.fields.includes(name));
  const colourChoice = select(set.fields.map((name) => [name, name]), first, { onchange: () => colourBy(colourChoice.value) });
  const setChoice = select(sets.map(({ id, name }) => [id, nameFirst(name)]), set.id, {
    onchange: () => (location.hash = withQuery("#/explore", { set: setChoice.value })),
  });
  await colourBy(first);
  return h(".explore",
    h(".explore-main",
      h("header.explore-head", h("h1", "Explore"), field("Set", setChoice), field("Colour by", colourChoice)),
      mapPanel(scatter, { onlasso: choose, onpick: pick }), key),
    side);
}
