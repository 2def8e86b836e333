"""Checked frames for the tests of training and the gate."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import numpy as np

from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import Detections, new_id
from edgewatch.review.examples import Example

START = datetime(2026, 1, 6, 9, tzinfo=UTC)


def bay(number):
    """One of 20 boxes that do not touch."""
    left, top = 0.02 + number % 10 / 10, 0.1 + number // 10 * 0.4
    return left, top, left + 0.07, top + 0.2


def boxes(*rows):
    """From (label, box or bay number) or (label, box or bay number, confidence)."""
    return Detections.from_rows(
        [
            {"label": label, "xyxy": bay(box) if isinstance(box, int) else box, "confidence": (*rest, 1.0)[0]}
            for label, box, *rest in rows
        ]
    )


def cars(count, confidence=1.0):
    return [("car", number, confidence) for number in range(count)]


def example(*rows, minute=0, day=0, classes=("car",), light="day", item=None, size_wh=(64, 36), **more):
    picture = ArrayPicture(np.broadcast_to(np.uint8(0), (size_wh[1], size_wh[0], 3)))
    time = START + timedelta(days=day, minutes=minute)
    return Example(new_id(), picture, time, light, item, boxes(*rows), frozenset(classes), **more)


def simulated(scene, minutes, classes, item=None):
    """The simulator's truth as checked frames: of one item, or else each of its own."""
    times = [START + timedelta(minutes=minute) for minute in minutes]
    return [
        Example(new_id(), picture, time, "day", item or new_id(), truth, frozenset(classes))
        for time, (picture, truth) in zip(times, map(scene.render, times), strict=True)
    ]


def scripted(answers, name="scripted", classes=("car",)):
    """A detector that gives each example's picture the boxes listed for it."""
    by_picture = {one.picture: found for one, found in answers.items()}
    return SimpleNamespace(
        name=name, classes=classes, confidence_threshold=0.5, detect=lambda picture, shared=None: by_picture[picture]
    )
