"""Cameras for tests: clips encoded by PyAV, and published through MediaMTX on loopback."""

import base64
import hashlib
import itertools
import json
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from ipaddress import ip_address

import av
import cv2
import numpy as np
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.support import needs
from tests.support.processes import free_port, running

_FAST = {
    "libx264": {"preset": "veryfast", "sc_threshold": "0"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=none:frame-threads=1:scenecut=0"},
    "mjpeg": {"huffman": "default", "force_duplicated_matrix": "1", "qmax": "3"},  # What RTP's JPEG format can carry.
}


def write_clip(path, frames, *, fps=10, gop=10, codec="libx264", b_frames=0, pix_fmt=None, options=None, **extras):
    """Encode BGR arrays, with a key frame every `gop` frames. `extras`: `metadata`, `rotation`, `audio_first`."""
    frames = iter(frames)
    first = next(frames)
    with av.open(f"file:{path}", "w") as container:
        container.metadata.update(extras.get("metadata", {}))
        audio = container.add_stream("aac", 8000, layout="mono") if extras.get("audio_first") else None
        settings = {"g": str(gop), "bf": str(b_frames), "threads": "1"} | _FAST.get(codec, {}) | (options or {})
        stream = container.add_stream(codec, fps, settings)
        stream.height, stream.width = first.shape[:2]
        stream.pix_fmt = pix_fmt or ("yuvj420p" if codec == "mjpeg" else "yuv420p")
        if "rotation" in extras:
            stream.set_display_rotation(extras["rotation"])
        # swscale converts with BT.601, which players assume of untagged video only below HD.
        stream.codec_context.colorspace = 6
        for number, image in enumerate(itertools.chain([first], frames)):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24")
            frame.pts, frame.time_base = number, 1 / Fraction(fps)
            container.mux(stream.encode(frame))
            if audio:
                quiet = av.AudioFrame.from_ndarray(np.zeros((1, 8000 // fps), np.float32), "fltp", "mono")
                quiet.sample_rate, quiet.pts = 8000, number * (8000 // fps)
                container.mux(audio.encode(quiet))
        for finished in container.streams:
            container.mux(finished.encode(None))
    return path


def numbered_frame(number, size_wh=(320, 192)):
    """A sliding texture under a bar code of `number`, so that a test can tell which frame it got, and if whole."""
    texture = np.random.default_rng(0).integers(40, 216, (24, 40, 3), np.uint8)
    image = np.roll(cv2.resize(texture, (320, 192), interpolation=cv2.INTER_CUBIC), 4 * number, axis=1)
    image[:32] = np.repeat([235 if number >> bit & 1 else 20 for bit in range(10)], 32)[:, None]
    return cv2.resize(image, size_wh, interpolation=cv2.INTER_AREA)


def numbered_frames(count, size_wh=(320, 192)):
    return (numbered_frame(number, size_wh) for number in range(count))


def frame_number(picture):
    """Which `numbered_frame` this is. Fails if any part of it is grey or smeared."""
    number = sum(int(value > 128) << bit for bit, value in enumerate(picture.luma((10, 6))[0]))
    error = cv2.absdiff(picture.bgr((320, 192)), numbered_frame(number))
    worst_block = cv2.resize(error, (20, 12), interpolation=cv2.INTER_AREA).mean(axis=2).max()
    assert worst_block < 20, f"frame {number} is damaged: a block is {worst_block:.0f} levels off"
    return number


class Playlist(list):
    """Plays its last clip again and again, so that a test can move on to another without a break in the stream."""

    def __iter__(self):
        while True:
            yield self[-1]


@dataclass
class MediaServer:
    port: int
    tls_port: int
    login: tuple[str, str] | None

    def url(self, path="camera"):
        """Without a login, which only readers need."""
        return f"rtsp://127.0.0.1:{self.port}/{path}"

    @contextmanager
    def publish(self, clips, path="camera", *, loop=True):
        """Send a clip, or several in turn, in real time until the block ends. Gives the URL to read."""
        clips = clips if isinstance(clips, list) else [clips]
        stop, live, errors = threading.Event(), threading.Event(), []

        def send():
            try:
                _send(itertools.cycle(clips) if loop else iter(clips), self.url(path), stop, live)
            except Exception as error:
                errors.append(error)
            live.set()

        thread = threading.Thread(target=send, daemon=True)
        thread.start()
        try:
            assert live.wait(60) and not errors, f"publishing failed: {errors}"
            yield self.url(path)
        finally:
            stop.set()
            thread.join(30)


def _send(clips, url, stop, live):
    output = av.open(url, "w", format="rtsp", options={"rtsp_transport": "tcp", "timeout": "20000000"})
    try:
        tracks, start, elapsed = [], None, Fraction(1)
        for clip in clips:
            with av.open(f"file:{clip}") as source:
                if not tracks:
                    tracks = [output.add_stream_from_template(stream) for stream in source.streams]
                    output.start_encoding()
                    start = time.monotonic() - 1
                    live.set()
                shift, end = elapsed - Fraction(source.start_time or 0, av.time_base), elapsed
                for packet in source.demux():
                    if not packet.size or packet.is_discard:  # AAC begins with one from before the start.
                        continue
                    ticks = round(shift / packet.time_base)
                    packet.pts, packet.dts = (
                        packet.pts + ticks,
                        (packet.pts if packet.dts is None else packet.dts) + ticks,
                    )
                    end = max(end, (packet.pts + (packet.duration or 1)) * packet.time_base)
                    if stop.wait(max(0, start + packet.dts * packet.time_base - time.monotonic())):
                        return
                    packet.stream = tracks[packet.stream_index]
                    output.mux(packet)
                elapsed = end
    finally:
        with suppress(av.FFmpegError):  # A test may have stopped the server first.
            output.close()


@contextmanager
def mediamtx(folder, *, port=None, login=None, digest=False):
    """RTSP and RTSPS (self-signed) over TCP, and nothing else. `login` is the (user, password) that readers need."""
    server = MediaServer(port or free_port(), free_port(), login)
    user, password = login or ("any", "")
    if password and not digest:  # MediaMTX takes only some characters in a plain password.
        password = f"sha256:{base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()}"
    settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback"), False) | {
        "logLevel": "warn",
        "rtspAddress": f"127.0.0.1:{server.port}",
        "rtspsAddress": f"127.0.0.1:{server.tls_port}",
        "rtspTransports": ["tcp"],
        "rtspEncryption": "optional",
        "rtspServerKey": str(folder / "key.pem"),
        "rtspServerCert": str(folder / "certificate.pem"),
        "rtspAuthMethods": ["digest" if digest else "basic"],
        "readTimeout": "60s",
        "writeQueueSize": 4096,
        "authInternalUsers": [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": user, "pass": password, "permissions": [{"action": "read"}]},
        ],
        "paths": {"all_others": {}},
    }
    write_certificate(folder / "certificate.pem", folder / "key.pem")
    (folder / "mediamtx.yml").write_text(json.dumps(settings))
    with running([needs.program("mediamtx"), folder / "mediamtx.yml"], port=server.port, cwd=folder):
        yield server


def write_certificate(certificate_path, key_path, subject="CN=camera", days_left=1, host=None):
    """Self-signed, and without `host` for no host in particular, as cameras' are."""
    key = ec.generate_private_key(ec.SECP256R1())
    name, end = x509.Name.from_rfc4514_string(subject), datetime.now(UTC) + timedelta(days=days_left)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, end - timedelta(days=30), end)
    if host:
        builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address(host))]), False)
    certificate_path.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM))
    key_path.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
