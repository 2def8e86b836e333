"""How a camera's items a day are shared out, and how far an item must be to alert."""

from collections.abc import Sequence
from statistics import median

from edgewatch.core.types import Reason

_DOUBT_PART, _AUDIT_PART = 0.3, 0.2
_LAST_ALERT_BAR = 1.6
_ABOVE_THE_DAY = 1.1


def daily_shares(items_per_day: int, *, detecting: bool) -> dict[Reason, int]:
    """The shares add up to `items_per_day`. Far always has at least one."""
    doubt = min(round(_DOUBT_PART * items_per_day), items_per_day - 1) if detecting else 0
    audit = min(round(_AUDIT_PART * items_per_day), items_per_day - 1 - doubt) if detecting else 0
    return {Reason.FAR: items_per_day - doubt - audit, Reason.DOUBT: doubt, Reason.AUDIT: audit}


def alert_bar(alerted: Sequence[float], share: int) -> float:
    """The novelty that the day's next far alert needs, given the novelty of those so far.

    An item that has alerted keeps its place, so the bar rises as places go: small things in the morning then queue
    without alerting, and leave room for a large one in the afternoon.
    """
    if len(alerted) >= share:
        return float("inf")
    if not alerted:
        return 1.0
    spent = len(alerted) / (share - 1)
    bar = 1 + (_LAST_ALERT_BAR - 1) * spent**2
    # On a day when everything is very far, a fixed bar would hold nothing back.
    return max(bar, _ABOVE_THE_DAY * median(alerted)) if spent > 0.5 else bar
