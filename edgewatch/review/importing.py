"""Adding labels that were made elsewhere to a camera."""

import hashlib
import re
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import compress, product
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from edgewatch.analysis.novelty.conditions import Calendar
from edgewatch.config import Settings
from edgewatch.config.base import camera_name
from edgewatch.core.geometry import box_areas
from edgewatch.core.pictures import encode_jpeg
from edgewatch.core.types import WHOLE_FRAME, Box, Detections
from edgewatch.core.wall_clock import utc_now
from edgewatch.datasets.formats import LabelledImage, read_labels, unpacked
from edgewatch.errors import EdgewatchError
from edgewatch.review.classes import MOST_CLASSES, speller
from edgewatch.review.labels import under_masks
from edgewatch.review.matching import match
from edgewatch.review.verdict_labels import Check, area_without
from edgewatch.review.wording import counted
from edgewatch.sources.capture_time import date_file, in_utc
from edgewatch.sources.images import read_image
from edgewatch.storage.database.batching import batches
from edgewatch.storage.database.cameras import add_classes, effective_settings, ensure_camera
from edgewatch.storage.database.review import standing_label
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.review import LabelRow
from edgewatch.storage.database.tables.watching import CameraRow, FrameRow
from edgewatch.storage.media.files import frame_key
from edgewatch.storage.media.pictures import Pictures

Progress = Callable[[Sequence[LabelledImage]], Iterable[LabelledImage]]
_ID_IN_NAME = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_UNMOVED_IOU = 0.98
_SHAPE_TOLERANCE = 0.02
_GLIMPSE_WH = (64, 36)


@dataclass
class Imported:
    """The tally of an import."""

    classes: list[str]
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    unlabelled: int = 0
    """Images with no label file, which say nothing."""
    undated: int = 0
    """New frames whose file's own date stands for their capture time."""
    boxes: int = 0
    passed_over: list[str] = field(default_factory=list)
    """Sentences on the other files that were not used."""

    @property
    def message(self) -> str:
        parts = [f"Added {counted(self.added, 'checked frame')}."]
        parts += [f"Changed the labels of {self.changed}."] * bool(self.changed)
        parts += [f"{self.unchanged} {'was' if self.unchanged == 1 else 'were'} already here."] * bool(self.unchanged)
        parts += [f"New boxes: {self.boxes}. Classes: {', '.join(self.classes)}."]
        if self.unlabelled:
            parts += [f"Left out {counted(self.unlabelled, 'image')} with no label file, not even an empty one."]
        if self.undated:
            parts += [f"The file's date stands for the capture time of {counted(self.undated, 'image')}."]
        return " ".join(parts + self.passed_over)


def import_labels(store: Store, settings: Settings, camera: str, path: Path, progress: Progress = iter) -> Imported:
    """Nothing is added unless every image and label can be read. An image that is already here gets the new labels."""
    camera = camera_name(camera)
    (scratch := store.data_dir / "scratch").mkdir(exist_ok=True)
    with unpacked(path, scratch) as source:
        labels = read_labels(source)
        images = [image for image in labels.images if image.boxes is not None]
        if not images or not labels.classes:
            raise EdgewatchError(f"{path} lists no {'classes' if images else 'images'}.")
        result = Imported([], unlabelled=len(labels.images) - len(images), passed_over=labels.passed_over)
        frames = _store_pictures(store, settings, camera, result, labels.classes, progress(images))
    with store.writing() as session:
        add_classes(session, row := ensure_camera(session, camera), result.classes)
    # Short transactions leave the database to the daemon in between. Repeating the import finishes an interrupted one.
    for batch in batches(frames):
        with store.writing() as session:
            for frame, check, exported in batch:
                frame.view_id = row.view_id
                _add_label(session, store.pictures, frame, check, exported, result)
    return result


def _store_pictures(
    store: Store,
    settings: Settings,
    camera: str,
    result: Imported,
    classes: Iterable[str],
    images: Iterable[LabelledImage],
) -> list[tuple[FrameRow, Check, bool]]:
    """Gives each picture once: its frame, all that was checked in it, and whether it came from an export."""
    with store.reading() as session:
        row = session.get(CameraRow, camera) or CameraRow(configured={}, edited={}, status={})
        watching, spell = effective_settings(row), speller(row)
        result.classes = list(dict.fromkeys(map(spell, classes)))
        if len({*result.classes, *watching.look_for}) > MOST_CLASSES:
            raise EdgewatchError(f"A camera can look for {MOST_CLASSES} classes, and these labels would make it more.")
        known = set(session.scalars(select(FrameRow.id).where(FrameRow.camera == camera)))
    frames: dict[str, tuple[FrameRow, Check, bool]] = {}
    try:
        for image in images:
            frame = FrameRow(id=_frame_id(camera, image.path, known), camera=camera)
            check = _check_of(image).spelled(spell)
            if frame.id in frames:
                frame, earlier, _ = frames[frame.id]
                check = _merged(earlier, check)
            elif frame.id not in known:
                recording = date_file(image.path, settings.timezone)
                stated = recording.start if recording.undated_length is None else image.time
                result.undated += stated is None
                _fill_frame(store, settings, frame, replace(image, time=stated), watching.indoor)
            frames[frame.id] = frame, check, frame.id in image.path.name
    except BaseException:
        for frame_id in frames.keys() - known:
            store.files.delete(frame_key(frame_id))
        raise
    return list(frames.values())


