import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgewatch.core.geometry import box_outline, inside
from edgewatch.core.masks import masked
from edgewatch.core.pictures import ArrayPicture

WHITE = ArrayPicture(np.full((60, 80, 3), 255, np.uint8))


@pytest.mark.parametrize(
    ("boxes", "black", "white"),
    [
        ([], [], [(0, 0), (79, 59)]),
        ([(0, 0, 1, 1)], [(0, 0), (79, 59)], []),
        ([(0, 0, 0.5, 0.5)], [(0, 0), (39, 29), (40, 30)], [(44, 10), (10, 34)]),
        ([(0, 0, 0.6, 0.6), (0.3, 0.3, 1, 1)], [(36, 27)], [(70, 5)]),
    ],
)
def test_masks_are_black_also_where_they_overlap(boxes, black, white):
    image = masked(WHITE, [box_outline(box) for box in boxes]).bgr()
    assert [image[y, x].max() for x, y in black] == [0] * len(black)
    assert [image[y, x].min() for x, y in white] == [255] * len(white)
    assert WHITE.image.min() == 255


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=3, max_size=6))
def test_nothing_inside_an_outline_reaches_any_size_of_the_picture(outline):
    centres = np.stack(np.meshgrid((np.arange(80) + 0.5) / 80, (np.arange(60) + 0.5) / 60), axis=-1)
    other = WHITE.image.copy()
    other[inside(centres, outline)] = 7
    first, second = masked(WHITE, [outline]), masked(ArrayPicture(other), [outline])
    assert np.array_equal(first.bgr(), second.bgr())
    assert np.array_equal(first.luma((13, 9)), second.luma((13, 9)))
