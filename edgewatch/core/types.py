"""What the layers pass to each other. Geometry is in fractions of the whole frame; times are aware and in UTC."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from time import monotonic
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Floats = NDArray[np.floating[Any]]
"""float32 unless said otherwise."""
Size = tuple[int, int]
"""Width, then height."""
Box = tuple[float, float, float, float]
"""Left, top, right, bottom."""
Span = tuple[datetime, datetime]
"""From and until, both included."""
FeatureMaps = dict[str, Floats]
"""An embedder's outputs for one picture by name, each (rows, columns, channels)."""

WHOLE_FRAME: Box = (0.0, 0.0, 1.0, 1.0)


def new_id() -> str:
    return str(uuid.uuid4())


class Picture(Protocol):
    """A decoded frame that is scaled and converted only on demand, because most frames are never needed in full."""

    @property
    def size_wh(self) -> Size: ...

    def bgr(self, size_wh: Size | None = None) -> Pixels:
        """(height, width, 3), area-averaged to `size_wh`. Callers must not write to it."""

    def luma(self, size_wh: Size) -> Pixels:
        """(height, width), area-averaged to `size_wh`. Callers must not write to it."""


@dataclass(frozen=True, eq=False)
class NearbyFrame:
    """A frame of a video or stream that lies next to a sample."""

    offset_seconds: float
    """Negative where it comes before the sample."""
    picture: Picture


@dataclass(frozen=True)
class Clip:
    """A short video around a sample. Its offsets are seconds from that sample."""

    mp4: bytes
    start_offset: float
    end_offset: float


PendingClip = Callable[[Sequence[Sequence[Sequence[float]]]], Clip | None]
"""Writes the video that has arrived by now, with these masks painted. It blocks, and any thread may call it."""


@dataclass(frozen=True, eq=False)
class Sample:
    """One frame taken from a camera, with its capture time."""

    time: datetime
    picture: Picture
    source: str
    """The file, or the URL without its secrets."""
    received: float = field(default_factory=monotonic)
    burst: Callable[[], Sequence[NearbyFrame]] = tuple
    """Decodes the frames next to this one, for motion. A still image has none."""
    clip: Callable[[float, float], PendingClip] | None = None
    """Begins to keep the video between two offsets in seconds. A still image has none."""


@dataclass(frozen=True, eq=False)
class Detections:
    xyxy: Floats
    """(boxes, 4)"""
    scores: Floats
    """(boxes, classes): every class's confidence, not only the winner's."""
    classes: tuple[str, ...]
    track_ids: tuple[str | None, ...] | None = None
    """Which thing each box is. The tracker keeps those that came with the boxes, as Frigate's do, and adds the rest."""

    @classmethod
    def empty(cls, classes: tuple[str, ...] = ()) -> Detections:
        return cls(np.empty((0, 4), np.float32), np.empty((0, len(classes)), np.float32), classes)

    @classmethod
    def from_labels(cls, xyxy: Any, labels: list[str], confidence: Any = 1.0) -> Detections:
        classes, class_ids = np.unique(np.array(labels, str), return_inverse=True)
        scores = np.zeros((len(labels), len(classes)), np.float32)
        scores[np.arange(len(labels)), class_ids] = confidence
        return cls(np.array(xyxy, np.float32).reshape(-1, 4), scores, tuple(classes.tolist()))

    @classmethod
    def from_rows(cls, rows: list[dict[str, Any]]) -> Detections:
        """The inverse of `to_rows`. A row with no confidence, such as a checked label, is certain."""
        by_class = [row.get("scores") or {row["label"]: row.get("confidence", 1.0)} for row in rows]
        classes = tuple(sorted({name for scores in by_class for name in scores}))
        table = np.array([[scores.get(name, 0.0) for name in classes] for scores in by_class], np.float32)
        xyxy = np.array([row["xyxy"] for row in rows], np.float32).reshape(-1, 4)
        return cls(xyxy, table.reshape(len(rows), len(classes)), classes)

    def to_rows(self) -> list[dict[str, Any]]:
        """The stored form: `label`, `confidence`, `xyxy`, and `scores` for the classes that reach 1%."""
        return [
            {
                "label": label,
                "confidence": round(max(scores), 4),
                "xyxy": [round(edge, 5) for edge in box],
                "scores": {name: round(s, 4) for name, s in zip(self.classes, scores, strict=True) if s >= 0.01},
            }
            for label, box, scores in zip(self.labels, self.xyxy.tolist(), self.scores.tolist(), strict=True)
        ]

    @property
    def confidence(self) -> Floats:
        return self.scores.max(axis=1, initial=0.0)

    @property
    def labels(self) -> list[str]:
        return [self.classes[i] for i in self.scores.argmax(axis=1)] if len(self) else []

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, index: Any) -> Detections:
        """The boxes picked by a mask, a slice or a list of positions."""
        track_ids = None if self.track_ids is None else tuple(np.array(self.track_ids, object)[index])
        return replace(self, xyxy=self.xyxy[index], scores=self.scores[index], track_ids=track_ids)


