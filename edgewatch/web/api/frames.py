"""The frames kept for review: their pictures, and where to start labelling them from."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from sqlalchemy.orm import Session

from edgewatch.core.pictures import encode_jpeg, fit_within
from edgewatch.core.types import Picture, Size
from edgewatch.storage.database import review
from edgewatch.storage.database.media import item_media
from edgewatch.storage.database.tables.media import MediaKind
from edgewatch.storage.database.tables.review import LabelRow
from edgewatch.storage.database.tables.watching import FrameRow
from edgewatch.storage.errors import NotFoundError
from edgewatch.training.versions import title, version_by_id
from edgewatch.web.api.shapes import Detection, Heat, LabelledBox, Shape, Xyxy, box_in_pixels, detections_in_pixels
from edgewatch.web.context import Context, Site

router = APIRouter(tags=["Frames"])

JPEG: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"image/jpeg": {}}}}}
"""The keywords of a route that answers with a picture."""
LongestSide = Annotated[int | None, Query(ge=16, le=4096, description="Scale the longer side down to this.")]
# A browser's copy would outlive a new mask or an erasure.
_NOT_KEPT = {"Cache-Control": "no-store"}


class RegionInPixels(Shape):
    xyxy: Xyxy
    novelty: float


class Label(Shape):
    boxes: list[LabelledBox]
    classes: list[str]
    areas: list[Xyxy]
    """Outside `classes` and `areas` the frame is unknown, not background."""


class FrameInPixels(Shape):
    id: str
    time: datetime
    size_wh: Size
    light: str | None
    novelty: float | None
    heat: Heat | None
    regions: list[RegionInPixels]
    """What the item is about."""
    detections: list[Detection] | None
    """Null where no detector ran."""
    classes: list[str]
    """What the detector looked for."""
    model: str | None
    model_title: str | None
    """As people know it, such as `version 3`."""
    has_ordinary: bool
    label: Label | None
    """What a person has checked in this frame."""


def describe_frame(session: Session, frame: FrameRow, questioned: LabelRow | None) -> FrameInPixels:
    label = review.standing_label(session, frame) or questioned
    size_wh = frame.width, frame.height
    return FrameInPixels(
        id=frame.id,
        time=frame.time,
        size_wh=size_wh,
        light=frame.light,
        novelty=frame.novelty,
        heat=Heat(area=box_in_pixels(frame.heat["area"], size_wh), cells=frame.heat["cells"]) if frame.heat else None,
        regions=[RegionInPixels(xyxy=box_in_pixels(r["xyxy"], size_wh), novelty=r["novelty"]) for r in frame.regions],
        detections=None if frame.detections is None else detections_in_pixels(frame.detections, frame.cut, size_wh),
        classes=frame.classes,
        model=frame.model,
        model_title=frame.model and _model_title(session, frame.model),
        has_ordinary=frame.ordinary_image is not None,
        label=_describe_label(label, size_wh) if label else None,
    )


def picture_response(site: Context, key: str | None, longest_side: int | None = None) -> Response:
    """A stored picture with its camera's masks."""
    try:
        if key and (jpeg := site.store.pictures.get(key, longest_side)):
            return Response(jpeg, media_type="image/jpeg", headers=_NOT_KEPT)
    except (FileNotFoundError, ValueError):
        pass
    raise NotFoundError("That picture is not in the store.")


def scaled_jpeg(picture: Picture, longest_side: int | None) -> bytes:
    return encode_jpeg(picture.bgr(fit_within(picture.size_wh, longest_side) if longest_side else None), quality=80)


@router.get("/frames/{frame_id}/image", **JPEG)
def get_frame_image(frame_id: str, site: Site, size: LongestSide = None) -> Response:
    """The frame, by default at the source's resolution."""
    with site.store.reading() as session:
        key = review.get_frame(session, frame_id).image
    return picture_response(site, key, size)


@router.get("/frames/{frame_id}/ordinary", **JPEG)
def get_ordinary_image(frame_id: str, site: Site, size: LongestSide = None) -> Response:
    """The nearest ordinary frame of the camera's reference."""
    with site.store.reading() as session:
        key = review.get_frame(session, frame_id).ordinary_image
    return picture_response(site, key, size)


@router.get("/items/{item_id}/before", **JPEG)
def get_before_image(item_id: str, site: Site, size: LongestSide = None) -> Response:
    """The last picture before what the item is about."""
    return _item_picture(site, item_id, MediaKind.BEFORE, size)


@router.get("/items/{item_id}/after", **JPEG)
def get_after_image(item_id: str, site: Site, size: LongestSide = None) -> Response:
    """The first picture after it."""
    return _item_picture(site, item_id, MediaKind.AFTER, size)


@router.get("/frames/{frame_id}/last-checked")
def get_last_checked(frame_id: str, site: Site) -> Label:
    """The boxes of the camera's last checked frame, in this frame's pixels, to start labelling from."""
    with site.store.reading() as session:
        frame = review.get_frame(session, frame_id)
        label = review.last_checked_label(session, frame)
    if label is None:
        raise NotFoundError("No frame of this camera has been checked yet.")
    return _describe_label(label, (frame.width, frame.height))


def _item_picture(site: Context, item_id: str, kind: MediaKind, size: int | None) -> Response:
    with site.store.reading() as session:
        row = item_media(session, [item_id]).get((item_id, kind))
    return picture_response(site, row.key if row else None, size)


def _model_title(session: Session, model: str) -> str:
    return "Frigate" if model == "frigate" else title(version_by_id(session, model))


def _describe_label(label: LabelRow, size_wh: Size) -> Label:
    return Label(
        boxes=[LabelledBox(label=box["label"], xyxy=box_in_pixels(box["xyxy"], size_wh)) for box in label.boxes],
        classes=label.classes,
        areas=[box_in_pixels(area, size_wh) for area in label.areas],
    )
