// One camera: live view, what it looks for, its rules, its health and its settings.
import { correctionRateCard } from "../camera/correction-rate.js";
import { coverageCard } from "../camera/coverage.js";
import { distanceCard } from "../camera/distance.js";
import { eraseTimeRange } from "../camera/erasing.js";
import { cameraHealth } from "../camera/health.js";
import { liveView } from "../camera/live.js";
import { lookForCard } from "../camera/look-for.js";
import { rulesCard } from "../camera/rule-list.js";
import { cameraBadges, cameraNotices, isSetUp, sceneNow, unreachable } from "../camera/state.js";
import { button, card, facts, page, table } from "../components/parts.js";
import { editZones } from "../editors/zones.js";
import { api, isAdmin, path, poll, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { dateTime } from "../lib/format.js";
import { modelsPage } from "../models/retrain.js";
import { editCamera, pauseButton } from "../setup/camera-settings.js";
import { firstSteps } from "../setup/first-steps.js";

const showAgain = () => dispatchEvent(new Event("hashchange"));
const isBeingUsed = () => document.querySelector("dialog[open]") || document.activeElement.matches("input:not(:placeholder-shown)");

/** Somebody else may rename or remove the camera while it is on the screen. */
async function followAway({ id }) {
  const renamed = (await api.get("cameras")).find((camera) => camera.id === id);
  location.replace(renamed ? path`#/cameras/${renamed.name}` : "#/cameras");
}

function nowCard(camera) {
  const { status, watched, interval, size_wh: size } = camera;
  const zones = Object.entries((watched && status.counts) || {}).filter(([zone]) => zone);
  const tally = (counts) => Object.entries(counts).filter(([, n]) => n).map(([label, n]) => `${n} ${label}`).join(", ") || "Empty";
  return card({ title: "Now" },
    facts([
      ["Scene", sceneNow(camera)],
      ["Last picture", status.sample_time ? dateTime(status.sample_time) : size[0] > 1 ? "Before the last start" : "None yet"],
      !status.simulated && ["Pictures", `Every ${interval} s`],
      size[0] > 1 && ["Size", size.join(" × ")],
      ["History", camera.history ? h("a", { href: withQuery("#/history", { camera: camera.name }) }, "Keeps pictures of ordinary life") : "Off"],
    ]),
    zones.length > 0 && table(["Zone", "In it"], zones.map(([zone, counts]) => [zone, tally(counts)])));
}

export default async function cameraPage({ params: { name }, signal }) {
  const load = () => api.get(path`cameras/${name}/status`);
  const [camera, rules] = await Promise.all([load(), api.get("rules", { camera: name })]);
  const [steps, badges, notices, now, coverage] = [h(".stack"), h("span.row"), h(".stack"), h(".stretch"), h(".stretch")];
  const toReview = h("a.button", { href: withQuery("#/review", { camera: name }) });
  const health = cameraHealth(name, signal);
  const lookFor = lookForCard(camera);

  const showSteps = async () => fill(steps, isSetUp(camera) && (await firstSteps(camera)));

  let known;
  function update(latest) {
    known = latest;
    const isOutdated = latest.live !== camera.live || latest.paused !== camera.paused || `${latest.size_wh}` !== `${camera.size_wh}`;
    if (isOutdated && !isBeingUsed()) return showAgain();
    if (latest.look_for.length !== camera.look_for.length) showSteps();
    camera.look_for = latest.look_for;
    fill(badges, cameraBadges(latest));
    fill(notices, cameraNotices(latest));
    fill(now, nowCard(latest));
    if (!coverage.matches(":hover")) fill(coverage, coverageCard(latest.status));
    toReview.textContent = latest.open_items ? `Review ${latest.open_items.toLocaleString()} open` : "Review";
    lookFor.update(latest);
  }

  update(camera);
  await showSteps();
  poll(camera.watched ? 3 : 1.5, signal, async () => update(await load()),
    (error) => (error?.status === 404 ? isBeingUsed() || followAway(camera) : update(unreachable(known))));
  const actions = isAdmin() && [
    button("Settings", () => editCamera(name, showAgain), { icon: "settings" }),
    button("Zones and masks", async () => editZones(await load(), showAgain), { icon: "zone", disabled: camera.size_wh[0] === 1 }),
    isSetUp(camera) && pauseButton(camera, showAgain),
    button("Erase", () => eraseTimeRange(name, showAgain), { icon: "trash" }),
  ];
  return page({ title: h("span.row", h("span.clipped", name), badges), actions: [actions, toReview] },
    notices,
    health.notices,
    steps,
    h(".camera-top", liveView(camera, signal), h(".stack", now, lookFor.element)),
    h(".columns", rulesCard(camera, rules, { title: "Rules" }, signal), health.history),
    h(".columns", distanceCard(camera, signal), correctionRateCard(name, signal, h("a.button.small", { href: modelsPage(name) }, "Models"))),
    h(".columns", coverage));
}
