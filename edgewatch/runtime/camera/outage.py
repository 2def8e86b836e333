"""The `offline` fault is one item and one alert for a camera that has given no picture for too long.

A shorter outage only goes into the camera's history.
"""

from datetime import datetime, timedelta
from time import monotonic

from edgewatch.config import CameraSettings
from edgewatch.core.types import Item, Reason
from edgewatch.core.wall_clock import utc_now
from edgewatch.runtime.camera.findings import Findings, fault_cleared
from edgewatch.storage.database.health import outage_record


class OutageStage:
    def __init__(self, camera: str, item_id: str | None) -> None:
        """`item_id` is that of an outage which began before this start."""
        self._camera, self.item_id = camera, item_id
        self._last_picture = monotonic()
        self._why: str | None = None

    def picture_lost(self, why: str) -> None:
        self._why = self._why or why

    def picture_came(self, time: datetime) -> Findings:
        findings = Findings()
        if self.item_id:
            message = f"{self._camera} gives pictures again."
            findings.ended[self.item_id] = time
            findings.events.append(fault_cleared(self._camera, Reason.OFFLINE, self.item_id, time, message))
        elif self._why:
            now, lasted = utc_now(), timedelta(seconds=monotonic() - self._last_picture)
            findings.writes.append(outage_record(self._camera, now - lasted, now, self._why))
        self._last_picture, self._why, self.item_id = monotonic(), None, None
        return findings

    def no_picture(self, now: datetime, camera: CameraSettings, why: str) -> Findings:
        if self.item_id:
            return Findings(ongoing={Reason.OFFLINE: {self.item_id: now}})
        if (seconds := monotonic() - self._last_picture) < camera.offline_after:
            return Findings()
        item = Item(self._camera, now - timedelta(seconds=seconds), now, {Reason.OFFLINE}, title="Camera offline")
        item.details, self.item_id = {"message": f"{self._camera} is offline. {why}"}, item.id
        return Findings([item])
