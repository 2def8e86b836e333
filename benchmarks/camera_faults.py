"""Faults, and things that are not faults, applied to real frames. Each maker draws its strength at random."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from edgewatch.core.pictures import decode_image, encode_jpeg
from edgewatch.core.types import Floats, Pixels

Change = Callable[[Pixels], Pixels | Floats]


def filmed(image: Pixels | Floats, rng: Generator) -> Pixels:
    """With fresh sensor noise and compression, which a real fault has too."""
    noise = 2 * rng.standard_normal((*image.shape[:2], 1), np.float32)
    return decode_image(encode_jpeg((image + noise).clip(0, 255).astype(np.uint8), 80))


def _blur(image: Pixels | Floats, share_of_width: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(image.astype(np.float32), (0, 0), share_of_width * image.shape[1]))


def _cloud(rng: Generator, cells: int = 4) -> Callable[[Pixels], Floats]:
    values = rng.random((cells, cells), np.float32)
    return lambda image: np.asarray(cv2.resize(values, image.shape[1::-1], interpolation=cv2.INTER_CUBIC))[..., None]


def _places(image: Pixels) -> tuple[Floats, Floats]:
    height, width = image.shape[:2]
    x, y = np.linspace(-0.5, 0.5, width, dtype=np.float32), np.linspace(-0.5, 0.5, height, dtype=np.float32)
    return x[None, :, None], y[:, None, None]


def covered(rng: Generator) -> Change:
    folds, colour = _cloud(rng), (rng.uniform(60, 200) * rng.uniform(0.8, 1.2, 3)).astype(np.float32)
    return lambda image: colour * (0.75 + 0.4 * folds(image))


def partly_covered(rng: Generator) -> Change:
    """35 to 65% of the frame, from the left, the right or below, with a slanting, soft edge."""
    cover, angle, edge = covered(rng), rng.uniform(0, np.pi), rng.uniform(-0.15, 0.15)

    def change(image: Pixels) -> Floats:
        x, y = _places(image)
        alpha = ((x * np.cos(angle) + y * np.sin(angle) - edge) * 25 + 0.5).clip(0, 1)
        return image * (1 - alpha) + cover(image) * alpha

    return change


def defocused(rng: Generator) -> Change:
    sigma = rng.uniform(0.005, 0.015)
    return lambda image: _blur(image, sigma)


def dirty(rng: Generator) -> Change:
    """A patchy film that scatters most of the light."""
    patches, sigma = _cloud(rng, 6), rng.uniform(0.008, 0.015)

    def change(image: Pixels) -> Floats:
        alpha = (0.4 + 0.9 * patches(image)).clip(0, 1)
        return image * (1 - alpha) + alpha * (0.8 * _blur(image, sigma) + 0.2 * image.mean())

    return change


def webbed(rng: Generator) -> Change:
    """Strands just in front of the lens, out of focus and lit by the camera's own lamp."""
    strands = rng.uniform(-0.3, 1.3, (30, 2, 2))

    def change(image: Pixels) -> Floats:
        web, size = np.zeros(image.shape[:2], np.float32), image.shape[1::-1]
        cv2.polylines(web, list((strands * size).astype(np.int32)), False, (1,), size[0] // 60)
        alpha = (1.3 * _blur(web, 0.008)).clip(0, 0.9)[..., None]
        return image * (1 - alpha) + 220 * alpha

    return change


def _warp(shift: Floats, degrees: float) -> Change:
    def change(image: Pixels) -> Pixels:
        height, width = image.shape[:2]
        matrix = np.asarray(cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1))
        matrix[:, 2] += shift * width
        return np.asarray(cv2.warpAffine(image, matrix, (width, height), borderMode=cv2.BORDER_REFLECT), np.uint8)

    return change


def shifted(rng: Generator) -> Change:
    """By 1 to 15% of the width, small shifts most often."""
    angle = rng.uniform(0, 2 * np.pi)
    return _warp(0.01 * 15 ** rng.random() * np.array([np.cos(angle), np.sin(angle)]), 0)


def turned(rng: Generator) -> Change:
    return _warp(rng.uniform(-0.02, 0.02, 2), rng.choice((-1, 1)) * rng.uniform(1.5, 4))


def dark(rng: Generator) -> Change:
    gain, floor = rng.uniform(0, 0.004), rng.uniform(0, 16)
    return lambda image: image * np.float32(gain) + np.float32(floor)


def frozen(rng: Generator) -> Change:
    """Not to be `filmed`."""
    first: list[Pixels] = []

    def change(image: Pixels) -> Pixels:
        first.append(image)
        return first[0]

    return change


def fog(rng: Generator) -> Change:
    """Thicker towards the top of the frame, which is farther away."""
    density = rng.uniform(1, 3)

    def change(image: Pixels) -> Floats:
        clear = np.exp(-density * (0.8 - _places(image)[1]))
        return image * clear + (1 - clear) * np.float32(min(1.4 * image.mean(), 210))

    return change


def infrared(rng: Generator) -> Change:
    """Grey, with foliage turned bright, and lit from the camera."""

    def change(image: Pixels) -> Floats:
        (x, y), (blue, green, red) = _places(image), np.split(image.astype(np.float32), 3, axis=2)
        grey = 0.6 * red + 0.4 * green + 4 * (green - np.maximum(red, blue)).clip(0)
        return np.repeat(grey * (1.2 - 1.6 * (x**2 + y**2)), 3, axis=2)

    return change


def headlights(rng: Generator) -> Change:
    """Two lamps with their glare, and the exposure turned down in answer."""
    left, top = rng.uniform(-0.3, 0.2), rng.uniform(0, 0.3)

    def change(image: Pixels) -> Floats:
        x, y = _places(image)
        return 0.6 * image + sum(500 / (1 + ((x - at) ** 2 + (y - top) ** 2) / 0.003) for at in (left, left + 0.1))

    return change
