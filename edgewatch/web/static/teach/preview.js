// What a word finds in a camera's recent frames, shown while it is typed.
import { boxMark } from "../components/marks.js";
import { notice } from "../components/parts.js";
import { fill, h, redraw, svg } from "../lib/dom.js";
import { count, dateTime } from "../lib/format.js";
import { boxesControl, imageOf, pickFrames, propose, readyWord, USUAL_THRESHOLD } from "./proposals.js";

const FRAMES = 4;
const TYPING_PAUSE_MS = 500;

/** Returns { element, show(typed), word, threshold }. `actions` stand under the pictures. */
export function wordPreview(camera, actions) {
  const [status, pictures, control] = [h(".stack.tight", { role: "status" }), h(".word-frames"), h("div")];
  const preview = { element: h(".stack.tight", { hidden: true }, status, pictures, control, actions), show, word: null, threshold: USUAL_THRESHOLD };
  let [typing, picked, results, enlarged] = [new AbortController(), null, [], 0];

  function draw() {
    const counted = results.map(({ frame, boxes }) => ({ frame, boxes: boxes?.filter(({ confidence }) => confidence >= preview.threshold) }));
    redraw(pictures, counted.map(({ frame, boxes }, i) =>
      h("button", { type: "button", class: boxes ? "" : "waiting", "aria-pressed": i === enlarged, onclick: () => ((enlarged = i), draw()) },
        h("img", { src: imageOf(frame, 640), width: frame.size_wh[0], height: frame.size_wh[1], alt: `The camera on ${dateTime(frame.time)}` }),
        svg("svg.overlay", { viewBox: `0 0 ${frame.size_wh.join(" ")}`, "aria-hidden": true }, boxes?.map(({ xyxy }) => boxMark(xyxy, { colour: "#17d4b6" }))),
        h("span.stage-note", boxes?.length))));
    const found = counted.flatMap(({ boxes }) => boxes ?? []).length;
    const summary = counted.some(({ boxes }) => !boxes) ? `Looking for “${preview.word.name}”…`
      : `${found || "Nothing"} found in ${count(counted.length, "recent picture")}.`;
    const warning = results.findLast((result) => result.warning)?.warning;
    fill(status, h("p.hint", summary), warning && notice("warn", warning));
  }

  async function look(typed, signal) {
    const word = await readyWord(camera, typed, status, signal);
    Object.assign(preview, { word, threshold: word.threshold });
    fill(control, word.adjustable && boxesControl(word.threshold, (threshold) => ((preview.threshold = threshold), draw())));
    const frames = await (picked ??= pickFrames(camera, FRAMES));
    signal.throwIfAborted();
    results = frames.map((frame) => ({ frame }));
    enlarged = 0;
    draw();
    preview.element.scrollIntoView({ block: "nearest" });
    for (const result of results) {
      Object.assign(result, await propose(result.frame, word.name));
      signal.throwIfAborted();
      draw();
    }
  }

  function show(typed) {
    typing.abort();
    const { signal } = (typing = new AbortController());
    Object.assign(preview, { word: null, threshold: USUAL_THRESHOLD });
    preview.element.hidden = !typed;
    for (const part of [pictures, control]) fill(part);
    fill(status, h("p.hint", "Looking…"));
    if (!typed) return (picked = null);
    setTimeout(() => signal.aborted || look(typed, signal).catch((error) => {
      if (signal.aborted) return;
      picked = null;
      fill(pictures);
      fill(status, notice("warn", error.message));
    }), TYPING_PAUSE_MS);
  }

  return preview;
}
