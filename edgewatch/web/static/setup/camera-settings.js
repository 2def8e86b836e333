// A camera's settings, its crop, and pausing and removing it. What the config file sets is shown, but stays the file's.
import { ask } from "../components/dialog.js";
import { boxMark } from "../components/marks.js";
import { badge, button, field, notice } from "../components/parts.js";
import { Stage } from "../components/stage.js";
import { boxDrag } from "../editors/drags.js";
import { workbench } from "../editors/workbench.js";
import { cameraPicture } from "../editors/zones.js";
import { api, path } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { changeSource } from "./add-camera.js";

const inFile = () => badge("In the config file");
const change = (camera, changes) => api.patch(path`cameras/${camera.name}/setup`, { ...changes, revisions: camera.revisions });

export const pauseButton = (camera, done) => (camera.paused
  ? button("Resume", () => change(camera, { paused: false }).then(done), { icon: "play", kind: "primary" })
  : button("Pause", () => ask(`Pause ${camera.name}?`, h("p.muted", "Until it is resumed, nothing on it is watched and its rules cannot alert."),
    "Pause", () => change(camera, { paused: true }).then(done)), { icon: "pause" }));

function remove(camera) {
  const choice = (value, title, text) =>
    h("label.choice", h("input", { type: "radio", name: "data", value, checked: value === "keep" }), h("span", h("strong", title), " ", text));
  ask(`Remove ${camera.name}?`, h("fieldset.stack.tight", h("legend", "It is no longer watched, and its password is forgotten."),
    choice("keep", "Keep its data.", "Its items stay in Review, and a camera added under this name takes up its masks, rules and models."),
    choice("erase", "Erase its data for good.", "Its pictures, items, labels, rules and models all go.")), "Remove", async ({ data }) => {
    await api.post(path`cameras/${camera.name}/remove`, { keep_data: data === "keep" });
    dispatchEvent(new Event("queue-changed"));
    location.hash = "#/cameras";
  }, "danger");
}

function editCrop(camera, after) {
  const stage = new Stage(camera.size_wh, h("img", { src: cameraPicture(camera.name), alt: `The view of ${camera.name}` }));
  let { crop } = camera;
  const draw = (xyxy) => fill(stage.overlay, boxMark(xyxy ?? crop, { kind: "selected", text: "watched" }));
  const set = (xyxy) => draw((crop = xyxy));
  stage.tool = (point) => boxDrag(stage, point, { preview: draw, done: set });
  draw();
  workbench({
    title: `Crop · ${camera.name}`, stage, action: "Save", save: () => change(camera, { crop }), after, isChanged: () => crop !== camera.crop,
    panel: [h("p", "Drag over the part to watch. Small things then keep their detail, and nothing outside that part is watched."),
      h("p.hint", "After a change the camera learns again what is usual."), h(".row", button("Whole picture", () => set([0, 0, ...camera.size_wh])))],
  });
}

/** From "51.5, -0.12", as maps copy it. */
function locationOf(typed) {
  if (!typed.trim()) return null;
  const numbers = typed.trim().replaceAll("−", "-").match(/^(-?\d+(?:\.\d+)?)\s*[,;\s]\s*(-?\d+(?:\.\d+)?)$/)?.slice(1).map(Number);
  // "51,5" is one number with a decimal comma, not two.
  if (!numbers || /^-?\d+,\d+$/.test(typed.trim()) || Math.abs(numbers[0]) > 90 || Math.abs(numbers[1]) > 180) {
    throw new Error("Give the location as latitude and longitude in degrees, such as 51.5, -0.12.");
  }
  return { latitude: numbers[0], longitude: numbers[1] };
}

export async function editCamera(name, done) {
  const [camera, site] = await Promise.all([api.get(path`cameras/${name}/status`), api.get("location")]);
  const isFixed = (key) => !!camera.config_keys?.includes(key);
  const isWritten = camera.config_keys !== null;
  const inputs = {};
  const input = (key, attributes) => (inputs[key] = h("input", { name: key, disabled: isFixed(key), ...attributes }));
  const number = (key, label, attributes, hint) => field([label, " ", isFixed(key) && inFile()], input(key, { type: "number", required: true, value: camera[key], ...attributes }), hint);
  const tick = (key, label) => h("label.choice", input(key, { type: "checkbox", checked: camera[key] }), h("span", label, " ", isFixed(key) && inFile()));
  const place = h("input", { disabled: site.in_config, placeholder: "51.5, -0.12", autocomplete: "off", value: site.location && `${site.location.latitude}, ${site.location.longitude}` });
  const instead = (open) => () => (element.close(), open(camera, done));

  async function save() {
    const valueOf = ({ type, checked, value }) => (type === "checkbox" ? checked : type === "number" ? +value : value.trim());
    const changes = Object.entries(inputs).map(([key, control]) => [key, valueOf(control)]).filter(([key, value]) => value !== camera[key]);
    const wanted = locationOf(place.value);
    if (JSON.stringify(wanted) !== JSON.stringify(site.location)) Object.assign(site, await api.put("location", { location: wanted, revision: site.revision }));
    const saved = await change(camera, Object.fromEntries(changes));
    if (saved.name !== name) history.replaceState(null, "", path`#/cameras/${saved.name}`);
    done();
  }

  const element = ask(`Settings · ${name}`, [
    field(["Name ", isWritten && inFile()], input("name", { value: name, required: true, maxlength: 100, disabled: isWritten }),
      !isWritten && "It keeps its masks, rules, models and history. Its MQTT topics follow the name."),
    h(".field", h("strong", "Source ", isWritten && inFile()), !isWritten && h(".row.spread",
      h("span.muted.address", camera.source ?? "None: it has only recordings."), button("Address and login", instead(changeSource), { kind: "small" }))),
    camera.needs_source && notice("bad", "Its password was lost with the key. Give its address and login again."),
    h(".pair.bottom", number("interval", "Seconds between pictures", { min: 0.04, max: 86400, step: "any" }), number("items_per_day", "Items a day, at most", { min: 1, max: 1000 })),
    tick("indoor", "It is indoors, so working hours set its light"),
    tick("ptz", "It pans, tilts or zooms"),
    tick("clips", "Keep a short clip with each item"),
    tick("history", "Keep a history: small pictures of ordinary life, people too"),
    field(["Location of the site ", site.in_config && inFile()], place, "Latitude and longitude, for all cameras. Outdoor ones then follow the sun."),
    h(".row",
      button("Crop", instead(editCrop), { icon: "box", disabled: isFixed("crop") || camera.size_wh[0] === 1 }), isFixed("crop") && inFile(),
      !isWritten && button("Remove camera", instead(remove), { icon: "trash" })),
  ], "Save", save);
}
