// All cameras at a glance.
import { cameraBadges, isSetUp, sceneNow, unreachable } from "../camera/state.js";
import { icon } from "../components/icon.js";
import { facts, page } from "../components/parts.js";
import { cameraPicture } from "../editors/zones.js";
import { api, isAdmin, path, poll } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, dateTime } from "../lib/format.js";
import { addCameraButton } from "../setup/add-camera.js";
import { firstSteps, noCameras } from "../setup/first-steps.js";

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
        ["Scene", sceneNow(camera)],
        ["Looks for", camera.look_for.length > 2 ? `${camera.look_for.length} things` : camera.look_for.join(", ") || "Anything unusual"],
      ]));
  }
  return { update, element: h("a.camera-tile", { href: path`#/cameras/${name}` }, h(".picture", icon("camera"), image, note), about) };
}

function summary(all) {
  if (all[0]?.isUnreachable) return "It is not known which cameras are watched.";
  const wanted = all.filter((camera) => isSetUp(camera) && !camera.paused);
  const watching = wanted.filter(({ watched, status }) => watched && status.up);
  const paused = all.filter((camera) => camera.paused);
  return [wanted.length && `Watching ${watching.length} of ${count(wanted.length, "camera")}.`, paused.length && `${paused.length} paused.`].filter(Boolean).join(" ");
}

export default async function cameras({ signal }) {
  const [grid, lead, add] = [h("div"), h("span"), isAdmin() && addCameraButton()];
  let [tiles, all, names] = [new Map()];

  function draw(shown) {
    tiles = new Map(shown.map(({ name }) => [name, tiles.get(name) ?? tile(name)]));
    for (const camera of shown) tiles.get(camera.name).update(camera);
    lead.textContent = summary(shown);
    if (add) add.hidden = !shown.length;
    if (names === (names = JSON.stringify([...tiles.keys()]))) return;
    fill(grid, shown.length ? h(".camera-tiles", [...tiles.values()].map(({ element }) => element)) : noCameras());
  }

  const load = async () => draw((all = await api.get("cameras")));
  await load();
  poll(5, signal, load, () => draw(all.map(unreachable)));
  const first = all.find(isSetUp);
  return page({ title: "Cameras", lead, actions: add }, first && (await firstSteps(first)), grid);
}
