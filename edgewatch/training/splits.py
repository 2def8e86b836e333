"""Which checked frames are held out together, so that near-duplicates never lie on both sides of a split."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, timedelta, tzinfo

from edgewatch.review.examples import Example
from edgewatch.review.matching import match

PARTS = 3
_PAUSE = timedelta(minutes=10)

Group = list[Example]


@dataclass(frozen=True, eq=False)
class Split:
    """The checked frames, dealt into parts for cross-validation."""

    by: str
    parts: list[Group]
    """Each is held out in turn. Together they hold every frame that is new to the live version."""
    rest: Group
    """Never held out."""

    def can_verify(self, name: str) -> bool:
        """Whether a head that knows the class can be tried on other boxes of it, now or at an earlier gate."""
        parts = sum(name in _classes(part) for part in self.parts)
        earlier = sum(name in _classes(moment) for moment in group_moments(self.rest))
        return parts + earlier > 1


def split_examples(examples: Sequence[Example], timezone: tzinfo = UTC) -> Split:
    """By the coarsest unit that still leaves each part something to be trained on."""
    moments = group_moments(examples)
    days: dict[date, Group] = defaultdict(list)
    for moment in moments:
        days[moment[0].time.astimezone(timezone).date()] += moment
    options = [("day", list(days.values())), ("item", _episodes(moments)), ("block of time", _blocks(moments))]
    by, groups = next((option for option in options if _is_fine_enough(option[1], moments)), ("item", moments))
    return Split(by, _deal(_with_new(groups)), [one for group in groups if not _new(group) for one in group])


def hold_out(examples: Sequence[Example], timezone: tzinfo = UTC) -> tuple[Group, Group]:
    """Frames to train on and frames to be judged on, for a model that is trained only once."""
    split = split_examples(examples, timezone)
    held_out = split.parts[-1] if len(split.parts) > 1 or (split.parts and split.rest) else []
    ids = {example.id for example in held_out}
    return [example for example in examples if example.id not in ids], held_out


def group_moments(examples: Sequence[Example]) -> list[Group]:
    """In time order, the smallest units that are never split: an item's frames, and runs of unchanged boxes."""
    moments: list[Group] = []
    of_item: dict[str | None, Group] = {}
    for example in sorted(examples, key=lambda example: example.time):
        moment = of_item.get(example.item_id) if example.item_id else None
        if moment is None:
            if not moments or not _unchanged(moments[-1][-1], example):
                moments.append([])
            moment = of_item[example.item_id] = moments[-1]
        moment.append(example)
    return moments


def _unchanged(before: Example, after: Example) -> bool:
    same_count = 0 < len(before.truth) == len(after.truth)
    soon = after.time - before.time <= _PAUSE
    return same_count and soon and bool((match(after.truth, before.truth, 0.9) >= 0).all())


def _episodes(moments: list[Group]) -> list[Group]:
    """Moments with no pause between them."""
    episodes: list[Group] = []
    for index, moment in enumerate(moments):
        if not index or moment[0].time - moments[index - 1][0].time > _PAUSE:
            episodes.append([])
        episodes[-1] += moment
    return episodes


def _blocks(moments: list[Group]) -> list[Group]:
    """Consecutive moments, with as many new ones in each block."""
    blocks: dict[int, Group] = defaultdict(list)
    new, passed = _with_new(moments), 0
    for moment in moments:
        blocks[passed * PARTS // len(new) if _new(moment) else -1] += moment
        passed += bool(_new(moment))
    return list(blocks.values())


def _is_fine_enough(groups: list[Group], moments: list[Group]) -> bool:
    sizes = [len(_new(group)) for group in _with_new(groups)]
    in_groups, in_moments = (Counter(name for one in units for name in _classes(one)) for units in (groups, moments))
    confined = any(in_groups[name] == 1 and count >= PARTS for name, count in in_moments.items())
    return len(sizes) > 1 and max(sizes) <= 0.7 * sum(sizes) and not confined


def _deal(groups: list[Group]) -> list[Group]:
    """Into parts of about one size, spreading the rarest classes first."""
    spread = Counter(name for group in groups for name in _classes(group))
    rarest = [min(sorted(_classes(group)), key=spread.__getitem__, default="") for group in groups]
    parts: list[Group] = [[] for _ in groups[:PARTS]]
    held: list[Counter[str]] = [Counter() for _ in parts]
    for name, group in sorted(
        zip(rarest, groups, strict=True), key=lambda pair: (spread[pair[0]] or len(groups), -len(pair[1]))
    ):
        best = min(range(len(parts)), key=lambda index: (held[index][name] > 0, len(parts[index])))
        parts[best] += group
        held[best].update(_classes(group))
    return parts


def _classes(group: Group) -> set[str]:
    return {name for example in group for name in example.truth.labels}


def _new(group: Group) -> Group:
    return [example for example in group if not example.seen_by_live]


def _with_new(groups: list[Group]) -> list[Group]:
    return [group for group in groups if _new(group)]
