from dataclasses import replace

import numpy as np
import pytest

from edgewatch.core.pictures import ArrayPicture
from edgewatch.training.perspective import fit_perspective
from edgewatch.training.plan import TrainingPlan
from edgewatch.training.targets import CENTRAL, CellStack, EmbeddedView, cell_centres, targets_of
from edgewatch.training.views import AugmentedView, boxed_image_of, cut_out, make_view
from tests.support.examples import example

SIZE, GRID = (320, 160), (20, 40)


def white_car(**more):
    image = np.zeros((160, 320, 3), np.uint8)
    image[40:80, 80:160] = 255
    return replace(example(("car", (0.25, 0.25, 0.5, 0.5)), **more), picture=ArrayPicture(image))


@pytest.mark.parametrize("seed", range(20))
def test_boxes_follow_their_pixels_through_every_change(seed):
    frame = white_car()
    view = make_view(
        frame,
        boxed_image_of(frame, SIZE),
        cut_out(frame, SIZE),
        (256, 128),
        fit_perspective([frame]),
        np.random.default_rng(seed),
    )
    grey = view.scene.image.mean(axis=2)
    bright, boxed = grey > (grey.min() + grey.max()) / 2, np.zeros(grey.shape, bool)
    for left, top, right, bottom in view.scene.xyxy.round().clip(0).astype(int):
        boxed[top:bottom, left:right] = True
    assert (bright & boxed).sum() / (bright | boxed).sum() > 0.75
    assert np.sort([0.25, 0.5] * view.scale[:1] + view.offset[0]) == pytest.approx(view.scene.xyxy[0, ::2], abs=0.01)


def test_cells_at_the_centre_point_to_the_box_and_unchecked_cells_and_classes_teach_nothing():
    frame = white_car(areas=((0, 0, 0.75, 1),))
    view = AugmentedView(frame, boxed_image_of(frame, SIZE), np.array(SIZE), np.zeros(2), frozenset())
    plan = TrainingPlan(SIZE, SIZE, 1, 1, 50, fit_perspective([frame]), 0.4)
    targets, points = targets_of(view, GRID, ["car", "van"], plan), cell_centres(GRID, SIZE)
    central = targets.closeness > CENTRAL
    assert {tuple(box) for box in np.c_[points + targets.box[:, :2], targets.box[:, 2:]][central]} == {
        (120, 60, 80, 40)
    }

    stack = CellStack([EmbeddedView(frame, frozenset(), np.zeros((800, 1), np.int8), targets)], GRID, ["car", "van"])
    scores, known = stack.scores(np.arange(800))
    assert scores.max(axis=0).tolist() == [1, 0]
    assert (known[:, 0] == (points[:, 0] < 240)).all()
    assert (known[:, 1] == central).all()
