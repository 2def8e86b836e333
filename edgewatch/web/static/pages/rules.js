// Every camera's rules.
import { page } from "../components/parts.js";
import { rulesCard } from "../camera/rule-list.js";
import { cameraBadges } from "../camera/state.js";
import { nobodyToldWarning, ruleWarning } from "../editors/rule-fields.js";
import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { noCameras } from "../setup/first-steps.js";

export default async function rules({ signal }) {
  const [cameras, all] = await Promise.all([api.get("cameras"), api.get("rules")]);
  const cards = cameras.map((camera) =>
    rulesCard(camera, all.filter((rule) => rule.camera === camera.name), { title: h("span.row", camera.name, cameraBadges(camera)) }, signal));
  return page({ title: "Rules", lead: "A rule alerts at once, however many items the day has had." },
    cameras.length ? [ruleWarning(), nobodyToldWarning(cameras), cards] : noCameras());
}
