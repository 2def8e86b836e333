// A camera's own H.264 over WebRTC.
import { api, path } from "../lib/api.js";

/** Plays into `video` until `signal` aborts. Where that cannot work, no frame ever arrives. */
export async function playVideo(camera, video, signal) {
  // No STUN server: the browser reaches edgewatch directly or not at all.
  const connection = new RTCPeerConnection({ iceServers: [] });
  signal.addEventListener("abort", () => {
    connection.close();
    video.srcObject = null;
  });
  const { receiver } = connection.addTransceiver("video", { direction: "recvonly" });
  video.srcObject = new MediaStream([receiver.track]);
  await connection.setLocalDescription();
  const { sdp } = await api.post(path`cameras/${camera}/webrtc`, { sdp: connection.localDescription.sdp });
  await connection.setRemoteDescription({ type: "answer", sdp });
}
