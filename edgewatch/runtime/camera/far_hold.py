"""A new far finding waits here for the detector, because a rule may be about to alert on the same thing."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from time import monotonic

from edgewatch.core.types import Item
from edgewatch.review.ledger import Ledger
from edgewatch.runtime.second_look import DEADLINE_SECONDS


class FarHold:
    def __init__(self, ledger: Ledger, wake: Callable[[], object]) -> None:
        """`wake` is called from another thread when a finding has waited long enough."""
        self._ledger, self._wake = ledger, wake
        self._held: dict[str, tuple[Item, float]] = {}

    def passing(self, items: Iterable[Item], *, detecting: bool) -> list[Item]:
        """Return the findings that need not wait, with those that no longer do."""
        passed = []
        for item in items:
            if held := self._held.get(item.id):
                self._held[item.id] = replace(item, frames=item.frames or held[0].frames), held[1]
            elif detecting and item.frames and self._ledger.entry_of(item.id) is None:
                # It counts from the sample, so that this wait and the second look's do not add up.
                self._held[item.id] = item, (until := item.frames[0].sample.received + DEADLINE_SECONDS)
                if until > monotonic():
                    deadline = threading.Timer(until - monotonic(), self._wake)
                    deadline.daemon = True
                    deadline.start()
            else:
                passed.append(item)
        due = [key for key, (_, until) in self._held.items() if not detecting or monotonic() >= until]
        return passed + [self._held.pop(key)[0] for key in due]
