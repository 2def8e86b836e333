// All cameras at a glance.
import { icon } from "../components/icon.js";
import { facts, page } from "../components/parts.js";
import { cameraBadges, novelty, unreachable } from "../camera/state.js";
import { cameraPicture } from "../editors/zones.js";
import { api, path, poll } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, dateTime } from "../lib/format.js";
import { noCameras } from "../review/nothing-here.js";

function tile(name) {
  const image = h("img", { loading: "lazy", alt: "", onload: () => image.classList.add("loaded") });
  const [about, note] = [h(".stack.tight"), h(".stage-note")];
  let shownTime;
  function update(camera) {
    const { status } = camera;
    const current = camera.live && camera.watched && status.up;
    if (shownTime !== status.sample_time && camera.size_wh[0] > 1) image.src = cameraPicture(name, 640);
    shownTime = status.sample_time;
    note.textContent = current ? "" : camera.live && status.sample_time ? `Stale · ${dateTime(status.sample_time)}` : "Not live";
    fill(about, h(".row.spread", h("h2.clipped", name), h(".row", cameraBadges(camera))),
      camera.watched && status.problem && h("p.hint", status.problem),
      facts([
        ["To review", camera.open_items.toLocaleString()],
        ["Novelty", novelty(camera.watched && status.up ? status : {})],
        ["Looks for", camera.look_for.length > 2 ? `${camera.look_for.length} classes` : camera.look_for.join(", ") || "Nothing yet"],
      ]));
  }
  return { update, element: h("a.camera-tile", { href: path`#/cameras/${name}` }, h(".picture", icon("camera"), image, note), about) };
}

export default async function cameras({ signal }) {
  const tiles = new Map();
  const [grid, lead] = [h("div"), h("span")];
  let all;
  const load = async () => draw((all = await api.get("cameras")));
  function draw(all) {
    const before = tiles.size;
    for (const camera of all) {
      if (!tiles.has(camera.name)) tiles.set(camera.name, tile(camera.name));
      tiles.get(camera.name).update(camera);
    }
    lead.textContent = all[0]?.isUnreachable ? "It is not known which cameras are watched." : all.length ? `Watching ${all.filter(({ watched, status }) => watched && status.up).length} of ${count(all.length, "camera")}.` : "";
    if (!all.length) fill(grid, noCameras());
    else if (tiles.size !== before) fill(grid, h(".camera-tiles", all.map(({ name }) => tiles.get(name).element)));
  }
  await load();
  poll(5, signal, load, () => draw(all.map(unreachable)));
  return page({ title: "Cameras", lead }, grid);
}
