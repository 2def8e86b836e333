import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgewatch.core.geometry import from_crop, inside, into_crop, iou
from edgewatch.core.types import Detections

SPANS = st.tuples(st.floats(0, 0.4), st.floats(0, 0.4), st.floats(0.5, 1), st.floats(0.5, 1))
L_SHAPE = [(0, 0), (1, 0), (1, 0.5), (0.5, 0.5), (0.5, 1), (0, 1)]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [([], [[0, 0, 1, 1]], np.empty((0, 1))), ([[0, 0, 1, 1]], [[0, 0, 0.5, 1], [1, 1, 1, 1]], [[0.5, 0]])],
)
def test_iou(first, second, expected):
    np.testing.assert_allclose(iou(first, second), expected)


def test_inside_a_concave_polygon():
    assert inside([(0.25, 0.75), (0.75, 0.75), (0.75, 0.25), (1.5, 0.25)], L_SHAPE).tolist() == [True, False] * 2


@given(SPANS, SPANS)
def test_a_box_comes_back_from_a_crop(box, crop):
    np.testing.assert_allclose(from_crop(into_crop(box, crop), crop)[0], box, atol=1e-5)


@pytest.mark.parametrize("labels", [[], ["car", "bus", "car"]])
def test_detections_come_back_from_their_rows(labels):
    rows = Detections.from_labels([[0.1, 0.2, 0.3, 0.4]] * len(labels), labels, 0.75).to_rows()
    assert [row["label"] for row in rows] == labels
    assert Detections.from_rows(rows).to_rows() == rows
