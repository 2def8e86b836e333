"""Giving verdicts, singly and in bulk, and undoing them."""

from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException
from pydantic import Field, StringConstraints

from edgewatch.config.base import Name
from edgewatch.core.types import Size, VerdictKind
from edgewatch.review import verdicts
from edgewatch.review.classes import MOST_CLASSES
from edgewatch.storage.database.review import get_item
from edgewatch.storage.database.tables.review import VerdictRow
from edgewatch.storage.database.tables.watching import ItemRow
from edgewatch.storage.errors import ConflictError, NotFoundError
from edgewatch.web.api.shapes import MOST_BOXES, LabelledBox, RuleTerms, Shape, Verdict, Xyxy, box_in_fractions
from edgewatch.web.context import Site, User

router = APIRouter(tags=["Verdicts"])
Note = Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000, pattern=r"^[^\x00]*$")]


class FrameCheck(Shape):
    frame_id: str | None = None
    """Default: the item's most telling frame."""
    boxes: list[LabelledBox] | None = Field(None, max_length=MOST_BOXES)
    """For `corrected`, all the boxes that the frame should have. For `right`, by default its confident ones."""
    classes: list[Name] | None = Field(None, max_length=MOST_CLASSES)
    """The classes checked, besides those of the boxes. Default: those that the detector looked for."""
    areas: list[Xyxy] | None = Field(None, min_length=1, max_length=100)
    """The parts of the frame checked. Default: all that the camera watches."""


class NewVerdict(FrameCheck):
    kind: VerdictKind
    note: Note | None = None
    """For whoever reads the item later. It teaches nothing."""
    other_frames: list[FrameCheck] = Field([], max_length=20)
    """For `corrected`: more of the item's frames, checked as well."""
    rule: RuleTerms | None = None
    """For `rule`. With no `label` it matches `example` by appearance."""
    example: Xyxy | None = None
    """For `rule`: a tight box on the thing, which becomes the label. Default: the model's boxes in the zone."""


class BulkVerdict(Shape):
    kind: Literal["right", "nothing", "normal", "seen"]
    note: Note | None = None
    item_ids: list[Annotated[str, Field(max_length=100)]] = Field(min_length=1, max_length=500)
    shown: dict[str, FrameCheck] = Field({}, max_length=500)
    """By item, the frame and the boxes that the person saw. `right` makes a label only of boxes that are named here."""


class Undo(Shape):
    given_by: Name | None = None
    """Whose verdict it is. It is needed for anybody's but your own."""


class BulkOutcome(Shape):
    verdicts: list[Verdict]
    skipped: dict[str, str]
    """Why, by the id of each item that was left as it was."""


@router.post("/items/{item_id}/verdict", status_code=201)
def give_verdict(item_id: str, new: NewVerdict, site: Site, user: User) -> Verdict:
    """Answers 409, and changes nothing, if somebody else has reviewed the item."""
    with site.store.writing() as session:
        item = get_item(session, item_id)
        size_wh = _size_of(item, new.frame_id)
        verdict = verdicts.give_verdict(
            session,
            item_id,
            new.kind,
            user.name,
            checks=[_in_fractions(check, _size_of(item, check.frame_id)) for check in [new, *new.other_frames]],
            rule=new.rule.in_fractions(size_wh) if new.rule else None,
            example=box_in_fractions(new.example, size_wh) if new.example else None,
            note=new.note,
        )
        return Verdict.model_validate(verdict)


@router.post("/verdicts")
def give_bulk_verdict(bulk: BulkVerdict, site: Site, user: User) -> BulkOutcome:
    """One verdict each for many items. Those that somebody else has reviewed are skipped."""
    outcome = BulkOutcome(verdicts=[], skipped={})
    for item_id in dict.fromkeys(bulk.item_ids):
        try:
            # A transaction each, so that the runners' writes get their turn in between.
            with site.store.writing() as session:
                shown = bulk.shown.get(item_id, FrameCheck())
                check = _in_fractions(shown, _size_of(get_item(session, item_id), shown.frame_id))
                if check.boxes is None:
                    check = verdicts.Check(check.frame_id, boxes=[], classes=[])
                verdict = verdicts.give_verdict(
                    session, item_id, VerdictKind(bulk.kind), user.name, checks=[check], note=bulk.note
                )
            outcome.verdicts.append(Verdict.model_validate(verdict))
        except (ConflictError, NotFoundError) as error:
            outcome.skipped[item_id] = str(error)
    return outcome


@router.post("/verdicts/{verdict_id}/undo")
def undo_verdict(verdict_id: str, site: Site, user: User, undo: Undo | None = None) -> Verdict:
    """Reopens the item, withdraws the verdict's labels and deletes its rule. A colleague's needs `given_by`."""
    with site.store.writing() as session:
        verdict = session.get(VerdictRow, verdict_id)
        if verdict and verdict.user not in (None, user.name, undo and undo.given_by):
            raise HTTPException(403, f"That verdict is {verdict.user}'s. To undo it, name them in `given_by`.")
        return Verdict.model_validate(verdicts.undo_verdict(session, verdict_id, user.name))


def _size_of(item: ItemRow, frame_id: str | None) -> Size:
    frame = verdicts.frame_of(item, frame_id) if item.frames else None
    return (frame.width, frame.height) if frame else (1, 1)


def _in_fractions(check: FrameCheck, size_wh: Size) -> verdicts.Check:
    boxes = [{"label": box.label, "xyxy": box_in_fractions(box.xyxy, size_wh)} for box in check.boxes or []]
    areas = [box_in_fractions(area, size_wh) for area in check.areas or []]
    return verdicts.Check(check.frame_id, None if check.boxes is None else boxes, check.classes, areas or None)
