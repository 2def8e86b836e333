import numpy as np
import pytest

from benchmarks import corpus_sets
from edgewatch.corpus.methods import neighbours
from edgewatch.corpus.methods.neighbours import nearest, nearest_others, nearest_within, search
from edgewatch.datasets.arrays import unit_rows
from tests.support.corpus import clusters


def true_distances(unit, k):
    cosines = unit @ unit.T
    np.fill_diagonal(cosines, -np.inf)
    return 1 + np.sort(np.partition(-cosines, k, axis=1)[:, :k], axis=1)


@pytest.mark.parametrize(("count", "columns"), [(0, 0), (1, 0), (3, 2), (300, 5)])
def test_a_small_set_gets_every_other_row_in_order(count, columns):
    unit = clusters(count)[0]
    found = nearest_others(unit, 5)
    assert found.rows.shape == (count, columns)
    if columns:
        np.testing.assert_allclose(found.distances, true_distances(unit, columns), atol=1e-5)


def test_a_row_is_not_its_own_neighbour_among_copies():
    assert not (nearest_others(unit_rows(np.ones((20, 4))), 3).rows == np.arange(20)[:, None]).any()


def test_search_finds_a_query_in_the_base():
    unit = clusters(3000)[0]
    assert search(unit[[2999, 4]], unit, 1).rows.tolist() == [[2999], [4]]


def copies_and_strays(count):
    return np.vstack([np.repeat(corpus_sets.structureless(2), count // 2 - 20, axis=0), corpus_sets.blobs(40)])


@pytest.mark.parametrize(
    "make",
    [corpus_sets.clustered, corpus_sets.footage, corpus_sets.blobs, corpus_sets.structureless, copies_and_strays],
)
def test_the_approximate_search_keeps_its_recall_on_any_data(make, monkeypatch):
    monkeypatch.setattr(neighbours, "EXACT_UP_TO", 1000)
    unit = make(3000)
    found = nearest_others(unit, 5)
    assert (found.distances <= true_distances(unit, 5)[:, -1:] + 2e-6).mean() >= 0.98
    np.testing.assert_allclose(found.distances, 1 - np.einsum("rd,rkd->rk", unit, unit[found.rows]), atol=1e-5)
    with_itself = np.sort(np.column_stack([found.rows, np.arange(len(unit))]), axis=1)
    assert np.diff(with_itself, axis=1).all()


@pytest.mark.parametrize("make", [corpus_sets.clustered, corpus_sets.footage, corpus_sets.blobs, copies_and_strays])
def test_so_does_the_search_of_one_large_set_in_another(make, monkeypatch):
    monkeypatch.setattr(neighbours, "EXACT_UP_TO", 1000)
    unit = make(4200)
    queries, base = unit[::2], unit[1::2]
    found = nearest(queries, base, 10)
    assert (found.distances <= search(queries, base, 10).distances[:, -1:] + 2e-6).mean() >= 0.98
    np.testing.assert_allclose(found.distances, 1 - np.einsum("rd,rkd->rk", queries, base[found.rows]), atol=1e-5)


@pytest.mark.parametrize("base_rows", [0, 1, 2000])
def test_nothing_within_the_distance_is_missed(base_rows):
    base, queries = clusters(base_rows, dims=6)[0], clusters(500, dims=6, seed=1)[0]
    cosines = np.column_stack([queries @ base.T, np.full(500, 0.995)])
    expected = np.where(cosines.argmax(axis=1) < base_rows, cosines.argmax(axis=1), -1)
    assert nearest_within(queries, base, 0.005).tolist() == expected.tolist()
