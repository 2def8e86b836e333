"""The `offline` fault: one item and one alert for a camera that has given no picture for too long."""

from datetime import datetime, timedelta
from time import monotonic

from edgewatch.config import CameraSettings
from edgewatch.pipeline.recorder import Recorder
from edgewatch.types import Item, Reason


class OutageStage:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._last_picture = monotonic()
        self._is_offline = bool(recorder.ongoing(Reason.OFFLINE))

    def picture_came(self, time: datetime) -> None:
        self._last_picture = monotonic()
        if not self._is_offline:
            return
        self._is_offline = False
        for item_id in self._recorder.ongoing(Reason.OFFLINE):
            self._recorder.end(item_id, Reason.OFFLINE, time)
            message = f"{self._recorder.camera} gives pictures again."
            self._recorder.announce(("cleared", "fault"), time, message, fault=Reason.OFFLINE.value, item=item_id)

    def no_picture(self, now: datetime, camera: CameraSettings, why: str) -> None:
        seconds, name = monotonic() - self._last_picture, self._recorder.camera
        if self._is_offline:
            for item_id in self._recorder.ongoing(Reason.OFFLINE):
                self._recorder.prolong(item_id, now)
        elif seconds >= camera.offline_after:
            self._is_offline = True
            details = {"message": f"{name} is offline. {why}"}
            self._recorder.record(Item(name, now - timedelta(seconds=seconds), now, {Reason.OFFLINE}, details=details))
