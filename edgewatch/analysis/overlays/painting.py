"""Painting burnt-in text out of a picture. Ignoring its cells would also hide whatever comes near it."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from edgewatch.core.geometry import into_crop, to_pixels
from edgewatch.core.types import Box, Floats, Pixels, Size

_Indices = NDArray[np.intp]


def painted_out(image: Pixels, overlays: tuple[Box, ...], crop: Box) -> Pixels:
    """Each column is bridged from just above the text to just below it. `image` shows `crop` of the frame."""
    if not overlays:
        return image
    height, width = image.shape[:2]
    hidden, above, below, share = _bridges(overlays, crop, (width, height))
    pixels = image.reshape(height * width, -1).copy()
    pixels[hidden] = pixels[above] * (1 - share) + pixels[below] * share + 0.5
    return pixels.reshape(image.shape)


@lru_cache(maxsize=64)
def _bridges(overlays: tuple[Box, ...], crop: Box, size_wh: Size) -> tuple[_Indices, _Indices, _Indices, Floats]:
    """For each hidden pixel: itself, the nearest shown ones above and below, and how far down between them it lies."""
    width, height = size_wh
    is_hidden, row = np.zeros((height, width), bool), np.arange(height)[:, None]
    for box in to_pixels(into_crop(overlays, crop), size_wh):
        (left, top), (right, bottom) = np.floor(box[:2]).clip(0).astype(int), np.ceil(box[2:]).clip(0).astype(int)
        is_hidden[top:bottom, left:right] = True
    is_hidden &= ~is_hidden.all(axis=0)
    rows, columns = np.nonzero(is_hidden)
    above = np.maximum.accumulate(np.where(is_hidden, -1, row))[rows, columns]
    below = np.minimum.accumulate(np.where(is_hidden, height, row)[::-1])[::-1][rows, columns]
    above, below = np.where(above < 0, below, above), np.where(below == height, above, below)
    share = ((rows - above) / np.maximum(below - above, 1)).clip(0, 1).astype(np.float32)
    return rows * width + columns, above * width + columns, below * width + columns, share[:, None]
