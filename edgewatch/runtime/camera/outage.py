"""The `offline` fault: one item and one alert for a camera that has given no picture for too long.

A shorter outage only goes into the camera's history.
"""

from datetime import datetime, timedelta
from time import monotonic

from edgewatch.config import CameraSettings
from edgewatch.core.types import Item, Reason
from edgewatch.core.wall_clock import utc_now
from edgewatch.runtime.camera.recorder import Recorder
from edgewatch.storage.database.health import outage_record


class OutageStage:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._last_picture = monotonic()
        self._is_offline = bool(recorder.ongoing(Reason.OFFLINE))
        self._why: str | None = None

    def picture_lost(self, why: str) -> None:
        self._why = self._why or why

    def picture_came(self, time: datetime) -> None:
        if self._why and not self._is_offline:
            now, lasted = utc_now(), timedelta(seconds=monotonic() - self._last_picture)
            self._recorder.write(outage_record(self._recorder.camera, now - lasted, now, self._why))
        self._last_picture, self._why = monotonic(), None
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
