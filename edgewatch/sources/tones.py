"""Turning sensor counts and high dynamic range into the 8-bit sRGB that a screen shows."""

from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edgewatch.core.types import Floats, Pixels

PQ, HLG = 16, 18
"""The transfer functions of HDR video, as H.273 numbers them."""

_NARROW_BAND, _DEEPEST_SENSOR = 2**13, 2**14
_STRAY_PERCENT = 0.02
"""Dead and hot pixels must not set the range."""
_WHITE_NITS, _PEAK_NITS = 203, 1000
_BT2020_TO_BT709_BGR = np.array([[1.1187, -0.1006, -0.0182], [-0.0083, 1.1329, -0.1246], [-0.0728, -0.5876, 1.6605]])


def grey_levels(values: NDArray[Any]) -> Pixels:
    """A grey picture of more than 8 bits. Thermal and industrial cameras fill only a band, which is stretched."""
    is_whole = np.issubdtype(values.dtype, np.integer)
    finite = values.ravel() if is_whole else values[np.isfinite(values)]
    if not finite.size:
        return np.zeros(values.shape, np.uint8)
    low, high = np.percentile(finite, (_STRAY_PERCENT, 100 - _STRAY_PERCENT))
    if is_whole:
        is_band = high - low < _NARROW_BAND or high < _DEEPEST_SENSOR or low < 0 or high >= 2**16
        was_8_bits = low >= 0 and high < 2**16 and not ((values % 257).any() and (values % 256).any())
        low, span = (low, max(255, high - low)) if is_band and not was_8_bits else (0, 2**16 - 1)
    else:
        low, span = (0, 1) if low >= 0 and high <= 1 else (low, high - low or 1)
    levels = np.nan_to_num((values.astype(np.float32) - np.float32(low)) * np.float32(255 / span))
    return levels.clip(0, 255).round().astype(np.uint8)


def tone_mapped(bgr: NDArray[Any], transfer: int) -> Pixels:
    """From 16-bit BT.2020, with highlights rolled off and not clipped."""
    light = np.maximum(cv2.transform(_light(transfer)[bgr], _BT2020_TO_BT709_BGR), 0)
    brightest = light.max(axis=2, keepdims=True)
    light *= (1 + brightest * (_WHITE_NITS / _PEAK_NITS) ** 2) / (1 + brightest)
    return (255 * np.minimum(light, 1) ** (1 / 2.4) + 0.5).astype(np.uint8)


@cache
def _light(transfer: int) -> Floats:
    """The light of each 16-bit code by BT.2100, as a multiple of reference white."""
    code = np.linspace(0, 1, 2**16)
    if transfer == PQ:
        root = code ** (1 / 78.84375)
        nits = 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    else:
        scene = np.where(code <= 0.5, code**2 / 3, (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        nits = _PEAK_NITS * scene**1.2
    return (nits / _WHITE_NITS).astype(np.float32)
