"""Answers on checked frames from heads that never saw them."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from edgewatch.config import InferenceSettings
from edgewatch.core.types import Detections
from edgewatch.inference.detector import open_detector
from edgewatch.review.examples import Example
from edgewatch.training.calibration import Calibration, fit_calibration
from edgewatch.training.gate import choose_frames
from edgewatch.training.head_trainer import HeadTrainer
from edgewatch.training.splits import Split
from edgewatch.training.targets import EmbeddedView

Answers = dict[Example, Detections]

_SHARE_OF_VIEWS, _SHARE_OF_STEPS = 0.8, 0.8
"""Of the final head's. With much less, the gate would underrate it."""
_MOST_HELD_OUT_FRAMES = 300


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """The held-out answers on the checked frames, and what the final head can reuse."""

    answers: Answers
    """Each part's are calibrated on the other parts, so that no frame tunes the answers that it judges."""
    calibration: Calibration
    """From all the parts, for the final head."""
    embedded: list[EmbeddedView]


def cross_validate(
    trainer: HeadTrainer,
    split: Split,
    unverified: Collection[str],
    settings: InferenceSettings,
    on_step: Callable[[float], None],
) -> CrossValidation:
    groups = [group for group in (*split.parts, split.rest) if group]
    if len(groups) < 2:
        return CrossValidation({}, Calibration(), [])

    def job(number: int) -> Callable[[float], None]:
        return lambda done: on_step((number + done) / (len(groups) + len(split.parts)))

    # A small group gets more than its share, because it may hold all there is of a class or a light.
    shares = [math.sqrt(len(group)) for group in groups]
    views = trainer.plan.views * _SHARE_OF_VIEWS / sum(shares)
    embedded = [trainer.embed_views(group, math.ceil(views * shares[n]), job(n)) for n, group in enumerate(groups)]

    by_part = []
    for index, part in enumerate(split.parts):
        others = [view for number, made in enumerate(embedded) if number != index for view in made]
        head = trainer.fit(others, round(trainer.plan.steps * _SHARE_OF_STEPS), job(len(groups) + index))
        detector = open_detector("a trial head", *trainer.export(head, Calibration(), trainer.classes), settings)
        new = choose_frames([one for one in part if not one.seen_by_live], _MOST_HELD_OUT_FRAMES // len(split.parts))
        by_part.append([(_blind_to(unverified, example), detector.detect(example.picture)) for example in new])

    answers: Answers = {}
    for of_part in by_part:
        calibration = fit_calibration([answer for other in by_part if other is not of_part for answer in other])
        answers |= {example: calibration(found) for example, found in of_part}
    overall = fit_calibration([answer for of_part in by_part for answer in of_part])
    return CrossValidation(answers, overall, [view for made in embedded for view in made])


def _blind_to(unverified: Collection[str], example: Example) -> Example:
    """Missing an unverified class is no mistake of a head that never saw it. Finding it elsewhere is."""
    return replace(example, classes=example.classes - set(unverified).intersection(example.truth.labels))
