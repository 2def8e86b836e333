import av
import numpy as np
import pytest

from edgewatch.sources import decoding
from edgewatch.sources.decoders import Decoders, _created
from edgewatch.sources.decoding import LazyDecoder
from edgewatch.sources.key_frames import KeyFramePicture
from edgewatch.sources.packets import packet_of
from tests.support.streams import frame_number, numbered_frame, numbered_frames, write_clip


def grainy_frames(count):
    rng = np.random.default_rng(0)
    return (
        (numbered_frame(9 * n) + rng.normal(0, 5, (192, 320, 1))).clip(0, 255).astype(np.uint8) for n in range(count)
    )


def cut_short(packet, share, *, has_lengths):
    """As a camera whose buffer is too small for a key frame sends it."""
    data = bytes(packet)
    data = data[: round(share * len(data))]
    if has_lengths:
        last = 0
        while (following := last + 4 + int.from_bytes(data[last : last + 4])) < len(data):
            last = following
        data = data[:last] + (len(data) - last - 4).to_bytes(4) + data[last + 4 :]
    short = packet_of(data)
    short.is_keyframe, short.pts = packet.is_keyframe, packet.pts
    return short


@pytest.mark.parametrize("name", ["clip.hevc", "clip.mp4"])
@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv420p10le"])
def test_h265_key_frames_that_were_cut_short_are_refused_and_whole_ones_never(tmp_path, name, pix_fmt):
    options = {"x265-params": "log-level=none:pools=none:frame-threads=1:info=0:hash=1:qp=22"}
    clip = write_clip(tmp_path / name, grainy_frames(12), gop=1, codec="libx265", pix_fmt=pix_fmt, options=options)
    with av.open(clip) as container:
        decoder = LazyDecoder(Decoders(container.streams.video[0]))
        for number, packet in enumerate(packet for packet in container.demux() if packet.size):
            if number:
                short = cut_short(packet, 0.2 + 0.06 * number, has_lengths=name.endswith("mp4"))
                assert decoder.decode_key_frame(short) is None
                decoder.push(short)
                assert decoder.decode() is None
            assert frame_number(decoder.decode_key_frame(packet)) == 9 * number


@pytest.mark.parametrize("name", ["clip.hevc", "clip.mp4"])
def test_h265_frames_that_were_cut_short_far_from_a_key_frame_are_refused_and_whole_ones_never(tmp_path, name):
    options = {"x265-params": "log-level=none:pools=none:frame-threads=1:scenecut=0:hash=1:qp=22"}
    clip = write_clip(tmp_path / name, grainy_frames(20), gop=20, codec="libx265", options=options)
    with av.open(clip) as container:
        decoders = Decoders(container.streams.video[0])
        packets = [packet for packet in container.demux() if packet.size]

        def newest(run):
            decoder = LazyDecoder(decoders)
            for packet in run:
                decoder.push(packet)
            return decoder.decode()

        for number in range(12, 19):
            short = cut_short(packets[number], number / 30, has_lengths=name.endswith("mp4"))
            assert newest([*packets[:number], short, packets[number + 1]]) is None
            assert frame_number(newest(packets[: number + 1])) == 9 * number


def test_a_key_frame_that_begins_a_run_is_decoded_once(tmp_path, monkeypatch):
    decoded, numbers = [], []
    with av.open(write_clip(tmp_path / "clip.mp4", numbered_frames(30))) as container:
        original = decoding.clean_frames
        monkeypatch.setattr(decoding, "clean_frames", lambda by, one: decoded.append(one) or original(by, one))
        decoder, packets = LazyDecoder(Decoders(container.streams.video[0])), list(container.demux())[:30]
        for number, packet in enumerate(packets):
            picture = decoder.decode_key_frame(packet) if packet.is_keyframe else None
            decoder.push(packet)
            if picture := picture or (number % 10 == 5 and decoder.decode()):
                numbers.append(frame_number(picture))
    assert numbers == [0, 5, 10, 15, 20, 25]
    assert decoded.count(packets[10]) == decoded.count(packets[20]) == 1


@pytest.mark.parametrize("device", ["cuda", "vaapi", "videotoolbox", "d3d11va"])
def test_a_live_stream_gives_its_pictures_whether_or_not_the_device_is_there(server, tmp_path, watch, caplog, device):
    with server.publish(write_clip(tmp_path / "clip.mp4", numbered_frames(20), fps=25, gop=5), device) as url:
        samples = watch(url, hardware_decoder=device).take(4)
    assert len({frame_number(sample.picture) for sample in samples}) > 1
    picture = samples[-1].picture
    on_device = not isinstance(picture, KeyFramePicture) and picture.frame.format.name == "nv12"
    assert caplog.text.count(f"decoding on the CPU, because {device}") == (not on_device)


def test_a_device_that_opens_but_cannot_decode_gives_way_to_the_cpu(tmp_path, monkeypatch, caplog):
    class Refusing:
        is_hwaccel = True

        def decode(self, packet):
            raise av.InvalidDataError(0, "unsupported profile")

        def flush_buffers(self):
            pass

    monkeypatch.setattr("edgewatch.sources.decoders._created", lambda *of: Refusing() if of[2:] else _created(*of))
    with av.open(write_clip(tmp_path / "clip.mp4", numbered_frames(4), gop=1)) as container:
        decoder = LazyDecoder(Decoders(container.streams.video[0], "cuda"))
        pictures = [decoder.decode_key_frame(packet) for packet in container.demux() if packet.size]
    assert [frame_number(picture) for picture in pictures] == [0, 1, 2, 3]
    assert caplog.text.count("cuda cannot decode this stream") == 1


def test_h265_key_frames_with_data_left_over_are_refused_unless_the_encoder_always_pads(tmp_path):
    clip = write_clip(tmp_path / "clip.hevc", grainy_frames(3), gop=1, codec="libx265")

    def kept(paddings):
        with av.open(clip) as container:
            decoder = LazyDecoder(Decoders(container.streams.video[0]))
            packets = (
                packet_of(bytes(one).rstrip(b"\0") + more)
                for one, more in zip(container.demux(), paddings, strict=False)
            )
            return [decoder.decode_key_frame(packet) is not None for packet in packets]

    assert kept([b"", b"\x55" * 300, b"\0\0\3" * 300]) == [True, False, True]
    assert kept([b"\x55" * 300] * 3) == [True, True, True]


@pytest.mark.parametrize("name", ["clip.h264", "clip.mp4"])
@pytest.mark.parametrize("options", [{}, {"profile": "baseline"}, {"slices": "3"}])
def test_whole_h264_key_frames_are_never_refused(tmp_path, name, options):
    with av.open(write_clip(tmp_path / name, grainy_frames(6), gop=1, options=options)) as container:
        decoder = LazyDecoder(Decoders(container.streams.video[0]))
        pictures = [decoder.decode_key_frame(packet) for packet in container.demux() if packet.size]
    assert list(map(frame_number, pictures)) == [0, 9, 18, 27, 36, 45]


def test_an_h264_key_frame_with_data_left_over_is_refused(tmp_path):
    with av.open(write_clip(tmp_path / "clip.h264", grainy_frames(3), gop=1)) as container:
        decoder = LazyDecoder(Decoders(container.streams.video[0]))
        first, second, third = (bytes(packet) for packet in container.demux() if packet.size)
        assert decoder.decode_key_frame(packet_of(first))
        assert decoder.decode_key_frame(packet_of(second + bytes(range(4, 200)))) is None
        assert frame_number(decoder.decode_key_frame(packet_of(third))) == 18
