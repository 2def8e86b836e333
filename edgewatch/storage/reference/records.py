"""The stored form of a camera's reference: what `state.json` holds. Boxes are in fractions of the frame."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict

from edgewatch.core.types import Box, Size
from edgewatch.storage.formats import Format


class _Record(BaseModel):
    """No field has a default and no other is allowed, so a rename in the code fails loudly and loses nothing."""

    model_config = ConfigDict(extra="forbid")


class Embedding(_Record):
    """What the cells depend on."""

    checksum: str
    input_wh: Size
    crop: Box
    shape: tuple[int, int, int]
    overlays: tuple[Box, ...]
    """Burnt-in text, which is painted out."""


class SampleRecord(_Record):
    time: datetime
    frame: str
    slot: tuple[int, int]
    """Its place in `cells.bin`, and the checksum of what is there."""


class EntryRecord(_Record):
    sample: str
    kept_out: list[Box]
    verdict_id: str | None
    accepted: bool


class MemoryRecord(_Record):
    sample: str
    boxes: list[Box]
    core: Box
    others: list[Box]


class ThingRecord(_Record):
    id: str
    time: datetime
    last_seen: datetime
    still_since: datetime
    moved_at: datetime | None
    change: str
    novelty: float
    boxes: list[Box]
    memories: list[MemoryRecord]
    ongoing: bool
    missed_samples: int
    gone_seconds: float
    verdict: str | None
    verdict_id: str | None
    offered_to_reference: bool


class BlockRecord(_Record):
    start: float
    age_seconds: float
    peaks: tuple[float, float, float, float, float]
    """Anywhere, lasting, in place, scene and motion."""
    samples: int


class HistoryRecord(_Record):
    blocks: list[BlockRecord]


class MotionEventRecord(_Record):
    item_id: str
    path: Box
    level: float
    accepted_by: str | None


class StateRecord(_Record):
    entries: list[EntryRecord]
    things: list[ThingRecord]
    history: HistoryRecord
    first_met: dict[str, datetime]
    age_seconds: float
    samples: int
    verdict_ids: list[str]
    movers: list[tuple[float, float, float, float, float, float, float]]
    """Unix time, x, y, velocity to the right and down, size and look."""
    motion_events: list[MotionEventRecord]


class ReferenceRecord(_Record):
    embedding: Embedding
    state: StateRecord
    samples: dict[str, SampleRecord]
    """By the id that entries and memories name."""


def _add_motion(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 2 adds motion and each thing's kind of change, and drops the direction that decoys were fitted for."""
    state = stored["state"]
    state.pop("strangeness", None)
    stored["embedding"].setdefault("overlays", [])
    state |= {"movers": [], "motion_events": []}
    for block in state["history"]["blocks"]:
        block["peaks"].append(0.0)
    for thing in state["things"]:
        change = "scene" if thing.pop("whole_scene") else "appeared"
        boxes = thing["boxes"] or [box for memory in thing["memories"][-1:] for box in memory["boxes"]]
        thing |= {"change": change, "boxes": boxes, "still_since": thing.pop("in_place_since"), "moved_at": None}
    return stored


REFERENCE = Format("reference", ReferenceRecord, [_add_motion])
