"""The lanes are the threads on which detectors run. Cameras take turns in each, in order of asking."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from enum import Enum, auto
from time import monotonic

from edgewatch.inference.sessions import RunInterruptedError, interruptible

_LONGEST_YIELD_SECONDS = 10


class Lane(Enum):
    RULES = auto()
    """For cameras whose rules apply. It waits for no other lane."""
    OTHERS = auto()
    """It gives way to rules, though not for ever."""
    WORDS = auto()
    """For the slow detector of typed words."""


@dataclass(frozen=True)
class Turn:
    lane: Lane
    run: Callable[[], None]
    """It raises nothing but `RunInterruptedError`, and is then run again later."""
    is_awaited: bool = False
    """A rule or a person waits for it. Else it rests as long as it has run, and a rule may interrupt it."""


class Lanes:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: dict[Hashable, Turn] = {}
        self._rule_is_running = self._is_closed = False
        self._interrupt: Callable[[], None] | None = None
        self._threads = {lane: threading.Thread(target=self._serve, args=[lane], name="detector") for lane in Lane}
        for thread in self._threads.values():
            thread.start()

    def ask(self, key: Hashable, turn: Turn, *, only_in_place: bool = False) -> bool:
        """Queue a turn, in the place of one with this key that has not begun. Return whether it was queued."""
        with self._changed:
            if only_in_place and key not in self._waiting:
                return False
            self._waiting[key] = turn
            if turn.lane is Lane.RULES and self._interrupt:
                self._interrupt()
            self._changed.notify_all()
        return True

    def close(self) -> None:
        """Return at once. What is running is left to finish."""
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    def _serve(self, lane: Lane) -> None:
        yield_until = 0.0
        while not self._is_closed:
            with interruptible() as interrupt:
                with self._changed:
                    self._changed.wait_for(lambda: self._is_closed or self._next_in(lane))
                    if lane is Lane.OTHERS:
                        yield_until = yield_until or monotonic() + _LONGEST_YIELD_SECONDS
                        self._changed.wait_for(self._no_rule_waits, yield_until - monotonic())
                    if self._is_closed or not (chosen := self._next_in(lane)):
                        continue
                    turn = self._waiting.pop(key := chosen[0])
                    self._rule_is_running |= lane is Lane.RULES
                    if lane is Lane.OTHERS and monotonic() < yield_until and not turn.is_awaited:
                        self._interrupt = interrupt
                started, was_interrupted = monotonic(), False
                try:
                    turn.run()
                except RunInterruptedError:
                    was_interrupted = True
            with self._changed:
                self._rule_is_running &= lane is not Lane.RULES
                self._interrupt = None if lane is Lane.OTHERS else self._interrupt
                if was_interrupted:
                    self._waiting.setdefault(key, turn)
                self._changed.notify_all()
                # Novelty needs the processor too.
                self._changed.wait_for(lambda: self._is_closed, 0 if turn.is_awaited else monotonic() - started)
            yield_until = yield_until if was_interrupted else 0.0
            # Its model may be one that nobody else holds any more.
            del turn

    def _next_in(self, lane: Lane) -> list[Hashable]:
        """Return the key of the turn that is next, if there is one. A word's rule goes ahead of words' counts."""
        keys = [key for key, turn in self._waiting.items() if turn.lane is lane]
        return sorted(keys, key=lambda key: lane is Lane.WORDS and not self._waiting[key].is_awaited)[:1]

    def _no_rule_waits(self) -> bool:
        return self._is_closed or not (self._rule_is_running or self._next_in(Lane.RULES))