class Reason(StrEnum):
    FAR = "far"
    DOUBT = "doubt"
    AUDIT = "audit"
    RULE = "rule"
    TEACH = "teach"
    """A person asked for this frame: through Teach, from live view, or to check a suspect label."""
    COVERED = "covered"
    BLURRED = "blurred"
    MOVED = "moved"
    DARK = "dark"
    FROZEN = "frozen"
    OFFLINE = "offline"


FAULTS = frozenset({Reason.COVERED, Reason.BLURRED, Reason.MOVED, Reason.DARK, Reason.FROZEN, Reason.OFFLINE})


class Change(StrEnum):
    """What happened in a far item."""

    APPEARED = "appeared"
    REMOVED = "removed"
    MOTION = "motion"
    SCENE = "scene"


class VerdictKind(StrEnum):
    RIGHT = "right"
    CORRECTED = "corrected"
    NOTHING = "nothing"
    NORMAL = "normal"
    RULE = "rule"
    SEEN = "seen"


@dataclass(frozen=True)
class Region:
    xyxy: Box
    novelty: float


@dataclass(frozen=True, eq=False)
class Score:
    """How far one sample is from its camera's reference."""

    distance: float
    threshold: float
    heat: Floats
    """(rows, columns) of novelty by cell, spanning `area`."""
    regions: tuple[Region, ...] = ()
    area: Box = WHOLE_FRAME
    learning: bool = False
    """The reference does not know these conditions yet, so the sample is not far whatever its distance."""

    @property
    def novelty(self) -> float:
        return self.distance / self.threshold

    @property
    def far(self) -> bool:
        return self.novelty > 1 and not self.learning


@dataclass(eq=False)
class Frame:
    """A sample kept for review."""

    sample: Sample
    score: Score | None = None
    regions: tuple[Region, ...] = ()
    """What the item is about in this frame."""
    detections: Detections | None = None
    """None where no detector ran, which is not the same as finding nothing."""
    model: str | None = None
    ordinary_jpeg: bytes | None = None
    """The nearest frame of the reference, to flip against."""
    light: str | None = None
    """`day`, `twilight` or `night`."""
    confidence_threshold: float | None = None
    """The confidence from which `model`'s boxes are confident."""
    ordinary_time: datetime | None = None
    id: str = field(default_factory=new_id)


@dataclass(eq=False)
class Item:
    """One thing to review, however many samples it lasted."""

    camera: str
    time: datetime
    last_seen: datetime
    reasons: set[Reason]
    novelty: float = 0.0
    frames: list[Frame] = field(default_factory=list)
    """The most telling first, then a few varied ones."""
    ongoing: bool = True
    details: dict[str, Any] = field(default_factory=dict)
    change: Change | None = None
    before: Sample | None = None
    """The last picture before the change."""
    after: Sample | None = None
    """The first picture after it."""
    merit: float = 0.0
    """What it competes by for a place among the day's findings of its reason."""
    title: str | None = None
    priority: float | None = None
    """What the list is sorted by. Default: the novelty."""
    is_weather: bool = False
    """It is kept under Weather and light, with no alert and no place in the day's budget."""
    track_ids: frozenset[str] = frozenset()
    """The things that it is about. Findings that share one are one item."""
    id: str = field(default_factory=new_id)


@dataclass(frozen=True)
class Packet:
    """One compressed picture of a stream, in decoding order."""

    codec: str
    data: bytes
    """Annex B for H.264 and H.265, with the parameter sets ahead of each key frame."""
    seconds: float
    """Presentation time, from an arbitrary start."""
    is_keyframe: bool


class LiveCamera(Protocol):
    """What a runner offers to live view."""

    def latest(self) -> Frame | None:
        """The newest sample with all that is known of it."""

    def varied_frames(self, count: int) -> list[Frame]:
        """Up to `count` of the reference's frames, as unlike each other as can be. It blocks for a moment."""

    def tap(self, on_packet: Callable[[Packet], None]) -> AbstractContextManager[None]:
        """Call `on_packet`, from any thread, for each packet while open. Sources without packets never call it."""
