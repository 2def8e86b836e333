"""How a camera's items a day are shared out, and how far an item must be to alert."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from edgewatch.core.types import Reason


@dataclass(frozen=True)
class BudgetParameters:
    doubt_share: float = 0.3
    audit_share: float = 0.2
    rule_and_fault_priority: float = 2.0
    """They use no budget, and are listed ahead of doubts and of what is only just far."""
    last_alert_priority: float = 1.6
    above_the_day_ratio: float = 1.1
    """Late in a day's alerts, the next must be this far above their median."""


BUDGET = BudgetParameters()


def daily_shares(items_per_day: int, *, detecting: bool) -> dict[Reason, int]:
    """The shares add up to `items_per_day`. Far always has at least one."""
    doubt = min(round(BUDGET.doubt_share * items_per_day), items_per_day - 1) if detecting else 0
    audit = min(round(BUDGET.audit_share * items_per_day), items_per_day - 1 - doubt) if detecting else 0
    return {Reason.FAR: items_per_day - doubt - audit, Reason.DOUBT: doubt, Reason.AUDIT: audit}


def alert_bar(alerted: Sequence[float], share: int) -> float:
    """Return the priority that the day's next far alert needs, given that of those so far.

    An item that has alerted keeps its place, so the bar rises as places go: small things in the morning then queue
    without alerting, and leave room for a large one in the afternoon.
    """
    if len(alerted) >= share:
        return float("inf")
    if not alerted:
        return 1.0
    spent = len(alerted) / (share - 1)
    bar = 1 + (BUDGET.last_alert_priority - 1) * spent**2
    # On a day when everything is very far, a fixed bar would hold nothing back.
    return max(bar, BUDGET.above_the_day_ratio * median(alerted)) if spent > 0.5 else bar
