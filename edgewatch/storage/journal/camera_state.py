"""These are the stored shapes of what a camera remembers across a restart. A change to one needs a step."""

from datetime import date, datetime
from typing import Any

from pydantic import BaseModel, ConfigDict

from edgewatch.core.types import Box, Change, Reason, new_id
from edgewatch.storage.formats import Format

ITEM_KEY = "item/"
"""With an item's id, this is its key in the camera's state."""


class _Shape(BaseModel):
    # A field that is renamed in the working code must fail here, and not be dropped in silence.
    model_config = ConfigDict(extra="forbid")


class StoredEntry(_Shape):
    id: str
    time: datetime
    last_seen: datetime
    day: date
    findings: dict[Reason, str]
    ongoing: set[Reason]
    alerted: set[Reason]
    merits: dict[Reason, float]
    novelty: float
    track_ids: set[str] = set()
    frame_ids: list[str]
    details: dict[str, Any]
    reviewed: bool
    displaced: bool
    title: str | None = None
    change: Change | None = None
    priority: float
    is_weather: bool = False


class StoredTrack(_Shape):
    id: str
    source: str
    xyxy: Box
    first_seen: datetime
    last_seen: datetime
    still_since: datetime
    label: str = ""
    confident: list[bool]
    missed: int = 0
    far_id: str | None = None


class StoredOccurrence(_Shape):
    id: str
    since: datetime
    last_seen: datetime
    last_confident: datetime
    boxes: list[Box]
    track_ids: list[str]
    pictured: list[Box] = []
    misses: int = 0
    tentative: bool = False
    fired_as: str | None
    interrupted: bool = False


class StoredRuleState(_Shape):
    occurrences: list[StoredOccurrence]
    last_fired: datetime | None


class StoredRules(_Shape):
    states: dict[str, StoredRuleState]
    blind: dict[str, str]
    tracks: list[StoredTrack]


class StoredDoubt(_Shape):
    item_id: str
    last_doubted: datetime


class StoredDoubts(_Shape):
    raised: dict[str, StoredDoubt]
    model: str | None
    tracks: list[StoredTrack]


class StoredSpell(_Shape):
    since: datetime
    last: datetime
    samples: int


class StoredFault(_Shape):
    id: str
    reason: Reason
    seen: StoredSpell
    confirmed: bool
    absent: StoredSpell | None
    unsure_samples: int


class StoredPulse(_Shape):
    pictures: int
    longest_pause: float
    stills: int
    repeating: float


class StoredExcuse(_Shape):
    verdict_id: str
    seconds: float
    pause_before: float
    repeating_before: float


class StoredHealth(_Shape):
    faults: list[StoredFault]
    pulse: StoredPulse
    excuses: list[StoredExcuse] = []
    move: list[list[float]] | None = None


class StoredClocks(_Shape):
    boxes: list[Box]


def _entry_with_priority(old: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in old.items() if key != "boxes"} | {"priority": old["novelty"]}


def _track(xyxy: Box, time: str, **more: Any) -> dict[str, Any]:
    times = dict.fromkeys(("first_seen", "last_seen", "still_since"), time)
    return {"id": new_id(), "source": "detector", "xyxy": xyxy, "confident": [True], **times, **more}


def _rules_with_tracks(old: dict[str, Any]) -> dict[str, Any]:
    """Format 1 lacks the names of rules made in the pages. Their keys stand in until the camera starts."""
    states, tracks = {}, []
    for key, state in old["states"].items():
        occurrences = []
        if was := state["occurrence"]:
            own = [_track(box, was["last_seen"]) for box in was["boxes"]]
            tracks += own
            name = key.removeprefix("config/") if was["fired"] else None
            kept = {field: value for field, value in was.items() if field not in ("fired", "bystanders")}
            occurrences.append(kept | {"fired_as": name, "track_ids": [track["id"] for track in own]})
        states[key] = {"occurrences": occurrences, "last_fired": state["last_fired"]}
    return {"states": states, "blind": {key: key.removeprefix("config/") for key in old["blind"]}, "tracks": tracks}


def _doubts_by_track(old: dict[str, Any]) -> dict[str, Any]:
    raised, tracks = {}, []
    for was in filter(lambda track: track["item_id"], old["tracks"]):
        tracks.append(_track(was["xyxy"], was["last_seen"], confident=was["confident"], missed=was["missed"]))
        raised[tracks[-1]["id"]] = {"item_id": was["item_id"], "last_doubted": was["last_doubted"] or was["last_seen"]}
    return {"raised": raised, "model": old["model"], "tracks": tracks}


ENTRY = Format("ledger entry", StoredEntry, [_entry_with_priority])
RULES = Format("rules", StoredRules, [_rules_with_tracks])
DOUBT = Format("doubt", StoredDoubts, [_doubts_by_track])
HEALTH = Format("health", StoredHealth, [dict])
CLOCKS = Format("clocks", StoredClocks, [lambda boxes: {"boxes": boxes}])
