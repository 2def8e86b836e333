"""Alerts and other events, as records for the MQTT outbox."""

import time
from datetime import datetime
from typing import Any

import cv2

from edgewatch.core.geometry import to_pixels
from edgewatch.core.pictures import encode_jpeg, fit_within
from edgewatch.core.types import Frame, new_id
from edgewatch.integrations.topics import topic
from edgewatch.storage.journal.journal import Record

_SNAPSHOT_SIDE = 1280
_OUTLINE_BGR = (0, 170, 255)


def event_record(
    camera: str, levels: tuple[str, str], at: datetime, message: str, frame: Frame | None = None, **fields: Any
) -> Record:
    """`levels` follow the camera in the topic, such as `alert` and `far`."""
    payload: dict[str, Any] = {
        "id": new_id(),
        "kind": levels[1],
        "camera": camera,
        "time": at.isoformat(),
        "message": message,
    }
    if frame:
        size_wh = frame.sample.picture.size_wh
        regions = to_pixels([region.xyxy for region in frame.regions], size_wh).round().astype(int).tolist()
        payload |= {"size_wh": size_wh, "regions": regions}
    body = {"topic": topic(camera, *levels), "raised": time.time(), "payload": payload | fields}
    return Record("event", body, _snapshot(frame) if frame else None)


def _snapshot(frame: Frame) -> bytes:
    size_wh = fit_within(frame.sample.picture.size_wh, _SNAPSHOT_SIDE)
    image = frame.sample.picture.bgr(size_wh).copy()
    for left, top, right, bottom in to_pixels([r.xyxy for r in frame.regions], size_wh).astype(int).tolist():
        cv2.rectangle(image, (left, top), (right, bottom), _OUTLINE_BGR, 2)
    return encode_jpeg(image, 80)
