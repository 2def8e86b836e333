"""What a word, or one drawn box, finds in a frame on offer. All confidences are on one scale, where 0.5 counts."""

from dataclasses import dataclass, replace

import numpy as np

from edgewatch.config import CameraSettings, InferenceSettings
from edgewatch.core.geometry import from_crop, into_crop, iou
from edgewatch.core.pictures import cropped
from edgewatch.core.types import Box, Detections, Picture
from edgewatch.errors import EdgewatchError
from edgewatch.inference.detector import Detector, load_detector
from edgewatch.inference.embedder import load_embedder
from edgewatch.inference.joined import narrowed, on_scale
from edgewatch.inference.synonyms import classes_meant, with_synonyms
from edgewatch.inference.word_model import load_word_model
from edgewatch.review.classes import stock_classes
from edgewatch.storage.database.cameras import effective_settings
from edgewatch.storage.database.tables.watching import CameraRow
from edgewatch.training.look_alikes import Template
from edgewatch.training.teaching.cache import IdleCache
from edgewatch.training.teaching.frames import OfferedFrame

USUAL_THRESHOLD = 0.5
_MOST_BOXES = 100
_SAME_THING_IOU = 0.3
# Each word typed then costs only its text, and the models leave memory soon after the typing stops.
_recent = IdleCache(size=32, seconds=300)


@dataclass(frozen=True, eq=False)
class FrameProposals:
    """Boxes in fractions of the whole frame, the likeliest first."""

    boxes: Detections
    warning: str | None = None
    """Why the word is unreliable."""
    distinct: bool = False
    """The example's look-alikes stand clearly apart from all else."""


def is_stock_word(camera: CameraRow, word: str) -> bool:
    return bool(classes_meant(word, stock_classes(camera)))


def by_word(settings: InferenceSettings, camera: CameraRow, frame: OfferedFrame, word: str) -> FrameProposals:
    view = effective_settings(camera)
    if is_stock_word(camera, word):
        stock: Detector = _recent.get(view.detector, lambda: load_detector(view.detector, settings))
        found = narrowed(
            with_synonyms(stock, [word]).detect(_watched(frame, camera)), [word], stock.confidence_threshold
        )
        return FrameProposals(_in_frame(on_scale(found, stock.confidence_threshold, USUAL_THRESHOLD), view))
    model = _recent.get(settings, lambda: load_word_model(settings))
    query = _recent.get(("word", word), lambda: model.query(word))
    shown = frame.id, view.crop, str(view.privacy_masks)
    seen = _recent.get(shown, lambda: model.see(_watched(frame, camera)))
    return FrameProposals(_in_frame(_recent.get((shown, word), lambda: model.find(seen, query)), view), query.note)


def by_example(
    settings: InferenceSettings, camera: CameraRow, frame: OfferedFrame, label: str, example: OfferedFrame, xyxy: Box
) -> FrameProposals:
    """In the example's own frame, the drawn box comes first."""
    view = effective_settings(camera)
    drawn = into_crop(xyxy, view.crop).clip(0, 1)
    if (drawn[0, :2] >= drawn[0, 2:]).any():
        raise EdgewatchError("That box lies outside the part of the picture that the camera watches.")
    box = tuple(drawn[0].tolist())
    template = _recent.get((example.id, box), lambda: Template(_watched(example, camera), box, load_embedder(settings)))
    found = template.find(_watched(frame, camera), label)
    if frame is example:
        others = found[iou(found.xyxy, drawn)[:, 0] < _SAME_THING_IOU]
        found = Detections(np.vstack([drawn, others.xyxy]), np.vstack([[1], others.scores]), others.classes)
    return FrameProposals(_in_frame(found, view), distinct=template.is_distinct)


def _watched(frame: OfferedFrame, camera: CameraRow) -> Picture:
    return cropped(frame.picture(camera), effective_settings(camera).crop)


def _in_frame(found: Detections, view: CameraSettings) -> Detections:
    found = found[np.argsort(-found.confidence, kind="stable")[:_MOST_BOXES]]
    return replace(found, xyxy=from_crop(found.xyxy, view.crop))
