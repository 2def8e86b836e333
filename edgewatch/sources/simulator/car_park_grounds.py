"""The car park with nothing in it: tarmac, bays, hedge, trees and lamps, by season."""

from functools import cache, lru_cache

import cv2
import numpy as np

from edgewatch.core.types import Pixels
from edgewatch.sources.simulator import things
from edgewatch.sources.simulator.drawing import Sprite, View, as_pixels, mottle
from edgewatch.sources.simulator.scene import FULL_LIGHT
from edgewatch.sources.simulator.shapes import Colour, Vector

VIEW = View(eye=(11.0, -22.5, 15.0), target=(0.2, 5.2, 0.0), focal_length=930, light=(-0.5, -0.35, 0.8))
BAY_WIDTH = 2.8
BAYS = [(BAY_WIDTH * i, 10.5) for i in range(-6, 5)] + [(BAY_WIDTH * i, -1.0) for i in range(-3, 5)]
AISLE_Y, PATH_Y, HEDGE_Y = 4.7, -5.0, 14.6
_LAMPS = [(-15.4, 13.5), (-4.2, 13.5), (7.0, 13.5)]
_POOLS_OF_LIGHT = [(x, y - 3) for x, y in _LAMPS] + [(-8.0, -1.0), (1.0, -2.0), (10.0, -1.0)]
_TREES = [(-27.0, 19.0), (-20.5, 17.5), (-13.0, 18.5), (-7.0, 22.0), (-0.5, 17.8), (6.0, 20.0), (12.0, 17.5)]
_LEFT, _FAR, _RIGHT, _NEAR = -50.0, 46.0, 22.0, -10.0
_CORNERS: list[Vector] = [(_LEFT, _FAR, 0), (_RIGHT, _FAR, 0), (_RIGHT, _NEAR, 0), (_LEFT, _NEAR, 0)]
_PIXELS_A_METRE = 22


def _area(left: float, near: float, right: float, far: float) -> tuple[slice, slice]:
    rows, columns = (
        np.round(np.array(m) * _PIXELS_A_METRE).astype(int)
        for m in ((_FAR - far, _FAR - near), (left - _LEFT, right - _LEFT))
    )
    return slice(*rows), slice(*columns)


@cache
def _ground(snowy: bool) -> Pixels:
    rng = np.random.default_rng(1)
    shape = round((_FAR - _NEAR) * _PIXELS_A_METRE), round((_RIGHT - _LEFT) * _PIXELS_A_METRE)
    grain, patches = mottle(rng, shape, {1: 0.04, 4: 0.02}), mottle(rng, shape, {14: 0.015, 50: 0.025, 170: 0.035})
    plan = np.empty((*shape, 3), np.float32)
    plan[:] = (62, 122, 98)
    plan *= 1 + 1.6 * grain + patches * np.array([0.5, 1, 2.2], np.float32)
    paved = [
        ((-18.7, -3.9, _RIGHT, 13.4), (178, 182, 184)),
        ((_LEFT, 1.4, 0, 8.2), (178, 182, 184)),
        ((-18.45, -3.65, _RIGHT, 13.15), (112, 109, 108)),
        ((_LEFT, 1.65, 0, 7.95), (112, 109, 108)),
        ((_LEFT, PATH_Y - 1.1, _RIGHT, PATH_Y + 1.1), (158, 170, 178)),
        ((_LEFT, 25.0, _RIGHT, 26.6), (140, 165, 180)),
    ]
    for bounds, bgr in paved:
        plan[_area(*bounds)] = bgr
    for x in np.arange(_LEFT, _RIGHT, 1.1):
        plan[_area(x, PATH_Y - 1.1, x + 0.05, PATH_Y + 1.1)] *= 0.85
    plan[_area(-7.5, 3.0, -3.8, 5.1)] *= 0.9  # A patch of newer tarmac.
    plan[_area(4.0, 6.2, 4.7, 6.9)] *= 0.55  # A drain.
    stain = cv2.getGaussianKernel(44, 7) @ cv2.getGaussianKernel(44, 5).T
    for x, y in BAYS:
        plan[_area(x - 1, y - 1, x + 1, y + 1)] *= 1 - rng.uniform(0.05, 0.3) * (stain / stain.max())[..., None]
        for edge in (x - BAY_WIDTH / 2, x + BAY_WIDTH / 2):
            plan[_area(edge - 0.07, y - 2.5, edge + 0.07, y + 2.5)] = 222
    for x in np.arange(_LEFT + 1, _RIGHT - 2, 4.0):
        plan[_area(x, AISLE_Y - 0.06, x + 1.6, AISLE_Y + 0.06)] = (120, 195, 215)
    if snowy:
        cover = np.full((*shape, 1), 0.94, np.float32)
        for y in (-1.9, -0.5, 0.6, 2.0):
            cover[_area(_LEFT, AISLE_Y + y - 0.16, _RIGHT, AISLE_Y + y + 0.16)] = 0.62
        cover = (cv2.GaussianBlur(cover, (0, 0), 2)[..., None] + (1 - cover) * 6 * patches).clip(0, 1)
        plan += (np.array([246, 238, 232], np.float32) - plan) * cover
    plan *= 1 + (grain + patches) * (0.35 if snowy else 1)
    return VIEW.lay(as_pixels(plan), _CORNERS)


