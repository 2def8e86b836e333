// One camera's model: what is live, its correction rate, training, versions and labels.
import { correctionRateCard } from "../camera/correction-rate.js";
import { badge, button, card, empty, facts, notice, page, select } from "../components/parts.js";
import { api, isAdmin, path, poll, withQuery } from "../lib/api.js";
import { fill, h, redraw } from "../lib/dom.js";
import { capital, count, dateTime, percent } from "../lib/format.js";
import { comparison } from "../models/comparison.js";
import { labelsCard } from "../models/labels.js";
import { modelName, modelsPage, starvedNotice } from "../models/retrain.js";
import { stateBadge, versionButtons, versionsCard } from "../models/versions.js";

const EVENT_TONES = { drift: "bad", training_failed: "bad", training_stopped: "warn", refused: "warn", rolled_back: "warn", promoted: "good", recovered: "good" };

const isTraining = ({ training }) => Boolean(training && !training.ended_at);

function trainingCard({ camera, training }, reload) {
  const stop = () => api.delete(path`cameras/${camera}/training`).then(reload);
  const why = training.trigger === "correction_rate" ? "Started by the drift test" : `Started by ${training.user ?? "the command line"}`;
  return card({ title: "Training", hint: `${why}. The camera is watched as usual meanwhile.`, actions: isAdmin() && button("Stop", stop, { kind: "small" }) },
    h("progress.training", { max: 1, value: training.progress, "aria-label": "Training" }),
    h(".row.spread", h("span", training.running ? training.stage : "Waiting for its turn"), h("span.muted.number", percent(training.progress))),
    starvedNotice(training));
}

function liveCard(models, show) {
  const live = models.versions.find((version) => version.number === models.live);
  const stock = models.look_for.filter((name) => !live?.classes.includes(name));
  const names = (classes, tone) => h(".row", classes.map((name) =>
    live?.report.unverified.includes(name) ? badge(`${name}, unverified`, "warn") : badge(name, tone)));
  const taught = models.look_for.filter((name) => live?.classes.includes(name));
  const teach = h("a", { href: path`#/cameras/${models.camera}` }, "the camera's page");
  return card({ title: `Live: ${modelName(models.live, models.stock_title)}`, hint: models.live_since && `Since ${dateTime(models.live_since)}`, actions: live && versionButtons(models, live, show, "small") },
    facts([taught.length > 0 && ["Taught", names(taught, "accent")], stock.length > 0 && ["Found without teaching", names(stock)]]),
    !live && h("p.muted", "To give this camera a model of its own, type a word on ", teach, " and train it, or correct boxes in Review and retrain."),
    models.crop_changed && notice("warn", "The camera's crop has changed since this version was trained. Retrain it."));
}

function latestCard(models, show) {
  const [version] = models.versions;
  const rechecks = models.training?.rechecks;
  const review = h("a", { href: withQuery("#/review", { camera: models.camera, reason: "teach" }) }, "Review");
  return card({ title: [`Version ${version.number} at the gate `, stateBadge(version)], actions: version.state === "waiting" && versionButtons(models, version, show) },
    comparison(version),
    rechecks > 0 && notice("info", `Suspect labels in ${count(rechecks, "picture")} went back to `, review, "."));
}

const historyCard = ({ events }) =>
  card({ title: "History" }, h("ol.history", events.map((event) =>
    h("li", { class: EVENT_TONES[event.kind] }, h("time.muted", dateTime(event.time)), h("span", event.message, event.user && h("span.muted", ` ${event.user}`))))));

export default async function models({ query, signal }) {
  const cameras = (await api.get("cameras")).map(({ name }) => name);
  if (!cameras.length) return empty("layers", "No cameras yet", "Each camera gets a model of its own, trained on the pictures that you check.");
  const camera = query.get("camera") ?? cameras[0];
  const [retrain, top, left, right, below] = [h("span"), h(".stack"), h(".stack"), h(".stack"), h(".stack")];
  let shown, rateShown;

  const reload = async () => show(await api.get(path`cameras/${camera}/models`));
  function show(models) {
    if (JSON.stringify(shown) === JSON.stringify(models)) return;
    shown = models;
    const { training, labels, versions, events } = models;
    const start = () => api.post(path`cameras/${camera}/training`).then(reload);
    const title = labels.frames ? null : "Check some pictures first";
    redraw(retrain, button("Retrain now", start, { icon: "spark", kind: "primary", disabled: isTraining(models) || !labels.frames, title }));
    redraw(top, isTraining(models) ? trainingCard(models, reload) : training?.error && notice("warn", capital(training.error)));
    redraw(left, liveCard(models, show), labelsCard(models, reload));
    redraw(below, versions.length > 0 && [latestCard(models, show), versionsCard(models, show)], events.length > 0 && historyCard(models));
    if (rateShown?.live !== models.live) {
      rateShown?.controller.abort();
      rateShown = { live: models.live, controller: new AbortController() };
      fill(right, correctionRateCard(camera, AbortSignal.any([signal, rateShown.controller.signal])));
    }
  }
  await reload();
  poll(10, signal, reload);
  poll(1, signal, async () => {
    if (!isTraining(shown)) return;
    const training = await api.get(path`cameras/${camera}/training`);
    await (training.ended_at ? reload() : show({ ...shown, training }));
  });

  const choose = cameras.length > 1 &&
    select(cameras.map((name) => [name, name]), camera, { "aria-label": "Camera", onchange: (event) => (location.hash = modelsPage(event.target.value)) });
  return page({ title: "Models", lead: camera, actions: [choose, retrain] }, top, h(".columns.models", left, right), below);
}
