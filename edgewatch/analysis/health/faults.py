"""From each sample's diagnosis to faults that begin after a minimum duration and clear by themselves."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from edgewatch.analysis.health.diagnosis import Diagnosis
from edgewatch.analysis.health.parameters import TIMING
from edgewatch.config import CameraSettings
from edgewatch.core.types import Reason, new_id

BLINDING = frozenset({Reason.COVERED, Reason.DARK, Reason.FROZEN})

# A fault hides those of a lower rank: nobody can tell whether a covered camera has been put back. Two of one rank
# are one fault by two names, as a covered lens is dark at night.
_RANKS = {Reason.MOVED: 1, Reason.BLURRED: 2, Reason.COVERED: 3, Reason.DARK: 3, Reason.FROZEN: 4}


def durations_of(camera: CameraSettings) -> dict[Reason, float]:
    return {reason: getattr(camera, f"{reason}_after") for reason in _RANKS}


@dataclass
class Spell:
    """Samples in a row."""

    since: datetime
    last: datetime
    samples: int = 1

    def has_lasted(self, duration: timedelta) -> bool:
        return self.samples >= TIMING.fewest_samples and abs(self.last - self.since) >= duration


def _continued(spell: Spell | None, time: datetime) -> Spell:
    return Spell(spell.since, time, spell.samples + 1) if spell else Spell(time, time)


@dataclass
class Fault:
    reason: Reason
    seen: Spell
    confirmed: bool = False
    absent: Spell | None = None
    unsure_samples: int = 0
    id: str = field(default_factory=new_id)


@dataclass
class Faults:
    current: list[Fault] = field(default_factory=list)
    """Confirmed or not, the highest rank first."""

    @property
    def confirmed(self) -> list[Fault]:
        return [fault for fault in self.current if fault.confirmed]

    @property
    def suspected(self) -> Reason | None:
        """What the last sample had. While there is any, samples are unhealthy."""
        return next((fault.reason for fault in self.current if fault.absent is None), None)

    def advance(self, time: datetime, found: Diagnosis, durations: dict[Reason, float]) -> tuple[list[Fault], ...]:
        """The faults that this sample confirms, and those that it clears."""
        rank = _RANKS[found.fault] if found.fault else 0
        if found.fault and all(_RANKS[fault.reason] != rank for fault in self.current):
            self.current.append(Fault(found.fault, Spell(time, time, samples=0)))
            self.current.sort(key=lambda fault: -_RANKS[fault.reason])
        begun, cleared = [], []
        for fault in list(self.current):
            if found.fault and _RANKS[fault.reason] == rank:
                fault.seen, fault.absent, fault.unsure_samples = _continued(fault.seen, time), None, 0
                if not fault.confirmed and fault.seen.has_lasted(timedelta(seconds=durations[found.fault])):
                    fault.reason, fault.confirmed = found.fault, True
                    begun.append(fault)
            elif not fault.confirmed:
                fault.unsure_samples += 1
                if found.sure or fault.unsure_samples > TIMING.most_unsure_samples:
                    self.current.remove(fault)
            elif _RANKS[fault.reason] > rank and (found.sure or fault.reason in BLINDING):
                fault.absent = _continued(fault.absent, time)
                if fault.absent.has_lasted(TIMING.clears_after):
                    self.current.remove(fault)
                    cleared.append(fault)
        return begun, cleared
