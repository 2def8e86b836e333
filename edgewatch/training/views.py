"""Altered copies of checked frames, so that a few labels teach what the same things look like on another day."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edgewatch.core.geometry import as_boxes, box_areas, centres, intersections, to_pixels
from edgewatch.core.pictures import resize
from edgewatch.core.types import Floats, Pixels, Size
from edgewatch.datasets.augment import random_light
from edgewatch.review.examples import Example
from edgewatch.training.perspective import Perspective

_ZOOM = 0.22
"""Either way, as a logarithm."""
_MIRRORED, _CROWDED = 0.15, 0.6
"""Shares of the views. Few are mirrored, because a fixed camera's boxes and shadows lean one way."""
_PASTED_AT_HOME, _PASTED_ANYWHERE = 0.3, 0.3
_MOST_HIDDEN = 0.5
_MOST_PASTED = 30


@dataclass(frozen=True, eq=False)
class BoxedImage:
    """A picture and its boxes, in its own pixels."""

    image: Pixels
    xyxy: Floats
    names: list[str]


@dataclass(frozen=True, eq=False)
class Cutout:
    """A labelled thing, cut out for pasting into other frames."""

    example_id: str
    name: str
    xyxy: Floats
    pixels: Pixels


@dataclass(frozen=True, eq=False)
class AugmentedView:
    """A shifted, zoomed and relit window on a checked frame."""

    example: Example
    scene: BoxedImage
    scale: Floats
    offset: Floats
    """What lies at the fractions f of the example's frame is at the pixel f * scale + offset."""
    drawn_from: frozenset[str]
    """The ids of the examples that it shows any part of."""


def boxed_image_of(example: Example, size_wh: Size) -> BoxedImage:
    boxes = example.truth
    return BoxedImage(example.picture.bgr(size_wh), to_pixels(boxes.xyxy, size_wh), boxes.labels)


def cut_out(example: Example, size_wh: Size) -> list[Cutout]:
    """The labelled things that are whole in the frame and hold no other."""
    scene = boxed_image_of(example, size_wh)
    middles = centres(scene.xyxy)
    cutouts = []
    for name, box in zip(scene.names, scene.xyxy.round(), strict=True):
        left, top, right, bottom = box.astype(int)
        alone = ((middles > box[:2]) & (middles < box[2:])).all(axis=1).sum() == 1
        if alone and 0 < left < right - 3 and 0 < top < bottom - 3 and right < size_wh[0] and bottom < size_wh[1]:
            cutouts.append(Cutout(example.id, name, box, scene.image[top:bottom, left:right].copy()))
    return cutouts


def make_view(
    example: Example,
    scene: BoxedImage,
    cutouts: Sequence[Cutout],
    window_wh: Size,
    perspective: Perspective,
    rng: np.random.Generator,
) -> AugmentedView:
    """A window on the frame, crowded with some of `cutouts`, zoomed, shifted, perhaps mirrored, and relit."""
    size, window = np.array(scene.image.shape[1::-1]), np.array(window_wh)
    focus = _choose_focus(example, scene, rng)
    pasted = []
    if cutouts and rng.random() < _CROWDED:
        count = rng.integers(1, 1 + min(_MOST_PASTED, 3 * len(cutouts)))
        pasted = [cutouts[index] for index in rng.integers(len(cutouts), size=count)]
        scene = _crowd(scene, pasted, perspective, rng)

    zoom = np.exp(rng.uniform(-_ZOOM, _ZOOM) + rng.uniform(-0.06, 0.06, 2))
    slack = window - size * zoom
    offset = (window * rng.uniform(0.3, 0.7, 2) - focus * zoom).clip(np.minimum(slack, 0), np.maximum(slack, 0))
    offset += rng.uniform(-8, 8, 2)
    if rng.random() < _MIRRORED:
        zoom[0], offset[0] = -zoom[0], window[0] - offset[0]
    # OpenCV counts from the middle of the first pixel, boxes from its corner.
    move = np.c_[np.diag(zoom), offset + (zoom - 1) / 2]
    image = np.asarray(cv2.warpAffine(scene.image, move, window_wh, borderMode=cv2.BORDER_REPLICATE), np.uint8)
    xyxy = as_boxes(np.sort(scene.xyxy.reshape(-1, 2, 2) * zoom + offset, axis=1))
    drawn_from = frozenset({example.id, *(cutout.example_id for cutout in pasted)})
    return AugmentedView(example, BoxedImage(_weather(image, rng), xyxy, scene.names), size * zoom, offset, drawn_from)


