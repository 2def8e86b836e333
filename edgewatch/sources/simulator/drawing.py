"""A fixed camera that turns shapes into sprites, with their shading and their shadows."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgewatch.core.types import Box, Floats, Pixels, Size
from edgewatch.sources.simulator.shapes import Colour, Solid, Vector, transform

SIZE_WH: Size = (960, 540)
_SUPERSAMPLING = 2
_INDEX_RANGE = 2.0**24
_SKY = np.array([205, 220, 240], np.float32)
_SNOW = (246, 248, 253, 0)


@dataclass(frozen=True, eq=False)
class Sprite:
    """Pixels to lay over a picture at `corner`: picture * through + colour."""

    corner: tuple[int, int]
    colour: Pixels
    through: Pixels
    paint: Pixels
    """How brightly the chosen paint shows in each pixel."""
    box: Box
    """Around the thing itself, without its shadow, in pixels."""
    depth: float

    def painted(self, colour: Colour) -> Sprite:
        paint = cv2.transform(self.paint, np.diag(colour[::-1]) / 200)
        return replace(self, colour=np.asarray(cv2.add(self.colour, paint), np.uint8))

    def draw(self, image: Pixels) -> None:
        (x, y), (height, width) = self.corner, self.colour.shape[:2]
        behind = image[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)]
        if behind.size:
            part = (
                slice(max(-y, 0), max(-y, 0) + behind.shape[0]),
                slice(max(-x, 0), max(-x, 0) + behind.shape[1]),
            )
            behind[:] = cv2.add(cv2.multiply(behind, self.through[part], scale=1 / 255), self.colour[part])


@dataclass(frozen=True)
class View:
    eye: Vector
    target: Vector
    focal_length: float
    light: Vector
    """Towards the sun or the lamps."""
    shadow: float = 0.5

    @cached_property
    def _axes(self) -> Floats:
        forward = _unit(np.subtract(self.target, self.eye))
        right = _unit(np.cross(forward, (0, 0, 1)))
        return np.stack([right, np.cross(forward, right), forward], axis=1).astype(np.float32)

    def project(self, points: Floats | list[Vector]) -> tuple[Floats, Floats]:
        """(points, 2) pixel positions, and each point's depth."""
        x, y, depth = transform(points, self._axes, -np.array(self.eye) @ self._axes).T
        scale = self.focal_length / depth
        return np.array([x * scale + SIZE_WH[0] / 2, y * scale + SIZE_WH[1] / 2]).T, depth

    def lay(self, texture: Pixels, corners: list[Vector], image: Pixels | None = None) -> Pixels:
        """A flat texture in perspective, over `image` if given. `corners` run clockwise from its top left."""
        height, width = texture.shape[:2]
        own = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
        warp = cv2.getPerspectiveTransform(own, self.project(corners)[0].copy())
        border = cv2.BORDER_REFLECT if image is None else cv2.BORDER_TRANSPARENT
        return np.asarray(cv2.warpPerspective(texture, warp, SIZE_WH, dst=image, borderMode=border), np.uint8)

    def sprite(self, shape: Solid, *, snowy: bool = False, floor: float = 0.0) -> Sprite:
        """`floor` is the height on which the shadow falls."""
        position, depth = self.project(shape.points)
        sparse = shape.points[::3].copy()
        cast = _flattened(sparse, self.light, floor)
        beneath = _flattened(sparse, (0, 0, 1), floor)
        shadows = [self.project(cast)[0], self.project(beneath)[0][sparse[:, 2] < floor + 0.6]]
        low = np.floor(np.min([_extent(part)[0] for part in (position, *shadows) if len(part)], axis=0)) - 6
        high = np.ceil(np.max([_extent(part)[1] for part in (position, *shadows) if len(part)], axis=0)) + 6
        width, height = (high - low).astype(int)

        # Each pixel keeps its nearest point, whose index rides in the low digits of its depth.
        nearest = np.full((height * _SUPERSAMPLING, width * _SUPERSAMPLING), np.inf)
        column, row = ((position - low) * _SUPERSAMPLING).astype(np.intp).T
        keys = np.floor(depth.astype(np.float64) * 200) * _INDEX_RANGE + np.arange(len(depth))
        np.minimum.at(nearest.reshape(-1), row * nearest.shape[1] + column, keys)
        closed = cv2.erode(nearest, np.ones((2, 2), np.uint8))
        hit = closed < 1e300
        layers = np.zeros((*hit.shape, 5), np.float32)
        layers[hit] = self._shade(shape, closed[hit].astype(np.int64) % int(_INDEX_RANGE), snowy)
        lit, cover = (
            cv2.resize(part, (width, height), interpolation=cv2.INTER_AREA)
            for part in (layers[..., :4], layers[..., 4])
        )

        through = 1 - cover.astype(np.float32)
        for points, blur, darkness in zip(shadows, (1.0, 2.0), (self.shadow, 0.6), strict=True):
            mask = np.zeros((height, width), np.float32)
            column, row = (points - low).astype(np.intp).T
            mask[row, column] = darkness
            through = through - through * cv2.GaussianBlur(cv2.dilate(mask, np.ones((2, 2), np.uint8)), (0, 0), blur)
        (left, top), (right, bottom) = _extent(position).tolist()
        return Sprite(
            (int(low[0]), int(low[1])),
            as_pixels(lit[..., 2::-1]),
            as_pixels(np.dstack([through * 255] * 3)),
            as_pixels(np.dstack([lit[..., 3] * 200] * 3)),
            (left, top, right, bottom),
            float(self.project(beneath[::20])[1].mean()),
        )

    def _shade(self, shape: Solid, index: NDArray[np.int64], snowy: bool) -> Floats:
        """(points, 5): red, green, blue, the share of the chosen paint, and 1."""
        normals, finish, points = shape.normals[index], shape.finish[index], shape.points[index]
        if snowy:
            finish[normals[:, 2] > 0.72] = _SNOW
        light, to_eye = _unit(np.array(self.light)), _unit(np.array(self.eye) - points[::20].mean(axis=0))
        facing, sunlit, glinting = transform(normals, np.column_stack([to_eye, light, _unit(light + to_eye)])).T
        gloss = finish[:, 3]
        diffuse = 0.42 + 0.16 * normals[:, 2] + 0.55 * sunlit.clip(0)
        diffuse *= (0.7 + 0.5 * points[:, 2]).clip(0.7, 1)
        mirrored_up = 2 * facing * normals[:, 2] - to_eye[2]
        reflection = gloss * (0.1 + 0.55 * (1 - np.abs(facing)) ** 3) * (0.5 + 2.5 * mirrored_up).clip(0.15, 1)
        glint = gloss * 150 * glinting.clip(0.5) ** 40
        diffuse *= 1 - reflection
        colour = finish[:, :3].clip(0) * diffuse[:, None] + reflection[:, None] * _SKY + glint[:, None]
        return np.column_stack([colour, (finish[:, 0] < 0) * diffuse, np.ones(len(index))])


def mottle(rng: np.random.Generator, shape_hw: tuple[int, ...], strengths: dict[int, float]) -> Floats:
    """(height, width, 1) of noise about 0, as the sum of a strength for each size of grain in pixels."""
    height, width = shape_hw[:2]
    total = np.zeros((height, width), np.float32)
    for grain, strength in strengths.items():
        coarse = rng.standard_normal((math.ceil(height / grain), math.ceil(width / grain)), np.float32)
        total += strength * cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    return total[..., None]


def _flattened(points: Floats, along: Vector, floor: float) -> Floats:
    slope = np.array(along) / along[2]
    return transform(points, np.eye(3) - np.outer((0, 0, 1), slope), slope * floor)


def _extent(positions: Floats) -> Floats:
    x, y = positions.T
    return np.array([(x.min(), y.min()), (x.max(), y.max())])


def _unit(vector: Floats) -> Floats:
    return (vector / np.linalg.norm(vector)).astype(np.float32)


def as_pixels(image: ArrayLike) -> Pixels:
    return np.ascontiguousarray(np.round(np.asarray(image)).clip(0, 255), np.uint8)
