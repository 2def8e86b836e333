// Review: the list beside one item, and the giving and undoing of verdicts.
import { eraseItem } from "../camera/erasing.js";
import { toast } from "../components/toast.js";
import { editBoxes } from "../editors/boxes.js";
import { makeRule } from "../editors/rule.js";
import { api, path, poll, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { shortcuts } from "../lib/keys.js";
import { retrainNow } from "../models/retrain.js";
import { offerSimilar, showKeys } from "../review/dialogs.js";
import { itemView } from "../review/item.js";
import { itemList } from "../review/list.js";
import { itemNotHere, nothingHere } from "../review/nothing-here.js";
import { Queue } from "../review/queue.js";
import { VERDICTS } from "../review/words.js";

const EDITORS = { corrected: editBoxes, rule: makeRule };
const onePane = matchMedia("(max-width: 900px)");
/** This tab's verdicts, for undo. Each entry holds those given at once. */
const given = [];

/** The runner may add boxes to a stored frame, so Right names those that the person saw. */
function shownBoxes(frame) {
  if (!frame || frame.label) return {};
  const boxes = (frame.detections ?? []).filter((box) => box.confident).map(({ label, xyxy }) => ({ label, xyxy }));
  return { boxes, classes: frame.classes };
}

export default async function review({ params, query, signal }) {
  const queue = new Queue(Object.fromEntries(["state", "camera", "reason"].map((name) => [name, query.get(name)])));
  let [cameras] = await Promise.all([api.get("cameras"), queue.reload()]);
  const list = itemList(queue, cameras, { filter, open: (id) => open(id, onePane.matches), more, bulk: alone(bulk) });
  const pane = h(".pane");
  const element = h(".review", list.element, pane);
  let view = null;
  let wantedId = null;
  let busy = false;

  /** One change at a time, so that a quick second key cannot judge an item that has not been seen. */
  function alone(work) {
    return async (...values) => {
      if (busy) return;
      busy = true;
      await work(...values).finally(() => (busy = false));
    };
  }

  async function open(id, asNewEntry = false) {
    wantedId = id;
    // An alert is sent before its item is stored, so a missing item is asked for again at each refresh.
    const item = id && (await queue.take(id).catch((error) => (error.status === 404 ? null : Promise.reject(error))));
    if (wantedId !== id || signal.aborted) return;
    const camera = cameras.find(({ name }) => name === item?.camera);
    view = item && itemView(item, camera, actions);
    fill(pane, view?.element ?? (id ? itemNotHere() : !queue.items.length && nothingHere(queue.filters, cameras)));
    element.classList.toggle("showing-item", !!id);
    const address = withQuery(id ? `#/items/${id}` : "#/review", queue.filters);
    history[asNewEntry ? "pushState" : "replaceState"](null, "", address);
    list.mark(id);
    queue.loadAhead(id);
  }

  const openFirst = () => open(onePane.matches ? null : queue.items[0]?.id);

  async function filter(changes) {
    Object.assign(queue.filters, changes);
    await queue.reload();
    await openFirst();
  }

  async function more() {
    await queue.more();
    list.draw();
  }

  async function step(by) {
    const position = queue.position(wantedId) + by;
    if (position >= queue.items.length && queue.next) await more();
    if (queue.items[position]) await open(queue.items[position].id);
  }

  async function moveOn(verdicts, ids, message, offer) {
    if (verdicts.length) given.push(verdicts);
    dispatchEvent(new Event("queue-changed"));
    const following = queue.remove(ids, wantedId);
    if (!following && queue.next) await queue.reload();
    await open(view && (following ?? queue.items[0])?.id);
    toast(message, { actions: [verdicts.length > 0 && ["Undo", alone(() => undo(verdicts))], offer], seconds: offer ? 12 : 5 });
  }

  async function give(item, body) {
    const verdict = await api.post(`items/${item.id}/verdict`, body);
    const stock = cameras.find(({ name }) => name === item.camera)?.status.stock_classes ?? [];
    const teaches = item.reasons.includes("teach") || (body.kind === "corrected" && body.boxes.some(({ label }) => !stock.includes(label)));
    await moveOn([verdict], [item.id], `Saved: ${VERDICTS[body.kind].name}`, teaches && ["Retrain now", () => retrainNow(item.camera)]);
    return verdict;
  }

  async function judge(kind) {
    if (!view || view.item.verdict || view.item.id !== wantedId) return;
    const { item } = view;
    const frame = view.frame?.();
    if (kind in EDITORS) return frame && edit(kind, item, frame.id);
    try {
      await give(item, { kind, frame_id: frame?.id, ...(kind === "right" && shownBoxes(frame)) });
    } catch (error) {
      if (error.status === 409) await open(item.id);
      throw error;
    }
  }

  async function edit(kind, shown, frameId) {
    const [item, camera] = await Promise.all([api.post(`items/${shown.id}/hold`), api.get(path`cameras/${shown.camera}/status`)]);
    if (item.verdict) return open(item.id);
    const frame = item.frames.find(({ id }) => id === frameId) ?? item.frames[0];
    return EDITORS[kind](item, frame, camera, (body) => give(item, { kind, frame_id: frame.id, ...body }));
  }

  async function bulk(kind, ids) {
    const { verdicts, skipped } = await api.post("verdicts", { kind, item_ids: ids });
    const others = Object.keys(skipped).length;
    await moveOn(verdicts, ids, `Saved: ${VERDICTS[kind].name}, for ${count(verdicts.length, "item")}${others ? `. ${others} had been reviewed already.` : ""}`);
  }

  async function undo(verdicts = view?.item.verdict ? [view.item.verdict] : given.at(-1)) {
    if (!verdicts) return toast("Nothing to undo. Earlier verdicts are under Reviewed.");
    for (const { id } of verdicts) {
      // 409: somebody else has undone it, which comes to the same.
      await api.post(`verdicts/${id}/undo`).catch((error) => error.status === 409 || Promise.reject(error));
    }
    const entry = given.findIndex((group) => group.every(({ id }) => verdicts.some((verdict) => verdict.id === id)));
    if (entry >= 0) given.splice(entry, 1);
    dispatchEvent(new Event("queue-changed"));
    await queue.reload();
    await open(verdicts[0].item_id);
    toast(`Undone: ${VERDICTS[verdicts[0].kind].name}`);
  }

  async function refresh() {
    if (busy || document.querySelector("dialog[open]")) return;
    await queue.reload();
    list.draw();
    if (!view) {
      if (!queue.items.length) cameras = await api.get("cameras");
      return wantedId ? open(wantedId) : openFirst();
    }
    queue.loadAhead(wantedId);
    const shown = view;
    const item = await api.get(`items/${shown.item.id}`);
    shown.showLasted(item);
    const boxesCame = item.frames.some(({ id, detections }) => detections && id === shown.frame?.().id && !shown.frame().detections);
    if (!busy && view === shown && wantedId === item.id && (boxesCame || item.state !== shown.item.state)) await open(item.id);
  }

  const actions = {
    judge: alone(judge),
    undo: alone(() => undo()),
    similar: () => view && !view.item.verdict && offerSimilar(view.item, alone(bulk)),
    erase: () => eraseItem(view.item.id, (id, message) => moveOn([], [id], message)),
    back: () => open(null),
    help: showKeys,
  };
  const verdictKey = (kind) => () =>
    list.ticked.size && !(kind in EDITORS) ? alone(bulk)(kind, [...list.ticked]) : actions.judge(kind);
  const viewerKeys = ["h", "b", "f", "arrowleft", "arrowright", "+", "=", "-", "0"];
  shortcuts(element, signal, {
    ...Object.fromEntries(viewerKeys.map((key) => [key, () => view?.keys[key]?.()])),
    ...Object.fromEntries(Object.entries(VERDICTS).map(([kind, words]) => [words.key.toLowerCase(), verdictKey(kind)])),
    j: () => step(1),
    k: () => step(-1),
    arrowdown: () => step(1),
    arrowup: () => step(-1),
    u: actions.undo,
    s: actions.similar,
    x: () => view && !view.item.verdict && list.tick(view.item.id),
    "?": showKeys,
  });
  await (params.id ? open(params.id) : openFirst());
  poll(4, signal, refresh);
  return element;
}
