import numpy as np
import pytest

from edgewatch.corpus.methods.diversity import choose_diverse
from edgewatch.datasets import diversity
from tests.support.corpus import clusters


@pytest.mark.parametrize(("rows", "count", "expected"), [(0, 3, 0), (5, 0, 0), (5, 9, 5)])
def test_no_row_is_chosen_twice(rows, count, expected):
    assert len(set(choose_diverse(np.ones((rows, 4)), count))) == expected


def test_each_cluster_is_covered_before_any_twice():
    vectors, classes = clusters(600, classes=6, spread=0.05)
    assert sorted(classes[choose_diverse(vectors, 6)]) == [0, 1, 2, 3, 4, 5]
    assert sorted(classes[choose_diverse(vectors, 2, have=vectors[:4])]) == [4, 5]


def test_the_shortlist_does_not_change_the_answer(monkeypatch):
    vectors = clusters(400, spread=0.5)[0]
    whole = choose_diverse(vectors, 50)
    monkeypatch.setattr(diversity, "_SHORTLIST", 16)
    assert choose_diverse(vectors, 50).tolist() == whole.tolist()
