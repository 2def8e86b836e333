import numpy as np
import pytest

from edgewatch.core.types import Detections
from edgewatch.corpus.methods.slices import box_agreement, discover_slices
from tests.support.corpus import clusters


def test_no_loss_means_no_slices():
    assert discover_slices(clusters(50)[0], np.zeros(50)) == []


def test_the_failing_clusters_are_found_costliest_first():
    vectors, cluster = clusters(1000, classes=20, dims=20, spread=0.05)
    found = discover_slices(vectors, np.select([cluster == 3, cluster == 7], [2.0, 4.0], 0.1))
    assert [set(cluster[rows]) for rows in found] == [{7}, {3}]


def test_box_agreement_is_f1():
    here, there = (0, 0, 0.4, 0.4), (0.5, 0.5, 1, 1)
    none, car, van = (
        Detections.empty(),
        Detections.from_labels([here], ["car"]),
        Detections.from_labels([here], ["van"]),
    )
    two, faint = (Detections.from_labels([here, there], ["car"] * 2, [1, sure]) for sure in (1, 0.3))
    assert box_agreement([none, car, car, car, car], [none, none, van, two, faint]) == pytest.approx(
        [1, 0, 0, 2 / 3, 1]
    )
