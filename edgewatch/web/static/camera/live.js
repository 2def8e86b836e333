// Live view: video where it plays, stills otherwise, with boxes and heat drawn here. A hidden tab asks for nothing.
import { detectionMarks, heatMap, outlineMark } from "../components/marks.js";
import { button, empty } from "../components/parts.js";
import { Stage } from "../components/stage.js";
import { toast } from "../components/toast.js";
import { cameraPicture, shapesOf } from "../editors/zones.js";
import { api, command, path, poll } from "../lib/api.js";
import { fill, h, svg } from "../lib/dom.js";
import { dateTime, duration } from "../lib/format.js";
import { playVideo } from "./video.js";

const VIDEO_SILENCE_MS = 2500;
const VIDEO_RETRY_MS = 20_000;
const ANSWER_SILENCE_MS = 6000;

export function liveView(camera, signal) {
  if (camera.size_wh[0] === 1) return h(".card", empty("camera", "No picture yet", "It appears here as soon as the camera gives one."));
  const still = h("img", { src: cameraPicture(camera.name), alt: `The view of ${camera.name}`, onload: () => (still.hidden = false), onerror: () => (still.hidden = true) });
  const video = Object.assign(h("video", { autoplay: true, playsinline: true }), { muted: true });
  const [heat, boxes, note] = [h("div"), svg("g"), h(".stage-note")];
  const zones = svg("g", [camera.configured, camera.edited].flatMap((marks) => shapesOf(marks))
    .map(({ points, kind, name }) => outlineMark(points, { kind, text: name })));
  const stage = new Stage(camera.size_wh, still, video, heat);
  stage.overlay.append(zones, boxes);
  stage.element.append(note);
  if (!camera.live) {
    note.textContent = camera.watched && camera.status.runner
      ? `The last stored picture · live view is on the machine ${camera.status.runner}`
      : "Not live · the last stored picture";
    return stage.element;
  }

  const isMasked = camera.configured.privacy_masks.length + camera.edited.privacy_masks.length > 0;
  let [sample, sampleTime] = [null, -Infinity];
  let answered = performance.now();
  let videoFrameTime = -Infinity;
  let call = null;
  const isPlaying = () => performance.now() - videoFrameTime < VIDEO_SILENCE_MS;
  const hangUp = () => (call?.abort(), (call = null));

  function onVideoFrame() {
    videoFrameTime = performance.now();
    video.requestVideoFrameCallback(onVideoFrame);
  }

  function keepVideo() {
    // A camera that has never played, such as an H.265 one, is tried less often.
    const patience = VIDEO_RETRY_MS * (Number.isFinite(videoFrameTime) ? 1 : 6);
    if (call && performance.now() - Math.max(call.time, videoFrameTime) > patience) hangUp();
    if (call || camera.status.simulated || isMasked) return;
    call = Object.assign(new AbortController(), { time: performance.now() });
    playVideo(camera.name, video, call.signal).catch(() => {});
  }

  async function update() {
    keepVideo();
    const latest = await api.get(path`cameras/${camera.name}/live`);
    answered = performance.now();
    if (!isPlaying() && still.dataset.time !== latest.time) {
      still.src = cameraPicture(camera.name, 1920);
      await still.decode();
      still.dataset.time = latest.time;
    }
    sample = latest;
    sampleTime = answered - 1000 * sample.age;
    stage.resize(sample.size_wh);
    fill(heat, heatMap(sample.heat, sample.size_wh));
    fill(boxes, detectionMarks(sample.detections ?? [], camera.look_for));
    markFreshness();
  }

  // On a timer of its own, because a request that hangs is just when it matters.
  function markFreshness() {
    const silence = performance.now() - answered;
    // Video that has stopped tells of a stalled stream before the newest still has grown old.
    const hasStalled = Number.isFinite(videoFrameTime) && !isPlaying() && sampleTime <= videoFrameTime + VIDEO_SILENCE_MS;
    const outdated = !!sample?.stale || hasStalled || silence > ANSWER_SILENCE_MS;
    const stale = outdated && !isPlaying();
    stage.element.classList.toggle("stale", stale);
    stage.element.classList.toggle("playing", isPlaying());
    stage.element.classList.toggle("outdated", outdated);
    if (isPlaying()) note.textContent = "Live";
    else if (!sample) note.textContent = stale ? "Stale · the camera has given no new picture" : "";
    else note.textContent = stale ? `Stale · this picture is ${duration(sample.age + silence / 1000)} old` : `Live stills · ${dateTime(sample.time)}`;
  }

  async function capture() {
    const { item_id: id } = await command(path`cameras/${camera.name}/capture`);
    dispatchEvent(new Event("queue-changed"));
    toast("The picture is in the review list.", { actions: [["Open it", () => (location.hash = `#/items/${id}`)]] });
  }

  const toggle = (text, symbol, layer) => button(text, ({ currentTarget }) => {
    currentTarget.ariaPressed = !layer.toggleAttribute("hidden");
  }, { icon: symbol, kind: "quiet small", "aria-pressed": true });

  video.requestVideoFrameCallback(onVideoFrame);
  signal.addEventListener("abort", hangUp);
  document.addEventListener("visibilitychange", hangUp, { signal });
  update().catch(() => {});
  poll(Math.min(1, Math.max(0.5, camera.interval / 2)), signal, update);
  poll(0.5, signal, async () => markFreshness());
  stage.element.classList.add("live");
  return h(".stack.tight", stage.element, h(".viewer-tools",
    h(".row", toggle("Heat", "heat", heat), toggle("Boxes", "box", boxes), toggle("Zones", "zone", zones)),
    button("Send this picture to review", capture, { icon: "inbox", kind: "small" })));
}
