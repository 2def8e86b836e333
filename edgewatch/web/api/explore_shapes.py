"""What the Explore routes share: how a selection is named, and how a sample is shown."""

import re
from typing import Annotated

import numpy as np
from fastapi import Depends
from pydantic import Field, field_validator

from edgewatch.core.types import Box, Floats, Size
from edgewatch.corpus.cache import digest
from edgewatch.corpus.curation.curated import CuratedBox, CuratedSet
from edgewatch.corpus.curation.decisions import NamedBox
from edgewatch.corpus.curation.selecting import CONFIDENT, in_lasso, most_like, passing
from edgewatch.corpus.table import plain_values
from edgewatch.datasets.arrays import Rows
from edgewatch.errors import EdgewatchError
from edgewatch.web.api.shapes import Shape, Xyxy
from edgewatch.web.context import Site
from edgewatch.web.explore_sets import OpenSet, open_set

_LIKE_BY_DEFAULT = 48


def _named_set(set_id: str, site: Site) -> OpenSet:
    return open_set(site.store.data_dir, set_id)


NamedSet = Annotated[OpenSet, Depends(_named_set)]


class Selection(Shape):
    """Some samples of a set, in some order. With nothing given it is all of them."""

    where: list[Annotated[str, Field(max_length=1000)]] = Field([], max_length=30)
    """Conditions such as `split=test`, `uniqueness>0.5`, `class=car`, `tag=night` or `source~2024`."""
    lasso: list[Annotated[float, Field(ge=-1e30, le=1e30)]] = Field([], max_length=400)
    """An outline on the map, as x, y, x, y and so on."""
    rows: list[int] = Field([], max_length=1000)
    """Only these."""
    like: bool = False
    """The samples that are most like those chosen, in their place."""
    sort: str | None = None
    """A field. The highest come first."""
    lowest: bool = False
    top: Annotated[int, Field(ge=1, le=10**9)] | None = None
    """Only the first so many."""
    content: str | None = None
    """The set's `content`. If it has changed, rows mean other samples, and the request is refused."""

    @field_validator("lasso")
    @classmethod
    def _has_corners(cls, corners: list[float]) -> list[float]:
        if corners and (len(corners) % 2 or len(corners) < 6):
            raise ValueError("a lasso needs at least three corners of two numbers each")
        return corners

    def resolve(self, named: OpenSet, curated: CuratedSet) -> tuple[Rows, Floats | None]:
        """The chosen rows in order and, with `like`, every row's similarity."""
        named.check_rows(self.rows)
        chosen = passing(curated, self.where)
        if self.lasso:
            chosen &= in_lasso(curated, self.lasso)
        if self.rows:
            chosen &= np.isin(np.arange(len(curated)), self.rows)
        rows = np.flatnonzero(chosen)
        if self.like and len(rows):
            if (vectors := named.vectors()) is None:
                raise EdgewatchError("Finding more like these needs the set's map. Read the set again.")
            return most_like(vectors, rows, self.top or _LIKE_BY_DEFAULT)
        if self.sort:
            rows = rows[curated.table.pick([self.sort]).take(rows).order(self.sort, not self.lowest)]
        return rows[: self.top], None


class ShownBox(Shape):
    label: str
    xyxy: Xyxy
    confidence: float | None = None
    """Of a prediction."""
    confident: bool = True


class SetSample(Shape):
    row: int
    name: str
    """The file's name, a frame's time, or the row's number."""
    size_wh: Size | None
    label: str | None
    split: str | None
    decision: str | None
    """`dropped`, `fixed` or `kept`."""
    tags: str | None
    value: str | float | None = None
    """Of the field that was asked for."""
    boxes: list[ShownBox] | None
    """Null where nobody has boxed it."""
    predictions: list[ShownBox]
    revision: str
    """Of its boxes. Saving boxes needs it, so that nobody overwrites a colleague's."""


def shown_box(box: CuratedBox | NamedBox, size_wh: Size, confidence: float | None = None) -> ShownBox:
    left, top, right, bottom = (round(edge * side, 2) for edge, side in zip(box.xyxy, size_wh * 2, strict=True))
    xyxy: Box = left, top, right, bottom
    return ShownBox(label=box.label, xyxy=xyxy, confidence=confidence, confident=(confidence or 1) >= CONFIDENT)


def revision_of(curated: CuratedSet, row: int) -> str:
    return digest(repr(curated.boxes(row)))[:12]


def shown_sample(curated: CuratedSet, row: int, *, with_doubtful: bool = False) -> SetSample:
    columns, key_fields = curated.table.columns, curated.stored.manifest.key_fields
    has_boxes = "samples" in curated.stored.tables and curated.stored.pictures
    size_wh, boxes = (curated.size_wh(row), curated.boxes(row)) if has_boxes else ((0, 0), None)
    predicted = [
        box for box in curated.stored_boxes("predictions", row) if with_doubtful or box.confidence >= CONFIDENT
    ]
    if key_fields[0] == "source":
        seconds = columns["seconds"][row] if "seconds" in key_fields else np.nan
        name = re.split(r"[/\\]", columns["source"][row])[-1] + ("" if np.isnan(seconds) else f" at {seconds:g} s")
    else:
        name = columns["time"][row] if key_fields[0] == "frame" else f"Row {row}"
    texts = {
        name: None if name not in columns or (value := plain_values(columns[name][[row]])[0]) is None else str(value)
        for name in ("label", "split", "decision", "tags")
    }
    return SetSample(
        row=row,
        name=name,
        size_wh=size_wh if has_boxes else None,
        boxes=None if boxes is None else [shown_box(box, size_wh) for box in boxes],
        predictions=[shown_box(box, size_wh, round(box.confidence, 3)) for box in predicted],
        revision=revision_of(curated, row) if has_boxes else "",
        label=texts["label"],
        split=texts["split"],
        decision=texts["decision"],
        tags=texts["tags"],
    )
