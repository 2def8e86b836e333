"""Which classes a camera's own model answers for, and which stay with the stock detector."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from edgewatch.review.examples import Example
from edgewatch.training.gate import GateSlice
from edgewatch.training.splits import group_moments

_BOXES_TO_HELP, _BOXES_TO_REPLACE, _MOMENTS_TO_REPLACE = 10, 30, 3
_AP_TO_REPLACE = 0.5


@dataclass(frozen=True)
class Roles:
    """The classes that a camera's own model answers for."""

    own: tuple[str, ...]
    also_stock: tuple[str, ...] = ()
    """Those of `own` that the stock detector finds as well."""

    def from_stock(self, wanted: Collection[str], stock_classes: Collection[str]) -> tuple[str, ...]:
        return tuple(
            name for name in stock_classes if name in wanted and (name not in self.own or name in self.also_stock)
        )


def assign_roles(examples: Sequence[Example], stock_classes: Collection[str]) -> tuple[Roles, list[str]]:
    """By how many examples each class has, with a line of advice for each that has too few."""
    boxes = Counter(name for example in examples for name in example.truth.labels)
    moments = Counter(
        name for moment in group_moments(examples) for name in {n for one in moment for n in one.truth.labels}
    )
    thin = [
        name
        for name in sorted(boxes)
        if name in stock_classes and (boxes[name] < _BOXES_TO_REPLACE or moments[name] < _MOMENTS_TO_REPLACE)
    ]
    own = tuple(name for name in sorted(boxes) if name not in thin or boxes[name] >= _BOXES_TO_HELP)
    advice = [
        f"The stock detector still runs for {name}. It takes {_BOXES_TO_REPLACE} boxes from {_MOMENTS_TO_REPLACE} "
        f"items or more to replace it; there are {boxes[name]} from {moments[name]}."
        for name in thin
    ]
    return Roles(own, tuple(name for name in thin if name in own)), advice


def hand_back(
    roles: Roles, live: Roles, slices: Sequence[GateSlice], stock_classes: Collection[str]
) -> tuple[Roles, list[str]]:
    """A class is taken from the stock detector only if held-out frames show no loss. Others need not wait for it."""
    losing = [
        part.name
        for part in slices
        if part.kind == "class"
        and part.name in roles.own
        and part.name in live.from_stock([part.name], stock_classes)
        and (part.candidate.mistakes > part.live.mistakes or (part.boxes and (part.candidate.ap or 0) < _AP_TO_REPLACE))
    ]
    own = tuple(name for name in roles.own if name not in losing or name in live.own)
    if not own:
        return roles, []
    advice = [f"The stock detector still runs for {name}, where it did better. Label more of it." for name in losing]
    return Roles(own, tuple(name for name in own if name in roles.also_stock or name in losing)), advice
