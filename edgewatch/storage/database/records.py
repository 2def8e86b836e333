"""The stored shapes of what a runner writes. They wait in its journal, so a change to one needs a step."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from edgewatch.core.types import Change, Reason
from edgewatch.storage.database.tables.media import MediaKind
from edgewatch.storage.database.tables.watching import REASON_BITS, ItemState
from edgewatch.storage.formats import Format

LoggedDistance = tuple[datetime, float, float, str | None]
"""Time, distance, threshold and model."""
Tally = tuple[str, str, int, int, int]
"""A zone, a class, the samples in which it was counted, their sum and their highest."""


@dataclass(frozen=True)
class StoredCamera:
    camera: str
    configured: dict[str, Any]
    runner_id: str


@dataclass(frozen=True)
class StoredDistances:
    camera: str
    rows: list[LoggedDistance]


@dataclass(frozen=True)
class StoredResult:
    id: int
    result: dict[str, Any]


@dataclass(frozen=True)
class StoredDetections:
    """The detector's answer for a frame that was written before it came."""

    id: str
    columns: dict[str, Any]


@dataclass(frozen=True)
class StoredFrame:
    """The columns of a `FrameRow` that its runner knows."""

    id: str
    time: datetime
    light: str | None
    width: int
    height: int
    image: str
    ordinary_image: str | None
    novelty: float | None
    heat: dict[str, Any] | None
    regions: list[dict[str, Any]]
    ordinary_time: datetime | None = None
    detections: list[dict[str, Any]] | None = None
    classes: list[str] = field(default_factory=list)
    model: str | None = None
    cut: float | None = None


@dataclass(frozen=True)
class StoredItem:
    """An item as its runner last knew it. A person's verdict overrules `state` and `frame_ids`."""

    id: str
    camera: str
    time: datetime
    last_seen: datetime
    day: date
    reasons: list[Reason]
    novelty: float = 0.0
    priority: float = 0.0
    title: str | None = None
    change: Change | None = None
    state: ItemState = ItemState.OPEN
    ongoing: bool = False
    alerted: bool = False
    details: dict[str, Any] = field(default_factory=dict)
    frame_ids: list[str] = field(default_factory=list)
    """All of its frames, the most telling first. One that is no longer named is deleted."""
    frames: list[StoredFrame] = field(default_factory=list)
    """Those that were not written before. `item_writes` fills this in."""


@dataclass(frozen=True)
class StoredAbsorption:
    """The item with this id has lasted so long that the reference took it in."""

    id: str


@dataclass(frozen=True)
class StoredMedia:
    """A `MediaRow`, whose content is the record's data."""

    camera: str
    key: str
    kind: MediaKind
    time: datetime
    until: datetime
    item_id: str | None = None
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class StoredPeriod:
    """A `PeriodRow`, which replaces the one that has the same start."""

    camera: str
    start: float
    end: float
    counts: list[Tally]


@dataclass(frozen=True)
class StoredOutage:
    camera: str
    start: datetime
    end: datetime
    why: str


@dataclass(frozen=True)
class StoredView:
    camera: str
    view_id: str
    matrix: list[list[float]] | None
    """2x3: takes a place in the old view to its place in the new one. None where they cannot be matched."""


@dataclass(frozen=True)
class StoredMove:
    """A move that the camera's masks are to follow, whether or not the rest is realigned."""

    camera: str
    time: datetime
    matrix: list[list[float]]


def _item_with_priority(old: dict[str, Any]) -> dict[str, Any]:
    return old | {
        "reasons": [reason for reason, bit in REASON_BITS.items() if old["reason_bits"] & bit],
        "priority": old["novelty"],
        "state": "displaced" if old["displaced"] else "open",
    }


CAMERA = Format("camera", StoredCamera)
DISTANCES = Format("distances", StoredDistances)
RESULT = Format("result", StoredResult)
DETECTIONS = Format("detections", StoredDetections)
ITEM = Format("item", StoredItem, [_item_with_priority])
ABSORBED = Format("absorbed", StoredAbsorption)
MEDIA = Format("media", StoredMedia)
PERIOD = Format("period", StoredPeriod)
OUTAGE = Format("outage", StoredOutage)
MOVE = Format("move", StoredMove)
VIEW = Format("view", StoredView)
