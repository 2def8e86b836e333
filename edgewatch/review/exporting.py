"""Writing checked labels for other tools, which take everything without a box as background."""

import shutil
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from edgewatch.core.geometry import to_pixels
from edgewatch.core.pictures import encode_jpeg
from edgewatch.core.types import WHOLE_FRAME
from edgewatch.datasets.formats import LabelledImage, coco_image_path, write_coco, write_yolo, yolo_image_path
from edgewatch.errors import EdgewatchError
from edgewatch.review.examples import Example
from edgewatch.review.labels import StoredPicture, as_example, standing_labels, with_whole_frames
from edgewatch.storage.database.cameras import get_camera
from edgewatch.storage.database.store import Store

Format = Literal["coco", "yolo"]
Progress = Callable[[Sequence[Example]], Iterable[Example]]
_GREY = 114
_VALIDATION_SHARE = 0.2


@dataclass(frozen=True)
class ExportedSet:
    """The frames of an export that were checked for the same classes."""

    folder: str
    """Within the export: "." for the main set."""
    classes: list[str]
    frames: int


def export_labels(
    store: Store, camera: str, out: Path, form: Format, classes: Sequence[str] = (), progress: Progress = iter
) -> list[ExportedSet]:
    """To a new folder, or a .zip. Each image's name holds its capture time and its frame's id."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise EdgewatchError(f"{out} already exists. Name a new folder or .zip file.")
    with store.reading() as session:
        labels = standing_labels(session, get_camera(session, camera).name)
    labels = with_whole_frames(store.files, labels)
    examples = [
        replace(as_example(store.pictures, label, masks=store.pictures.masks(label.frame.image)), id=label.frame_id)
        for label in labels
    ]
    if unknown := set(classes).difference(*(example.classes for example in examples)):
        raise EdgewatchError(f"No frame of {camera} was checked for {', '.join(sorted(unknown))}.")
    if not examples:
        raise EdgewatchError(f"{camera} has no checked labels yet.")
    try:
        out.absolute().parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".export-", dir=out.absolute().parent) as scratch:
            sets = write_sets(folder := Path(scratch, "labels"), examples, form, classes, progress)
            if out.suffix.lower() == ".zip":
                _zipped(folder).replace(out)
            else:
                out.mkdir(exist_ok=True)
                for path in folder.iterdir():
                    shutil.move(path, out)
    except OSError as error:
        raise EdgewatchError(f"Cannot write {out}: {error.strerror}.") from None
    return sets


def write_sets(
    folder: Path, examples: Sequence[Example], form: Format, classes: Sequence[str] = (), progress: Progress = iter
) -> list[ExportedSet]:
    """Frames that were checked for the same classes make one set. The set with the most classes is the main one."""
    # A class with no box anywhere would only split the sets.
    wanted = set(classes) or {name for example in examples for name in example.truth.labels}
    groups = defaultdict(list)
    for example in examples:
        if checked := example.classes & wanted if wanted else example.classes:
            groups[tuple(sorted(checked))].append(example)
    sets = []
    for number, names in enumerate(sorted(groups, key=lambda names: (-len(names), -len(groups[names])))):
        sets.append(ExportedSet(f"partial-{number}" if number else ".", list(names), len(groups[names])))
        _write_set(folder / sets[-1].folder, groups[names], form, names, progress)
    return sets


def _write_set(
    folder: Path, examples: Sequence[Example], form: Format, classes: Sequence[str], progress: Progress
) -> None:
    image_path, write = (coco_image_path, write_coco) if form == "coco" else (yolo_image_path, write_yolo)
    # YOLO trainers need a validation split. The latest frames are the least like the others.
    first_of_val = len(examples) - max(1, round(_VALIDATION_SHARE * len(examples))) or 1
    images = []
    for index, example in enumerate(progress(examples)):
        split = None if form == "coco" else "train" if index < first_of_val else "val"
        path = image_path(folder, f"{example.time:%Y%m%dT%H%M%SZ}_{example.id}.jpg", split)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_checked_part(example))
        boxes = example.truth[np.isin(np.array(example.truth.labels, str), classes)]
        images.append(LabelledImage(path, boxes, tuple(classes), split, example.picture.size_wh, example.time))
    write(folder, images, classes)


def _checked_part(example: Example) -> bytes:
    """The picture as a JPEG, grey wherever nobody checked it."""
    picture = example.picture
    if WHOLE_FRAME in example.areas and not example.left_out:
        if isinstance(picture, StoredPicture):
            return picture.pictures.get(picture.key)
        return encode_jpeg(picture.bgr(), 95)
    checked = np.zeros(picture.size_wh[::-1], bool)
    for boxes, value in ((example.areas, True), (example.left_out, False), (example.truth.xyxy, True)):
        for left, top, right, bottom in to_pixels(boxes, picture.size_wh).round().astype(int):
            checked[top:bottom, left:right] = value
    return encode_jpeg(np.where(checked[..., None], picture.bgr(), np.uint8(_GREY)), 95)


def _zipped(folder: Path) -> Path:
    with zipfile.ZipFile(path := folder.with_suffix(".zip"), "w", strict_timestamps=False) as archive:
        for file in sorted(folder.rglob("*")):
            archive.write(file, file.relative_to(folder))
    return path
