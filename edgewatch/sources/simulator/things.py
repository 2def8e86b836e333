"""People, plants and the odd things that turn up."""

from functools import cache

import numpy as np

from edgewatch.sources.simulator.shapes import PAINT, Colour, Solid, Vector, ball, block, cloud, join, lathe, rod

SKIN: Colour = (214, 165, 135)
BARK: Colour = (78, 64, 52)


@cache
def person(stride: float, *, helmet: bool = False, fine: float = 1.0) -> Solid:
    """Walking along x in a coat of `PAINT`. `stride` is how far the left foot is ahead."""
    trousers: Colour = (38, 46, 70)
    head = ball(0.115, SKIN, fine=fine)
    x, y, z = head.points.T
    head.paint((x > 0) & (np.hypot(np.abs(y) - 0.04, z + 0.005) < 0.016), (45, 32, 28))
    head.paint((x > 0) & (np.abs(y) < 0.03) & (np.abs(z + 0.065) < 0.008), (150, 85, 75))
    head.paint(z > (0.01 if helmet else 0.03 + 0.9 * x.clip(None, 0)), (40, 90, 190) if helmet else (52, 38, 28))
    torso = block((0.25, 0.36, 0.62), PAINT, 0.11, 0, lambda x, y, z: (x, y * (0.9 + 0.45 * z), z), 1.2 * fine)
    parts = [torso.moved(z=0.88), rod((0, 0, 1.45), (0, 0, 1.58), 0.05, SKIN, fine=fine), head.moved(0.01, 0, 1.66)]
    for side in (-1, 1):
        foot = side * stride
        elbow, hand = (-0.04 - 0.4 * foot, 0.29 * side, 1.15), (0.14 - 0.7 * foot, 0.27 * side, 0.95)
        parts += [
            rod((0, 0.1 * side, 0.9), (foot / 2 + 0.04, 0.11 * side, 0.48), 0.088, trousers, fine=fine),
            rod((foot / 2 + 0.04, 0.11 * side, 0.48), (foot, 0.11 * side, 0.08), 0.065, trousers, fine=fine),
            block((0.27, 0.11, 0.09), (25, 22, 20), 0.04, fine=fine).moved(foot + 0.05, 0.11 * side),
            rod((0, 0.21 * side, 1.42), elbow, 0.055, PAINT, fine=fine),
            rod(elbow, hand, 0.04, SKIN if helmet else PAINT, fine=fine),
            ball(0.05, SKIN, fine=fine).moved(*hand).moved(z=-0.06),
        ]
    return join(*parts)


def _foliage(rng: np.random.Generator, centres: np.ndarray, radius: float, count: int, colour: Colour) -> Solid:
    """A clump of leaves around each centre. The leaves come in a random order, so any first part is evenly thin."""
    outward = rng.standard_normal((count, 3))
    outward /= np.linalg.norm(outward, axis=1, keepdims=True)
    clump, reach = rng.integers(len(centres), size=count), rng.uniform(0.3, 1.3, (count, 1)) ** 0.5
    leaves = cloud(centres[clump] + outward * radius * reach, outward + rng.normal(0, 0.5, (count, 3)), colour)
    leaves.finish[:, :3] *= rng.uniform(0.8, 1.2, (len(centres), 3))[clump] ** (1, 0.6, 0.6) * reach**1.5
    return leaves


def tree(seed: int, leaf: float, colour: Colour) -> Solid:
    """`leaf` runs from 0, bare, to 1."""
    rng = np.random.default_rng(seed)
    limbs, tips = [], []

    def grow(start: Vector, direction: np.ndarray, length: float, level: int) -> None:
        x, y, z = start + direction * length
        limbs.append(rod(start, (x, y, z), 0.14 * 0.5**level, BARK, fine=0.6))
        tips.append((x, y, z))
        for _ in range((4, 3, 3, 2, 0)[level]):
            turned = direction + rng.normal(0, 0.62, 3) * (1, 1, 0.3) + (0, 0, 0.15)
            grow((x, y, z), turned / np.linalg.norm(turned), length * 0.68, level + 1)

    grow((0, 0, 0), np.array([0.0, 0.0, 1.0]), 2.1, 0)
    return join(*limbs, _foliage(rng, np.array(tips[1:]), 0.6, round(60_000 * leaf**2), colour))


def hedge(length: float) -> Solid:
    rng = np.random.default_rng(0)
    centres = rng.uniform((-length / 2, -0.3, 0.3), (length / 2, 0.3, 1.15), (round(14 * length), 3))
    core = block((length, 0.8, 1.1), (24, 44, 22), 0.2, fine=0.7)
    return join(core, _foliage(rng, centres, 0.36, round(4000 * length), (72, 118, 54)))


def lamp_post() -> Solid:
    grey: Colour = (120, 126, 130)
    head = block((0.34, 0.9, 0.12), (200, 204, 208), 0.05).moved(0, -0.6, 5.0)
    return join(rod((0, 0, 0), (0, 0, 5.0), 0.055, grey, 0.4), rod((0, 0, 5.0), (0, -0.4, 5.05), 0.04, grey), head)


@cache
def balloon() -> Solid:
    outline = [(0.02, -0.85), (0.3, -0.55), (0.55, -0.15), (0.6, 0.1), (0.52, 0.38), (0.3, 0.58), (0, 0.65)]
    skin = lathe(outline, (240, 25, 95), 1.0).turned(18, "y").moved(0.25, 0, 1.95)
    return join(skin, rod((0, 0, 1.15), (-0.3, -0.3, 0.5), 0.012, (240, 240, 240)))


@cache
def skip() -> Solid:
    """A builder's skip, full of rubble."""
    tub = block((2.6, 1.7, 1.2), (245, 195, 20), 0.03, 0.3, lambda x, y, z: (x * (1 + 0.35 * z), y, z))
    x, y, z = tub.points.T
    tub.paint((np.abs(x % 0.9 - 0.45) < 0.04) & (z < 1.15), (170, 125, 10))
    tub.paint((z > 1.18) & (np.abs(x) < 1.7) & (np.abs(y) < 0.75), (60, 52, 46))
    rng = np.random.default_rng(0)
    rubble = (
        block((0.8, 0.3, 0.2), (shade, 0.7 * shade, 0.55 * shade)).turned(9 * shade).moved(x, y, 1.15)
        for x, y, shade in rng.uniform((-1.2, -0.4, 110), (1.2, 0.4, 220), (12, 3))
    )
    return join(tub, *rubble)


@cache
def tent() -> Solid:
    dome = block((2.6, 2.4, 1.5), (20, 175, 190), 0.1, 0.2, lambda x, y, z: (x, y * (1 - 0.62 * z), z))
    x, y, z = dome.points.T
    dome.paint((np.abs(x) > 1.25) & (np.abs(y) < 0.55 - 0.4 * z), (20, 30, 40))
    dome.paint(np.abs(np.abs(x) - 0.6) < 0.12, (250, 235, 90))
    return dome
