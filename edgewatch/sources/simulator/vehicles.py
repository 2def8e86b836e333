"""Cars and the snowplough, each heading along x."""

from functools import cache

import numpy as np

from edgewatch.core.types import Floats
from edgewatch.sources.simulator.shapes import PAINT, Colour, Solid, block, join, lathe, rod

GLASS: Colour = (22, 30, 38)
RUBBER: Colour = (24, 24, 26)
STEEL: Colour = (185, 188, 192)
# Length, height of the body and of the cabin, and where the cabin's foot and its roof begin and end.
CAR_MODELS = {
    "saloon": (4.55, 0.76, 0.50, (-1.65, 1.15), (-0.95, 0.35)),
    "hatchback": (4.0, 0.78, 0.53, (-1.92, 1.1), (-1.45, 0.3)),
    "estate": (4.5, 0.9, 0.56, (-2.17, 1.1), (-1.85, 0.45)),
}


def _wheels(axles: tuple[float, ...], track: float, radius: float) -> Solid:
    wheel = lathe([(0, -0.12), (radius, -0.12), (radius, 0.12), (0, 0.12)], RUBBER)
    x, y, _ = wheel.points.T
    reach = np.hypot(x, y) / radius
    wheel.paint((reach < 0.66) & ((reach > 0.56) | (reach < 0.2) | (np.sin(5 * np.arctan2(y, x)) > -0.2)), STEEL, 0.4)
    return join(*(wheel.turned(90, "x").moved(axle, side * track / 2, radius) for axle in axles for side in (-1, 1)))


@cache
def car(model: str) -> Solid:
    length, height, *_ = CAR_MODELS[model]
    half, axles = length / 2, (0.8 - length / 2, length / 2 - 0.85)

    def streamline(x: Floats, y: Floats, z: Floats) -> tuple[Floats, Floats, Floats]:
        bonnet = 1 - 0.2 * ((x - 0.7) / (half - 0.7)).clip(0) ** 2 - 0.06 * (y / 0.9) ** 2
        return (
            x * (1 - 0.05 * (y / 0.9) ** 2),
            y * (1 - 0.12 * (x / half) ** 4) * (1 - 0.1 * (z - 0.3) ** 2),
            z * bonnet,
        )

    body = block((length, 1.82, height), PAINT, 0.17, 1.0, streamline).moved(z=0.19)
    (x, y, z), top = body.points.T, height + 0.19
    side, front, back = np.abs(y), x > half - 0.36, x < 0.22 - half
    body.paint((side > 0.8) & ((np.abs(x + 0.25) < 0.015) | (np.abs(x - 0.85) < 0.015)), (40, 40, 42))
    body.paint(z < 0.29, (32, 32, 34))
    body.paint(front & (side < 0.42) & (z > top - 0.4) & (z < top - 0.24), RUBBER)
    body.paint(front & (side < 0.62) & (z < 0.42), RUBBER)
    body.paint(front & (side > 0.46) & (z > top - 0.35) & (z < top - 0.2), (235, 240, 245), 1.0)
    body.paint(back & (side > 0.42) & (z > top - 0.26) & (z < top - 0.11), (170, 16, 18), 0.8)
    body.paint((front | back) & (side < 0.26) & (np.abs(z - np.where(front, 0.45, 0.62)) < 0.055), (238, 236, 220))
    for axle in axles:
        body.paint((side > 0.6) & (np.hypot(x - axle, z - 0.33) < 0.41), (10, 10, 10))
    mirrors = (block((0.12, 0.2, 0.12), PAINT, 0.05, 1.0).moved(0.75, y, top - 0.04) for y in (-0.96, 0.96))
    return join(body, _cabin(model).moved(z=top - 0.12), _wheels(axles, 1.62, 0.33), *mirrors)


def _cabin(model: str) -> Solid:
    _, _, height, foot, roof = CAR_MODELS[model]
    height += 0.12

    def taper(x: Floats, y: Floats, z: Floats) -> tuple[Floats, Floats, Floats]:
        up, along = (z / height) ** 1.25, x / 3.0 + 0.5
        rear, fore = (foot[end] + (roof[end] - foot[end]) * up for end in (0, 1))
        curved = rear + (fore - rear) * along + 0.12 * x * (0.6 - (y / 0.84) ** 2) / 1.5
        return curved, y * (1 - 0.24 * up), z * (1 - 0.1 * (x / 1.5) ** 2 - 0.05 * (y / 0.84) ** 2)

    # The windows are easiest to mark out before the taper. Both blocks list their points in one order.
    x, y, z = block((3.0, 1.68, height), PAINT, 0.09, fine=1.3).points.T
    cabin = block((3.0, 1.68, height), PAINT, 0.09, 1.0, taper, fine=1.3)
    band = (z > 0.14) & (z < height - 0.06)
    cabin.paint(band & ((np.abs(y) < 0.73) | ((np.abs(x) < 1.33) & (np.abs(x - 0.05) > 0.06))), GLASS, 1.0)
    return cabin


@cache
def snowplough() -> Solid:
    orange: Colour = (245, 120, 10)
    cab = block((1.9, 2.3, 1.9), orange, 0.18, 0.7, lambda x, y, z: (x - 0.1 * z * (x > 0) * x, y, z))
    x, y, z = cab.points.T
    cab.paint((z > 1.0) & (z < 1.68) & (((np.abs(y) < 0.98) & (x > 0)) | (np.abs(x) < 0.6)), GLASS, 1.0)
    hopper = block((3.7, 2.3, 1.5), orange, 0.05, 0.4, lambda x, y, z: (x, y * (0.65 + 0.24 * z), z))
    x, y, z = hopper.points.T
    hopper.paint(np.abs(x % 0.75 - 0.37) < 0.04, (170, 75, 5))
    hopper.paint((z > 1.48) & (np.abs(x) < 1.7) & (np.abs(y) < 1.0), (150, 118, 92))
    blade = block((0.12, 3.3, 1.15), (250, 200, 20), 0.04, 0.5, lambda x, y, z: (x + 0.9 * (z - 0.55) ** 2, y, z))
    _, y, z = blade.points.T
    blade.paint((y + z) % 0.6 < 0.3, RUBBER)
    return join(
        block((5.8, 1.9, 0.45), (35, 35, 38)).moved(-0.1, 0, 0.5),
        cab.moved(1.9, 0, 0.8),
        hopper.moved(-1.1, 0, 1.0),
        blade.turned(-22).moved(3.7),
        rod((2.7, 0, 0.7), (3.6, 0, 0.5), 0.1, RUBBER),
        block((0.3, 1.3, 0.16), (255, 215, 60), 0.06, 1.0).moved(1.8, 0, 2.7),
        _wheels((-2.1, -0.95, 1.8), 2.1, 0.52),
    )
