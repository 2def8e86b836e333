// One camera: live view, what it looks for, its history, its reference and its rules.
import { button, card, facts, page, table } from "../components/parts.js";
import { correctionRateCard } from "../camera/correction-rate.js";
import { coverageCard } from "../camera/coverage.js";
import { distanceCard } from "../camera/distance.js";
import { cameraHealth } from "../camera/health.js";
import { eraseTimeRange } from "../camera/erasing.js";
import { liveView } from "../camera/live.js";
import { lookForCard } from "../camera/look-for.js";
import { rulesCard } from "../camera/rule-list.js";
import { cameraBadges, cameraNotices, novelty, unreachable } from "../camera/state.js";
import { editZones } from "../editors/zones.js";
import { api, isAdmin, path, poll, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { dateTime } from "../lib/format.js";
import { modelsPage } from "../models/retrain.js";

const showAgain = () => dispatchEvent(new Event("hashchange"));

function nowCard({ status, watched, interval, size_wh: size }) {
  const zones = Object.entries((watched && status.counts) || {}).filter(([zone]) => zone);
  const tally = (counts) => Object.entries(counts).filter(([, n]) => n).map(([label, n]) => `${n} ${label}`).join(", ") || "Empty";
  return card({ title: "Now" },
    facts([
      ["Novelty", novelty(watched && status.up ? status : {})],
      ["Last sample", status.sample_time ? dateTime(status.sample_time) : "None yet"],
      !status.simulated && ["Interval", `${interval} s`],
      size[0] > 1 && ["Picture", size.join(" × ")],
    ]),
    zones.length > 0 && table(["Zone", "In it"], zones.map(([zone, counts]) => [zone, tally(counts)])));
}

export default async function cameraPage({ params: { name }, signal }) {
  const load = () => api.get(path`cameras/${name}/status`);
  const [camera, rules] = await Promise.all([load(), api.get("rules", { camera: name })]);
  const [badges, notices, now, coverage] = [h("span.row"), h(".stack"), h(".stretch"), h(".stretch")];
  const toReview = h("a.button", { href: withQuery("#/review", { camera: name }) });
  const health = cameraHealth(name, signal);
  const lookFor = lookForCard(camera);

  let known;
  function update(latest) {
    known = latest;
    if (latest.live !== camera.live || `${latest.size_wh}` !== `${camera.size_wh}`) return document.querySelector("dialog[open]") || showAgain();
    camera.look_for = latest.look_for;
    fill(badges, cameraBadges(latest));
    fill(notices, cameraNotices(latest));
    fill(now, nowCard(latest));
    if (!coverage.matches(":hover")) fill(coverage, coverageCard(latest.status));
    toReview.textContent = latest.open_items ? `Review ${latest.open_items.toLocaleString()} open` : "Review";
    lookFor.update(latest);
  }

  update(camera);
  poll(3, signal, async () => update(await load()), () => update(unreachable(known)));
  const zones = isAdmin() && button("Zones and masks", async () => editZones(await load(), showAgain), { icon: "zone", disabled: camera.size_wh[0] === 1 });
  return page({ title: h("span.row", h("span.clipped", name), badges), actions: [isAdmin() && button("Erase", () => eraseTimeRange(name, showAgain), { icon: "trash" }), zones, toReview] },
    notices,
    health.notices,
    h(".camera-top", liveView(camera, signal), h(".stack", now, lookFor.element)),
    h(".columns", distanceCard(camera, signal), correctionRateCard(name, signal, h("a.button.small", { href: modelsPage(name) }, "Models"))),
    h(".columns", coverage, rulesCard(camera, rules, { title: "Rules" }, signal)),
    health.history);
}
