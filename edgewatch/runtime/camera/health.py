"""The health stage finds the faults of a camera's picture. The `offline` fault is in `outage`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from edgewatch.analysis.health.diagnosis import Diagnosis
from edgewatch.analysis.health.examiner import Examiner
from edgewatch.analysis.health.faults import BLINDING, Fault, Faults, durations_of
from edgewatch.analysis.health.freezing import Excuse, Pulse
from edgewatch.analysis.health.movement import Move
from edgewatch.config import CameraSettings, Settings
from edgewatch.core.geometry import Outline, box_outline
from edgewatch.core.masks import masked_sample
from edgewatch.core.types import WHOLE_FRAME, Frame, Item, Reason, Sample, Size, new_id
from edgewatch.review.ledger import Ledger
from edgewatch.runtime.camera.findings import Findings, fault_cleared, finding_of
from edgewatch.runtime.camera.novelty import NoveltyStage

_MESSAGES = {
    Reason.COVERED: "{} is covered.",
    Reason.BLURRED: "{} is blurred. Check its focus, and its glass for dirt, water or a web.",
    Reason.DARK: "{} is dark at a time when it is ordinarily lit. Check its lens and its lamp.",
    Reason.FROZEN: "{} is frozen: pictures arrive, but they are all the same one.",
    Reason.MOVED: "{} has moved, and shows nothing of its old view.",
}
_MASKS_LOST = (
    " Its privacy masks cannot be placed, so its whole picture is hidden. Restore its view, or accept the new one and"
    " draw the masks again."
)
_MOST_EXCUSES = 20


@dataclass
class HealthMemory:
    faults: list[Fault] = field(default_factory=list)
    pulse: Pulse = field(default_factory=Pulse)
    excuses: list[Excuse] = field(default_factory=list)
    move: list[list[float]] | None = None


class HealthStage:
    """It reads the reference and the ledger, and changes neither."""

    def __init__(
        self,
        name: str,
        memory: HealthMemory,
        novelty: NoveltyStage,
        ledger: Ledger,
        camera: CameraSettings,
        settings: Settings,
    ) -> None:
        self._name, self._novelty, self._ledger, self._settings = name, novelty, ledger, settings
        self._faults, self._excuses = Faults(memory.faults), memory.excuses
        self._pulse, self._saved_pulse = memory.pulse, replace(memory.pulse)
        self.move = Move(memory.move) if memory.move else None
        """From the reference's view to the present one as last measured, while the camera is moved."""
        self.is_move_measured = False
        """Whether `move` was measured in the last sample."""
        self._is_view_lost = self._faults.suspected in (Reason.MOVED, Reason.COVERED)
        self.reconfigure(camera)

    def reconfigure(self, camera: CameraSettings) -> None:
        self._camera = camera
        self._examiner = Examiner(camera, self._settings, self._pulse, self._novelty.picture_of)

    def memory(self) -> HealthMemory:
        self._saved_pulse = replace(self._pulse)
        return HealthMemory(self._faults.confirmed, self._pulse, self._excuses, self.move.matrix if self.move else None)

    @property
    def faults(self) -> list[Reason]:
        return [fault.reason for fault in self._faults.confirmed]

    @property
    def blinded_by(self) -> Reason | None:
        """Rules see again from the first healthy sample, before the fault has cleared."""
        blinding = (f.reason for f in self._faults.confirmed if f.reason in BLINDING and f.absent is None)
        return next(blinding, Reason.MOVED if self._has_lost_its_masks else None)

    @property
    def is_healthy(self) -> bool:
        """The last sample was healthy. It is not from a fault's first sample, long before the alert."""
        return self._faults.suspected is None

    @property
    def masks(self) -> Sequence[Outline]:
        """These are the privacy masks, stretched to where their areas went, or over everything if that is unknown."""
        if self._has_lost_its_masks:
            return [box_outline(WHOLE_FRAME)]
        masks = self._camera.privacy_masks
        return [self.move.swept(mask) for mask in masks] if self.move else masks

    @property
    def _has_lost_its_masks(self) -> bool:
        """Nothing of its view can be placed, so a masked area may be anywhere in its picture."""
        return self._is_view_lost and bool(self._camera.privacy_masks)

    def shown(self, sample: Sample) -> Sample:
        """Return a sample that has its privacy masks as it may be shown, now that the camera may have moved."""
        return masked_sample(sample, self.masks) if self.move or self._has_lost_its_masks else sample

    def check(self, sample: Sample) -> Findings:
        found, findings = self._examiner.examine(sample, self._novelty.entries, self._faults.suspected), Findings()
        begun, cleared = self._faults.advance(sample.time, found, durations_of(self._camera))
        self.move = None if self.is_healthy else found.move or self.move
        if found.fault is Reason.MOVED or self.is_healthy:
            self.is_move_measured = found.move is not None
        if self.is_healthy or found.fault is Reason.MOVED or found.hidden:
            self._is_view_lost = found.shows_nothing_known and not self.is_healthy
        for fault in cleared:
            self._clear(fault, sample.time, f"{self._name} is no longer {fault.reason}.", findings)
        for fault in self._faults.confirmed:
            if fault in begun:
                findings.items.append(self._finding(fault, found, sample))
            elif fault.seen.last == sample.time and self._ledger.entry_of(fault.id) is None:
                # Its item was erased, and the camera is no better for that.
                fault.id, fault.seen.since = new_id(), sample.time
                findings.items.append(self._finding(fault, found, sample))
            findings.ongoing[fault.reason] = {fault.id: fault.seen.last}
        findings.changes_state = bool(findings.items or cleared) or self._pulse.has_outgrown(self._saved_pulse)
        return findings

    def look_again(self) -> None:
        self._examiner.look_again()

    def excuse_freeze(self, verdict_id: str, seconds: float, time: datetime) -> Findings:
        """Follow a person's word that so long a pause is ordinary here."""
        if all(excuse.verdict_id != verdict_id for excuse in self._excuses):
            self._excuses = [*self._excuses, self._examiner.freezing.excuse(verdict_id, seconds)][-_MOST_EXCUSES:]
        return self._drop({Reason.FROZEN}, time, f"{self._name} is still, not frozen.")

    def undo_verdict(self, verdict_id: str) -> Findings:
        freezing, ids = self._examiner.freezing, [excuse.verdict_id for excuse in self._excuses]
        if verdict_id not in ids:
            return Findings()
        undone, *later = self._excuses[(place := ids.index(verdict_id)) :]
        freezing.withdraw(undone)
        self._excuses[place:] = [freezing.excuse(excuse.verdict_id, excuse.seconds) for excuse in later]
        return Findings(changes_state=True)

    def accept_view(self, time: datetime) -> Findings:
        self.move, self.is_move_measured, self._is_view_lost = None, False, False
        self.reconfigure(self._camera)
        return self._drop(set(Reason) - {Reason.FROZEN}, time, f"The new view of {self._name} was accepted.")

    def _drop(self, reasons: set[Reason], time: datetime, message: str) -> Findings:
        findings = Findings(changes_state=True)
        for fault in [fault for fault in self._faults.current if fault.reason in reasons]:
            self._faults.current.remove(fault)
            if fault.confirmed:
                self._clear(fault, time, message, findings)
        return findings

    def _finding(self, fault: Fault, found: Diagnosis, sample: Sample) -> Item:
        frame = Frame(self.shown(sample), light=self._novelty.light_of(sample))
        if ordinary := self._examiner.nearest:
            frame.ordinary_jpeg, frame.ordinary_time = self._novelty.jpeg_of(ordinary), ordinary.time
        details = _details(self._name, fault.reason, found, sample.picture.size_wh)
        if self._has_lost_its_masks:
            details["message"] += _MASKS_LOST
        finding = finding_of(self._name, fault.reason, frame, **details)
        return replace(finding, id=fault.id, time=fault.seen.since, ongoing=True, title=f"Camera {fault.reason}")

    def _clear(self, fault: Fault, time: datetime, message: str, findings: Findings) -> None:
        findings.ended[fault.id] = fault.seen.last
        findings.events.append(fault_cleared(self._name, fault.reason, fault.id, time, message))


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