def _choose_focus(example: Example, scene: BoxedImage, rng: np.random.Generator) -> Floats:
    """Mostly a labelled thing, each class as often as any other, and otherwise any checked spot."""
    if scene.names and rng.random() < 0.7:
        of_one_class = np.array(scene.names) == rng.choice(np.unique(scene.names))
        return rng.choice(centres(scene.xyxy[of_one_class]))
    area = rng.choice(to_pixels(example.areas, (scene.image.shape[1], scene.image.shape[0])))
    return area[:2] + rng.random(2) * (area[2:] - area[:2])


def _crowd(
    scene: BoxedImage, cutouts: Sequence[Cutout], perspective: Perspective, rng: np.random.Generator
) -> BoxedImage:
    """Frames are often labelled while a place is quiet, and then the model must count it full."""
    image, xyxy, names = scene.image.copy(), scene.xyxy, list(scene.names)
    frame = np.array(image.shape[1::-1])
    for cutout in cutouts:
        for box in _places(cutout, frame, perspective, rng):
            hidden = intersections(box, xyxy)[0] / np.minimum(box_areas(xyxy), box_areas(box))
            if box.min() >= 0 and (box[2:] <= frame).all() and hidden.max(initial=0) <= _MOST_HIDDEN:
                _paste(image, cutout.pixels, box)
                xyxy = np.vstack([xyxy, as_boxes(box)])
                names.append(cutout.name)
                break
    return BoxedImage(image, xyxy, names)


def _places(cutout: Cutout, frame: Floats, perspective: Perspective, rng: np.random.Generator) -> Iterator[Floats]:
    """Boxes to try: perhaps its own, then mostly ones near it, at about the size that it would have there."""
    if rng.random() < _PASTED_AT_HOME:
        yield cutout.xyxy
    home, own_size = centres(cutout.xyxy[None])[0], cutout.xyxy[2:] - cutout.xyxy[:2]
    anywhere = rng.random() < _PASTED_ANYWHERE
    for _ in range(4):
        middle = frame * rng.random(2) if anywhere else home + own_size * rng.uniform(-1.5, 1.5, 2)
        size = own_size * perspective(middle / frame) / perspective(home / frame) * np.exp(rng.uniform(-0.2, 0.25))
        yield np.r_[middle - size.clip(2) / 2, middle + size.clip(2) / 2].round()


def _paste(image: Pixels, pixels: Pixels, box: Floats) -> None:
    """With round, soft corners, which leaves no edge for the model to learn."""
    left, top, right, bottom = box.astype(int).tolist()
    x, y = np.abs(np.linspace(-1, 1, right - left)), np.abs(np.linspace(-1, 1, bottom - top))[:, None]
    alpha = ((1.05 - np.cbrt(x**3 + y**3)) * 5).clip(0, 1).astype(np.float32)
    place = image[top:bottom, left:right]
    place[:] = cv2.blendLinear(resize(pixels, (right - left, bottom - top)), place, alpha, 1 - alpha)


def _weather(image: Pixels, rng: np.random.Generator) -> Pixels:
    """Another exposure, haze or glare, another white balance, and at times a softer focus."""
    haze = rng.uniform(-0.15, 0.6) * (rng.random() < 0.6)
    saturation = rng.uniform(0.6, 1.3)
    colours = np.exp(rng.normal(0, 0.04, (3, 1))) * (saturation * np.eye(3) + (1 - saturation) / 3) * (1 - haze)
    lit = cv2.transform(random_light(image, rng), np.c_[colours, np.full(3, haze * rng.uniform(100, 220))])
    return np.asarray(cv2.GaussianBlur(lit, (0, 0), rng.uniform(0.4, 0.9)) if rng.random() < 0.25 else lit, np.uint8)
