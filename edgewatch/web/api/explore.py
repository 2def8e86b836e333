"""Looking at the sets that `edgewatch corpus` has stored. A caller names a set and a row, never a file."""

from base64 import b64encode
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query
from pydantic import Field

from edgewatch.corpus.curation.curated import CuratedSet
from edgewatch.corpus.curation.decisions import Check
from edgewatch.corpus.curation.exporting import ExportFormat, formats_for
from edgewatch.corpus.curation.selecting import most_like
from edgewatch.corpus.curation.suspects import open_numbers
from edgewatch.corpus.stored import DetectorChoice, Manifest, SetFolder
from edgewatch.corpus.table import categories, is_missing, is_text, plain_values
from edgewatch.errors import EdgewatchError
from edgewatch.web.api import explore_decisions, explore_jobs, explore_pictures
from edgewatch.web.api.explore_shapes import NamedSet, Selection, SetSample, shown_sample
from edgewatch.web.api.shapes import Shape
from edgewatch.web.context import Site, User

router = APIRouter(tags=["Explore"])
router.include_router(explore_pictures.router)
router.include_router(explore_decisions.router)
router.include_router(explore_jobs.router)

_MOST_CATEGORIES, _MOST_NAMES = 100, 1000


class ImageSet(Shape):
    id: str
    name: str
    rows: int
    content: str
    """Changes whenever the rows do."""
    key_fields: list[str]
    """The fields that say which sample a row is."""
    fields: list[str]
    """A set that has been mapped has `map_x` and `map_y`."""


class SetState(ImageSet):
    text_fields: list[str]
    classes: list[str]
    splits: list[str]
    tags: list[str]
    camera: str | None
    has_boxes: bool
    has_predictions: bool
    detector: DetectorChoice | None
    """What made the predictions, if edgewatch did."""
    is_current: bool
    """False for a set that an earlier version stored, which must be read again before anything is decided."""
    suspects: dict[Check, int]
    """How many are undecided, for each check that has been run."""
    dropped: int
    decisions: int
    lapsed: int
    """The decisions that name a sample or a box which the source no longer has."""
    last_decision: explore_decisions.MadeDecision | None
    """The caller's own."""
    formats: list[ExportFormat]
    passed_over: list[str]


class FieldValues(Shape):
    categories: list[str] | None
    """For a field of text, its 100 commonest values."""
    values: list[float | None]
    """One a row: the number, or the position in `categories`. Null for no value or a rarer one."""


class PageOfSelection(Selection):
    offset: Annotated[int, Field(ge=0, le=10**9)] = 0
    limit: Annotated[int, Field(ge=0, le=200)] = 48
    field: str | None = None
    """Its value comes with each sample."""


class SamplePage(Shape):
    total: int
    samples: list[SetSample]
    members: str | None
    """On the first page, unless all rows are chosen: one bit a row, the highest first, in Base64."""


class SampleGroup(Shape):
    value: str
    size: int
    samples: list[SetSample]
    """The first few."""


class GroupPage(Shape):
    total: int
    groups: list[SampleGroup]


class Neighbour(Shape):
    row: int
    similarity: float
    sample: SetSample


class SetRow(Shape):
    fields: dict[str, Any]
    sample: SetSample
    neighbours: list[Neighbour]
    """The most similar first. Empty until the set has been mapped."""


@router.get("/sets")
def list_sets(site: Site) -> list[ImageSet]:
    """The most recently changed first. One that cannot be read is left out."""
    found = []
    for folder in SetFolder.every(site.store.data_dir):
        try:
            found.append(_describe(folder, folder.manifest()))
        except EdgewatchError:
            continue
    return found


