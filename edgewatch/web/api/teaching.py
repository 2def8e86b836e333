"""Trying a word on a camera's frames, and teaching it to the camera's own model."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from edgewatch.config.base import Name
from edgewatch.core.types import Size
from edgewatch.errors import EdgewatchError
from edgewatch.inference.phrases import word_problem
from edgewatch.inference.word_model import word_model_status
from edgewatch.review.classes import speller
from edgewatch.storage.database.cameras import effective_settings, get_camera
from edgewatch.storage.errors import ConflictError
from edgewatch.training.teaching import proposals
from edgewatch.training.teaching.frames import MOST_FRAMES, offer_frames, offered_frame
from edgewatch.training.teaching.labels import Confirmed, save_and_train
from edgewatch.web.api.frames import JPEG, LongestSide, scaled_jpeg
from edgewatch.web.api.shapes import MOST_BOXES, Shape, Xyxy, box_in_fractions, box_in_pixels
from edgewatch.web.context import Site, User

router = APIRouter(tags=["Teaching"])


class WordState(Shape):
    name: str
    """As the camera spells it."""
    threshold: float = proposals.USUAL_THRESHOLD
    adjustable: bool = False
    """It is no class of the stock detector, so the camera's `word_thresholds` apply to it."""
    ready: bool = True
    """The model that finds it is there. Until then, `message` and `fraction` tell of its download."""
    failed: bool = False
    message: str | None = None
    fraction: float | None = None


class FrameCount(Shape):
    count: int = Field(10, ge=1, le=MOST_FRAMES)


class TeachingFrame(Shape):
    id: str
    time: datetime
    size_wh: Size


class DrawnBox(Shape):
    frame_id: str
    xyxy: Xyxy


class Wanted(Shape):
    label: Name
    example: DrawnBox | None = None
    """Find what looks like this box, and not what `label` means."""


class ProposedBox(Shape):
    xyxy: Xyxy
    confidence: float
    """By default a box counts from 0.5."""


class ProposedBoxes(Shape):
    boxes: list[ProposedBox]
    warning: str | None
    """Why the word is unreliable."""
    distinct: bool
    """The example's look-alikes stand clearly apart from all else."""


class ConfirmedFrame(Shape):
    id: str
    boxes: list[Xyxy] = Field(max_length=MOST_BOXES)
    wrong: list[Xyxy] = Field([], max_length=MOST_BOXES)
    """Proposals that were struck out."""
    whole: bool = False
    """`boxes` are all that the frame has of the class. Otherwise the rest of it stays unknown."""


class TaughtClass(Shape):
    label: Name


class ConfirmedClass(TaughtClass):
    frames: list[ConfirmedFrame] = Field(min_length=1, max_length=MOST_FRAMES)


@router.get("/cameras/{name:path}/teaching/word")
def get_word(name: str, word: Annotated[str, Query(max_length=10_000)], site: Site) -> WordState:
    """Whether a word can be looked for. The first one that is no stock class starts the word model's download."""
    with site.store.reading() as session:
        camera = get_camera(session, name)
    word = speller(camera)(word.strip())
    if proposals.is_stock_word(camera, word):
        return WordState(name=word)
    if problem := word_problem(word):
        raise EdgewatchError(problem)
    threshold = effective_settings(camera).word_thresholds.get(word, proposals.USUAL_THRESHOLD)
    return WordState(
        name=word, threshold=threshold, adjustable=True, **vars(word_model_status(site.settings.inference))
    )


@router.post("/cameras/{name:path}/teaching/frames")
def pick_frames(name: str, wanted: FrameCount, site: Site) -> list[TeachingFrame]:
    """Recent and varied frames. They are held in memory for two hours, and nothing is stored."""
    frames = offer_frames(site.store, name, site.live.get(name), wanted.count)
    return [TeachingFrame.model_validate(frame) for frame in frames]


@router.get("/teaching/frames/{frame_id}/image", **JPEG)
def get_teaching_image(frame_id: str, site: Site, size: LongestSide = None) -> Response:
    """One of those frames, by default at the source's resolution."""
    with site.store.reading() as session:
        frame, camera = offered_frame(session, frame_id)
    return Response(scaled_jpeg(frame.picture(camera), size), media_type="image/jpeg")


@router.post("/teaching/frames/{frame_id}/proposals")
def propose_boxes(frame_id: str, wanted: Wanted, site: Site) -> ProposedBoxes:
    """What a word, or one drawn box, finds in one of those frames. Unsure boxes are included."""
    settings, drawn = site.settings.inference, wanted.example
    with site.store.reading() as session:
        frame, camera = offered_frame(session, frame_id)
        example = offered_frame(session, drawn.frame_id)[0] if drawn else frame
    if drawn:
        xyxy = box_in_fractions(drawn.xyxy, example.size_wh)
        found = proposals.by_example(settings, camera, frame, wanted.label, example, xyxy)
    elif (word := get_word(camera.name, wanted.label, site)).ready:
        found = proposals.by_word(settings, camera, frame, word.name)
    else:
        raise ConflictError(word.message)
    boxes = [
        ProposedBox(xyxy=box_in_pixels(row["xyxy"], frame.size_wh), confidence=row["confidence"])
        for row in found.boxes.to_rows()
    ]
    return ProposedBoxes(boxes=boxes, warning=found.warning, distinct=found.distinct)


@router.post("/cameras/{name:path}/teaching/labels", status_code=202)
def teach_class(name: str, confirmed: ConfirmedClass, site: Site, user: User) -> TaughtClass:
    """Saves the boxes as labels of this class alone, has the camera look for it, and queues a training."""
    frames = []
    with site.store.reading() as session:
        for frame in confirmed.frames:
            size_wh = offered_frame(session, frame.id)[0].size_wh
            boxes, wrong = ([box_in_fractions(box, size_wh) for box in some] for some in (frame.boxes, frame.wrong))
            frames.append(Confirmed(frame.id, boxes, wrong, frame.whole))
    return TaughtClass(label=save_and_train(site.store, name, confirmed.label, frames, user.name))
