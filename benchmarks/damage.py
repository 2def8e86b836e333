"""How often a picture that was damaged before it reached edgewatch, leaving no gap in the RTP sequence, is refused."""

import itertools
import tempfile
from pathlib import Path

import av
import cv2
import numpy as np

from edgewatch.sources.decoders import Decoders
from edgewatch.sources.decoding import LazyDecoder
from edgewatch.sources.packets import packet_of
from tests.support import needs
from tests.support.streams import write_clip

TRIES, GOP, RTP_PAYLOAD, VISIBLE_LEVELS = 40, 14, 1400, 8
STREAMS = {"H.264": ("libx264", "h264"), "H.265": ("libx265", "hevc")}
DAMAGE = {
    "Cut short": lambda data, at: data[:at],
    "A packet's worth missing": lambda data, at: data[:at] + data[at + RTP_PAYLOAD :],
    "One byte wrong": lambda data, at: data[:at] + bytes([data[at] ^ 0x5A]) + data[at + 1 :],
}


def last_picture(clip: Path, packets: list[bytes]) -> np.ndarray | None:
    with av.open(clip, options={"skip_frame": "all", "threads": "1"}) as container:
        return _last_picture(LazyDecoder(Decoders(container.streams.video[0])), packets)


def _last_picture(decoder: LazyDecoder, packets: list[bytes]) -> np.ndarray | None:
    for number, data in enumerate(packets):
        packet = packet_of(data)
        packet.is_keyframe = number % GOP == 0
        picture = decoder.decode_key_frame(packet) if packet.is_keyframe else None
        decoder.push(packet)
    picture = picture or (None if (len(packets) - 1) % GOP == 0 else decoder.decode())
    return picture.luma((48, 36)) if picture else None


def refused(clip: Path, packets: list[bytes], damage) -> str:
    """Of the tries in which the damage to the last packet is refused or visible."""
    rng, clean, caught, missed = np.random.default_rng(0), last_picture(clip, packets), 0, 0
    assert clean is not None
    for at in rng.integers(200, len(packets[-1]) - RTP_PAYLOAD, TRIES).tolist():
        picture = last_picture(clip, [*packets[:-1], damage(packets[-1], at)])
        caught += picture is None
        missed += picture is not None and cv2.absdiff(picture, clean).max() > VISIBLE_LEVELS
    return f"{caught / (caught + missed):.0%}"


def main() -> None:
    with av.open(needs.footage("campus/campus.mp4")) as container:
        frames = [
            frame.to_ndarray(format="bgr24") for frame in itertools.islice(container.decode(video=0), 0, 3 * GOP + 3, 3)
        ]
    print(f"| Damaged frame | {' | '.join(DAMAGE)} |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for title, (codec, suffix) in STREAMS.items():
            clip = write_clip(Path(folder, f"clip.{suffix}"), frames, gop=GOP, codec=codec, options={"crf": "24"})
            with av.open(clip) as container:
                packets = [bytes(packet) for packet in container.demux() if packet.size]
            for kind, count in (("key frame", GOP + 1), ("last frame before one", GOP)):
                shares = (refused(clip, packets[:count], one) for one in DAMAGE.values())
                print(f"| {title}, {kind} | {' | '.join(shares)} |")


if __name__ == "__main__":
    main()
