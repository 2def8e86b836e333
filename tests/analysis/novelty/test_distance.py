import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from edgewatch.analysis.novelty.cells import EmbeddedSample, Grid, unit
from edgewatch.analysis.novelty.distance import ANYWHERE, IN_PLACE, SCENE, Distances, cell_distances
from edgewatch.analysis.novelty.gauge import Gauge
from edgewatch.analysis.novelty.reference import NearestFrames
from edgewatch.core.types import WHOLE_FRAME
from tests.support.novelty import utc

GRID = Grid(12, 16, WHOLE_FRAME)
EVERY_CELL = np.ones((12, 16), bool)
GROUND, CABIN, STRANGER = np.eye(3, 8, dtype=np.float32)


def view(*things, grey=100):
    """Bare ground with things of 3x3 cells, each at a row and column."""
    cells = np.tile(GROUND, (12, 16, 1))
    for look, row, column in things:
        cells[row : row + 3, column : column + 3] = look
    return EmbeddedSample.of(utc(2026, 1, 1), cells, np.full((12, 16, 3), grey, np.uint8))


def measures_above_zero(sample, ordinary):
    levels = NearestFrames([ordinary] * 6, [ordinary], False).distances(sample, sample.vectors(), EVERY_CELL).levels
    return {measure for measure in (ANYWHERE, IN_PLACE, SCENE) if levels[measure] > 0.05}


def test_each_measure_sees_its_own_kind_of_change():
    ordinary = view((CABIN, 2, 2))
    assert measures_above_zero(ordinary, ordinary) == set()
    assert measures_above_zero(view((CABIN, 2, 2), (CABIN, 8, 8)), ordinary) == set()
    assert measures_above_zero(view((CABIN, 2, 2), (STRANGER, 8, 8)), ordinary) == {ANYWHERE}
    assert measures_above_zero(view(), ordinary) == {IN_PLACE}
    assert measures_above_zero(view((CABIN, 2, 2), grey=230), ordinary) == {SCENE}


def test_a_patch_counts_for_less_if_it_is_far_more_like_something_elsewhere_than_like_its_own_place():
    def level(anywhere, here, light=0.0):
        maps = np.full((2, 12, 16), light, np.float32)
        maps[:, 4:6, 4:6] = [[[anywhere]], [[here]]]
        return Distances(*maps, np.zeros((12, 16), np.float32), 0.0, EVERY_CELL).levels[ANYWHERE]

    assert level(0.2, 0.4) < level(0.17, 0.17) < level(0.2, 0.2)
    assert level(0.2, 0.3, light=0.05) == pytest.approx(level(0.2, 0.2, light=0.05))


@given(st.integers(0, 1000), st.integers(1, 12))
def test_the_pruned_search_never_reports_less_than_the_full_one_and_finds_the_same_peak(seed, count):
    rng = np.random.default_rng(seed)
    vectors, *others = unit(rng.random((count + 1, 12, 16, 8), np.float32))
    vectors[5, 5] = -vectors[5, 5] * 0.1 + np.eye(8)[0]
    frames = [EmbeddedSample.of(utc(2026, 1, 1), cells, np.zeros((12, 16, 3), np.uint8)) for cells in others]
    sample = EmbeddedSample.of(utc(2026, 1, 1), unit(vectors), np.zeros((12, 16, 3), np.uint8))
    vectors = sample.vectors()
    full = 1 - (vectors @ np.concatenate([frame.vectors().reshape(-1, 8) for frame in frames]).T).max(axis=2)
    anywhere, here = cell_distances(sample, vectors, frames, EVERY_CELL)
    assert (anywhere >= full - 1e-4).all()
    assert (here >= anywhere).all()
    assert abs(anywhere.max() - full.max()) < 1e-4


@given(arrays(np.float32, (12, 16), elements=st.sampled_from([0, 0.875, 1.25, 4]), fill=st.just(0)))
def test_regions_cover_the_far_cells_and_only_exist_with_them(heat):
    regions = Gauge(np.ones(5), GRID).regions(heat)
    assert bool(regions) == (heat > 1).any()
    assert all(region.novelty > 1 for region in regions)
    if 0 < len(regions) < 12:
        assert regions[0].novelty == heat.max()
        assert GRID.mask(region.xyxy for region in regions)[heat > max(1, heat.max() / 2)].all()
