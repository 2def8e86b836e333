"""Real training on the simulator's frames, with the real backbone and stock detector."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from edgewatch.config import Settings
from edgewatch.core.types import Detections
from edgewatch.errors import EdgewatchError
from edgewatch.inference.detector import STOCK_DETECTOR, SharedPass, load_detector, open_detector
from edgewatch.inference.embedder import load_embedder
from edgewatch.inference.joined import JoinedDetector
from edgewatch.sources.simulator import BottlingLine, CarPark
from edgewatch.training.candidate import build_candidate
from edgewatch.training.scores import mark, score
from tests.support.examples import START, cars, example, simulated

SETTINGS = Settings(timezone="UTC", inference={"threads": 1, "detector_size": 360})
TOMORROW = 1440


@pytest.fixture(scope="module")
def stock():
    return load_detector(STOCK_DETECTOR, SETTINGS.inference)


def opened(candidate):
    return open_detector("v1", candidate.onnx, candidate.card, SETTINGS.inference)


def scores(detector, examples, name):
    return score(
        [mark(one, detector.detect(one.picture), detector.confidence_threshold).only(name) for one in examples]
    )


@pytest.mark.parametrize(("rows", "words"), [([], "has a box"), (cars(3), "too few boxes")])
def test_too_little_to_teach_is_said_in_words(stock, rows, words):
    with pytest.raises(EdgewatchError, match=words):
        build_candidate([example(*rows)], stock, SETTINGS, stock=stock)


def test_a_snowplough_is_learnt_from_one_item(stock):
    lot, wanted, done = CarPark(1), ["car", "snowplough"], []
    lot.add("snow", START - timedelta(hours=5))
    lot.add("plough", START, START + timedelta(hours=1), every=timedelta(days=1))
    item = simulated(lot, [5, 20, 40], wanted, item="plough")
    candidate = build_candidate(item, stock, SETTINGS, lambda share, _: done.append(share), stock=stock)
    assert candidate.report.promote
    assert "snowplough" in candidate.report.unverified
    assert done == sorted(done)

    live = JoinedDetector(opened(candidate), lambda: stock, [*wanted, "truck"])
    later = simulated(lot, [TOMORROW + minute for minute in (12, 30, 48, 200, 300)], wanted)
    assert scores(live, later, "snowplough").mistakes == 0
    assert scores(live, later, "car").count_error <= 1


@pytest.fixture(scope="module")
def line():
    line = BottlingLine(1)
    line.add("crooked_cap", START - timedelta(hours=1))
    return line


CAPS = ["bottle", "crooked_cap"]


@pytest.fixture(scope="module")
def labels(line):
    return simulated(line, np.arange(8) * 37.37, CAPS)


@pytest.fixture(scope="module")
def taught(labels, stock):
    return build_candidate(labels, stock, SETTINGS, stock=stock)


def test_a_crooked_cap_is_told_from_ordinary_bottles(taught, line):
    assert (taught.report.promote, taught.report.unverified) == (True, [])
    assert taught.report.split == "cross-validated by item"
    later, detector = simulated(line, TOMORROW + np.arange(12) * 13.13, CAPS), opened(taught)
    assert scores(detector, later, "crooked_cap").ap >= 0.85
    assert scores(detector, later, "bottle").ap >= 0.95


def test_teaching_one_class_never_stops_a_person_from_being_found(taught, stock):
    hall = BottlingLine(1)
    hall.add("crew", START)
    crew = simulated(hall, [5, 10], ["person"])
    before = scores(stock, crew, "person")
    assert before.recall > 0
    assert scores(JoinedDetector(opened(taught), lambda: stock, [*CAPS, "person"]), crew, "person") == before


def test_noveltys_pass_is_used_only_when_it_matches(taught, labels):
    detector, embedder, picture = opened(taught), load_embedder(SETTINGS.inference), labels[0].picture
    size = embedder.input_size(picture.size_wh)
    [own_maps, other_maps] = embedder.embed([picture.bgr(size), labels[1].picture.bgr(size)])
    alone = detector.detect(picture).xyxy
    np.testing.assert_allclose(
        detector.detect(picture, SharedPass(embedder.checksum, size, own_maps)).xyxy, alone, atol=1e-4
    )
    assert not np.array_equal(detector.detect(picture, SharedPass(embedder.checksum, size, other_maps)).xyxy, alone)
    for shared in (SharedPass("another", size, other_maps), SharedPass(embedder.checksum, (64, 32), other_maps)):
        assert np.array_equal(detector.detect(picture, shared).xyxy, alone)


def test_a_candidate_trained_on_bad_labels_is_refused(taught, labels, line, stock):
    rng = np.random.default_rng(0)

    def scattered(one):
        corners = rng.uniform(0, 0.8, (len(one.boxes), 2))
        return replace(
            one, boxes=Detections.from_labels(np.c_[corners, corners + np.array([0.04, 0.17])], one.boxes.labels)
        )

    earlier = [replace(one, seen_by_live=True) for one in labels[:2]]
    bad = [scattered(one) for one in simulated(line, TOMORROW + np.arange(3) * 41.3, CAPS)]
    report = build_candidate(earlier + bad, opened(taught), SETTINGS, stock=stock).report
    assert not report.promote
    assert report.advice
