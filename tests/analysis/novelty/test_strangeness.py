import numpy as np
import pytest

from edgewatch.analysis.novelty.cells import as_bytes, unit
from edgewatch.analysis.novelty.decoys import with_decoys
from edgewatch.analysis.novelty.strangeness import Strangeness

GROUND, WALKER, COAT, THING = np.eye(4, 16, dtype=np.float32)
EVERY_CELL = np.ones((5, 5), bool)


def cells_like(look, count=500):
    """Coats vary a lot, in ordinary cells and decoys alike."""
    rng = np.random.default_rng(count)
    return as_bytes(unit(look + rng.normal(0, 0.05, (count, 16)) + rng.normal(0, 0.5, (count, 1)) * COAT))


def weight_of(strangeness, look, ground=GROUND):
    vectors = np.tile(ground, (5, 5, 1))
    vectors[2, 2] = look
    weights = strangeness.weights(unit(vectors), EVERY_CELL)
    assert np.delete(weights, 12) == pytest.approx(1)
    return weights[2, 2]


@pytest.fixture
def fitted():
    strangeness = Strangeness()
    strangeness.fit(np.concatenate([cells_like(GROUND), cells_like(WALKER)]), cells_like(THING, 200))
    return strangeness


def test_a_thing_counts_for_more_than_a_walker_in_a_new_coat(fitted):
    assert weight_of(fitted, THING) == pytest.approx(1.6)
    assert weight_of(fitted, WALKER + 2 * COAT) == pytest.approx(1)


def test_a_light_that_makes_everything_look_foreign_raises_nothing(fitted):
    assert weight_of(fitted, WALKER + THING, ground=GROUND + THING) == pytest.approx(1)


@pytest.mark.parametrize("decoys", [0, 1, 50])
def test_with_nothing_to_tell_apart_every_cell_counts_the_same(fitted, decoys):
    blank = as_bytes(np.tile(GROUND, (50, 1)))
    fitted.fit(blank, blank[:decoys])
    assert fitted.weights(np.tile(THING, (5, 5, 1)), EVERY_CELL) == 1


@pytest.mark.parametrize(
    ("fitted_at", "age", "is_stale"),
    [(0, 1, True), (600, 2000, False), (600, 2400, True), (1e7, 1e7 + 80_000, False), (1e7, 1e7 + 90_000, True)],
)
def test_a_young_camera_is_fitted_again_often_and_an_old_one_daily(fitted_at, age, is_stale):
    assert Strangeness([1.0], fitted_at).is_stale(age) == is_stale


@pytest.mark.parametrize("shape", [(16, 16), (64, 1024), (72, 72), (352, 640), (640, 352)])
def test_decoys_change_only_what_they_cover_and_leave_a_grey_picture_grey(shape):
    picture = np.full((*shape, 3), 90, np.uint8)
    drawn, covered = with_decoys(picture, np.random.default_rng(0))
    assert (picture == 90).all()
    assert (drawn[covered == 0] == 90).all()
    assert (drawn != 90).any() == (min(shape) >= 72)
    assert np.ptp(drawn, axis=2).max() == 0
