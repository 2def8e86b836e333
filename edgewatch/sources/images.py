"""The one reader of users' images."""

import io
import os
import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import Picture, Pixels, Size
from edgewatch.errors import EdgewatchError
from edgewatch.sources.damage import is_short_jpeg

IMAGE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)
MAX_PIXELS = 80_000_000
MAX_IMAGE_BYTES = 256 * 2**20
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "PPM", "AVIF")
PILLOW_ERRORS = (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError)

PREVIEW_SIDE = 640
_UNNOTICED_ENLARGEMENT = 1.05
"""Networks round their input size up a little, which is not worth a second decoding."""
_JPEG_FILLERS = (128, (128, 128, 128))
"""The grey with which Pillow silently finishes a JPEG that has its end marker too soon."""
_SYSTEM_FOLDERS = frozenset({"@eaDir", "#recycle", "$RECYCLE.BIN", "__MACOSX", "System Volume Information"})

# MAX_PIXELS is lower than Pillow's own limit, and is refused with a plain message.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", "(Possibly c|C)orrupt EXIF data")


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def find_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """Files at any depth, without hidden and system ones, in the order of their names: 9.jpg before 10.jpg."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not is_hidden(name)]
        paths = (Path(parent, name) for name in names if not is_hidden(name))
        found += [path for path in paths if path.suffix.lower() in suffixes]
    return sorted(found, key=lambda path: (re.sub(r"\d+", lambda number: number[0].zfill(20), str(path)), path))


def find_images(folder: Path) -> list[Path]:
    return find_files(folder, IMAGE_SUFFIXES)


def read_image(path: Path, side: int = PREVIEW_SIDE) -> Picture:
    """The image upright and in 8 bits. Raises `EdgewatchError` if it is unreadable, incomplete or too large.

    `side` is the longer side that the caller expects to ask for: a large JPEG is first decoded at about that size.
    """
    try:
        if path.stat().st_size > MAX_IMAGE_BYTES:
            raise EdgewatchError(f"{path} is larger than the limit of {MAX_IMAGE_BYTES >> 20} MB for an image.")
        return picture_from_bytes(path.read_bytes(), str(path), side)
    except OSError as error:
        raise EdgewatchError(f"{path} cannot be read: {error.strerror}.") from None


def picture_from_bytes(data: bytes, name: str, side: int = PREVIEW_SIDE) -> Picture:
    too_large = EdgewatchError(f"{name} has more than the limit of {MAX_PIXELS // 10**6} million pixels.")
    try:
        image = Image.open(io.BytesIO(data), formats=FORMATS)
        width, height = image.size
        if width * height > MAX_PIXELS:
            raise too_large
        # Decoding now, at the expected size, also proves that the file is whole.
        scale = min(1.0, side / max(width, height))
        image.draft(None, (max(1, int(width * scale)), max(1, int(height * scale))))
        if image.format == "JPEG" and image.getpixel((-1, -1)) in _JPEG_FILLERS and is_short_jpeg(data):
            raise EdgewatchError(f"{name} is damaged or half-written: its data ends before its picture does.")
        if image.size == (width, height):
            return _upright(image)
        turned = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return _LargeJpeg(data, (height, width) if turned else (width, height), _upright(image))
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise EdgewatchError(f"{name} is {'not an image' if data else 'empty'}.") from None
    except PILLOW_ERRORS as error:
        raise EdgewatchError(f"{name} is damaged or half-written: {error}.") from None


def _upright(image: Image.Image) -> ArrayPicture:
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16 bits at 255.
        image = Image.fromarray((np.asarray(image) >> 8).clip(0, 255).astype(np.uint8))
    if image.mode == "F":
        values = np.nan_to_num(np.asarray(image))
        image = Image.fromarray((values * (255 / max(1.0, float(values.max())))).clip(0, 255).round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if image.mode != "RGB":
        image = image.convert("RGB")
    return ArrayPicture(np.frombuffer(image.tobytes("raw", "BGR"), np.uint8).reshape(image.height, image.width, 3))


@dataclass(eq=False)
class _LargeJpeg:
    """A JPEG decoded at a half, a quarter or an eighth of its size until someone asks for more."""

    data: bytes
    size_wh: Size
    decoded: ArrayPicture

    def bgr(self, size_wh: Size | None = None) -> Pixels:
        return self._at_least(size_wh or self.size_wh).bgr(size_wh)

    def luma(self, size_wh: Size) -> Pixels:
        return self._at_least(size_wh).luma(size_wh)

    def _at_least(self, size_wh: Size) -> ArrayPicture:
        decoded = self.decoded
        if decoded.size_wh != self.size_wh and max(np.divide(size_wh, decoded.size_wh)) > _UNNOTICED_ENLARGEMENT:
            decoded = self.decoded = _upright(Image.open(io.BytesIO(self.data)))
        return decoded
