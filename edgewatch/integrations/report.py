"""What the daemon tells the outside of each camera."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from edgewatch.review.corrections import CorrectionRate
from edgewatch.storage.database.cameras import CameraStatus


@dataclass
class Tally:
    """Counts since the daemon started."""

    taken: int = 0
    skipped: int = 0
    dropped: int = 0
    detected: int = 0
    undetected: int = 0
    items: Counter[str] = field(default_factory=Counter)
    model_events: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class CameraReport:
    """One camera's state for the metrics and the broker. None means unknown."""

    name: str
    status: CameraStatus
    tally: Tally = field(default_factory=Tally)
    sample_age: float | None = None
    look_for: list[str] = field(default_factory=list)
    zones: list[str] = field(default_factory=list)
    open_items: int | None = None
    rate: CorrectionRate | None = None
    version: int | None = None
    alerts: Mapping[str, int] = field(default_factory=dict)
    """By kind, since the daemon started."""

    @property
    def novelty(self) -> float | None:
        distance, threshold = self.status.distance, self.status.threshold
        return distance / threshold if distance is not None and threshold else None
