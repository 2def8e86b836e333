"""The load meter says what a camera has lately cost, and whether its samples were on time."""

from math import exp
from time import monotonic

_MEMORY_SECONDS = 60.0


class LoadMeter:
    """Each figure is an average in which the past fades over about a minute."""

    def __init__(self) -> None:
        self._updated = monotonic()
        self._elapsed = self._worked = self._samples = self._late = 0.0

    @property
    def cpu_share(self) -> float | None:
        return self._worked / self._elapsed if self._samples else None

    @property
    def late_share(self) -> float | None:
        return self._late / self._samples if self._samples else None

    def add(self, *, seconds: float = 0.0, samples: int = 0, late: int = 0) -> None:
        """Note that `seconds` of work were done, and that `late` of so many `samples` were late or dropped."""
        gap, self._updated = (now := monotonic()) - self._updated, now
        kept = exp(-gap / _MEMORY_SECONDS)
        self._elapsed, self._worked = kept * self._elapsed + gap, kept * self._worked + seconds
        self._samples, self._late = kept * self._samples + samples, kept * self._late + late
