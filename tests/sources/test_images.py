import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from edgewatch.errors import EdgewatchError
from edgewatch.sources.images import find_images, read_image
from tests.support.streams import frame_number, numbered_frame


def pillow(size_wh=(320, 192)):
    return Image.fromarray(numbered_frame(5, size_wh)[..., ::-1])


def test_find_images(tmp_path):
    assert find_images(tmp_path) == []
    wanted = ["2.JPG", "10.jpeg", "café au lait.png", "day/1.webp"]
    for name in [*wanted, "._2.JPG", ".DS_Store", "Thumbs.db", "2.xml", ".cache/1.jpg", "@eaDir/1.jpg", "3.jpg.part"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_images(tmp_path) == [tmp_path / name for name in wanted]


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("é 1.JPG", "RGB"),
        ("a.jpg", "CMYK"),
        ("a.png", "RGBA"),
        ("a.png", "P"),
        ("a.webp", "RGB"),
        ("a.bmp", "RGB"),
        ("a.tif", "RGB"),
    ],
)
def test_colour_formats(tmp_path, name, mode):
    pillow().convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / name, quality=95)
    assert frame_number(read_image(tmp_path / name)) == 5


@pytest.mark.parametrize(
    ("stored", "bgr"),
    [
        (np.full((4, 4), 100, np.uint8), (100, 100, 100)),
        (np.full((4, 4), 100 * 257, np.uint16), (100, 100, 100)),
        (np.full((4, 4, 3), (2570, 25700, 51400), np.uint16), (10, 100, 200)),
        (np.full((4, 4, 4), (10, 100, 200, 0), np.uint8), (255, 255, 255)),
    ],
    ids=["grey", "16-bit grey", "16-bit colour", "transparent"],
)
def test_depths(tmp_path, stored, bgr):
    cv2.imwrite(str(tmp_path / "a.png"), stored)
    assert read_image(tmp_path / "a.png").bgr()[0, 0].tolist() == list(bgr)


@pytest.mark.parametrize("size_wh", [(320, 192), (1601, 961)])
@pytest.mark.parametrize(("orientation", "turn"), [(1, 0), (3, 180), (6, 90), (8, 270)])
def test_exif_rotation_at_every_decoded_size(tmp_path, size_wh, orientation, turn):
    exif = Image.Exif()
    exif[0x0112] = orientation
    pillow(size_wh).rotate(turn, expand=True).save(tmp_path / "a.jpg", exif=exif, quality=95)
    picture = read_image(tmp_path / "a.jpg")
    assert picture.size_wh == size_wh
    assert frame_number(picture) == 5
    assert cv2.absdiff(picture.bgr(), numbered_frame(5, size_wh)).mean() < 5


def png_header(width, height):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)) + chunk(b"IDAT")
    )


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (b"", "is empty"),
        (None, "cannot be read"),
        (b"<html>", "not an image"),
        (cv2.imencode(".jpg", numbered_frame(5, (1600, 960)))[1].tobytes()[:-9000], "half-written"),
        (cv2.imencode(".jpg", numbered_frame(5, (1600, 960)))[1].tobytes()[:-9000] + b"\xff\xd9", "half-written"),
        (cv2.imencode(".jpg", numbered_frame(5)[..., 0])[1].tobytes()[:-9000] + b"\xff\xd9", "half-written"),
        (cv2.imencode(".png", numbered_frame(5))[1].tobytes()[:-9000], "half-written"),
        (png_header(10_000, 10_000), "80 million pixels"),
        (png_header(100_000, 100_000), "80 million pixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_bad_files_are_named(tmp_path, data, why):
    if data is not None:
        (tmp_path / "a.jpg").write_bytes(data)
    with pytest.raises(EdgewatchError, match=f"a.jpg.*{why}"):
        read_image(tmp_path / "a.jpg")


def test_a_grey_jpeg_and_a_floating_point_tiff_are_read(tmp_path):
    Image.new("RGB", (64, 64), (128, 128, 128)).save(tmp_path / "a.jpg")
    Image.new("F", (64, 64), 0.502).save(tmp_path / "a.tif")
    assert [np.unique(read_image(path).bgr()).tolist() for path in find_images(tmp_path)] == [[128], [128]]


_UNDER_A_CAP = """
import resource, sys, zoneinfo
from edgewatch.sources import read_samples
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**28,) * 2)
list(read_samples(sys.argv[1], interval=1, timezone=zoneinfo.ZoneInfo("UTC"), on_skip=print))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_pictures_past_the_limit_are_refused_under_a_memory_cap(tmp_path):
    pillow().save(tmp_path / "good.jpg")
    jpeg = (tmp_path / "good.jpg").read_bytes()
    at = jpeg.index(b"\xff\xc0") + 5
    huge = jpeg[:at] + struct.pack(">HH", 16_000, 16_000) + jpeg[at + 4 :]
    png = png_header(16_000, 16_000)
    files = {"a.jpg": huge, "a.mkv": png, "a.png": png, "a.ppm": b"P6 50000 50000 255 "}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    said = subprocess.run([sys.executable, "-c", _UNDER_A_CAP, tmp_path], capture_output=True, text=True, check=True)
    assert said.stdout.count("limit of 80 million pixels") == len(files)
