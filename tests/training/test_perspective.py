import numpy as np
import pytest

from edgewatch.training.perspective import fit_perspective
from tests.support.examples import example

TOP_AND_BOTTOM = np.array([[0.5, 0.2], [0.5, 0.8]])


def square(name, y, side):
    return example((name, (0.5 - side / 2, y - side / 2, 0.5 + side / 2, y + side / 2)), classes=[name])


@pytest.mark.parametrize(
    ("examples", "growth"),
    [
        ([square("car", 0.2, 0.1)], 1),
        ([square("cap", 0.2, 0.02), square("truck", 0.8, 0.3)] * 20, 1),
        ([square("car", y, 0.04 + 0.1 * y) for y in np.linspace(0.2, 0.8, 100)], 2),
    ],
)
def test_things_grow_towards_the_camera_only_as_each_class_shows(examples, growth):
    top, bottom = fit_perspective(examples)(TOP_AND_BOTTOM)
    assert bottom / top == pytest.approx(growth, rel=0.05)
