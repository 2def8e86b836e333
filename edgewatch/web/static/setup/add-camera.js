// Adding a camera, or giving one a new source: find it, see what it gives, then save it.
import { dialog } from "../components/dialog.js";
import { button, facts, field, form, notice, submitButton } from "../components/parts.js";
import { hideToast, toast } from "../components/toast.js";
import { api, path } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, coreShare } from "../lib/format.js";
import { sourceForms } from "./source-forms.js";

const CODECS = { h264: "H.264", hevc: "H.265", mjpeg: "Motion JPEG" };
const TRIED_AT_ONCE = 4;

/** The content security policy allows no picture from a data address, so it is drawn. */
function pictureOf({ jpeg, size_wh: [width, height] }) {
  const canvas = h("canvas.trial", { width: 960, height: Math.round((960 * height) / width), role: "img", "aria-label": "What the camera shows" });
  createImageBitmap(new Blob([Uint8Array.from(atob(jpeg), (letter) => letter.charCodeAt(0))]))
    .then((bitmap) => canvas.getContext("2d").drawImage(bitmap, 0, 0, canvas.width, canvas.height));
  return canvas;
}

const trialFacts = (trial) => [
  facts([
    ["Picture", trial.size_wh.join(" × ")],
    ["Video", trial.codec ? `${CODECS[trial.codec] ?? trial.codec}, ${Math.round(trial.fps)} a second` : "Single pictures"],
    trial.codec && ["Key frames", trial.key_frame_seconds ? `Every ${+trial.key_frame_seconds.toFixed(1)} s` : "Far apart"],
    ["Expected cost", `Up to about ${coreShare(trial.busy_cores)}`],
  ]),
  trial.warnings.map((warning) => notice("warn", warning)),
];

/** `second(source, trial)` gives the step after the trial as [content, action, save], and `many(offers)` that after Frigate's list. */
function inTwoSteps(title, camera, second, many) {
  const later = h("div");
  const show = (step) => {
    first.hidden = !!step;
    fill(later, step && form(async (values) => (await step[2](values), element.close()), step[0],
      h(".row.end", button("Back", () => show(null)), submitButton(step[1]))));
    later.querySelector("input, [type=submit]")?.focus();
  };
  async function tryIt(source) {
    toast("Connecting to the camera. This takes a few seconds…", { seconds: 60 });
    show(second(source, await api.post("sources/try", { ...source, camera: camera?.name, interval: camera?.interval }).finally(hideToast)));
  }
  const first = sourceForms(tryIt, many && ((offers) => show(many(offers, () => element.open))));
  const element = dialog(title, [first, later], "medium");
}

function one(source, trial) {
  const isFolder = source.source && !source.source.includes("://");
  const content = [pictureOf(trial), trialFacts(trial),
    field("Name", h("input", { name: "name", required: true, maxlength: 100, autocomplete: "off", placeholder: "Front gate" })),
    h("label.choice", h("input", { type: "checkbox", name: "indoor" }), "It is indoors"),
    isFolder && h("label.choice", h("input", { type: "checkbox", name: "follow" }), "A recorder keeps writing to this folder")];
  return [content, "Add camera", async ({ name, indoor, follow }) => {
    const added = await api.post("cameras", { ...source, name, indoor: !!indoor, follow: !!follow });
    location.hash = path`#/cameras/${added.name}`;
  }];
}

function several(offers, isOpen) {
  const rows = offers.map((offer) => ({ ...offer, tick: h("input", { type: "checkbox", checked: !!offer.offer, disabled: !offer.offer }), result: h(".stack.tight") }));
  const waiting = rows.filter(({ offer }) => offer);
  async function tryNext() {
    for (let row; isOpen() && (row = waiting.shift()); ) {
      fill(row.result, h("p.hint", "Trying it…"));
      await api.post("sources/try", { offer: row.offer }).then(
        (trial) => fill(row.result, pictureOf(trial), trialFacts(trial)),
        (error) => ((row.tick.checked = false), fill(row.result, notice("bad", error.message))));
    }
  }
  Array.from({ length: TRIED_AT_ONCE }, tryNext);
  const content = rows.map(({ name, about, tick, result }) => h(".offer", h("label.choice", tick, h("strong", name)), h("p.hint", about), result));
  return [content, "Add the ticked cameras", async () => {
    const ticked = rows.filter(({ tick }) => tick.checked);
    if (!ticked.length) throw new Error("Tick at least one camera.");
    for (const { name, offer, tick } of ticked) {
      await api.post("cameras", { name, offer });
      Object.assign(tick, { checked: false, disabled: true });
    }
    location.hash = "#/cameras";
    setTimeout(toast, 100, `Added ${count(ticked.length, "camera")}.`);
  }];
}

export const addCamera = () => inTwoSteps("Add a camera", null, one, several);
export const addCameraButton = () => button("Add a camera", addCamera, { icon: "plus", kind: "primary" });

export const changeSource = (camera, done) => inTwoSteps(`Address and login · ${camera.name}`, camera, (source, trial) =>
  [[pictureOf(trial), trialFacts(trial)], "Save", () => api.patch(path`cameras/${camera.name}/setup`, { ...source, revisions: camera.revisions }).then(done)]);
