"""The bottling hall's machines and what moves between them."""

from functools import cache

import numpy as np

from edgewatch.core.types import Pixels
from edgewatch.sources.simulator.drawing import Sprite, View, as_pixels, mottle
from edgewatch.sources.simulator.shapes import Colour, Solid, ball, block, join, lathe, rod

VIEW = View(eye=(0.8, -5.2, 3.9), target=(0.0, 1.3, 0.8), focal_length=860, light=(-0.25, -0.3, 0.9), shadow=0.3)
BELT_Y, BELT_HEIGHT = -1.7, 0.9
CELL = (0.3, 1.0, 4.2, 4.4)
"""The fenced floor: left, near, right, far."""
ROBOT_XY = (2.9, 3.0)
FINE = 4.5
_STEEL: Colour = (188, 194, 200)
_YELLOW: Colour = (245, 195, 25)


@cache
def bottle(crooked: bool) -> Solid:
    outline = [(0.075, 0), (0.08, 0.02), (0.08, 0.27), (0.06, 0.34), (0.03, 0.41), (0.03, 0.45)]
    glass = lathe(outline, (40, 135, 85), 1.0, 10)
    height = glass.points[:, 2]
    glass.paint((height > 0.09) & (height < 0.23), (240, 236, 220))
    glass.paint((height > 0.14) & (height < 0.18), (30, 90, 160))
    cap = lathe([(0, 0), (0.04, 0), (0.04, 0.05), (0, 0.05)], (215, 35, 35), 0.3, 10)
    return join(glass, cap.turned(32, "y").moved(0.008, 0, 0.458) if crooked else cap.moved(z=0.44))


def robot(swing: float) -> Solid:
    orange: Colour = (240, 110, 20)
    joints = [(0.0, 0.0, 0.5), (0.25, 0.0, 1.5), (1.15, 0.0, 1.6), (1.2, 0.0, 1.2)]
    parts = [lathe([(0.36, 0), (0.36, 0.15), (0.25, 0.2), (0.25, 0.5), (0, 0.55)], (50, 52, 56), 0.4, FINE)]
    for start, end, radius in zip(joints, joints[1:], (0.14, 0.1, 0.06), strict=False):
        parts += [rod(start, end, radius, orange, 0.6, FINE), ball(1.4 * radius, orange, 0.6, FINE).moved(*start)]
    parts.append(block((0.4, 0.3, 0.08), (50, 52, 56), fine=FINE).moved(1.2, 0, 1.1))
    return join(*parts).turned(swing).moved(*ROBOT_XY)


def pallet(colour: Colour, layers: int) -> Solid:
    case = block((0.48, 0.38, 0.3), colour, 0.015, fine=3.5)
    case.paint(np.abs(case.points[:, 1]) < 0.03, (225, 205, 165))
    cases = (case.moved(x, y, 0.12 + 0.31 * z) for x in (-0.25, 0.25) for y in (-0.2, 0.2) for z in range(layers))
    return join(block((1.1, 0.9, 0.12), (160, 125, 80), fine=3.5), *cases)


@cache
def spill() -> Sprite:
    pools = ((0, 0, 0.55), (0.55, 0.15, 0.35), (-0.45, -0.2, 0.3), (0.2, -0.4, 0.3))
    puddle = join(*(lathe([(r, 0), (0, 0.004)], (150, 60, 10), 1.0, FINE).moved(x, y) for x, y, r in pools))
    return VIEW.sprite(puddle.moved(-1.2, 0.9))


@cache
def fence(*, front: bool) -> Sprite:
    left, near, right, far = CELL
    runs = (
        [(left, near, right, near), (right, near, right, far)]
        if front
        else [(left, near, left, far), (left, far, right, far)]
    )
    parts = []
    for x1, y1, x2, y2 in runs:
        for bar, (x, y) in enumerate(np.linspace((x1, y1), (x2, y2), 13)):
            radius, colour = (0.035, _YELLOW) if bar % 12 == 0 else (0.002, (110, 110, 110))
            parts.append(rod((x, y, 0), (x, y, 1.1), radius, colour, fine=FINE))
        parts += [rod((x1, y1, z), (x2, y2, z), 0.018, _YELLOW, fine=FINE) for z in (0.1, 1.05)]
    return VIEW.sprite(join(*parts))


@cache
def conveyor() -> Sprite:
    belt = block((7.0, 0.4, 0.14), _STEEL, 0.015, 0.7, fine=7)
    x, y, z = belt.points.T
    belt.paint((z > 0.13) & (np.abs(y) < 0.16), (58, 72, 98))
    belt.paint((z > 0.13) & (np.abs(y) < 0.16) & (x % 0.08 < 0.01), (36, 44, 60))
    legs = (rod((x, y, 0), (x, y, 0.78), 0.025, _STEEL, 0.7, 7) for x in (-2.4, -0.8, 0.8, 2.4) for y in (-0.15, 0.15))
    return VIEW.sprite(join(belt.moved(z=BELT_HEIGHT - 0.14), *legs).moved(0, BELT_Y))


@cache
def hall() -> Pixels:
    rng = np.random.default_rng(2)
    floor = np.full((1100, 1800, 3), (150, 152, 146), np.float32)  # 100 pixels a metre, from x = -9 and y = 6.
    floor[::200], floor[:, ::200] = 118, 118
    floor[550:660] = (120, 150, 96)
    floor[545:552], floor[658:665] = (40, 195, 235), (40, 195, 235)
    left, near, right, far = (round(100 * metres) for metres in CELL)
    floor[600 - far : 600 - near, 900 + left : 900 + right] = (112, 116, 124)
    floor *= 1 + mottle(rng, floor.shape, {1: 0.015, 12: 0.012, 90: 0.025})
    image = VIEW.lay(as_pixels(floor), [(-9, 6, 0), (9, 6, 0), (9, -5, 0), (-9, -5, 0)])
    wall = np.full((400, 2200, 3), (206, 208, 204), np.float32)
    wall[310:] = (150, 105, 60)
    wall *= 1 + 0.04 * np.sin(np.arange(2200) / 4)[:, None] + mottle(rng, wall.shape, {80: 0.015})
    wall[190:, 930:1030], wall[215:270, 955:1005] = (96, 92, 90), (205, 190, 170)
    VIEW.lay(as_pixels(wall), [(-11, 6, 4), (11, 6, 4), (11, 6, 0), (-11, 6, 0)], image)

    tank = lathe([(0.2, 0.25), (0.7, 0.55), (0.7, 2.1), (0.45, 2.35), (0, 2.42)], _STEEL, 1.0, 3)
    tank.paint(np.abs(tank.points[:, 2] - 1.5) < 0.07, (30, 90, 160))
    panel = block((0.9, 0.5, 1.6), (215, 216, 210), 0.03, 0.3, fine=3.5)
    x, y, z = panel.points.T
    panel.paint((y < -0.24) & (np.abs(x) < 0.28) & (np.abs(z - 1.25) < 0.17), (30, 70, 110), 1.0)
    fixtures = [
        join(
            rod((-8, 5.0, 0.5), (-2.2, 5.0, 0.5), 0.07, _STEEL, 1.0, 3), *(tank.moved(x, 4.6) for x in (-6, -4.3, -2.6))
        ),
        panel.moved(-0.7, 3.6),
        pallet((190, 145, 95), 3).moved(-4.3, 1.7),
        pallet((190, 145, 95), 2).moved(3.4, 1.8),
    ]
    for sprite in (fence(front=False), *map(VIEW.sprite, fixtures)):
        sprite.draw(image)
    return image