def _frame_id(camera: str, path: Path, known: set[str]) -> str:
    """An exported image names its frame. Any other is known by its content."""
    if exported := known.intersection(_ID_IN_NAME.findall(path.name)):
        return exported.pop()
    try:
        with path.open("rb") as file:
            return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{camera} {hashlib.file_digest(file, 'sha256').hexdigest()}"))
    except OSError as error:
        raise EdgewatchError(f"Cannot read {path}: {error.strerror}.") from None


def _fill_frame(store: Store, settings: Settings, frame: FrameRow, image: LabelledImage, indoor: bool) -> None:
    picture = read_image(image.path)
    frame.width, frame.height = picture.size_wh
    width, height = image.size_wh or picture.size_wh
    if abs(frame.width * height / (frame.height * width) - 1) > _SHAPE_TOLERANCE:
        raise EdgewatchError(
            f"{image.path} is {frame.width}x{frame.height} when upright, but its labels are for {width}x{height}. "
            "It may have been cropped since, or labelled without its EXIF rotation."
        )
    modified = datetime.fromtimestamp(image.path.stat().st_mtime, UTC)
    frame.time = in_utc(image.time or modified, settings.timezone, modified)
    # A file's own date says nothing of where the sun stood.
    calendar = Calendar(settings if image.time else settings.model_copy(update={"location": None}), indoor)
    frame.light = calendar.light(frame.time, picture.bgr(_GLIMPSE_WH))
    frame.image = store.files.put(frame_key(frame.id), encode_jpeg(picture.bgr(), 95))


def _check_of(image: LabelledImage) -> Check:
    assert image.boxes is not None
    boxes = [{"label": row["label"], "xyxy": row["xyxy"]} for row in image.boxes.to_rows()]
    return Check(None, boxes, list(image.classes), _checked_areas(image.crowds))


def _merged(first: Check, second: Check) -> Check:
    """Two labellings of one picture as one: every thing that either boxed, in the areas that both checked."""
    boxes, more = first.boxes or [], second.boxes or []
    is_new = match(Detections.from_rows(more), Detections.from_rows(boxes)) < 0
    pairs = product(first.areas or [], second.areas or [])
    shared: list[Any] = [(*map(max, a[:2], b[:2]), *map(min, a[2:], b[2:])) for a, b in pairs]
    areas = first.areas if _same_areas(first.areas, second.areas) else list(compress(shared, box_areas(shared)))
    return Check(None, [*boxes, *compress(more, is_new)], [*(first.classes or []), *(second.classes or [])], areas)


def _add_label(
    session: Session, pictures: Pictures, frame: FrameRow, check: Check, exported: bool, result: Imported
) -> None:
    new_boxes, own_classes = len(check.boxes or []), set(check.classes or [])
    if session.get(FrameRow, frame.id) is None:
        session.add(frame)
    if earlier := standing_label(session, frame):
        if exported:
            # The export hid the rest of this frame, and whatever is under a mask.
            masks = pictures.masks(earlier.frame.image)
            hidden = compress(earlier.boxes, under_masks(Detections.from_rows(earlier.boxes), masks))
            own_hidden = [box for box in hidden if box["label"] in own_classes]
            check = replace(check, boxes=[*(check.boxes or []), *own_hidden], areas=earlier.areas)
        if not own_classes.issuperset(earlier.classes):
            others = [box for box in earlier.boxes if box["label"] not in own_classes]
            check = _merged(Check(None, others, earlier.classes, earlier.areas), check)
        same_scope = own_classes.issubset(earlier.classes) and _same_areas(check.areas, earlier.areas)
        if same_scope and _same_boxes(check.boxes or [], earlier.boxes):
            result.unchanged += 1
            return
        earlier.withdrawn_at = utc_now()
        result.changed += 1
    else:
        result.added += 1
    result.boxes += new_boxes
    classes = list(dict.fromkeys(check.classes or []))
    session.add(LabelRow(frame_id=frame.id, boxes=check.boxes, classes=classes, areas=check.areas))


def _same_areas(first: Any, second: Any) -> bool:
    return np.shape(first) == np.shape(second) and np.allclose(first, second)


def _checked_areas(crowds: Sequence[Box]) -> list[Any]:
    areas = [WHOLE_FRAME]
    for crowd in crowds:
        areas = [part for area in areas for part in area_without(area, crowd)]
    return areas


def _same_boxes(first: list[Any], second: list[Any]) -> bool:
    claims = match(Detections.from_rows(first), Detections.from_rows(second), _UNMOVED_IOU)
    return len(first) == len(second) and bool((claims >= 0).all())
