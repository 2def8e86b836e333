"""How well a detector's answers agree with checked frames."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from edgewatch.core.types import Detections, Floats
from edgewatch.review.examples import Example
from edgewatch.review.matching import match


class Scores(BaseModel):
    """A detector's scores, where a box is right at IoU 0.5 within its class. None means nothing to measure on."""

    ap: float | None
    """Average precision, as the mean over the classes."""
    precision: float | None
    recall: float | None
    count_error: float | None
    """How far a frame's count is off, summed over the classes."""
    mistakes: int
    """Missed boxes plus false ones, at the confidence threshold."""


@dataclass(frozen=True, eq=False)
class MatchedBoxes:
    """One frame's answer, reduced to what was checked and marked box by box."""

    truth: list[str]
    labels: NDArray[np.str_]
    confidence: Floats
    confident: NDArray[np.bool_]
    right: NDArray[np.bool_]

    def only(self, name: str) -> "MatchedBoxes":
        own = self.labels == name
        truth = [name] * self.truth.count(name)
        return MatchedBoxes(truth, self.labels[own], self.confidence[own], self.confident[own], self.right[own])


def mark(example: Example, found: Detections, threshold: float) -> MatchedBoxes:
    """A box that matches a checked one counts even if its centre lies just outside the checked area."""
    right = match(found, example.truth) >= 0
    counts = right | example.can_judge(found)
    found, right = found[counts], right[counts]
    return MatchedBoxes(
        example.truth.labels, np.array(found.labels, str), found.confidence, found.confidence >= threshold, right
    )


def score(frames: Sequence[MatchedBoxes]) -> Scores:
    truth = Counter(name for frame in frames for name in frame.truth)
    boxes = truth.total()
    found = sum(int(frame.confident.sum()) for frame in frames)
    right = sum(int((frame.confident & frame.right).sum()) for frame in frames)
    precisions = [_average_precision([frame.only(name) for frame in frames], count) for name, count in truth.items()]
    return Scores(
        ap=float(np.mean(precisions)) if boxes else None,
        precision=right / found if found else None,
        recall=right / boxes if boxes else None,
        count_error=float(np.mean([_count_error(frame) for frame in frames])) if frames else None,
        mistakes=boxes + found - 2 * right,
    )


def _average_precision(frames: Sequence[MatchedBoxes], boxes: int) -> float:
    order = np.argsort(-np.concatenate([frame.confidence for frame in frames]), kind="stable")
    right = np.concatenate([frame.right for frame in frames])[order]
    precision = np.cumsum(right) / np.arange(1, len(right) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1] @ right / boxes)


def _count_error(frame: MatchedBoxes) -> int:
    difference = Counter(frame.truth)
    difference.subtract(frame.labels[frame.confident].tolist())
    return sum(map(abs, difference.values()))
