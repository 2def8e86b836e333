from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from edgewatch.analysis.tracking.tracker import NOVELTY, Tracker
from edgewatch.core.types import WHOLE_FRAME, Detections

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


def at(x):
    return (x, 0.4, x + 0.1, 0.6)


def see(tracker, seconds, *boxes, label="person", confidence=0.9, ids=None, **more):
    found = replace(Detections.from_labels(boxes, [label] * len(boxes), confidence), track_ids=ids)
    return tracker.update(NOON + timedelta(seconds=seconds), found, 0.5, **more).track_ids


@pytest.mark.parametrize(
    ("later", "is_same"),
    [
        ([{"box": at(0.11)}], True),
        ([{"box": at(0.11), "label": "dog", "confidence": 0.2}], True),
        ([{"box": at(0.25)}], True),
        ([{"box": at(0.25), "label": "dog"}], False),
        ([{"box": at(0.25), "confidence": 0.2}], False),
        ([{"box": at(0.6)}], False),
        ([{}, {}, {"box": at(0.1)}], True),
        ([{}, {"box": at(0.25)}], False),
        ([{}, {}, {}, {"box": at(0.1)}], False),
    ],
)
def test_a_thing_keeps_its_id_in_place_and_over_one_step(later, is_same):
    tracker = Tracker()
    assert see(tracker, 0) == ()
    first = see(tracker, 0, at(0.1))
    for number, sample in enumerate(map(dict, later), start=1):
        last = see(tracker, 2 * number, *filter(None, [sample.pop("box", None)]), **sample)
    assert (last == first) == is_same


def test_a_walker_who_passes_a_standing_person_does_not_take_their_track():
    tracker = Tracker()
    standing, walking = see(tracker, 0, at(0.3), at(0.22))
    assert see(tracker, 2, at(0.37), at(0.3)) == (walking, standing)
    assert (tracker.tracks[standing].still_since, tracker.tracks[walking].still_since.second) == (NOON, 2)


def test_ids_that_came_with_the_boxes_are_kept_however_far_they_jump():
    tracker = Tracker()
    _, own = see(tracker, 0, at(0.1), at(0.4), ids=("frigate", None))
    assert see(tracker, 2, at(0.8), at(0.4), ids=("frigate", None)) == ("frigate", own)
    assert tracker.tracks["frigate"].first_seen == NOON


def test_one_source_does_not_age_the_tracks_of_another():
    tracker = Tracker()
    first = see(tracker, 0, at(0.1))
    for seconds in range(10):
        see(tracker, seconds, at(0.1), source="words")
    assert see(tracker, 10, at(0.1)) == first


@pytest.mark.parametrize(
    ("far_box", "far_at", "detected_at", "is_one"),
    [
        (at(0.1), 0, 0, True),
        (at(0.1), 4, 0, True),
        (at(0.1), 0, 60, False),
        (at(0.1), 60, 0, False),
        (at(0.6), 0, 0, False),
        (WHOLE_FRAME, 0, 0, False),
    ],
)
def test_a_far_region_and_a_box_are_one_thing_if_they_came_together(far_box, far_at, detected_at, is_one):
    tracker = Tracker()
    see(tracker, far_at, far_box, ids=("far",), source=NOVELTY)
    (person,) = see(tracker, detected_at, at(0.1))
    assert ("far" in tracker.same_things([person])) == (person in tracker.same_things(["far"])) == is_one
    assert tracker.far_regions_at([at(0.1)]) == ({"far"} if far_box == at(0.1) else set())
