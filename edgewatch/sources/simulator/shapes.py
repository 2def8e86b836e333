"""Solid things as dense clouds of coloured surface points. Metres; x runs along a thing, z up."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from edgewatch.core.types import Floats

Colour = tuple[float, float, float]
"""Red, green and blue, 0 to 255."""
Vector = tuple[float, float, float]
Bend = Callable[[Floats, Floats, Floats], tuple[Any, Any, Any]]

PAINT: Colour = (-1, -1, -1)
"""Stands for a colour that is chosen when the thing is drawn."""
SPACING = 0.025


@dataclass(frozen=True, eq=False)
class Solid:
    """A thing's surface as a cloud of coloured points."""

    points: Floats
    normals: Floats
    finish: Floats
    """(points, 4): colour, then gloss from 0 to 1."""

    def moved(self, x: float = 0, y: float = 0, z: float = 0) -> Solid:
        return replace(self, points=transform(self.points, np.eye(3), (x, y, z)))

    def turned(self, degrees: float, axis: str = "z") -> Solid:
        a, b = {"x": (1, 2), "y": (2, 0), "z": (0, 1)}[axis]
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        turn = np.eye(3, dtype=np.float32)
        turn[[a, a, b, b], [a, b, a, b]] = cos, sin, -sin, cos
        return replace(self, points=transform(self.points, turn), normals=transform(self.normals, turn))

    def paint(self, where: Any, colour: Colour, gloss: float = 0.0) -> None:
        self.finish[where] = (*colour, gloss)


def transform(points: ArrayLike, matrix: Floats, shift: ArrayLike = (0, 0, 0)) -> Floats:
    """`points @ matrix + shift`, without waking the thread pool of BLAS for three columns."""
    rows = np.asarray(points, np.float32).reshape(1, -1, 3)
    return np.asarray(cv2.transform(rows, np.column_stack([matrix.T, shift])), np.float32).reshape(-1, 3)


def join(*shapes: Solid) -> Solid:
    return Solid(*(np.concatenate([getattr(s, part) for s in shapes]) for part in ("points", "normals", "finish")))


def cloud(points: Floats, normals: Floats, colour: Colour, gloss: float = 0.0) -> Solid:
    points, normals = (np.asarray(part, np.float32).reshape(-1, 3) for part in (points, normals))
    unit = normals / (np.sqrt(np.einsum("ij,ij->i", normals, normals))[:, None] + np.float32(1e-12))
    return Solid(points, unit, np.tile(np.array([*colour, gloss], np.float32), (len(points), 1)))


def block(
    size: Vector, colour: Colour, radius: float = 0.02, gloss: float = 0.0, bend: Bend | None = None, fine: float = 1.0
) -> Solid:
    """A box with rounded edges and no underside, standing on the origin. `fine` scales the density of points."""
    half = np.array(size, np.float32) / 2
    inner = np.maximum(half - np.float32(radius), 0)
    faces = []
    for axis, side in ((0, 1), (0, -1), (1, 1), (1, -1), (2, 1)):
        a, b = (axis + 1) % 3, (axis + 2) % 3
        across, along = (np.linspace(-half[i], half[i], int(size[i] * fine / SPACING) + 3) for i in (a, b))
        grid = np.empty((len(across), len(along), 3), np.float32)
        grid[..., axis], grid[..., a], grid[..., b] = side * half[axis], across[:, None], along
        core = np.minimum(np.maximum(grid, -inner), inner)
        out = grid - core
        grid = core + out * (radius / np.sqrt(np.einsum("ijk,ijk->ij", out, out)))[..., None]
        grid[..., 2] += half[2]
        if bend:
            grid = np.stack(bend(grid[..., 0], grid[..., 1], grid[..., 2]), axis=-1)
            out = side * np.cross(np.gradient(grid, axis=0), np.gradient(grid, axis=1))
        faces.append(cloud(grid, out, colour, gloss))
    return join(*faces)


def lathe(outline: Sequence[tuple[float, float]], colour: Colour, gloss: float = 0.0, fine: float = 1.0) -> Solid:
    """An outline of (radius, height), from the bottom up, spun around the z axis."""
    radii, heights = np.transpose(outline)
    travelled = np.append(0, np.cumsum(np.hypot(np.diff(radii), np.diff(heights))))
    steps = np.linspace(0, travelled[-1], int(travelled[-1] * fine / SPACING) + 3)
    radius, z = (np.interp(steps, travelled, part)[:, None] for part in (radii, heights))
    angle = np.linspace(0, 2 * np.pi, int(2 * np.pi * radii.max() * fine / SPACING) + 6)
    outward, upward = np.gradient(z, axis=0), -np.gradient(radius, axis=0)
    points = np.stack(np.broadcast_arrays(radius * np.cos(angle), radius * np.sin(angle), z), axis=-1)
    normals = np.stack(np.broadcast_arrays(outward * np.cos(angle), outward * np.sin(angle), upward), axis=-1)
    return cloud(points, normals, colour, gloss)


def ball(radius: float, colour: Colour, gloss: float = 0.0, fine: float = 1.0) -> Solid:
    angles = np.linspace(0, np.pi, 12)
    return lathe(list(zip(radius * np.sin(angles), -radius * np.cos(angles), strict=True)), colour, gloss, fine)


def rod(start: Vector, end: Vector, radius: float, colour: Colour, gloss: float = 0.0, fine: float = 1.0) -> Solid:
    x, y, z = np.subtract(end, start)
    length = math.hypot(x, y, z)
    upright = lathe([(0, -radius / 2), (radius, 0), (radius, length), (0, length + radius / 2)], colour, gloss, fine)
    leaning = upright.turned(math.degrees(math.atan2(math.hypot(x, y), z)), "y")
    return leaning.turned(math.degrees(math.atan2(y, x))).moved(*start)
