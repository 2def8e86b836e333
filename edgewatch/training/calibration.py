"""Makes a head's scores mean what they say: of the boxes at 0.8, about eight in ten are right."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from edgewatch.core.types import Detections
from edgewatch.review.examples import Example
from edgewatch.review.matching import match

_RIGHT_IOU = 0.4
"""A little under the gate's, because a loose box on a real object is no reason to doubt that it is there."""
_PRIOR_STRENGTH = 2.0


@dataclass(frozen=True)
class Calibration:
    """Platt scaling: logits become `slope` x logit + `shift`."""

    slope: float = 1.0
    shift: float = 0.0

    def __call__(self, found: Detections) -> Detections:
        scores = expit(self.slope * logit(found.scores.clip(1e-6, 1 - 1e-6)) + self.shift)
        return Detections(found.xyxy, scores.astype(np.float32), found.classes)


def fit_calibration(answers: Sequence[tuple[Example, Detections]]) -> Calibration:
    """From a head's answers on frames that it was not trained on. With few of them, it changes little."""
    checked = [(example, example.checked(found)) for example, found in answers]
    if not sum(len(found) for _, found in checked):
        return Calibration()
    logits = logit(np.concatenate([found.confidence for _, found in checked]).clip(1e-4, 1 - 1e-4).astype(float))
    right = np.concatenate([match(found, example.truth, _RIGHT_IOU) >= 0 for example, found in checked])

    def loss(parameters: Sequence[float]) -> float:
        slope, shift = parameters
        scaled = slope * logits + shift
        return (np.logaddexp(0, scaled) - right * scaled).sum() + _PRIOR_STRENGTH * ((slope - 1) ** 2 + shift**2)

    # Bounded, because the heads that gave these answers knew less than the one that they calibrate.
    slope, shift = minimize(loss, [1.0, 0.0], bounds=[(0.6, 3), (-1.5, 1.5)]).x
    return Calibration(float(slope), float(shift))
