import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgewatch.corpus.methods.duplicates import find_duplicates, find_leaks, usual_distance
from edgewatch.corpus.methods.graph import build_graph, first_copies
from edgewatch.datasets.arrays import unit_rows
from tests.support.corpus import clusters

DISTANCE = 0.02
"""Angles less than 0.2 apart are within it."""


def at_angles(angles):
    return unit_rows(np.column_stack([np.cos(angles), np.sin(angles)]))


@pytest.mark.parametrize(
    ("angles", "groups", "originals"),
    [
        ([], [], []),
        ([0], [-1], [-1]),
        ([0, 1, 2], [-1, -1, -1], [-1, -1, -1]),
        ([0, 1, 0, 1.1, 2], [0, 1, 0, 1, -1], [-1, -1, 0, 1, -1]),
        ([0, 0.15, 0.3, 0.45], [0, 0, 0, 0], [-1, 0, -1, 2]),
    ],
)
def test_groups_and_what_to_keep(angles, groups, originals):
    found = find_duplicates(build_graph(at_angles(angles)), DISTANCE)
    assert (found.group.tolist(), found.original.tolist()) == (groups, originals)


def test_piles_larger_than_a_list_of_neighbours_are_one_group_with_one_keeper():
    found = find_duplicates(build_graph(at_angles([*np.linspace(0, 0.01, 40), *np.linspace(0.1, 0.11, 40)])), DISTANCE)
    assert set(found.group) == {0}
    assert found.original.tolist() == [-1] + [0] * 79


@given(st.lists(st.floats(0, 3), min_size=1, max_size=60))
def test_dropping_the_repeats_leaves_a_near_duplicate_of_each(angles):
    unit = at_angles(angles)
    found = find_duplicates(build_graph(unit), DISTANCE)
    repeats = np.flatnonzero(found.original >= 0)
    kept = found.original[repeats]
    assert (found.original[kept] == -1).all()
    assert ((unit[repeats] * unit[kept]).sum(axis=1) >= 0.98 - 1e-5).all()


def test_rows_that_differ_only_in_signs_are_not_copies():
    signs = np.array(np.meshgrid(*[[1.0, -1.0]] * 6)).reshape(6, -1).T
    assert first_copies(np.vstack([signs, signs])).tolist() == [*range(64), *range(64)]


def test_a_leak_is_found_behind_any_number_of_duplicates_in_its_own_split():
    angles = [*np.linspace(0, 0.01, 50), 0.1, 1, 2, 2]
    splits = np.array([0] * 50 + [1, 1, 0, -1])
    assert find_leaks(at_angles(angles), splits, DISTANCE).tolist() == [50] * 50 + [49, -1, -1, -1]


def test_the_default_distance_follows_how_tightly_the_set_is_packed():
    tight, middling, loose = (usual_distance(build_graph(clusters(60, dims=200, spread=s)[0])) for s in (0.01, 0.05, 1))
    assert 0.02 == tight < middling < loose == 0.15
