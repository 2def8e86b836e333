"""Deciding about a set's suspects and selections, and undoing that."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query
from pydantic import Field

from edgewatch.config.base import Name
from edgewatch.core.geometry import box_areas, to_fractions
from edgewatch.corpus.cache import digest
from edgewatch.corpus.curation import suspects
from edgewatch.corpus.curation.curated import CuratedSet
from edgewatch.corpus.curation.decisions import Check, Decision, NamedBox, SampleEdit
from edgewatch.corpus.jobs.sending import send_files, send_frames
from edgewatch.datasets.formats.labelled import MAX_BOXES_AN_IMAGE
from edgewatch.errors import EdgewatchError
from edgewatch.storage.database.tables.access import Role
from edgewatch.storage.errors import ConflictError, NotFoundError
from edgewatch.web.api.explore_shapes import (
    NamedSet,
    Selection,
    SetSample,
    ShownBox,
    revision_of,
    shown_box,
    shown_sample,
)
from edgewatch.web.api.shapes import LabelledBox, Shape
from edgewatch.web.context import Site, User

router = APIRouter()

_MOST_SENT = 200
_MOST_MEMBERS_SHOWN = 60


class MadeDecision(Shape):
    id: str
    time: datetime
    user: str
    summary: str


class ShownSuspect(Shape):
    key: str
    """Names it in a decision."""
    mistake: str
    """For a label: `wrong_class`, `badly_placed`, `missed` or `spurious`."""
    mistakenness: float | None
    box: ShownBox | None
    proposed_box: ShownBox | None
    proposed_label: str | None
    size: int
    samples: list[SetSample]
    """Its one sample, or up to 60 of a group, the best to keep first."""


class NextSuspect(Shape):
    total: int
    """How many are undecided."""
    suspect: ShownSuspect | None


class SuspectDecision(Shape):
    check: Check
    key: str
    action: Literal["accept", "keep", "drop", "keep_only", "split", "label"]
    row: int | None = None
    """For `keep_only`."""
    value: Name | None = None
    """The split or the label."""


class SelectionDecision(Shape):
    selection: Selection
    action: Literal["drop", "restore", "tag", "untag", "label", "split"]
    value: Name | None = None
    """The tag, the label or the split."""


class EditedBoxes(Shape):
    boxes: Annotated[list[LabelledBox], Field(max_length=MAX_BOXES_AN_IMAGE)]
    revision: str
    """As the sample gave it."""
    content: str | None = None


class Sending(Shape):
    selection: Selection
    camera: str | None = None
    """For a set of files: the camera whose review queue gets them."""


class SentSamples(Shape):
    sent: int
    left_out: int
    """Those that were sent before, or have been deleted."""


@router.get("/sets/{set_id}/suspects")
def get_set_suspect(named: NamedSet, check: Check, offset: Annotated[int, Query(ge=0, le=10**9)] = 0) -> NextSuspect:
    """One undecided suspect: the likeliest mistake or the largest group, or the one `offset` places after it."""
    with named.curated() as curated:
        if offset >= len(numbers := suspects.open_numbers(curated, check)):
            return NextSuspect(total=len(numbers), suspect=None)
        found = suspects.suspect_of(curated, check, int(numbers[offset]))
        size_wh = curated.size_wh(found.rows[0])
        shown = ShownSuspect(
            key=_key_of(curated, found),
            mistake=found.mistake,
            mistakenness=found.mistakenness,
            box=shown_box(found.box, size_wh) if found.box else None,
            proposed_box=shown_box(found.proposed_box, size_wh) if found.proposed_box else None,
            proposed_label=found.proposed_label,
            size=len(found.rows),
            samples=[shown_sample(curated, row, with_doubtful=True) for row in found.rows[:_MOST_MEMBERS_SHOWN]],
        )
    return NextSuspect(total=len(numbers), suspect=shown)


@router.post("/sets/{set_id}/suspects", status_code=201)
def decide_set_suspect(named: NamedSet, asked: SuspectDecision, user: User) -> MadeDecision:
    """Settles a suspect. It is refused if somebody has settled or changed it since it was shown."""

    def make() -> Decision:
        number = int(text) if (text := asked.key.partition("-")[0][:12]).isdecimal() else -1
        is_open = number in suspects.open_numbers(curated, asked.check)
        if not is_open or _key_of(curated, found := suspects.suspect_of(curated, asked.check, number)) != asked.key:
            raise ConflictError("That has been decided or has changed meanwhile, so this was not saved.")
        match asked.check, asked.action:
            case _, "keep":
                return suspects.keep(curated, found)
            case "labels", "accept":
                return suspects.accept(curated, found)
            case "labels", "drop" | "label":
                return _bulk_decision(curated, found.rows, asked.action, asked.value)
            case "duplicates" | "leaks", "keep_only" if asked.row in found.rows:
                return suspects.keep_only(curated, found, asked.row)
            case "leaks", "split" if asked.value:
                return suspects.move_to_split(curated, found, asked.value)
        raise EdgewatchError(f"{asked.action} does not fit this suspect, or lacks its row or value.")

    with named.curated() as curated:
        return MadeDecision.model_validate(curated.decide(make, user.name))


@router.post("/sets/{set_id}/decisions", status_code=201)
def decide_set_selection(named: NamedSet, asked: SelectionDecision, user: User) -> MadeDecision:
    """Drops, brings back, tags, relabels or moves the chosen samples. The set's own files are never changed."""

    def make() -> Decision:
        return _bulk_decision(curated, asked.selection.resolve(named, curated)[0].tolist(), asked.action, asked.value)

    with named.curated(asked.selection.content) as curated:
        return MadeDecision.model_validate(curated.decide(make, user.name))


