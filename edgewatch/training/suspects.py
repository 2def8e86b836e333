"""Labels that are probably slips, told apart from the corrections that training is there to learn."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edgewatch.core.geometry import iou
from edgewatch.core.types import WHOLE_FRAME, Box, Detections
from edgewatch.datasets.box_mistakes import BoxMistakes, find_box_mistakes
from edgewatch.review.examples import Example
from edgewatch.review.matching import match

_SUSPECT = 0.75
_MOST_SUSPECTS = 0.1
"""Of a class's boxes. When the model disagrees more widely, it is the model that has something to learn."""


@dataclass(frozen=True)
class Suspect:
    """A place in a checked frame where the label is probably a slip."""

    example_id: str
    xyxy: Box
    label: str
    message: str


@dataclass(frozen=True, eq=False)
class Predictions:
    """What the models found in one checked frame."""

    example: Example
    held_out: Detections
    """From a head that was not trained on this frame."""
    live: Detections | None
    """The live version's confident boxes, if it was run."""


def find_suspects(frames: Sequence[Predictions]) -> list[Suspect]:
    found = [frame.example.checked(frame.held_out) for frame in frames]
    mistakes = find_box_mistakes([frame.example.truth for frame in frames], found)
    by_class = defaultdict(list)
    for frame, boxes, wrong in zip(frames, found, mistakes, strict=True):
        for suspect in () if frame.example.trusted else _in_frame(frame, boxes, wrong):
            by_class[suspect.label].append(suspect)
    labels = [name for frame in frames for name in frame.example.truth.labels]
    return [
        suspect
        for name, suspects in by_class.items()
        if len(suspects) <= _MOST_SUSPECTS * labels.count(name)
        for suspect in _isolated(suspects)
    ]


def without(example: Example, suspects: Sequence[Suspect]) -> Example:
    places = tuple(suspect.xyxy for suspect in suspects if suspect.example_id == example.id)
    return replace(example, left_out=example.left_out + places) if places else example


def _in_frame(frame: Predictions, found: Detections, mistakes: BoxMistakes) -> Iterator[Suspect]:
    """The live version has a say: a label that it agrees with is no slip."""
    example, truth = frame.example, frame.example.truth
    live = frame.live or Detections.empty()
    vouched = match(truth, live) >= 0
    for scores, words in (
        (mistakes.spurious, "This {} may be a box around nothing."),
        (mistakes.wrong_class, "This {} may be of another class."),
        (mistakes.badly_placed, "This {}'s box may be out of place."),
    ):
        for index in np.flatnonzero((scores >= _SUSPECT) & ~vouched):
            name = truth.labels[index]
            yield Suspect(example.id, tuple(truth.xyxy[index].tolist()), name, words.format(name))
    # Where only a small area was checked, the person looked at just that.
    if example.areas == (WHOLE_FRAME,):
        seconded = match(found, live) >= 0 if frame.live is not None else np.ones(len(found), bool)
        for index in np.flatnonzero((mistakes.missed >= _SUSPECT) & seconded):
            name = found.labels[index]
            yield Suspect(example.id, tuple(found.xyxy[index].tolist()), name, f"An unlabelled {name} may be here.")


def _isolated(suspects: list[Suspect]) -> list[Suspect]:
    """The same answer at the same place in another frame was meant."""
    boxes, ids = [suspect.xyxy for suspect in suspects], np.array([suspect.example_id for suspect in suspects])
    repeated = ((iou(boxes, boxes) >= 0.5) & (ids[:, None] != ids)).any(axis=1)
    return [suspect for suspect, meant in zip(suspects, repeated, strict=True) if not meant]