@cache
def _hedge_and_lamps(snowy: bool) -> list[Sprite]:
    lamps = [VIEW.sprite(things.lamp_post().moved(x, y)) for x, y in _LAMPS]
    return [VIEW.sprite(things.hedge(44).moved(-6, HEDGE_Y), snowy=snowy), *lamps]


def _tree(seed: int, place: tuple[float, float], day_of_year: int) -> Sprite:
    """Leaves come over two months of spring and fall in autumn, a little at a time and each tree in its own week."""
    day = day_of_year + 3 * seed - 9
    leaf = round(float(np.interp(day, (85, 145, 285, 330), (0, 1, 1, 0))) * 12) / 12
    autumn = round(float(np.interp(day, (250, 300), (0, 1))) * 8) / 8 if leaf else 0
    return _tree_sprite(seed, place, leaf, (98 + 100 * autumn, 146 - 6 * autumn, 58 - 14 * autumn))


@lru_cache(maxsize=48)
def _tree_sprite(seed: int, place: tuple[float, float], leaf: float, colour: Colour) -> Sprite:
    return VIEW.sprite(things.tree(seed, leaf, colour).moved(*place))


def verge_tree(day_of_year: int) -> Sprite:
    """In leaf, it hides part of each car in three of the near bays."""
    return _tree(2, (2.3, -8.3), day_of_year)


@lru_cache(maxsize=4)
def grounds(day_of_year: int, snowy: bool) -> Pixels:
    image = _ground(snowy).copy()
    trees = [_tree(seed, place, day_of_year) for seed, place in enumerate(_TREES)]
    for sprite in [*sorted(trees, key=lambda tree: -tree.depth), *_hedge_and_lamps(snowy)]:
        sprite.draw(image)
    return image


@cache
def lamplight() -> Pixels:
    """A light map of what the lamps add."""
    y, x = np.mgrid[_FAR:_NEAR:-0.25, _LEFT:_RIGHT:0.25]
    plan = sum((1 + ((x - px) ** 2 + (y - py) ** 2) / 26) ** -2.0 for px, py in _POOLS_OF_LIGHT)
    light = VIEW.lay(as_pixels(np.asarray(plan) * 140), _CORNERS).astype(np.float32) / 255
    glow = np.zeros_like(light)
    for column, row in VIEW.project([(x, y - 0.6, 5.0) for x, y in _LAMPS])[0]:
        glow[round(row), round(column)] = 1
    light += 260 * cv2.GaussianBlur(glow, (0, 0), 4.5)
    return as_pixels(light[..., None] * np.array([0.8, 1.1, 1.3], np.float32) * FULL_LIGHT)
