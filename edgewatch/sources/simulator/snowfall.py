"""Falling snow, as a veil between the camera and its scene."""

from datetime import datetime
from functools import cache

import cv2
import numpy as np

from edgewatch.core.types import Pixels
from edgewatch.sources.simulator.drawing import SIZE_WH, Sprite

# How many flakes a layer has, their radius in pixels, and how many pixels a second they fall. Near ones fall faster.
_LAYERS = ((3000, 1, 25), (1500, 2, 45), (600, 3, 70))
_OVERCAST_BGR = (0.83, 0.77, 0.73)
_HAZE = 26


def snowfall(time: datetime) -> Sprite:
    """Return the flakes at that moment, with the dull blue light of the cloud that they fall from."""
    width, height = SIZE_WH
    cover = np.full((height, width), _HAZE, np.uint8)
    for count, radius, speed in _LAYERS:
        fallen = round(speed * time.timestamp())
        cover = np.maximum(cover, np.roll(_flakes(count, radius), (fallen % height, fallen // 3 % width), (0, 1)))
    white = np.dstack([cover] * 3)
    through = np.asarray(cv2.transform(255 - white, np.diag(_OVERCAST_BGR)), np.uint8)
    return Sprite((0, 0), white, through, np.zeros_like(white), (0, 0, width, height), depth=0)


@cache
def _flakes(count: int, radius: int) -> Pixels:
    layer = np.zeros(SIZE_WH[::-1], np.uint8)
    for x, y in np.random.default_rng(radius).integers(SIZE_WH, size=(count, 2)).tolist():
        cv2.circle(layer, (x, y), radius, (255,), cv2.FILLED, cv2.LINE_AA)
    return np.asarray(cv2.GaussianBlur(layer, (0, 0), 0.9), np.uint8)
