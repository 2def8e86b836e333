// The step in which the person strikes out the wrong ones among the proposed crops.
import { cutOut } from "../components/cut-out.js";
import { boxMark } from "../components/marks.js";
import { button, card, notice } from "../components/parts.js";
import { toast } from "../components/toast.js";
import { fill, h, redraw } from "../lib/dom.js";
import { count, dateTime } from "../lib/format.js";
import { boxesControl, imageOf, propose, readyWord } from "./proposals.js";

const MOST_FRAMES = 40;
const CONTEXT = 1.6;

function crop(frame, xyxy) {
  const [left, top, right, bottom] = xyxy;
  const [x, y, half] = [(left + right) / 2, (top + bottom) / 2, (CONTEXT * Math.max(right - left, bottom - top)) / 2];
  return cutOut(imageOf(frame), frame.size_wh, [x - half, y - half, x + half, y + half], boxMark(xyxy, { colour: "#17d4b6" }));
}

export function gridStep(draft, { signal, go, fail }) {
  const [status, grid, actions] = [h(".stack.tight", { role: "status" }), h(".crop-grid"), h(".row.end")];
  const tiles = new Map();
  let [searching, warning] = [true, null];

  function judge(entries, right) {
    for (const { box } of entries) box.right = right;
    draft.keep();
    draw();
  }

  function tile({ frame, box }) {
    if (!tiles.has(box)) {
      tiles.set(box, h("button.crop", { type: "button", "aria-label": `Strike out the box of ${dateTime(frame.time)}`,
        onclick: () => judge([{ box }], box.right === false) }, crop(frame, box.xyxy)));
    }
    return Object.assign(tiles.get(box), { ariaPressed: box.right === false });
  }

  function group(entries) {
    if (entries.length < 3) return entries.map(tile);
    const struck = entries.every(({ box }) => box.right === false);
    return h(".crop-group", entries.map(tile),
      button(struck ? "Keep these" : "Strike these out", () => judge(entries, struck), { kind: "quiet small" }));
  }

  function draw() {
    const { groups, frames } = draft;
    const searched = frames.filter((frame) => frame.boxes).length;
    const standing = groups.flat().filter(({ box }) => box.right !== false).length;
    fill(status,
      searching ? [h("progress.training", { max: frames.length || 1, value: searched, "aria-label": "Pictures searched" }), h("p.hint", searched && searched === frames.length ? "Looking for more like these…" : `Searched ${searched} of ${count(frames.length, "picture")}…`)]
        : !groups.length && notice("info", `Nothing was found in ${count(searched, "picture")}. Ask for more boxes or more pictures, or draw one box.`),
      warning && notice("warn", warning));
    redraw(grid, groups.map(group));
    redraw(actions,
      button(draft.example ? "Draw another box" : "Draw one box instead", () => go("draw"), { icon: "box" }),
      button("More pictures", () => search(true).catch(fail), { disabled: searching || frames.length >= MOST_FRAMES }),
      button(standing === 1 ? "This one is right" : `These ${standing} are right`, () => (draft.confirmGrid(), go("whole")), { kind: "primary", disabled: searching || !standing }));
  }

  async function search(more) {
    searching = true;
    draw();
    if (!draft.example) await readyWord(draft.camera, draft.label, status, signal);
    if (more && !(await draft.addFrames())) toast("The camera has no other pictures yet.");
    for (const frame of draft.frames.filter(({ boxes }) => !boxes)) {
      draw();
      const found = await propose(frame, draft.label, draft.example);
      signal.throwIfAborted();
      [frame.boxes, warning] = [found.boxes, found.warning];
      draft.keep();
    }
    // A word misses some of the very same things, which their looks then find.
    const example = !draft.example && draft.bestExample;
    for (const frame of example ? draft.frames.filter(({ widened }) => !widened) : []) {
      draw();
      const { boxes, distinct } = await propose(frame, draft.label, example);
      signal.throwIfAborted();
      if (!distinct) break;
      draft.addLookAlikes(frame, boxes);
    }
    searching = false;
    draw();
  }

  search(!draft.frames.length).catch(fail);
  const control = boxesControl(draft.threshold, (threshold) => ((draft.threshold = threshold), draft.keep(), draw()));
  return card({ title: "Strike out the wrong ones", hint: `Press each one whose box is not around one “${draft.label}”.`, actions: control },
    status, grid, actions);
}
