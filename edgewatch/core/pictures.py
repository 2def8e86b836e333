"""Pictures held in memory, their scaling and their JPEG form."""

from dataclasses import dataclass

import cv2
import numpy as np

from edgewatch.core.types import WHOLE_FRAME, Box, Picture, Pixels, Size


def resize(image: Pixels, size_wh: Size | None) -> Pixels:
    height, width = image.shape[:2]
    if size_wh is None or size_wh == (width, height):
        return image
    interpolation = cv2.INTER_AREA if size_wh[0] < width else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, size_wh, interpolation=interpolation), np.uint8)


@dataclass(frozen=True, eq=False)
class ArrayPicture:
    """A picture that is held as pixels."""

    image: Pixels
    """(height, width, 3) in BGR order."""

    @property
    def size_wh(self) -> Size:
        return self.image.shape[1], self.image.shape[0]

    def bgr(self, size_wh: Size | None = None) -> Pixels:
        return resize(self.image, size_wh)

    def luma(self, size_wh: Size) -> Pixels:
        return resize(np.asarray(cv2.cvtColor(self.image, cv2.COLOR_BGR2GRAY), np.uint8), size_wh)


@dataclass(frozen=True, eq=False)
class _CroppedPicture:
    """A part of another picture, cut out on demand."""

    whole: Picture
    crop: Box

    @property
    def size_wh(self) -> Size:
        (width, height), (left, top, right, bottom) = self.whole.size_wh, self.crop
        return max(1, round(width * (right - left))), max(1, round(height * (bottom - top)))

    def bgr(self, size_wh: Size | None = None) -> Pixels:
        return resize(self._cut(self.whole.bgr()), size_wh)

    def luma(self, size_wh: Size) -> Pixels:
        return resize(self._cut(self.whole.luma(self.whole.size_wh)), size_wh)

    def _cut(self, image: Pixels) -> Pixels:
        width, height = self.size_wh
        x = min(round(self.crop[0] * image.shape[1]), image.shape[1] - width)
        y = min(round(self.crop[1] * image.shape[0]), image.shape[0] - height)
        return image[y : y + height, x : x + width]


def cropped(picture: Picture, crop: Box) -> Picture:
    return picture if crop == WHOLE_FRAME else _CroppedPicture(picture, crop)


def fit_within(size_wh: Size, longest_side: int) -> Size:
    """The same shape, scaled down if a side is longer than `longest_side`."""
    scale = min(1.0, longest_side / max(size_wh))
    return max(1, round(size_wh[0] * scale)), max(1, round(size_wh[1] * scale))


def encode_jpeg(image: Pixels, quality: int = 90) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def decode_image(data: bytes) -> Pixels:
    """An image that edgewatch itself stored. Users' files go through `edgewatch.sources`."""
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR) if data else None
    if image is None:
        raise ValueError("not an image")
    return np.asarray(image, np.uint8)
