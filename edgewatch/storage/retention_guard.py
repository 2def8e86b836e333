"""Keeping one bad reading of the config or of the clock from deleting anything.

Whatever would make retention delete more has to last for a while first. That while is counted in the daemon's own
running time, and is remembered across restarts.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from math import inf
from pathlib import Path

from edgewatch.config.retention import RetentionSettings
from edgewatch.core.wall_clock import utc_now
from edgewatch.storage.formats import Format
from edgewatch.storage.journal.journal import RUNNER
from edgewatch.storage.media.files import write_atomically

WRITTEN_LIMIT_WAIT = timedelta(hours=1)
DOUBTFUL_WAIT = timedelta(days=7)
"""For a limit that is only stricter because its key has gone from the config, and for a clock that has leapt."""
_LEAP = timedelta(days=1)
_LOOSEST = {"max_age": None, "max_disk": None, "include_open": False}

Limit = bool | int | float | None


@dataclass
class Believed:
    """The time and the limits that retention goes by."""

    time: datetime
    limits: dict[str, Limit] = field(default_factory=dict)
    waiting: dict[str, tuple[Limit, float]] = field(default_factory=dict)
    """By key, each stricter limit and the seconds that it has lasted."""
    leap_seconds: float = 0.0
    """How long the clock has been far ahead of `time`."""

    @property
    def settings(self) -> RetentionSettings:
        return RetentionSettings().model_copy(update=_LOOSEST | self.limits)

    def follow(self, wanted: RetentionSettings, now: datetime, seconds: float) -> None:
        """Takes in a reading of the config and the clock, `seconds` of running time after the last."""
        self.time += timedelta(seconds=seconds)
        self.leap_seconds += seconds
        if now - self.time < _LEAP or self.leap_seconds >= DOUBTFUL_WAIT.total_seconds():
            self.time, self.leap_seconds = now, 0.0
        for key, loosest in _LOOSEST.items():
            limit, earlier = getattr(wanted, key), self.waiting.pop(key, None)
            lasted = earlier[1] + seconds if earlier and earlier[0] == limit else 0.0
            wait = DOUBTFUL_WAIT if key in self.limits and key not in wanted.model_fields_set else WRITTEN_LIMIT_WAIT
            if _room(limit) >= _room(self.limits.get(key, loosest)) or lasted >= wait.total_seconds():
                self.limits[key] = limit
            else:
                self.waiting[key] = limit, lasted


_BELIEVED = Format("retention", Believed)


def load_believed(data_dir: Path) -> Believed | None:
    with suppress(FileNotFoundError, ValueError):
        return _BELIEVED.loads(_path(data_dir).read_bytes())
    return None


def save_believed(data_dir: Path, believed: Believed) -> None:
    # On a full disk, retention must still run.
    with suppress(OSError):
        write_atomically(_path(data_dir), _BELIEVED.dumps(believed).encode())


def believed_now(data_dir: Path) -> datetime:
    """The time, unless the clock has leapt ahead."""
    believed = load_believed(data_dir)
    return min(utc_now(), believed.time + _LEAP) if believed else utc_now()


def _room(limit: Limit) -> float:
    """More is looser."""
    return inf if limit is None else -limit if isinstance(limit, bool) else limit


def _path(data_dir: Path) -> Path:
    return data_dir / RUNNER / "retention.json"
