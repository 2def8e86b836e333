// How the machine is coping, and what to do where it is not.
import { badge, card, page, table } from "../components/parts.js";
import { api, path, poll } from "../lib/api.js";
import { fill, h, redraw } from "../lib/dom.js";
import { coreShare, count, percent } from "../lib/format.js";

const LATE_FROM = 0.05;
const LITTLE_DISK_BYTES = 2e9;
const TO_COST_LESS = "Give the costliest cameras below their sub-stream, or more seconds between pictures, in their settings.";
const gigabytes = (bytes) => `${(bytes / 1e9).toLocaleString(undefined, { maximumFractionDigits: bytes < 1e10 ? 1 : 0 })} GB`;

/** `advice` is given only where something is wrong. */
const check = (name, value, advice, hint) =>
  h(".check", h(".row.spread", h("h2", name), badge(advice ? "Needs attention" : "Fine", advice ? "warn" : "good")),
    h("p", value), (advice || hint) && h(advice ? "p" : "p.hint", advice || hint));

function alertsCheck({ mqtt_connected: isConnected, unsent_events: unsent, unsent_notifications: byTarget, targets_up: isUp }) {
  const waiting = Object.values(byTarget).reduce((sum, number) => sum + number, unsent);
  const down = [...(isConnected === false ? ["the MQTT broker"] : []), ...Object.keys(isUp).filter((name) => !isUp[name])];
  return check("Alerts", waiting ? `${count(waiting, "alert")} waiting to be sent.` : "None is waiting.", down.length > 0 &&
    [`They do not reach ${down.join(" or ")}. They are kept, and sent once that is mended under `, h("a", { href: "#/notifications" }, "Notifications"), "."]);
}

function checks({ cores, load, disk_bytes: disk, disk_free_bytes: free, why_not_saving: whyNotSaving, daemon, cameras, downloads }) {
  const late = cameras.filter((camera) => camera.late_share > LATE_FROM);
  const fetching = Object.entries(downloads).map(([name, share]) => `${name}: ${percent(share)}`);
  return [
    !daemon && check("Watching", "This server only shows the pages.", !cameras.length && ["No camera is watched. Start ", h("code", "edgewatch run"), "."]),
    load != null && check("Load", `${load.toFixed(1)} on ${count(cores, "core")}, of all programs.`, load > 1.5 * cores && `The machine has more work than cores. ${TO_COST_LESS}`),
    cameras.length > 0 && check("Late pictures", late.length ? `On ${count(late.length, "camera")}.` : "Every watched camera keeps up.", late.length > 0 && `Short events can be missed. ${TO_COST_LESS}`),
    check("Disk", `${gigabytes(free)} free of ${gigabytes(disk)}.`,
      whyNotSaving ?? (free < LITTLE_DISK_BYTES && ["Nothing can be saved once it is full. Free some space, or lower ", h("code", "retention.max_disk"), " in the config file."])),
    daemon && check("Device", daemon.device ? `The models run on ${daemon.device === "cpu" ? "the CPU" : daemon.device}.` : "The models are loading.", null,
      daemon.device === "cpu" && ["If this machine has an NVIDIA card, ", h("code", "edgewatch check"), " says why it is not used."]),
    daemon && check("Model downloads", fetching.join(", ") || "None is under way.", null, fetching.length > 0 && "What needs this model starts by itself when it has come."),
    daemon && alertsCheck(daemon),
  ];
}

function costs(cameras) {
  if (!cameras.length) return h("p.muted", "No camera is being watched.");
  return table(["Camera", "Cost", "Late pictures"], cameras.toSorted((a, b) => b.cpu_share - a.cpu_share).map(({ name, cpu_share: cost, late_share: late }) => [
    h("a", { href: path`#/cameras/${name}` }, name), cost == null ? "Not yet known" : coreShare(cost),
    late == null ? "Not yet known" : late > LATE_FROM ? badge(percent(late), "warn") : percent(late)]));
}

export default async function system({ signal }) {
  const [overview, cameras] = [h(".checks"), h("div")];
  async function load() {
    const now = await api.get("system");
    redraw(overview, checks(now));
    redraw(cameras, costs(now.cameras));
  }
  await load();
  poll(5, signal, load, () => fill(overview, h("p.muted", "Not known while edgewatch is not answering.")));
  return page({ title: "System", lead: "How this machine is coping." }, overview, card({ title: "What each camera costs" }, cameras));
}
