import pytest

from edgewatch.datasets.weights import thin_group_weights


@pytest.mark.parametrize(
    ("groups", "expected"),
    [("", []), ("ab", [1, 1]), ("aab", [0.75, 0.75, 1.5]), ("a" * 8 + "b", [0.75] * 8 + [3])],
)
def test_groups_get_equal_say_up_to_a_limit(groups, expected):
    assert thin_group_weights(list(groups)).tolist() == pytest.approx(expected)
