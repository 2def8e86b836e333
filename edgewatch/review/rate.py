"""The statistics of corrections: the plain share, the drift test, and the comparison of two versions.

Doubtful items need fixing far more often than audits even under a sound model, so both tests compare each reason with
itself. A change in the mix of the queue then moves the share, but trips neither.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np
from pydantic import computed_field

from edgewatch.core.types import Reason

COUNTED_REASONS = (Reason.AUDIT, Reason.DOUBT, Reason.RULE, Reason.FAR)
"""An item with several counts under the first. Picked frames are left out: people pick those that look wrong."""
DRIFT_HISTORY = 500
"""How many of a version's latest verdicts the drift test reads."""
SUSPECT_EVIDENCE = 0.1
"""From this much evidence of drift, a camera asks for more audits, which soon settle it either way."""

Judged = Sequence[tuple[Reason, bool]]
"""Each verdict's reason and whether it was a correction, oldest first."""

_Z_95 = 1.96
_Z_WORSE = 3.0
"""Far stricter than 95%, because versions are compared again after every verdict."""
_THRESHOLD_VERDICTS = 20
"""The threshold stands in for a reason's usual share with the weight of this many verdicts."""
_LATEST_RISE = 200
"""A rise is looked for in this many of the latest verdicts. Older ones have too little before them to compare with."""
_LOG_ODDS_FROM_START, _LOG_ODDS_LATER = 4.8, 11.5
"""What trips the drift test. A version has one start, but chance may begin a run at any later verdict."""


@dataclass(frozen=True)
class Share:
    """The share of some verdicts that were corrections, with its 95% Wilson interval."""

    value: float
    low: float
    high: float
    count: int
    """The verdicts behind it."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def corrected(self) -> int:
        """How many of them were corrections."""
        return round(self.value * self.count)

    def __str__(self) -> str:
        return f"{self.corrected} of {self.count} ({self.value:.0%})"


def share_of(corrected: Sequence[bool]) -> Share | None:
    if not (count := len(corrected)):
        return None
    value, pull = sum(corrected) / count, _Z_95**2 / count
    centre = (value + pull / 2) / (1 + pull)
    half = sqrt(pull * value * (1 - value) + pull**2 / 4) / (1 + pull)
    return Share(value, max(0.0, min(value, centre - half)), min(1.0, max(value, centre + half)), count)


def drift_evidence(verdicts: Judged, threshold: float) -> float:
    """How strongly one version's verdicts show drift: 0 for not at all, and 1 or more for an alert.

    It is a CUSUM test. For each verdict, it takes the odds that from there on half of the answers that used to be right
    have been wrong. What used to be is the share of each reason before that verdict, starting from `threshold`.
    """
    if not (verdicts := verdicts[-DRIFT_HISTORY:]) or threshold >= 1:
        return 0.0
    seen = np.eye(len(COUNTED_REASONS))[[COUNTED_REASONS.index(reason) for reason, _ in verdicts]]
    fixed = seen * np.array([corrected for _, corrected in verdicts])[:, None]
    seen_before, fixed_before = seen.cumsum(axis=0) - seen, fixed.cumsum(axis=0) - fixed
    usual = (fixed_before + _THRESHOLD_VERDICTS * max(threshold, 0.01)) / (seen_before + _THRESHOLD_VERDICTS)
    # Spoilt so, a correction is (1 + usual) / (2 usual) times as likely as before, and a right answer half as likely.
    log_odds = ((fixed.sum(axis=0) - fixed_before) * np.log(1 + 1 / usual)).sum(axis=1)
    log_odds -= np.log(2) * np.arange(len(verdicts), 0, -1)
    return float(max(0, log_odds[0] / _LOG_ODDS_FROM_START, log_odds[-_LATEST_RISE:].max() / _LOG_ODDS_LATER))


def clearly_worse(new: Judged, old: Judged) -> bool:
    """Whether `new` has more corrections than `old` within the same reasons, by the Mantel-Haenszel test."""
    excess = variance = 0.0
    for reason in COUNTED_REASONS:
        after, before = ([fixed for of, fixed in verdicts if of == reason] for verdicts in (new, old))
        if after and before:
            count = len(after) + len(before)
            pooled = (sum(after) + sum(before)) / count
            excess += sum(after) - pooled * len(after)
            variance += pooled * (1 - pooled) * len(after) * len(before) / (count - 1)
    return variance > 0 and excess > _Z_WORSE * sqrt(variance)
