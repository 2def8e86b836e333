"""Turns what two models make of a box into a confidence that means the same for every word.

OWL-ViT's raw scores do not: a real cone can score as low as a forklift that is not there. So two questions are asked.
Is the word in this picture at all? And if it is, does this box show it? A box counts only if both are likely.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from edgewatch.core.geometry import box_areas, intersections
from edgewatch.core.types import Floats, Size


@dataclass(frozen=True)
class Coefficients:
    """Of a logistic model. Each multiplies the like-named measure of a box."""

    bias: float
    logit: float
    margin: float
    second_opinion: float
    size: float = 0
    behind_best: float = 0
    overlap: float = 0


PRESENT = Coefficients(bias=4.3, logit=1.2, margin=1.5, second_opinion=1.0, size=-1.6)
THIS_BOX = Coefficients(bias=2.6, logit=0.4, margin=0.6, second_opinion=0.3, behind_best=-2, overlap=-1.3)

_MOST_OPINIONS = 3
_HOPELESS, _SURE = -1, 4
"""Log-odds beyond which a second opinion would change nothing."""
_TOLERATED_OPINION = -2
"""The second opinion that a true box often gets, which counts against no box of a word that is present."""
_TINY_PIXELS, _CLEAR_PIXELS = 12, 96


@dataclass(eq=False)
class Candidates:
    """The boxes that may show one word."""

    xyxy: Floats
    logits: Floats
    margins: Floats
    """How far each logit is above that of the word's best rival."""

    def hopes(self, size_wh: Size) -> Floats:
        """Each box's log-odds that the word is present, should the second opinion agree. Small things score lower."""
        sides = np.sqrt(box_areas(self.xyxy) * size_wh[0] * size_wh[1])
        size = np.interp(np.log(sides + 1e-6), np.log([_TINY_PIXELS, _CLEAR_PIXELS]), [0, 1])
        return PRESENT.bias + PRESENT.logit * self.logits + PRESENT.margin * self.margins + PRESENT.size * size

    def confidence(self, size_wh: Size, second_opinion: Callable[[Floats], float]) -> Floats:
        """`second_opinion` gives the log of the word's share of the votes on a box. It is asked as little as may be."""
        areas = np.maximum(box_areas(self.xyxy), 1e-9)
        shared = intersections(self.xyxy, self.xyxy) / np.minimum(areas[:, None], areas)
        overlap = (shared * (self.logits > self.logits[:, None])).max(axis=1, initial=0)
        behind_best = self.logits.max(initial=-np.inf) - self.logits
        odds = THIS_BOX.bias + THIS_BOX.logit * self.logits + THIS_BOX.margin * self.margins
        odds += THIS_BOX.behind_best * behind_best + THIS_BOX.overlap * overlap

        hopes = self.hopes(size_wh)
        separate = [row for row in np.argsort(-hopes) if overlap[row] < 0.5][:_MOST_OPINIONS]
        # Several doubtful boxes of one word support each other: the word is absent only if all of them are wrong.
        may_count = expit(-hopes[separate]).prod() < 0.5
        absent = 1.0
        for row in separate:
            settled = absent < expit(-_SURE) and odds[row] < 0
            matters = may_count and hopes[row] > _HOPELESS and not settled
            opinion = second_opinion(self.xyxy[row]) if matters else _TOLERATED_OPINION
            absent *= expit(-hopes[row] - PRESENT.second_opinion * opinion)
            odds[row] += THIS_BOX.second_opinion * min(0, opinion - _TOLERATED_OPINION)
        return expit(-np.logaddexp(-odds, logit(absent))).astype(np.float32)
