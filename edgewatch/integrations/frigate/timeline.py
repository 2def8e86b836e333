"""Alerts as manual events on Frigate's timeline."""

import logging
import re
from contextlib import closing
from typing import Any

from edgewatch.config import Settings
from edgewatch.config.frigate import FrigateSettings
from edgewatch.core.geometry import to_fractions
from edgewatch.errors import EdgewatchError
from edgewatch.integrations.events import QUEUED_EVENT, Event, EventType
from edgewatch.integrations.frigate.api import FrigateApi, FrigateUnreachableError
from edgewatch.integrations.frigate.recordings import name_in_frigate
from edgewatch.integrations.sender import Sender
from edgewatch.storage.journal.journal import OUTBOX, Journal

logger = logging.getLogger(__name__)

_LABEL = "edgewatch"
_DURATION_SECONDS = 30
_WORTH_POSTING_SECONDS = 30
"""Frigate puts an event at the time it is posted, so a late one would point at the wrong video."""
_FIRST_TO_SORT_POSTS = (0, 18)
"""From this version of Frigate on, a post's label decides whether it is an alert. Before it, every post is one."""
POSTS_ARE_ALERTS = (
    "Frigate files each post under Alerts, so its own notifications fire too, unless it is 0.18 or later and"
    f" `{_LABEL}` is among its review.detections.labels."
)


class TimelinePoster(Sender):
    """Posts the alerts that have an item, since only those mark a moment worth watching."""

    longest_back_off = 4.0

    def __init__(self, settings: Settings, journal: Journal) -> None:
        super().__init__(journal, f"{OUTBOX}/frigate", "Frigate's timeline")
        self.settings = settings
        self._api = FrigateApi(settings.frigate)

    def wants(self, event: Event) -> bool:
        return event.type is EventType.ALERT and event.item is not None

    def send_next(self) -> float | None:
        if not (records := self._journal.oldest(self.queue, 1)):
            return None
        event = QUEUED_EVENT.load(records[0].body)
        alert = event.payload
        try:
            if event.age > _WORTH_POSTING_SECONDS:
                raise EdgewatchError("It could not be posted while it was fresh.")
            name = name_in_frigate(alert["camera"], self.settings.cameras.get(alert["camera"]))
            self._api.create_event(name, _LABEL, _manual_event(alert))
        except FrigateUnreachableError:
            raise
        except EdgewatchError as error:
            logger.warning("%s: an alert is not on Frigate's timeline. %s", alert["camera"], error)
        self._journal.remove(records)
        return 0


def check_timeline(frigate: FrigateSettings) -> str:
    with closing(FrigateApi(frigate)) as api:
        version, role = api.version(), api.role()
        if role != "admin":
            raise EdgewatchError(
                f"Frigate at {frigate.timeline_url} takes posts only from an admin, and this login's role is {role}."
                " Check frigate.username."
            )
        return f"Version {version} answers at {frigate.timeline_url}. {_how_posts_are_filed(api, version)}"


def _how_posts_are_filed(api: FrigateApi, version: str) -> str:
    """Say where this Frigate files our posts, and which labels would keep them out of its Alerts."""
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _FIRST_TO_SORT_POSTS:
        return POSTS_ARE_ALERTS
    labels, tracked = api.detection_labels(), api.tracked_classes()
    # A list that named only our label would end Frigate's own detections.
    needed = [
        f"[{', '.join([*(sorted(tracked[name]) if listed is None else listed), _LABEL])}] for {name}"
        for name, listed in labels.items()
        if _LABEL not in (listed or ())
    ]
    if not needed:
        return "It files posts under Detections."
    return f"It files posts under Alerts. To make them Detections, set review.detections.labels to {'; '.join(needed)}."


def _manual_event(alert: dict[str, Any]) -> dict[str, Any]:
    boxes = to_fractions(alert["regions"], alert["size_wh"]).tolist() if alert.get("regions") else []
    return {
        "sub_label": alert.get("rule") or alert.get("fault") or "unfamiliar",
        "duration": _DURATION_SECONDS,
        "include_recording": True,
        "draw": {"boxes": [{"box": [x, y, right - x, bottom - y]} for x, y, right, bottom in boxes]},
    }
