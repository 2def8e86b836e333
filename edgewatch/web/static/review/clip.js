// An item's clip, in a dialog with the browser's own player.
import { dialog } from "../components/dialog.js";
import { button } from "../components/parts.js";
import { fill, h } from "../lib/dom.js";
import { clock } from "../lib/format.js";

const LEAD_IN_SECONDS = 3;

function play(item) {
  const address = `api/items/${item.id}/clip`;
  const began = (Date.parse(item.time) - Date.parse(item.clip.time)) / 1000;
  const note = h("p.hint", { role: "status" }, "Preparing the clip…");
  const video = h("video", {
    controls: true,
    autoplay: true,
    playsinline: true,
    style: { display: "block", width: "100%", "max-height": "70dvh", "margin-bottom": "10px", background: "black" },
    onloadedmetadata() {
      video.currentTime = Math.max(0, began - LEAD_IN_SECONDS);
      fill(note, began > 0 ? `The item begins ${Math.round(began)} s in.` : `The clip begins at ${clock(item.clip.time)}.`);
    },
    onerror() {
      // Some browsers promise H.265 and then fail at it.
      if (video.src.includes("h265")) video.src = address;
      else fill(note, "The clip cannot be played. It may have been deleted.");
    },
  });
  video.muted = true;
  video.src = video.canPlayType('video/mp4; codecs="hev1.1.6.L120.90"') ? `${address}?h265=true` : address;
  const download = h("a.button", { href: `${address}?download=true`, download: "" }, "Download");
  dialog(`Clip from ${item.camera}`, [video, h(".row.end", note, download)], "wide");
}

/** Nothing for an item that has no clip. */
export const clipButton = (item) => item.clip && button("Play clip", () => play(item), { icon: "play", kind: "small" });

export const recordingLink = (item) => item.recording_url &&
  h("a.button.small", { href: item.recording_url, target: "_blank", rel: "noreferrer" }, "Frigate's recording");
