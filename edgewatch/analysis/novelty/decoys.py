"""Made-up things drawn onto a camera's own picture: examples of what does not belong there."""

import cv2
import numpy as np

from edgewatch.core.types import Floats, Pixels

_TILE = 72
_SIDES = (20, 52)
_CANVAS = 48
_MOST_PARTS = 60
_CONTRASTS = (5, 60)
_MOST_COLOUR, _COLOUR_OVER_SCENE = 22, 2.5
# A third stay sharp. If all did, sharp edges alone would give them away, and real things are as soft as the lens.
_BLURS = (-0.6, 1.2)


def with_decoys(pixels: Pixels, rng: np.random.Generator) -> tuple[Pixels, Floats]:
    """A copy with a small thing in each tile, and how much of each pixel they cover."""
    picture, covered = pixels.astype(np.float32), np.zeros(pixels.shape[:2], np.float32)
    scene = picture[::8, ::8]
    # An infrared picture gets grey ones.
    colourfulness = min(_MOST_COLOUR, _COLOUR_OVER_SCENE * float((scene - scene.mean(axis=2, keepdims=True)).std()))
    for tile in np.ndindex(pixels.shape[0] // _TILE, pixels.shape[1] // _TILE):
        side = int(rng.integers(*_SIDES))
        decoy = cv2.resize(_decoy(colourfulness, rng), (side, side), interpolation=cv2.INTER_AREA)
        if (blur := rng.uniform(*_BLURS)) > 0:
            decoy = cv2.GaussianBlur(decoy, (0, 0), blur)
        y, x = np.multiply(tile, _TILE) + rng.integers(_TILE - side, size=2)
        place = np.s_[y : y + side, x : x + side]
        picture[place] += decoy[..., 3:] * (decoy[..., :3] - picture[place])
        covered[place] = decoy[..., 3]
    return picture.round().astype(np.uint8), covered


def _decoy(colourfulness: float, rng: np.random.Generator) -> Floats:
    """BGR and opacity: a body with a few limbs, painted with ever smaller patches."""
    outline = np.zeros((_CANVAS, _CANVAS), np.float32)
    _draw(outline, np.full(2, _CANVAS / 2), rng.uniform(18, 44, 2), [1], rng)
    for _ in range(rng.integers(4)):
        _draw(outline, rng.uniform(14, 34, 2), rng.uniform(4, 28, 2), [1], rng)
    base, contrast = rng.uniform(20, 235) + rng.normal(0, colourfulness, 3), rng.uniform(*_CONTRASTS)
    paint = np.full((_CANVAS, _CANVAS, 3), base, np.float32)
    for length in 4 / np.sort(rng.uniform(0.1, 1, rng.integers(2, _MOST_PARTS))):
        colour = base + contrast * (rng.normal() + rng.normal(0, colourfulness / 90, 3))
        _draw(paint, rng.uniform(0, _CANVAS, 2), length * rng.uniform(0.15, 1, 2), colour.tolist(), rng)
    return np.dstack([paint.clip(0, 255), outline])


def _draw(canvas: Floats, centre: Floats, size_wh: Floats, colour: list[float], rng: np.random.Generator) -> None:
    """A rectangle or an ellipse, upright as often as not."""
    box = centre.tolist(), size_wh.tolist(), rng.uniform(0, 180) * (rng.random() < 0.5)
    if rng.random() < 0.5:
        cv2.fillPoly(canvas, [cv2.boxPoints(box).astype(np.int32)], colour)
    else:
        cv2.ellipse(canvas, box, colour, -1)
