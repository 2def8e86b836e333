"""The one value in which the daemon tells the outside that something has happened."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

import cv2

from edgewatch.core.geometry import to_pixels
from edgewatch.core.pictures import decode_image, encode_jpeg, fit_within, resize
from edgewatch.core.types import Box, Change, Frame, Picture, new_id
from edgewatch.storage.formats import Format

_SNAPSHOT_SIDE = 1280
_SMALLEST_SIDE = 160
_OUTLINE_BGR = (0, 170, 255)


class EventType(StrEnum):
    """Whether an event raises an alert, ends one, or tells of a model."""

    ALERT = "alert"
    CLEARED = "cleared"
    """What an earlier alert reported is over."""
    MODEL = "model"


@dataclass(frozen=True)
class Event:
    """An alert, the end of one, or a change of a camera's model."""

    camera: str
    """The camera's name, as topics and messages show it."""
    type: EventType
    kind: str
    """`far`, `rule`, `fault`, `blind` or `drift`, or what happened to the model."""
    time: datetime
    message: str
    item: str | None = None
    """The id of the item that it is about."""
    frame: Frame | None = None
    """The picture to send, with its masks painted. Its regions mark the thing."""
    title: str | None = None
    change: Change | None = None
    priority: float | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    """Further JSON fields, such as `rule`, `label`, `count`, `novelty`, `fault` or `version`."""
    id: str = field(default_factory=new_id)

    def payload(self) -> dict[str, Any]:
        """The JSON that the broker and webhooks get, once its sender has completed it."""
        payload: dict[str, Any] = {
            "id": self.id,
            "kind": self.kind,
            "camera": self.camera,
            "time": self.time.isoformat(),
            "message": self.message,
        }
        if self.frame:
            size_wh = self.frame.sample.picture.size_wh
            regions = to_pixels([region.xyxy for region in self.frame.regions], size_wh).round().astype(int).tolist()
            payload |= {"size_wh": size_wh, "regions": regions}
        priority = None if self.priority is None else round(float(self.priority), 3)
        optional = {"item": self.item, "title": self.title, "change": self.change, "priority": priority}
        return payload | {key: value for key, value in optional.items() if value is not None} | dict(self.details)


@dataclass(frozen=True)
class QueuedEvent:
    """An event as it waits in a sink's queue. Its picture is the record's data."""

    topic: str
    """The camera, the type and the kind, as they follow the MQTT prefix."""
    raised: float
    """In Unix seconds."""
    payload: dict[str, Any]

    @property
    def age(self) -> float:
        """In seconds. A clock that has stepped back makes it old too."""
        return abs(time.time() - self.raised)

    def sent_payload(self, base_url: str, *, late: bool) -> dict[str, Any]:
        """The payload with what is known only when it is sent."""
        link = {"url": f"{base_url}/#/items/{self.payload['item']}"} if "item" in self.payload else {}
        return self.payload | {"late": late} | link


QUEUED_EVENT = Format("event", QueuedEvent)


def snapshot(picture: Picture, regions: Sequence[Box]) -> bytes:
    """The picture as a JPEG of a size that suits a phone, with the regions outlined."""
    size_wh = fit_within(picture.size_wh, _SNAPSHOT_SIDE)
    image = picture.bgr(size_wh).copy()
    for left, top, right, bottom in to_pixels(regions, size_wh).astype(int).tolist():
        cv2.rectangle(image, (left, top), (right, bottom), _OUTLINE_BGR, 1 + max(size_wh) // 480)
    return encode_jpeg(image, 80)


def shrunk(jpeg: bytes, most_bytes: int) -> bytes:
    """The picture scaled down until it fits. Empty if nothing that shows anything does."""
    if len(jpeg) <= most_bytes:
        return jpeg
    image = decode_image(jpeg)
    side = max(image.shape)
    while len(jpeg) > most_bytes and (side := side * 3 // 4) >= _SMALLEST_SIDE:
        jpeg = encode_jpeg(resize(image, fit_within((image.shape[1], image.shape[0]), side)), 70)
    return jpeg if len(jpeg) <= most_bytes else b""
