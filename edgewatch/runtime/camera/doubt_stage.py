"""A camera's doubt and audit items."""

from dataclasses import replace
from datetime import datetime

import numpy as np

from edgewatch.analysis.audits import draw_audit
from edgewatch.analysis.doubt import Doubt, DoubtWatch, merit_of
from edgewatch.config import CameraSettings
from edgewatch.core.geometry import inside
from edgewatch.core.types import Box, Frame, Reason
from edgewatch.runtime.camera.findings import finding_of
from edgewatch.runtime.camera.recorder import Recorder

_MOST_REGIONS = 10


class DoubtStage:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._watch = recorder.recall("doubt", DoubtWatch)
        self._doubted: list[Box] = []
        self._lights: dict[str, set[str | None]] = {}
        self._last_time: datetime | None = None

    def check(self, frame: Frame, camera: CameraSettings, *, fresh: bool) -> list[Box]:
        """`fresh` detections are new, not reused for an unchanged sample. Returns the boxes in doubt."""
        time, raised = frame.sample.time, False
        if fresh and frame.detections is not None and frame.cut is not None:
            if frame.model != self._watch.model:
                self._watch = DoubtWatch(model=frame.model)
            xyxy = frame.detections.xyxy
            ignored = np.zeros(len(xyxy), bool)
            for outline in camera.ignore:
                ignored |= inside((xyxy[:, :2] + xyxy[:, 2:]) / 2, outline)
            doubts = self._watch.look(time, frame.detections[~ignored], frame.cut)
            self._doubted = [doubt.track.xyxy for doubt in doubts]
            self._add_varied_frames(frame, doubts)
            raised = self._raise(frame, [doubt for doubt in doubts if doubt.track.item_id is None][:_MOST_REGIONS])
        else:
            self._watch.hold(time)
        self._follow_items()
        if not raised:
            self._draw_audit(frame)
        return self._doubted

    def stop(self) -> None:
        """The camera no longer looks for anything."""
        self._watch, self._doubted = DoubtWatch(), []
        self._follow_items()

    def save(self) -> None:
        self._recorder.remember("doubt", DoubtWatch, self._watch)

    def _raise(self, frame: Frame, doubts: list[Doubt]) -> bool:
        if not doubts:
            return False
        boxes, message = [doubt.track.xyxy for doubt in doubts], f"A doubtful box: {doubts[0].why}."
        item = finding_of(self._recorder.camera, Reason.DOUBT, frame, boxes, message=message)
        if self._recorder.record(item, merit_of(doubts)) is None:
            return False
        for doubt in doubts:
            doubt.track.item_id = item.id
        self._lights[item.id] = {frame.light}
        self.save()
        return True

    def _add_varied_frames(self, frame: Frame, doubts: list[Doubt]) -> None:
        """A parked thing looks different only when the light does."""
        for item_id, lights in self._lights.items():
            own = [doubt.track.xyxy for doubt in doubts if doubt.track.item_id == item_id]
            if own and frame.light not in lights and self._recorder.ledger.entry_of(item_id):
                lights.add(frame.light)
                self._recorder.record(replace(finding_of(self._recorder.camera, Reason.DOUBT, frame, own), id=item_id))

    def _follow_items(self) -> None:
        still_there = self._watch.raised()
        self._lights = {item_id: lights for item_id, lights in self._lights.items() if item_id in still_there}
        for item_id in self._recorder.ongoing(Reason.DOUBT):
            if item_id in still_there:
                self._recorder.prolong(item_id, still_there[item_id])
            else:
                self._recorder.end(item_id, Reason.DOUBT)

    def _draw_audit(self, frame: Frame) -> None:
        time, before, self._last_time = frame.sample.time, self._last_time, frame.sample.time
        if before is None or (frame.score and frame.score.far):
            return
        share = self._recorder.ledger.shares[Reason.AUDIT]
        if merit := draw_audit(self._recorder.camera, time, (time - before).total_seconds(), share):
            message = "Picked at random, to check the answers that the detector is sure of."
            self._recorder.record(finding_of(self._recorder.camera, Reason.AUDIT, frame, message=message), merit)
