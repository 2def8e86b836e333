"""On a fixed camera, where a thing is says much about how large it looks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgewatch.core.geometry import box_areas, centres
from edgewatch.core.types import Floats
from edgewatch.review.examples import Example

_PULL_TO_FLAT = 0.1
"""A few boxes close together show no slope."""


@dataclass(frozen=True, eq=False)
class Perspective:
    """How the size of things changes across a frame, as a plane."""

    middle: Floats
    slope: Floats

    def __call__(self, points_xy: Floats) -> Floats:
        """How many times its usual size a thing looks, centred at each of these fractions of the frame."""
        return (1 + (points_xy - self.middle) @ self.slope).clip(0.5, 2.5)


def fit_perspective(examples: Sequence[Example]) -> Perspective:
    """One slope for all classes, from how each one's size varies around its own mean."""
    xyxy = np.vstack([example.truth.xyxy for example in examples])
    names = np.array([name for example in examples for name in example.truth.labels])
    places, sizes = centres(xyxy), np.sqrt(box_areas(xyxy))
    middle = places.mean(axis=0)
    for name in np.unique(names):
        own = names == name
        places[own] -= places[own].mean(axis=0)
        sizes[own] = sizes[own] / sizes[own].mean() - 1
    return Perspective(middle, np.linalg.solve(places.T @ places + _PULL_TO_FLAT * np.eye(2), places.T @ sizes))
