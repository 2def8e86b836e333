from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgewatch.training.splits import hold_out, split_examples
from tests.support.examples import example


def frames(minutes, **more):
    return [example(("car", number % 20), minute=minute, **more) for number, minute in enumerate(minutes)]


def positions(split, examples):
    return sorted(sorted(map(examples.index, part)) for part in split.parts)


@pytest.mark.parametrize(
    ("examples", "by", "parts"),
    [
        ([], "item", []),
        (frames([0, 1, 2], item="one"), "item", [[0, 1, 2]]),
        ([example(("car", 0), minute=minute) for minute in range(3)], "item", [[0, 1, 2]]),
        (frames([0, 60, 1440, 1500, 2880, 2940]), "day", [[0, 1], [2, 3], [4, 5]]),
        (frames([0, 1, 60, 61, 120, 121]), "item", [[0, 1], [2, 3], [4, 5]]),
        (frames(range(6)), "block of time", [[0, 1], [2, 3], [4, 5]]),
        (frames([0] * 6), "block of time", [[0, 1], [2, 3], [4, 5]]),
    ],
)
def test_the_coarsest_unit_that_works_is_used(examples, by, parts):
    split = split_examples(examples)
    assert (split.by, positions(split, examples)) == (by, parts)


def test_days_are_the_sites():
    examples = frames([0, 60, 600, 660])
    assert [split_examples(examples, ZoneInfo(zone)).by for zone in ("UTC", "Asia/Tokyo")] == ["item", "day"]


def test_a_class_of_one_day_is_split_by_item_so_that_it_can_be_verified():
    ploughs = [example(("plough", n), minute=60 * n, day=3, classes=["plough"]) for n in range(3)]
    split = split_examples([*frames([0, 1440, 2880]), *ploughs])
    assert split.by == "item"
    assert [len(set(part) & set(ploughs)) for part in split.parts] == [1, 1, 1]


def test_frames_that_the_live_version_learnt_are_always_trained_on():
    old, new = frames([0, 1440], seen_by_live=True), frames([0, 60, 120], day=5)
    split = split_examples(old + new)
    assert (split.rest, positions(split, new)) == (old, [[0], [1], [2]])
    train, held_out = hold_out(old + new)
    assert len(held_out) == 1
    assert set(train) == set(old + new) - set(held_out)


@given(
    st.lists(st.tuples(st.integers(0, 5000), st.sampled_from([None, "a", "b", "c", "d"]), st.booleans()), max_size=25)
)
def test_every_frame_is_in_one_place_and_no_item_is_split(rows):
    examples = [example(("car", m % 20), minute=m, item=item, seen_by_live=seen) for m, item, seen in rows]
    split = split_examples(examples)
    groups = [*split.parts, split.rest]
    assert sorted(one.id for group in groups for one in group) == sorted(one.id for one in examples)
    assert all(one.seen_by_live for one in split.rest)
    assert all(split.parts)
    for item in "abcd":
        assert sum(any(one.item_id == item for one in group) for group in groups) <= 1
