"""The one reader of users' images."""

import io
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import Picture, Pixels, Size
from edgewatch.errors import EdgewatchError
from edgewatch.sources.damage import is_short_jpeg
from edgewatch.sources.folders import IMAGE_SUFFIXES, OnSkip, find_files, one_of
from edgewatch.sources.tones import grey_levels

MAX_PIXELS = 80_000_000
MAX_IMAGE_BYTES = 256 * 2**20
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "PPM", "AVIF", "HEIF", "JPEG2000")
PILLOW_ERRORS = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, Image.DecompressionBombError)

_MANY_FRAME_SUFFIXES = frozenset({".gif", ".tif", ".tiff"})

PREVIEW_SIDE = 640
_UNNOTICED_ENLARGEMENT = 1.05
"""Networks round their input size up a little, which is not worth a second decoding."""
_JPEG_FILLERS = (128, (128, 128, 128))
"""The grey with which Pillow silently finishes a JPEG that has its end marker too soon."""

# MAX_PIXELS is lower than Pillow's own limit, and is refused with a plain message.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", "(Possibly c|C)orrupt EXIF data")


pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def find_images(folder: Path, on_skip: OnSkip | None = None) -> list[Path]:
    return find_files(folder, IMAGE_SUFFIXES, on_skip)


def report_later_frames(paths: Iterable[Path], on_skip: OnSkip) -> None:
    """Tell `on_skip` once how many frames of these GIFs and TIFFs go unread, since only the first of each is read."""
    later = {path: _frame_count(path) - 1 for path in paths if path.suffix.lower() in _MANY_FRAME_SUFFIXES}
    if cut_short := [path for path, count in later.items() if count]:
        why = f"has several frames, and only the first is read. That leaves out {sum(later.values())}."
        on_skip(one_of(cut_short[0], len(cut_short)), why)


def _frame_count(path: Path) -> int:
    try:
        if not path.is_file():
            return 1
        with Image.open(path, formats=FORMATS) as image:
            return getattr(image, "n_frames", 1)
    except (*PILLOW_ERRORS, IndexError, TypeError):  # Reading it says what is wrong with its first frame.
        return 1


def read_image(path: Path, side: int = PREVIEW_SIDE) -> Picture:
    """The image upright, in 8-bit sRGB. Raises `EdgewatchError` if it is unreadable, incomplete or too large.

    `side` is the longer side that the caller expects to ask for: a large JPEG is first decoded at about that size.
    """
    try:
        if path.exists() and not path.is_file():
            raise EdgewatchError(f"{path} is not an ordinary file.")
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
        is_jpeg = image.format in ("JPEG", "MPO")
        # Decoding now, at the expected size, also proves that the file is whole.
        _draft(image, side / max(width, height))
        if is_jpeg and image.getpixel((-1, -1)) in _JPEG_FILLERS and is_short_jpeg(data):
            raise EdgewatchError(f"{name} is damaged or half-written: its data ends before its picture does.")
        if not is_jpeg or image.size == (width, height):
            return _upright(image)
        turned = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return _LargeJpeg(data, (height, width) if turned else (width, height), _upright(image))
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise EdgewatchError(f"{name} is {'not an image' if data else 'empty'}.") from None
    except PILLOW_ERRORS as error:
        raise EdgewatchError(f"{name} is damaged or half-written: {error}.") from None


def _draft(image: Image.Image, scale: float) -> None:
    """Have a JPEG decoded at the smallest of its sizes that is about `scale` or more."""
    if image.format in ("JPEG", "MPO"):
        scale = min(1.0, scale / _UNNOTICED_ENLARGEMENT)
        image.draft(None, (max(1, int(image.width * scale)), max(1, int(image.height * scale))))


def _upright(image: Image.Image) -> ArrayPicture:
    ImageOps.exif_transpose(image, in_place=True)
    profile = image.info.get("icc_profile")
    if image.mode[0] in "IF":  # Pillow's own conversion clips at 255.
        image = Image.fromarray(grey_levels(np.asarray(image)))
    elif isinstance(profile, bytes) and (transform := _to_srgb(profile, image.mode)):
        image = transform.apply(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if image.mode != "RGB":
        image = image.convert("RGB")
    return ArrayPicture(np.frombuffer(image.tobytes("raw", "BGR"), np.uint8).reshape(image.height, image.width, 3))


@lru_cache(maxsize=16)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None where the picture is sRGB already, or its profile does not fit it, as viewers then ignore it."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if mode not in ("RGB", "RGBA", "CMYK") or ImageCms.getProfileDescription(source).startswith("sRGB"):
            return None
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB" if mode == "CMYK" else mode)
    except (OSError, ImageCms.PyCMSError):
        return None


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
            image = Image.open(io.BytesIO(self.data))
            _draft(image, max(np.divide(size_wh, self.size_wh)))
            decoded = self.decoded = _upright(image)
        return decoded
