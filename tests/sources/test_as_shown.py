"""Files whose pixels need interpreting come out as a player or viewer shows them."""

import io
import struct
from fractions import Fraction
from zoneinfo import ZoneInfo

import av
import numpy as np
import pytest
from PIL import Image, ImageCms

from edgewatch.sources import read_samples
from edgewatch.sources.images import read_image
from edgewatch.sources.tones import HLG, PQ
from tests.support.streams import frame_number, numbered_frame


def video(path, frame, codec="libx264", options=None, prepare=lambda stream: None, **tags):
    """The last of a few samples, since only the first comes from the container's own decoder."""
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 1, {"g": "1", "qp": "10"} | (options or {}))
        stream.width, stream.height, stream.pix_fmt = frame.width, frame.height, frame.format.name
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
        prepare(stream)
        for frame.pts in range(3):
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return list(read_samples(str(path), interval=1, timezone=ZoneInfo("UTC")))[-1].picture


def yuv(image, **options):
    return av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24").reformat(format="yuv420p", **options)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.h264"])
def test_pixels_that_are_not_square(tmp_path, name):
    picture = video(tmp_path / name, yuv(numbered_frame(5, (160, 192))), sample_aspect_ratio=Fraction(2))
    assert picture.size_wh == (320, 192) == picture.bgr().shape[1::-1]


@pytest.mark.parametrize("degrees", [0, 90, 180])
def test_a_mirrored_video(tmp_path, degrees):
    stored = np.rot90(numbered_frame(5)[:, ::-1], -degrees // 90)
    picture = video(tmp_path / "a.mp4", yuv(stored), prepare=lambda s: s.set_display_rotation(degrees, hflip=True))
    assert frame_number(picture) == 5


def test_interlaced_video_shows_no_comb(tmp_path):
    woven = np.zeros((192, 320, 3), np.uint8)
    woven[0::2, 100:140] = woven[1::2, 160:200] = 255
    picture = video(tmp_path / "a.ts", yuv(woven), options={"flags": "+ildct+ilme"})
    assert np.abs(np.diff(picture.bgr().astype(int), axis=0)).max() < 40


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.mkv", "ffv1")])
def test_full_range_and_bt2020(tmp_path, name, codec):
    frame = yuv(np.full((64, 64, 3), (20, 90, 230), np.uint8), dst_colorspace="BT2020", dst_color_range="JPEG")
    picture = video(tmp_path / name, frame, codec, color_range=2, colorspace=9)
    assert picture.bgr()[9, 9].tolist() == pytest.approx([20, 90, 230], abs=4)


@pytest.mark.parametrize(("transfer", "grey", "white"), [(PQ, 0.38, 0.58), (HLG, 0.38, 0.75)])
def test_hdr_is_not_washed_out(tmp_path, transfer, grey, white):
    codes = np.repeat([0.05, grey, white, 1], 16)[:, None, None] * np.ones((64, 64, 3))
    frame = av.VideoFrame.from_ndarray((codes * 65535).astype(np.uint16), "rgb48le")
    frame = frame.reformat(format="yuv420p10le", dst_colorspace="BT2020")
    frame.color_trc = transfer
    picture = video(tmp_path / "a.mp4", frame, color_trc=transfer, color_primaries=9, colorspace=9)
    assert picture.luma((64, 64))[8::16, 9].tolist() == pytest.approx([8, 104, 194, 255], abs=8)


@pytest.mark.parametrize(
    ("name", "ground", "body"),
    [
        ("a.png", np.uint16(3850), 4080),
        ("a.tif", np.uint16(29315), 30700),
        ("a.pgm", np.uint16(200), 1000),
        ("a.tif", np.float32(288.1), 305.2),
        ("a.tif", np.int32(-500), 3000),
        ("a.mkv", np.uint16(3850), 4080),
    ],
)
def test_a_thermal_pictures_band_is_stretched(tmp_path, name, ground, body):
    values = np.full((120, 160), ground)
    values[40:80, 60:80], values[0, 0] = body, 65535
    if name == "a.mkv":
        picture = video(tmp_path / name, av.VideoFrame.from_ndarray(values, "gray16le"), "ffv1")
    else:
        Image.fromarray(values).save(tmp_path / name)
        picture = read_image(tmp_path / name)
    assert picture.bgr()[9, 9, 0] == 0
    assert picture.bgr()[60, 70, 0] > 200


def test_an_icc_profile_is_applied(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    for profile, expected in ((swapped, [200, 100, 10]), (srgb, [10, 100, 200]), (b"broken", [10, 100, 200])):
        Image.new("RGB", (8, 8), (200, 100, 10)).save(tmp_path / "a.png", icc_profile=profile)
        assert read_image(tmp_path / "a.png").bgr()[0, 0].tolist() == pytest.approx(expected, abs=2)


def test_heic(tmp_path):
    def box(kind, *parts):
        return struct.pack(">I4s", 8 + sum(map(len, parts)), kind) + b"".join(parts)

    def inside(kind):
        at = mp4.rindex(kind)
        return mp4[at + 4 : at - 4 + struct.unpack_from(">I", mp4, at - 4)[0]]

    def head(offset):
        properties = box(b"ipco", box(b"hvcC", inside(b"hvcC")), box(b"ispe", struct.pack(">III", 0, 320, 192)))
        return box(b"ftyp", b"heic\0\0\0\0mif1heic") + box(
            b"meta",
            bytes(4),
            box(b"hdlr", bytes(8), b"pict", bytes(13)),
            box(b"pitm", struct.pack(">IH", 0, 1)),
            box(b"iloc", struct.pack(">IBBHHHHII", 0, 0x44, 0, 1, 1, 0, 1, offset, len(inside(b"mdat")))),
            box(b"iinf", struct.pack(">IH", 0, 1), box(b"infe", b"\2\0\0\0\0\1\0\0hvc1\0")),
            box(b"iprp", properties, box(b"ipma", struct.pack(">IIHBBB", 0, 1, 1, 2, 0x81, 2))),
        )

    with av.open(written := io.BytesIO(), "w", "mp4") as container:
        stream = container.add_stream("libx265", 1, {"x265-params": "log-level=none:info=0:pools=none:bframes=0"})
        stream.width, stream.height = 320, 192
        container.mux(stream.encode(yuv(numbered_frame(5))) + stream.encode(None))
    mp4 = written.getvalue()
    (tmp_path / "IMG_1.HEIC").write_bytes(head(len(head(0)) + 8) + box(b"mdat", inside(b"mdat")))
    assert frame_number(next(read_samples(str(tmp_path), interval=1, timezone=ZoneInfo("UTC"))).picture) == 5
