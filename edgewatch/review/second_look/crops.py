"""Which parts of a frame the model is shown, and what their pixels alone say."""

import cv2
import numpy as np

from edgewatch.core.pictures import fit_within, resize
from edgewatch.core.types import Box, Floats, Pixels

_CONTEXT = 1.3
_SMALLEST_SIDE = 56
"""In pixels. Less than this, enlarged, is a blur that the model takes for a light."""
_CLOSE_UP = 0.3
"""Of the region's longer side."""
_WORKING_SIDE = 160
_NOISE_FLOOR = 30
"""Grey levels that are added before the logarithm, so that noise in the dark makes no edges."""
_EDGE_TOLERANCE = 1.3
_BLOWN_OUT = 245


def pixels_in(image: Pixels, box: Box) -> Pixels:
    height, width = image.shape[:2]
    left, top, right, bottom = np.round(np.multiply(box, (width, height) * 2)).astype(int)
    left, top = min(left, width - 1), min(top, height - 1)
    return image[top : max(bottom, top + 1), left : max(right, left + 1)]


def square_around(box: Box, image: Pixels) -> Box:
    """The region with a little of its surroundings, as near to a square as the frame allows."""
    size = np.array(image.shape[1::-1], float)
    corners = np.reshape(box, (2, 2)) * size
    sides = np.minimum(max(_SMALLEST_SIDE, _CONTEXT * np.ptp(corners, axis=0).max()), size)
    start = np.clip(corners.mean(axis=0) - sides / 2, 0, size - sides)
    (left, top), (right, bottom) = start / size, (start + sides) / size
    return left, top, right, bottom


def new_edges(image: Pixels, other: Pixels) -> Floats:
    """A map of the outlines that `image` has and `other` lacks. Brighter or dimmer light makes none."""
    own, others = (_edges(resize(each, fit_within(image.shape[1::-1], _WORKING_SIDE))) for each in (image, other))
    return np.maximum(0, own - _EDGE_TOLERANCE * cv2.dilate(others, np.ones((5, 5), np.uint8)))


def hardest_outline(image: Pixels, edges: Floats) -> float:
    """The strength of the strongest of an image's `new_edges`, apart from the rims of lamps, the sun and the moon."""
    is_light = (image.max(axis=2) >= _BLOWN_OUT).astype(np.uint8) * 255
    near_light = cv2.dilate(resize(is_light, (edges.shape[1], edges.shape[0])), np.ones((5, 5), np.uint8))
    return float(cv2.blur(edges * (near_light == 0), (7, 7)).max())


def close_up(box: Box, image: Pixels, edges: Floats) -> Box | None:
    """The part of a region that holds most of `edges`, or None if the region is small already.

    A region can be wide, as under a flare, and then says little of a thing that stands in it.
    """
    size, (start, end) = np.array(image.shape[1::-1]), np.reshape(box, (2, 2))
    longest = ((end - start) * size).max()
    if longest < 2 * _SMALLEST_SIDE / _CONTEXT:
        return None
    smooth = cv2.GaussianBlur(edges, (0, 0), max(edges.shape) / 15)
    peak = np.array(np.unravel_index(smooth.argmax(), smooth.shape)) + 0.5
    centre, reach = start + (end - start) * (peak / smooth.shape)[::-1], _CLOSE_UP * longest / 2 / size
    return square_around((*(centre - reach), *(centre + reach)), image)


def _edges(image: Pixels) -> Floats:
    grey = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.float32), (0, 0), 0.8)
    light = np.log(grey + _NOISE_FLOOR)
    return np.hypot(cv2.Sobel(light, -1, 1, 0), cv2.Sobel(light, -1, 0, 1))