@router.put("/sets/{set_id}/rows/{row}/boxes")
def put_set_boxes(named: NamedSet, row: int, asked: EditedBoxes, user: User) -> MadeDecision:
    """Replaces a sample's boxes, which also settles all of its suspects."""

    def make() -> Decision:
        if not named.stored.pictures:
            raise EdgewatchError("This set has only embeddings, and no pictures for boxes to lie on.")
        if asked.revision != revision_of(curated, row):
            raise ConflictError("Somebody has changed this picture's boxes meanwhile. Cancel, and open it again.")
        xyxy = to_fractions([box.xyxy for box in asked.boxes], curated.size_wh(row)).clip(0, 1)
        if not box_areas(xyxy).all():
            raise EdgewatchError("Every box needs a width and a height inside the picture.")
        boxes = [NamedBox(label=box.label, xyxy=edges) for box, edges in zip(asked.boxes, xyxy.tolist(), strict=True)]
        return suspects.replace_boxes(curated, row, boxes)

    named.check_rows([row])
    with named.curated(asked.content) as curated:
        return MadeDecision.model_validate(curated.decide(make, user.name))


@router.get("/sets/{set_id}/decisions")
def list_set_decisions(named: NamedSet, limit: Annotated[int, Query(ge=1, le=1000)] = 100) -> list[MadeDecision]:
    """The decisions that stand, the latest first."""
    with named.curated() as curated:
        return list(map(MadeDecision.model_validate, list(curated.decisions.values())[: -limit - 1 : -1]))


@router.delete("/sets/{set_id}/decisions/{decision_id}", status_code=204)
def undo_set_decision(named: NamedSet, decision_id: str, user: User) -> None:
    """Undoes one of the caller's decisions. An admin can undo anybody's."""

    def make() -> Decision:
        if (decision := curated.decisions.get(decision_id)) is None:
            raise NotFoundError("There is no such decision. It may have been undone already.")
        if decision.user != user.name and user.role != Role.ADMIN:
            raise HTTPException(403, f"That is {decision.user}'s decision. Only they or an admin can undo it.")
        return Decision(undoes=decision_id)

    with named.curated() as curated:
        curated.decide(make, user.name)


@router.post("/sets/{set_id}/review")
def send_set_samples(named: NamedSet, asked: Sending, site: Site) -> SentSamples:
    """Puts up to 200 chosen samples in a camera's review queue."""
    with named.curated(asked.selection.content) as curated:
        rows, has_keys = asked.selection.resolve(named, curated)[0], len(curated.samples) and named.stored.pictures
    if len(rows) > _MOST_SENT:
        raise EdgewatchError(f"Review takes {_MOST_SENT} pictures at a time, and {len(rows):,} are chosen.")
    why = "Sent from the Explore page."
    if named.stored.manifest.key_fields[0] == "frame":
        items = send_frames(site.store, site.settings, named.stored.table["frame"][rows].tolist(), why)
    elif asked.camera and has_keys:
        items = send_files(site.store, site.settings, named.stored, rows.tolist(), asked.camera, why)
    else:
        raise EdgewatchError("Review needs pictures, and the camera that they are to teach.")
    return SentSamples(sent=len(items), left_out=len(rows) - len(items))


def _key_of(curated: CuratedSet, suspect: suspects.SetSuspect) -> str:
    """It changes with all that the person is shown, so that a decision is about what they saw."""
    return f"{suspect.number}-{digest(curated.stored.manifest.content, repr(suspect))[:12]}"


def _bulk_decision(curated: CuratedSet, rows: list[int], action: str, value: str | None) -> Decision:
    if not rows:
        raise EdgewatchError("No sample is chosen.")
    if action not in ("drop", "restore") and not value:
        raise EdgewatchError(f"Give the {action.removeprefix('un')} as `value`.")
    if action == "label" and "labels" in curated.stored.tables:
        raise EdgewatchError("This set's labels are boxes. Change their classes in the box editor.")
    these = f"{len(rows):,} sample{'s' * (len(rows) > 1)}"
    choices: dict[str, tuple[str, dict[str, object]]] = {
        "drop": (f"Dropped {these}", {"dropped": True}),
        "restore": (f"Brought back {these}", {"dropped": False}),
        "tag": (f"Tagged {these} as {value}", {"tag": value}),
        "untag": (f"Took the tag {value} off {these}", {"untag": value}),
        "label": (f"Labelled {these} as {value}", {"label": value, "passed": "labels"}),
        "split": (f"Put {these} in {value}", {"split": value}),
    }
    summary, change = choices[action]
    return Decision(summary=summary, edits=[SampleEdit.model_validate({"samples": curated.keys(rows), **change})])
