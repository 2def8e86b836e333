import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgewatch.core.geometry import box_areas, intersections
from edgewatch.review.verdict_labels import area_without, nothing_there
from edgewatch.storage.database.tables.watching import FrameRow

THING = (0.1, 0.1, 0.3, 0.5)
spans = st.lists(st.integers(0, 20), min_size=2, max_size=2, unique=True).map(sorted)
boxes = st.builds(lambda x, y: (x[0] / 20, y[0] / 20, x[1] / 20, y[1] / 20), spans, spans)


@given(boxes, boxes)
def test_an_area_loses_exactly_its_hole(area, hole):
    parts = area_without(area, hole)
    assert intersections(parts, hole).sum() == pytest.approx(0, abs=1e-6)
    assert box_areas(parts).sum() == pytest.approx(box_areas(area)[0] - intersections(area, hole).item(), abs=1e-5)


@pytest.mark.parametrize(
    ("regions", "found", "areas"),
    [
        pytest.param([], [], [], id="nothing flagged"),
        pytest.param([THING], [], [THING], id="no boxes"),
        pytest.param([THING], [THING, (0.6, 0.6, 0.8, 0.8)], [THING], id="the flagged box is denied"),
        pytest.param([THING], [(0.25, 0.0, 0.6, 0.6)], [(0.1, 0.1, 0.25, 0.5)], id="a neighbour is not"),
        pytest.param([(0, 0, 1, 1)], [THING], [], id="a change of scene denies no object"),
    ],
)
def test_nothing_checks_only_the_flagged_thing(regions, found, areas):
    frame = FrameRow(regions=[{"xyxy": region} for region in regions])
    check = nothing_there(frame, [{"label": "car", "xyxy": box} for box in found], ["car"])
    assert check.boxes == []
    np.testing.assert_allclose(check.areas, areas)
