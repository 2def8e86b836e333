"""What several routers send and take, and the step between the API's pixels and the store's fractions."""

import hashlib
import json
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any

from fastapi import HTTPException
from pydantic import BaseModel, ConfigDict, Field

from edgewatch.config import RuleSettings
from edgewatch.config.base import Name
from edgewatch.core.geometry import Outline, to_fractions, to_pixels
from edgewatch.core.types import Box, Size, VerdictKind
from edgewatch.errors import EdgewatchError

MOST_BOXES = 2000

Pixel = Annotated[float, Field(ge=-1e6, le=1e6)]
Xyxy = Annotated[tuple[Pixel, Pixel, Pixel, Pixel], Field(description="Left, top, right and bottom, in pixels.")]
Corners = Annotated[list[tuple[Pixel, Pixel]], Field(min_length=3, max_length=200, description="[x, y] in pixels.")]


class Shape(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, from_attributes=True)


class LabelledBox(Shape):
    label: Name
    xyxy: Xyxy


class Detection(Shape):
    label: str
    xyxy: Xyxy
    confidence: float
    confident: bool
    """A box that is not confident is only a suggestion: it is not counted, and `right` does not keep it."""
    scores: dict[str, float]


class Heat(Shape):
    area: Xyxy
    cells: list[list[float]]
    """Rows of novelty, spanning `area`."""


class Verdict(Shape):
    id: str
    item_id: str
    frame_id: str | None
    kind: VerdictKind
    rule_id: str | None
    note: str | None = None
    user: str | None
    """Null where edgewatch itself accepted a change that lasted a week."""
    time: datetime
    undone_by: str | None
    undone_at: datetime | None


class RuleTerms(RuleSettings):
    zone: Name | Corners | None = None
    """One of the camera's zones, or corners. A box is in it when its bottom centre is. Default: anywhere."""

    @classmethod
    def of(cls, settings: RuleSettings, size_wh: Size) -> "RuleTerms":
        zone = outline_in_pixels(settings.zone, size_wh) if isinstance(settings.zone, list) else settings.zone
        return cls(**settings.model_dump() | {"zone": zone})

    def in_fractions(self, size_wh: Size) -> RuleSettings:
        zone = outline_in_fractions(self.zone, size_wh) if isinstance(self.zone, list) else self.zone
        return RuleSettings(**self.model_dump() | {"zone": zone})


def revision_of(stored: Any) -> str:
    """A short fingerprint of a stored value, which an editor sends back to show what it began from."""
    return "" if stored is None else hashlib.sha256(json.dumps(stored, sort_keys=True).encode()).hexdigest()[:16]


def refuse_if_changed(revision: str | None, current: str, what: str) -> None:
    if revision not in (None, current):
        raise HTTPException(412, f"Somebody else has changed {what} meanwhile, so nothing was saved. Look again.")


def box_in_pixels(xyxy: Sequence[float], size_wh: Size) -> Box:
    left, top, right, bottom = (round(edge, 2) for edge in to_pixels(xyxy, size_wh)[0].tolist())
    return left, top, right, bottom


def box_in_fractions(xyxy: Sequence[float], size_wh: Size) -> Box:
    """Whatever reaches past the frame is cut off."""
    left, top, right, bottom = (round(edge, 6) for edge in to_fractions(xyxy, size_wh)[0].clip(0, 1).tolist())
    if left >= right or top >= bottom:
        frame = "{}x{}".format(*size_wh)
        raise EdgewatchError(f"The box {list(xyxy)} (left, top, right, bottom) covers none of the {frame} frame.")
    return left, top, right, bottom


def outline_in_pixels(outline: Outline, size_wh: Size) -> list[tuple[float, float]]:
    return [(round(x * size_wh[0], 3), round(y * size_wh[1], 3)) for x, y in outline]


def outline_in_fractions(outline: Outline, size_wh: Size) -> list[tuple[float, float]]:
    corners = [(round(min(max(x / size_wh[0], 0), 1), 6), round(min(max(y / size_wh[1], 0), 1), 6)) for x, y in outline]
    if any(min(axis) == max(axis) for axis in zip(*corners, strict=True)):
        raise EdgewatchError("An outline covers none of the {}x{} frame.".format(*size_wh))
    return corners


def detections_in_pixels(rows: list[dict[str, Any]], threshold: float | None, size_wh: Size) -> list[Detection]:
    return [
        Detection(
            label=row["label"],
            xyxy=box_in_pixels(row["xyxy"], size_wh),
            confidence=row["confidence"],
            confident=row["confidence"] >= (threshold or 0),
            scores=row.get("scores", {}),
        )
        for row in rows
    ]
