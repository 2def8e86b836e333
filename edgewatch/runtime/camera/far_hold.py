"""The far hold keeps a new far finding back for a moment, so that it is listed and alerted on once, and rightly."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from time import monotonic

from edgewatch.core.types import Item
from edgewatch.review.ledger import Ledger
from edgewatch.runtime.camera.second_look import SecondLookStage

DEADLINE_SECONDS = 2.0
"""A finding waits this long at most, whatever it is waiting for."""


@dataclass
class _Held:
    item: Item
    until: float
    """This is on the monotonic clock."""
    alarm: threading.Timer


class FarHold:
    """It holds a finding for its second look, and for the detector while a rule may be about to alert on that thing."""

    def __init__(self, second_look: SecondLookStage, ledger: Ledger, wake: Callable[[], object]) -> None:
        """`wake` is called from another thread when a finding has waited long enough."""
        self._second_look, self._ledger, self._wake = second_look, ledger, wake
        self._held: dict[str, _Held] = {}

    def passing(self, items: Iterable[Item], *, detecting: bool, flush: bool = False) -> list[Item]:
        """Return the findings that need not wait, with those that no longer do. With `flush`, none waits."""
        passed = []
        for item in items:
            if held := self._held.get(item.id):
                held.item = replace(item, frames=item.frames or held.item.frames)
            elif self._must_wait(item, detecting):
                self._hold(item)
            else:
                passed.append(item)
        for held in list(self._held.values()):
            if flush or monotonic() >= held.until or not self._must_wait(held.item, detecting):
                held.alarm.cancel()
                self._second_look.stop_awaiting(held.item.id)
                passed.append(self._held.pop(held.item.id).item)
        return passed

    def _must_wait(self, item: Item, detecting: bool) -> bool:
        is_new = bool(item.frames) and self._ledger.entry_of(item.id) is None
        return (detecting and is_new) or self._second_look.is_awaited(item.id)

    def _hold(self, item: Item) -> None:
        alarm = threading.Timer(DEADLINE_SECONDS, self._wake)
        self._held[item.id], alarm.daemon = _Held(item, monotonic() + DEADLINE_SECONDS, alarm), True
        alarm.start()
