// Asking what a word, or one drawn box, finds in a camera's frames. Nothing here saves anything.
import { notice } from "../components/parts.js";
import { api, path, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";

export const USUAL_THRESHOLD = 0.5;
export const teachPage = (camera, query = {}) => withQuery(path`#/teach/${camera}`, query);
export const imageOf = (frame, size) => `api/teaching/frames/${frame.id}/image${size ? `?size=${size}` : ""}`;
export const pickFrames = (camera, count) => api.post(path`cameras/${camera}/teaching/frames`, { count });

/** `example` is { frame_id, xyxy }. Resolves to { boxes, warning, distinct }. */
export const propose = (frame, label, example) => api.post(`teaching/frames/${frame.id}/proposals`, { label, example });

/** Resolves to the word once its model is there, and shows the download in `status` until then. */
export async function readyWord(camera, typed, status, signal) {
  for (;;) {
    const word = await api.get(path`cameras/${camera}/teaching/word`, { word: typed });
    signal.throwIfAborted();
    if (word.ready) return word;
    if (word.failed) throw new Error(word.message);
    fill(status, notice("info", word.message, h("progress.training", { max: 1, value: word.fraction, "aria-label": "Download" })));
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

/** The one control for more or fewer boxes. It calls `onchange(threshold)`. */
export const boxesControl = (threshold, onchange) =>
  h("label.more-or-fewer", h("span", "Fewer"),
    h("input", { type: "range", min: 0.1, max: 0.85, step: 0.05, value: 1 - threshold, "aria-label": "Fewer or more boxes",
      oninput: (event) => onchange(+(1 - event.target.value).toFixed(2)) }),
    h("span", "More"));
