import numpy as np
import pytest

from edgewatch.corpus.methods.graph import build_graph
from edgewatch.corpus.methods.typicality import representativeness, uniqueness
from edgewatch.datasets.arrays import unit_rows
from tests.support.corpus import clusters

OUTLIER, TWINS, NEAR_TWINS = 0, [1, 2], [3, 4]


def planted(count):
    axes = np.eye(16)
    return np.vstack([unit_rows([axes[15], axes[14], axes[14], axes[13], axes[13] + 0.01]), clusters(count)[0]])


@pytest.mark.parametrize(
    ("vectors", "unique", "typical"),
    [
        (np.empty((0, 2)), [], []),
        ([[1, 0]], [1], [1]),
        ([[1, 0], [0, 1]], [1, 1], [1, 1]),
        ([[1, 1]] * 3, [0] * 3, [1] * 3),
    ],
)
def test_tiny_sets(vectors, unique, typical):
    assert uniqueness(build_graph(unit_rows(vectors))).tolist() == unique
    assert representativeness(unit_rows(vectors)).tolist() == typical


@pytest.mark.parametrize("count", [15, 2000])
def test_an_outlier_is_most_unique_and_a_lonely_pair_least(count):
    order = np.argsort(uniqueness(build_graph(planted(count))))
    assert order[-1] == OUTLIER
    assert sorted(order[:2]) == TWINS
    assert sorted(order[2:4]) == NEAR_TWINS


@pytest.mark.parametrize("count", [60, 2000])
def test_outliers_are_least_representative_even_in_pairs_and_centres_most(count):
    unit = np.vstack([planted(count), np.eye(16, dtype=np.float32)[:3]])
    order = np.argsort(representativeness(unit))
    assert sorted(order[:5]) == [OUTLIER, *TWINS, *NEAR_TWINS]
    assert order[-1] >= len(unit) - 3


@pytest.mark.parametrize(("count", "size"), [(200, 50), (2000, 3), (300, 8), (4, 1000)])
@pytest.mark.parametrize("spread", [0, 0.06])
def test_an_outlier_is_lowest_whatever_the_clusters_size(count, size, spread):
    rng = np.random.default_rng(0)
    members = unit_rows(rng.normal(size=(count, 96))).repeat(size, axis=0) + rng.normal(0, spread, (count * size, 96))
    assert representativeness(unit_rows(np.vstack([rng.normal(size=96), members]))).argmin() == OUTLIER
