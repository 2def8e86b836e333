"""The doubt stage finds a camera's doubt and audit items."""

from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from edgewatch.analysis.audits import draw_audit
from edgewatch.analysis.doubt import Doubt, DoubtParameters, RaisedDoubt, find_doubts, merit_of, still_raised
from edgewatch.analysis.tracking.tracker import Track, Tracker
from edgewatch.config import CameraSettings
from edgewatch.core.geometry import centres, inside
from edgewatch.core.types import Box, Frame, Item, Reason
from edgewatch.review.ledger import Ledger
from edgewatch.runtime.camera.findings import Findings, finding_of

_MOST_REGIONS = 10
_AUDIT_MESSAGE = "Picked at random, to check the answers that the detector is sure of."


@dataclass
class DoubtMemory:
    raised: dict[str, RaisedDoubt] = field(default_factory=dict)
    """By track id."""
    model: str | None = None
    """Whose doubts these are."""
    tracks: list[Track] = field(default_factory=list)


class DoubtStage:
    """It reads the tracker and the ledger, and changes neither."""

    def __init__(self, camera: str, memory: DoubtMemory, tracker: Tracker, ledger: Ledger) -> None:
        self._camera, self._tracker, self._ledger = camera, tracker, ledger
        self._raised, self._model, self._parameters = memory.raised, memory.model, DoubtParameters()
        self._doubted: list[Box] = []
        self._lights: dict[str, set[str | None]] = {}
        self._last_time: datetime | None = None

    @property
    def track_ids(self) -> set[str]:
        return set(self._raised)

    def memory(self) -> DoubtMemory:
        return DoubtMemory(self._raised, self._model, self._tracker.among(self._raised))

    def check(self, frame: Frame, camera: CameraSettings, *, fresh: bool) -> Findings:
        """`fresh` detections are new, and not reused for an unchanged sample."""
        findings, time, tracks = Findings(), frame.sample.time, self._tracker.tracks
        if fresh and frame.detections is not None and frame.confidence_threshold is not None:
            if frame.model != self._model:
                self._raised, self._model = {}, frame.model
            ignored = np.zeros(len(frame.detections), bool)
            for outline in camera.ignore:
                ignored |= inside(centres(frame.detections.xyxy), outline)
            doubts = find_doubts(frame.detections[~ignored], frame.confidence_threshold, tracks, self._parameters)
            self._raised = still_raised(self._raised, doubts, time, tracks, self._parameters)
            self._doubted = [doubt.track.xyxy for doubt in doubts]
            new = [doubt for doubt in doubts if self._is_new(doubt)][:_MOST_REGIONS]
            findings.items = self._varied_frames(frame, doubts) + self._raise(frame, new)
            findings.changes_state = bool(findings.items)
        seen = sorted((tracks[key].last_seen, one.item_id) for key, one in self._raised.items() if key in tracks)
        findings.ongoing[Reason.DOUBT] = {item_id: last_seen for last_seen, item_id in seen}
        self._lights = {key: lights for key, lights in self._lights.items() if key in findings.ongoing[Reason.DOUBT]}
        findings.items = findings.items or self._draw_audit(frame)
        findings.kept_out = self._doubted
        return findings

    def stop(self) -> Findings:
        """End every doubt, since the camera no longer looks for anything."""
        self._raised, self._doubted = {}, []
        return Findings(ongoing={Reason.DOUBT: {}})

    def _is_new(self, doubt: Doubt) -> bool:
        """A far thing that walks is doubted once, although its weak boxes are too far apart to be one track."""
        track = doubt.track
        if track.id in self._raised:
            return False
        return not self._ledger.covers(Reason.DOUBT, self._tracker.far_regions_at([track.xyxy]))

    def _raise(self, frame: Frame, doubts: list[Doubt]) -> list[Item]:
        if not doubts:
            return []
        boxes, track_ids = [doubt.track.xyxy for doubt in doubts], [doubt.track.id for doubt in doubts]
        item = finding_of(self._camera, Reason.DOUBT, frame, boxes, message=f"A doubtful box: {doubts[0].why}.")
        item.title, item.merit = f"Unsure: {doubts[0].track.label}", merit_of(doubts)
        # A thing that has long been far is often doubted only later, in another light.
        item.track_ids = self._tracker.same_things(track_ids) | self._tracker.far_regions_at(boxes)
        if not self._ledger.has_room_for(item):
            return []
        self._raised |= {track_id: RaisedDoubt(item.id, frame.sample.time) for track_id in track_ids}
        self._lights[item.id] = {frame.light}
        return [item]

    def _varied_frames(self, frame: Frame, doubts: list[Doubt]) -> list[Item]:
        """A parked thing looks different only when the light does."""
        items, raised = [], [(self._raised.get(doubt.track.id), doubt.track.xyxy) for doubt in doubts]
        for item_id, lights in self._lights.items():
            own = [box for one, box in raised if one and one.item_id == item_id]
            if own and frame.light not in lights and self._ledger.entry_of(item_id):
                lights.add(frame.light)
                items.append(replace(finding_of(self._camera, Reason.DOUBT, frame, own), id=item_id))
        return items

    def _draw_audit(self, frame: Frame) -> list[Item]:
        time, before, self._last_time = frame.sample.time, self._last_time, frame.sample.time
        if before is None or (frame.score and frame.score.far):
            return []
        share = self._ledger.share_of(Reason.AUDIT, time)
        merit = draw_audit(self._camera, time, (time - before).total_seconds(), share)
        if not merit:
            return []
        return [
            replace(
                finding_of(self._camera, Reason.AUDIT, frame, message=_AUDIT_MESSAGE), title="Spot check", merit=merit
            )
        ]
