"""The faults of a camera's picture as items and alerts. `offline` is in `outage`."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from edgewatch.analysis.health.diagnosis import Diagnosis
from edgewatch.analysis.health.examiner import Examiner
from edgewatch.analysis.health.faults import BLINDING, Fault, Faults, durations_of
from edgewatch.analysis.health.freezing import Pulse
from edgewatch.analysis.health.movement import Move
from edgewatch.config import CameraSettings, Settings
from edgewatch.core.types import Frame, Reason, Sample, Size
from edgewatch.runtime.camera.findings import finding_of
from edgewatch.runtime.camera.novelty import NoveltyStage
from edgewatch.runtime.camera.recorder import Recorder

_MESSAGES = {
    Reason.COVERED: "{} is covered.",
    Reason.BLURRED: "{} is blurred. Check its focus, and its glass for dirt, water or a web.",
    Reason.DARK: "{} is dark at a time when it is ordinarily lit. Check its lens and its lamp.",
    Reason.FROZEN: "{} is frozen: pictures arrive, but they are all the same one.",
    Reason.MOVED: "{} has moved, and shows nothing of its old view.",
}


@dataclass
class _Memory:
    faults: list[Fault] = field(default_factory=list)
    pulse: Pulse = field(default_factory=Pulse)


class HealthStage:
    def __init__(self, recorder: Recorder, novelty: NoveltyStage, camera: CameraSettings, settings: Settings) -> None:
        self._recorder, self._novelty, self._settings = recorder, novelty, settings
        memory = recorder.recall("health", _Memory)
        self._faults, self._pulse, self._saved_pulse = Faults(memory.faults), memory.pulse, replace(memory.pulse)
        self.move: Move | None = None
        """From the reference's view to the present one, while the camera is moved and that is known."""
        self.reconfigure(camera)

    def reconfigure(self, camera: CameraSettings) -> None:
        self._camera = camera
        self._examiner = Examiner(camera, self._settings, self._pulse, self._novelty.picture_of)

    @property
    def blinded_by(self) -> Reason | None:
        """Rules see again from the first healthy sample, before the fault has cleared."""
        return next((f.reason for f in self._faults.confirmed if f.reason in BLINDING and f.absent is None), None)

    @property
    def is_healthy(self) -> bool:
        return self._faults.suspected is None

    def check(self, sample: Sample) -> bool:
        """Whether the sample is healthy. It is not from a fault's first sample, long before the alert."""
        found = self._examiner.examine(sample, self._novelty.entries, self._faults.suspected)
        begun, cleared = self._faults.advance(sample.time, found, durations_of(self._camera))
        if found.fault is Reason.MOVED or self.is_healthy:
            self.move = found.move
        for fault in cleared:
            self._clear(fault, sample.time, f"{self._recorder.camera} is no longer {fault.reason}.")
        for fault in begun:
            self._raise(fault, found, sample)
        for fault in self._faults.confirmed:
            self._recorder.prolong(fault.id, fault.seen.last)
        if begun or cleared or self._pulse.has_outgrown(self._saved_pulse):
            self.save()
        return self.is_healthy

    def look_again(self) -> None:
        self._examiner.look_again()

    def excuse_freeze(self, seconds: float, time: datetime) -> None:
        """A person says that so long a pause is ordinary here."""
        self._examiner.freezing.excuse(seconds)
        self._drop({Reason.FROZEN}, time, f"{self._recorder.camera} is still, not frozen.")

    def accept_view(self, time: datetime) -> None:
        self._drop(set(Reason) - {Reason.FROZEN}, time, f"The new view of {self._recorder.camera} was accepted.")
        self.move = None
        self.reconfigure(self._camera)

    def save(self) -> None:
        self._saved_pulse = replace(self._pulse)
        self._recorder.remember("health", _Memory, _Memory(self._faults.confirmed, self._pulse))

    def _drop(self, reasons: set[Reason], time: datetime, message: str) -> None:
        for fault in [fault for fault in self._faults.current if fault.reason in reasons]:
            self._faults.current.remove(fault)
            if fault.confirmed:
                self._clear(fault, time, message)
        self.save()

    def _raise(self, fault: Fault, found: Diagnosis, sample: Sample) -> None:
        camera, ordinary = self._recorder.camera, self._examiner.nearest
        frame = Frame(sample, light=self._novelty.light_of(sample))
        if ordinary:
            frame.ordinary_jpeg, frame.ordinary_time = self._novelty.jpeg_of(ordinary), ordinary.time
        details = _details(camera, fault.reason, found, sample.picture.size_wh)
        if fault.reason is Reason.MOVED and self._camera.privacy_masks:
            details["message"] += " Its privacy masks may no longer hide what they should."
        finding = finding_of(camera, fault.reason, frame, **details)
        self._recorder.record(replace(finding, id=fault.id, time=fault.seen.since, ongoing=True))

    def _clear(self, fault: Fault, time: datetime, message: str) -> None:
        self._recorder.end(fault.id, fault.reason, fault.seen.last)
        self._recorder.announce(("cleared", "fault"), time, message, fault=fault.reason.value, item=fault.id)


def _details(camera: str, reason: Reason, found: Diagnosis, size_wh: Size) -> dict[str, Any]:
    if found.move:
        right, down = (round(share * side) for share, side in zip(found.move.shift, size_wh, strict=True))
        extent = found.move.extent(size_wh[1] / size_wh[0])
        way = f"{abs(right)} px {'left' if right < 0 else 'right'} and {abs(down)} px {'up' if down < 0 else 'down'}"
        message = f"{camera} has moved by {extent:.1%} of its width, so its zones are wrong. The scene lies {way}."
        return {"message": message, "shift": [right, down]}
    if found.hidden and found.hidden < 1:
        return {"message": f"{camera} is partly covered: about {found.hidden:.0%} of its picture."}
    return {"message": _MESSAGES[reason].format(camera)}
