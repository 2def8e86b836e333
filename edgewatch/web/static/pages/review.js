// Review: the list beside one item, and the giving and undoing of verdicts.
import { eraseItem } from "../camera/erasing.js";
import { ask } from "../components/dialog.js";
import { toast } from "../components/toast.js";
import { editBoxes } from "../editors/boxes.js";
import { makeRule } from "../editors/rule.js";
import { api, path, poll, session, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { shortcuts } from "../lib/keys.js";
import { retrainNow } from "../models/retrain.js";
import { askForNote, judgeTogether, showKeys } from "../review/dialogs.js";
import { filtersIn } from "../review/filters.js";
import { itemView } from "../review/item.js";
import { itemList } from "../review/list.js";
import { itemNotHere, nothingHere } from "../review/nothing-here.js";
import { Queue } from "../review/queue.js";
import { asShown, VERDICTS } from "../review/verdicts.js";

const EDITORS = { corrected: editBoxes, rule: makeRule };
const onePane = matchMedia("(max-width: 900px)");
/** This tab's verdicts, for undo. Each entry holds those given at once. */
const given = [];
const orNullIf = (...statuses) => (error) => (statuses.includes(error.status) ? null : Promise.reject(error));

export default async function review({ params, query, signal }) {
  const queue = new Queue(filtersIn(query));
  let [cameras] = await Promise.all([api.get("cameras"), queue.reload()]);
  const list = itemList(queue, () => cameras, { filter, open: pick, more, bulk: alone(judgeTicked) });
  const pane = h(".pane");
  const element = h(".review", list.element, pane);
  let view = null;
  let wantedId = null;
  /** Whether the item on the screen is one that the person chose, and not merely the list's first. */
  let isChosen = !!params.id;
  let [busy, refreshes] = [false, 0];

  /** One change at a time, so that a quick second key cannot judge an item that has not been seen. */
  function alone(work) {
    return async (...values) => {
      if (busy) return;
      busy = true;
      await work(...values).finally(() => (busy = false));
    };
  }

  async function open(id, { asNewEntry = false, cameUnasked = true, frameId } = {}) {
    wantedId = id;
    // An alert is sent before its item is stored, so a missing item is asked for again at each refresh.
    const item = id && (await queue.take(id).catch(orNullIf(404)));
    if (wantedId !== id || signal.aborted) return;
    const camera = cameras.find(({ name }) => name === item?.camera);
    view = item && itemView(item, camera, actions, { cameUnasked, frameId });
    fill(pane, view?.element ?? (id ? itemNotHere() : !queue.items.length && nothingHere(queue.filters, cameras)));
    element.classList.toggle("showing-item", !!id);
    const address = withQuery(id ? `#/items/${id}` : "#/review", queue.filters);
    history[asNewEntry ? "pushState" : "replaceState"](null, "", address);
    list.mark(id);
    queue.loadAhead(id);
  }

  /** On a phone the item takes the list's place, so a second tap would land on its verdicts. */
  function pick(id) {
    isChosen = true;
    return open(id, { asNewEntry: onePane.matches, cameUnasked: onePane.matches });
  }

  function openFirst(options) {
    isChosen = false;
    return open(onePane.matches ? null : queue.items[0]?.id, options);
  }

  async function filter(changes) {
    Object.assign(queue.filters, changes);
    await queue.reload();
    await openFirst({ cameUnasked: false });
  }

  async function more() {
    await queue.more();
    list.draw();
  }

  async function step(by) {
    const position = queue.position(wantedId) + by;
    if (position >= queue.items.length && queue.next) await more();
    if (queue.items[position]) await pick(queue.items[position].id);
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
    const teaches = body.boxes && (item.reasons.includes("teach") || (body.kind === "corrected" && body.boxes.some(({ label }) => !stock.includes(label))));
    await moveOn([verdict], [item.id], `Saved: ${VERDICTS[body.kind].name}`, teaches && ["Retrain now", () => retrainNow(item.camera)]);
    return verdict;
  }

  async function judge(kind) {
    if (!view || view.item.verdict || view.item.id !== wantedId) return;
    const { item } = view;
    const frame = view.frame?.();
    if (kind in EDITORS) return frame && edit(kind, item, frame.id);
    if (!view.isSettled()) return;
    if (!view.offers(kind)) return toast(`${VERDICTS[kind].name} does not apply to this item.`);
    try {
      await give(item, { kind, ...asShown(kind, frame) });
    } catch (error) {
      if (error.status === 409 || error.status === 404) await open(item.id);
      throw error;
    }
  }

  async function edit(kind, shown, frameId) {
    const [item, camera] = await Promise.all([api.post(`items/${shown.id}/hold`), api.get(path`cameras/${shown.camera}/status`)]);
    if (item.verdict) return open(item.id);
    const frame = item.frames.find(({ id }) => id === frameId) ?? item.frames[0];
    return EDITORS[kind](item, frame, camera, (body) => give(item, { kind, frame_id: frame.id, ...body }));
  }

  async function giveAll(kind, ids, shown) {
    const { verdicts } = await api.post("verdicts", { kind, item_ids: ids, shown });
    const others = ids.length - verdicts.length;
    const saved = verdicts.length ? `Saved: ${VERDICTS[kind].name}, for ${count(verdicts.length, "item")}.` : "Nothing was saved.";
    await moveOn(verdicts, ids, others ? `${saved} ${count(others, "item")} had been reviewed or changed already.` : saved);
  }

  const judgeShown = (kind, shown) =>
    giveAll(kind, shown.map(({ item }) => item.id), Object.fromEntries(shown.map(({ item, frame }) => [item.id, asShown(kind, frame)])));

  async function judgeTicked(kind) {
    const ids = [...list.ticked];
    await (kind === "right" ? judgeTogether("Check the boxes", "Untick any whose solid boxes are not right.", ids, view, alone(judgeShown)) : giveAll(kind, ids));
  }

  async function offerSimilar() {
    if (!view || view.item.verdict) return;
    const ids = [view.item, ...(await api.get(`items/${view.item.id}/similar`))].map(({ id }) => id);
    if (ids.length === 1) return toast("No other open item is like this one.");
    await judgeTogether("Similar items", "Open items of this camera with the same reasons, in the same place. Untick any that differ.", ids, view, alone(judgeShown));
  }

  async function undo(verdicts) {
    const undone = [];
    for (const { id, user } of verdicts) undone.push(await api.post(`verdicts/${id}/undo`, { given_by: user }).catch(orNullIf(404, 409)));
    const entry = given.findIndex((group) => group.every(({ id }) => verdicts.some((verdict) => verdict.id === id)));
    if (entry >= 0) given.splice(entry, 1);
    dispatchEvent(new Event("queue-changed"));
    await queue.reload();
    isChosen = true;
    await open(verdicts[0].item_id);
    toast(undone.some(Boolean) ? `Undone: ${VERDICTS[verdicts[0].kind].name}` : "Nothing was undone: that verdict had been undone or erased already.");
  }

  async function undoOwn() {
    const shown = view?.item.verdict;
    const verdicts = shown?.user === session.name ? [shown] : given.findLast(([{ user }]) => user === session.name);
    await (verdicts ? undo(verdicts) : toast("You have no verdict here to undo. Earlier ones are under Reviewed."));
  }

  function undoShown() {
    const { verdict } = view.item;
    const withdraw = alone(() => undo([verdict]));
    if (!verdict.user || verdict.user === session.name) return withdraw();
    ask(`Undo the verdict of ${verdict.user}?`, h("p.muted", "The item is open again, and any boxes and rule that came with the verdict are withdrawn."), "Undo", withdraw, "danger");
  }

  async function refresh() {
    if (busy || document.querySelector("dialog[open]")) return;
    await queue.reload();
    // The list of cameras is long on a large site, and matters most where an empty list must say why.
    if (!queue.items.length || ++refreshes % 5 === 0) cameras = await api.get("cameras");
    list.draw();
    if (!view) return wantedId ? open(wantedId) : openFirst();
    queue.loadAhead(wantedId);
    const shown = view;
    const item = await api.get(`items/${shown.item.id}`).catch(orNullIf(404));
    if (busy || view !== shown || wantedId !== shown.item.id || document.querySelector("dialog[open]")) return;
    if (!item) return moveOn([], [wantedId], "That item has been erased.");
    if (!isChosen && item.state !== shown.item.state && item.state !== "reviewed") return openFirst();
    shown.showProgress(item);
    const boxesCame = item.frames.some(({ id, detections }) => detections && id === shown.frame?.().id && !shown.frame().detections);
    const gist = ({ state, verdict, after, clip }) => JSON.stringify([state, verdict?.id, after, clip]);
    if (boxesCame || gist(item) !== gist(shown.item)) await open(item.id, { frameId: shown.frame?.().id });
  }

  const actions = {
    judge: alone(judge),
    note: () => askForNote((note) => give(view.item, { kind: "seen", frame_id: view.frame?.().id, note })),
    undo: undoShown,
    similar: alone(offerSimilar),
    erase: () => eraseItem(view.item.id, (id, message) => moveOn([], [id], message)),
    back: () => open(null),
    help: () => showKeys(view),
  };
  const verdictKey = (kind) => () => (list.ticked.size && !(kind in EDITORS) ? alone(judgeTicked)(kind) : actions.judge(kind));
  const viewerKeys = ["h", "b", "f", "arrowleft", "arrowright", "+", "=", "-", "0"];
  shortcuts(element, signal, {
    ...Object.fromEntries(viewerKeys.map((key) => [key, () => view?.keys[key]?.()])),
    ...Object.fromEntries(Object.entries(VERDICTS).map(([kind, words]) => [words.key.toLowerCase(), verdictKey(kind)])),
    j: () => step(1),
    k: () => step(-1),
    arrowdown: () => step(1),
    arrowup: () => step(-1),
    u: alone(undoOwn),
    s: actions.similar,
    x: () => view && !view.item.verdict && list.tick(view.item.id),
    "?": actions.help,
  });
  await (params.id ? open(params.id, { cameUnasked: false }) : openFirst({ cameUnasked: false }));
  poll(4, signal, refresh);
  return element;
}
