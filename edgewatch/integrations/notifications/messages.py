"""What a notification says."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import cv2
import numpy as np

from edgewatch.core.pictures import decode_image, encode_jpeg, resize
from edgewatch.core.types import new_id
from edgewatch.core.wall_clock import utc_now

_MOST_LINES = 10
MOST_PICTURES = 6
_TILE_WH = (640, 360)


@dataclass(frozen=True)
class Notice:
    """One event of a message."""

    payload: dict[str, Any]
    """As the broker gets it, with its `type`."""
    picture: bytes | None = None


@dataclass(frozen=True)
class Message:
    """One notification, in plain text."""

    type: str
    """`events`, `digest` or `test`."""
    title: str
    text: str
    url: str
    picture: bytes | None = None
    late: bool = False
    notices: Sequence[Notice] = ()
    digest: dict[str, Any] | None = None
    id: str = field(default_factory=new_id)


def events_message(notices: Sequence[Notice], base_url: str, timezone: ZoneInfo) -> Message:
    """Several events become one message, with a line for each."""
    payloads = [notice.payload for notice in notices]
    first, late = payloads[0], any(payload["late"] for payload in payloads)
    if len(notices) == 1:
        title, lines = _headline(first), [f"{_clock(first, timezone)} {first['message']}"]
        picture, url = notices[0].picture, first.get("url", f"{base_url}/")
    else:
        cameras = list(dict.fromkeys(payload["camera"] for payload in payloads))
        where = " and ".join(cameras) if len(cameras) <= 2 else f"{len(cameras)} cameras"
        shown = _most_urgent(notices)
        what = "alerts" if all(payload["type"] == "alert" for payload in payloads) else "updates"
        title = f"{len(notices)} {what} from {where}"
        lines = [f"{n}. {_clock(one.payload, timezone)} {_headline(one.payload)}" for n, one in enumerate(shown, 1)]
        lines += [f"And {len(notices) - len(shown)} more."] if len(shown) < len(notices) else []
        picture, url = contact_sheet([notice.picture for notice in shown]), f"{base_url}/"
    # The same events give the same id, so that a receiver can tell a repeat.
    message_id = first["id"] if len(notices) == 1 else f"{first['id']}+{len(notices) - 1}"
    return Message(
        "events", f"Late: {title}" if late else title, "\n".join(lines), url, picture, late, notices, id=message_id
    )


def trial_message(target_name: str, base_url: str) -> Message:
    image = np.full((*_TILE_WH[::-1], 3), 60, np.uint8)
    cv2.putText(image, "edgewatch test", (135, 195), cv2.FONT_HERSHEY_SIMPLEX, 1.6, (255, 255, 255), 3, cv2.LINE_AA)
    text = f"Notifications to {target_name} work. An alert comes with its picture and a link like this one."
    return Message("test", "Test from edgewatch", text, f"{base_url}/", encode_jpeg(image, 80))


def contact_sheet(pictures: Sequence[bytes | None]) -> bytes | None:
    """One picture of the first few, each with its line's number. Many services send each attachment apart."""
    numbered = [(number, jpeg) for number, jpeg in enumerate(pictures, 1) if jpeg][:MOST_PICTURES]
    if not numbered:
        return None
    (width, height), columns = _TILE_WH, min(len(numbered), 2)
    sheet = np.zeros((math.ceil(len(numbered) / columns) * height, columns * width, 3), np.uint8)
    for place, (number, jpeg) in enumerate(numbered):
        image = decode_image(jpeg)
        scale = min(width / image.shape[1], height / image.shape[0])
        tile = resize(image, (max(1, int(image.shape[1] * scale)), max(1, int(image.shape[0] * scale))))
        top, left = place // columns * height, place % columns * width
        inset = (width - tile.shape[1]) // 2
        sheet[top : top + tile.shape[0], left + inset : left + inset + tile.shape[1]] = tile
        cv2.rectangle(sheet, (left, top), (left + 22 * len(str(number)) + 18, top + 40), (0, 0, 0), cv2.FILLED)
        cv2.putText(
            sheet, str(number), (left + 9, top + 31), cv2.FONT_HERSHEY_SIMPLEX, 1, (255, 255, 255), 2, cv2.LINE_AA
        )
    return encode_jpeg(sheet, 80)


def _most_urgent(notices: Sequence[Notice]) -> list[Notice]:
    """Those that get a line, in their own order. A rule's alert must not be lost behind a flood of others."""

    def urgency(at: int) -> tuple[bool, bool, float]:
        payload = notices[at].payload
        is_alert = payload["type"] == "alert"
        return is_alert, is_alert and payload["kind"] == "rule", payload.get("priority", 0)

    return [notices[at] for at in sorted(sorted(range(len(notices)), key=urgency, reverse=True)[:_MOST_LINES])]


def _headline(payload: dict[str, Any]) -> str:
    title = payload.get("title") if payload["type"] == "alert" else None
    return f"{payload['camera']}: {title}" if title else payload["message"].removesuffix(".")


def _clock(payload: dict[str, Any], timezone: ZoneInfo) -> str:
    time = datetime.fromisoformat(payload["time"]).astimezone(timezone)
    is_today = time.date() == utc_now().astimezone(timezone).date()
    return f"{time:%H:%M}" if is_today else f"{time.day} {time:%b %H:%M}"