@router.get("/sets/{set_id}")
def get_set(named: NamedSet, user: User) -> SetState:
    """What a set has, and what is left to decide."""
    manifest, tables = named.stored.manifest, named.stored.tables
    with named.curated() as curated:
        columns, has_boxes = curated.table.columns, "labels" in tables or bool(curated.edited_boxes)
        run: dict[Check, bool] = {
            "labels": "suspects" in tables,
            "duplicates": "duplicate_of" in columns,
            "leaks": "leak_group" in columns,
        }
        own = (decision for decision in reversed(curated.decisions.values()) if decision.user == user.name)
        return SetState(
            **_describe(named.folder, manifest).model_dump() | {"fields": list(columns)},
            text_fields=[name for name, column in columns.items() if is_text(column)],
            classes=curated.classes if has_boxes else _names(curated, "label"),
            splits=_names(curated, "split"),
            tags=sorted(curated.tags),
            camera=manifest.origin.camera if manifest.origin else None,
            has_boxes=has_boxes,
            has_predictions="predictions" in tables,
            detector=manifest.origin.detector if manifest.origin else None,
            is_current="samples" in tables,
            suspects={check: len(open_numbers(curated, check)) for check, was_run in run.items() if was_run},
            dropped=int(curated.dropped.sum()),
            decisions=len(curated.decisions),
            lapsed=len(curated.lapsed),
            last_decision=next(map(explore_decisions.MadeDecision.model_validate, own), None),
            formats=formats_for(curated),
            passed_over=manifest.passed_over,
        )


@router.get("/sets/{set_id}/field")
def get_set_field(named: NamedSet, name: str) -> FieldValues:
    """One field, for every row."""
    with named.curated() as curated:
        column = curated.table[name]
    if not is_text(column):
        return FieldValues(categories=None, values=plain_values(column))
    names, codes = categories(column, _MOST_CATEGORIES)
    return FieldValues(categories=names, values=plain_values(codes))


@router.get("/sets/{set_id}/samples")
def list_set_samples(named: NamedSet, asked: Annotated[PageOfSelection, Query()]) -> SamplePage:
    """A page of the chosen samples, with their labelled boxes and their confident predictions."""
    with named.curated(asked.content) as curated:
        rows, similarity = asked.resolve(named, curated)
        samples = [shown_sample(curated, row) for row in rows[asked.offset : asked.offset + asked.limit].tolist()]
        if (column := curated.table[asked.field] if asked.field and similarity is None else similarity) is not None:
            for sample in samples:
                [sample.value] = plain_values(column[[sample.row]])
    members = np.zeros(len(curated), bool)
    members[rows] = True
    bits = None if asked.offset or members.all() else b64encode(np.packbits(members).tobytes()).decode()
    return SamplePage(total=len(rows), samples=samples, members=bits)


@router.get("/sets/{set_id}/groups")
def list_set_groups(named: NamedSet, name: str, offset: Annotated[int, Query(ge=0, le=10**9)] = 0) -> GroupPage:
    """Twelve of the groups that share a value of a field, such as `duplicate_group` or `slice`, the largest first."""
    with named.curated() as curated:
        rows = np.flatnonzero(~is_missing(column := curated.table[name]))
        values, group, sizes = np.unique(column[rows], return_inverse=True, return_counts=True)
        groups = [
            SampleGroup(
                value=str(values[number]),
                size=sizes[number],
                samples=[shown_sample(curated, row) for row in rows[group == number][:4].tolist()],
            )
            for number in np.argsort(-sizes, kind="stable")[offset : offset + 12]
        ]
    return GroupPage(total=len(values), groups=groups)


@router.get("/sets/{set_id}/rows/{row}")
def get_set_row(named: NamedSet, row: int, neighbours: Annotated[int, Query(ge=0, le=200)] = 12) -> SetRow:
    """Every field and box of one row, and the rows most like it."""
    named.check_rows([row])
    with named.curated() as curated:
        [fields], nearest = curated.table.take([row]).records(), []
        if neighbours and (vectors := named.vectors()) is not None:
            others, similarity = most_like(vectors, np.array([row]), neighbours)
            nearest = [
                Neighbour(row=n, similarity=similarity[n], sample=shown_sample(curated, n)) for n in others.tolist()
            ]
        return SetRow(fields=fields, sample=shown_sample(curated, row, with_doubtful=True), neighbours=nearest)


def _describe(folder: SetFolder, manifest: Manifest) -> ImageSet:
    return ImageSet(id=folder.id, **manifest.model_dump(include=set(ImageSet.model_fields)))


def _names(curated: CuratedSet, field: str) -> list[str]:
    column = curated.table.columns.get(field)
    return sorted(set(column.tolist()) - {""})[:_MOST_NAMES] if column is not None and is_text(column) else []
