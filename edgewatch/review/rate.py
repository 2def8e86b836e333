"""The correction rate's statistics: no store and no clock.

Reasons differ in how often even a sound model's answer needs fixing, so a pooled share would follow the mix of the
queue. The rate is instead the share that a queue with a fixed mix would show.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import hypot, sqrt
from typing import NamedTuple

from edgewatch.core.types import Reason

Z = 1.96
"""Intervals are 95%."""
LATEST_OF_A_REASON = 40
"""Older verdicts add little certainty, and would slow the rate down for someone who reviews a lot."""
ENOUGH_OF_A_REASON = 5


class _Stratum(NamedTuple):
    weight: float
    usual: float
    """The share corrected under a sound model. It only stands in for a reason that has too few verdicts."""


# An item with several reasons counts under the first. Frames that a person picked are missing on purpose: people pick
# the ones that they can see are wrong.
STRATA = {
    Reason.AUDIT: _Stratum(0.45, 0.15),
    Reason.DOUBT: _Stratum(0.3, 0.55),
    Reason.RULE: _Stratum(0.1, 0.15),
    Reason.FAR: _Stratum(0.15, 0.35),
}


@dataclass(frozen=True)
class Share:
    value: float
    low: float
    high: float
    count: int
    """The verdicts behind it."""


def wilson_share(corrected: Sequence[bool]) -> Share:
    count = len(corrected)
    value, pull = sum(corrected) / count, Z**2 / count
    centre = (value + pull / 2) / (1 + pull)
    half = sqrt(pull * value * (1 - value) + pull**2 / 4) / (1 + pull)
    return Share(value, _clip(min(value, centre - half)), _clip(max(value, centre + half)), count)


def shares_by_reason(corrected: Mapping[Reason, Sequence[bool]]) -> dict[Reason, Share]:
    """Each reason's outcomes come oldest first."""
    return {reason: wilson_share(outcomes[-LATEST_OF_A_REASON:]) for reason, outcomes in corrected.items() if outcomes}


def overall_share(by_reason: Mapping[Reason, Share]) -> Share | None:
    """The mean of the reasons' shares at fixed weights, with their Wilson intervals combined (Zou and Donner's MOVER).

    What a reason lacks in verdicts is filled in as having lost as many of its usually right answers as the rest.
    """
    if not (seen := [(STRATA[reason], share) for reason, share in by_reason.items() if reason in STRATA]):
        return None
    usual = sum(stratum.weight * stratum.usual for stratum in STRATA.values())
    terms = [(of.weight * min(1, share.count / ENOUGH_OF_A_REASON), of.usual, share) for of, share in seen]
    stretch = (1 - usual) / sum(weight * (1 - expected) for weight, expected, _ in terms)
    terms = [(weight * stretch, expected, share) for weight, expected, share in terms]
    value = usual + sum(weight * (share.value - expected) for weight, expected, share in terms)
    below = hypot(*(weight * (share.value - share.low) for weight, _, share in terms))
    above = hypot(*(weight * (share.high - share.value) for weight, _, share in terms))
    count = sum(share.count for _, share in seen)
    return Share(_clip(value), _clip(value - below), _clip(_clip(value) + above), count)


def clearly_above(share: Share | None, threshold: float, min_verdicts: int) -> bool:
    """The whole interval must clear the threshold, since a rate that is looked at daily strays across by chance."""
    return share is not None and share.count >= min_verdicts and share.low > threshold


def clearly_worse(new: Mapping[Reason, Share], old: Mapping[Reason, Share], min_verdicts: int) -> bool:
    """Compares two versions on the reasons that both have enough verdicts for."""
    both = [r for r in STRATA if r in new and r in old and min(new[r].count, old[r].count) >= ENOUGH_OF_A_REASON]
    after, before = (overall_share({reason: shares[reason] for reason in both}) for shares in (new, old))
    if after is None or before is None or after.count < min_verdicts:
        return False
    # Intervals that do not overlap: a stricter test than 95%, as one that is repeated after every verdict must be.
    return after.low > before.high


def _clip(value: float) -> float:
    return min(1.0, max(0.0, value))
