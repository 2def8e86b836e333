"""How large and how long to train. All of it follows from the labels."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from edgewatch.core.geometry import box_areas, iou
from edgewatch.core.types import Floats, Size
from edgewatch.inference.embedder import Embedder, size_for
from edgewatch.review.examples import Example
from edgewatch.training.perspective import Perspective, fit_perspective

_VIEWS_A_FRAME, _STEPS_A_VIEW, _MOST_STEPS = 12, 10, 6000
_SMALL_OBJECT, _GOOD_OBJECT = 22, 30
"""In pixels. Under the first, neighbours come to share their cells."""
_LARGE_OBJECT = 160
"""In pixels. Past it, a cell at the centre no longer sees the edges."""
_MOST_INPUT_PIXELS = 1280 * 720
_WINDOW_PIXELS = (256 * 256, 640 * 400)
_LEAST_VIEW_PIXELS, _MOST_VIEW_PIXELS = 11e6, 130e6


@dataclass(frozen=True)
class TrainingPlan:
    """The sizes and the length of one training."""

    input_size: Size
    window: Size
    """Of one view."""
    views: int
    steps: int
    unit: float
    """A typical object's size in pixels."""
    perspective: Perspective
    same_object_iou: float

    def unit_at(self, points_xy: Floats) -> Floats:
        return self.unit * self.perspective(points_xy)


def make_plan(examples: Sequence[Example], classes: Collection[str], embedder: Embedder) -> TrainingPlan:
    """`classes` are the ones whose objects the model must be able to see."""
    names = np.array([name for example in examples for name in example.truth.labels])
    sides = np.sqrt(np.concatenate([box_areas(example.truth.xyxy) for example in examples]))
    by_class = [sides[names == name] for name in classes]
    newest = max(examples, key=lambda example: example.time)
    input_size = _input_size(newest.picture.size_wh, by_class, embedder)

    pixels, frames = math.prod(input_size), len(examples)
    budget = np.clip(min(_VIEWS_A_FRAME * frames * pixels, 60e6 + 35e3 * frames), _LEAST_VIEW_PIXELS, _MOST_VIEW_PIXELS)
    window_pixels = np.clip(budget / (2 * frames), *_WINDOW_PIXELS)
    whole = embedder.card.input_size or pixels <= window_pixels
    window = input_size if whole else size_for(input_size, window_pixels, embedder.card.size_multiple)
    # Tiny pictures would otherwise get thousands of views each.
    views = min(round(budget / math.prod(window)), _VIEWS_A_FRAME * 4 * (frames + 1))
    unit = float(np.median(np.concatenate(by_class))) * math.sqrt(pixels)
    return TrainingPlan(
        input_size,
        window,
        views,
        min(_STEPS_A_VIEW * views, _MOST_STEPS),
        max(unit, 4.0),
        fit_perspective(examples),
        _same_object_iou(examples),
    )


def _same_object_iou(examples: Sequence[Example]) -> float:
    """A little more than labelled neighbours usually overlap: any looser, and one object is counted twice."""
    overlaps = (iou(example.truth.xyxy, example.truth.xyxy) for example in examples)
    nearest = np.concatenate([(pairs - np.eye(len(pairs))).max(axis=1, initial=0) for pairs in overlaps])
    return float(np.clip(np.quantile(nearest, 0.9) + 0.1, 0.38, 0.6))


def _input_size(source_wh: Size, sides_by_class: Sequence[Floats], embedder: Embedder) -> Size:
    """Novelty's size, so that the two share one pass, unless objects would be too small or too large at it."""
    shared = embedder.input_size(source_wh)
    pixels = math.prod(shared)
    small = min(np.quantile(sides, 0.2) for sides in sides_by_class) * math.sqrt(pixels)
    large = max(np.quantile(sides, 0.8) for sides in sides_by_class) * math.sqrt(pixels)
    if embedder.card.input_size:
        return shared
    if small < _SMALL_OBJECT:
        limit = min(_MOST_INPUT_PIXELS, 4 * math.prod(source_wh))
        return size_for(
            source_wh, min(pixels * float(_GOOD_OBJECT / small) ** 2, max(limit, pixels)), embedder.card.size_multiple
        )
    if (shrink := max(0.75 * _LARGE_OBJECT / large, _GOOD_OBJECT / small)) < 0.75:
        return size_for(source_wh, pixels * shrink**2, embedder.card.size_multiple)
    return shared
