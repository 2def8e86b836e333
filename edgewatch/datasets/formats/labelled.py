"""Labelled images as every format gives them, and what the readers share."""

from __future__ import annotations

import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from edgewatch.config.base import Name
from edgewatch.core.geometry import as_boxes, box_areas, iou
from edgewatch.core.types import Box, Detections, Size
from edgewatch.datasets.formats.geometry import PixelGrid
from edgewatch.errors import EdgewatchError
from edgewatch.sources.images import find_images

MAX_FILE_BYTES = 512 * 2**20
MAX_BOXES_AN_IMAGE = 5000
MAX_CLASSES = 5000
_LONGEST_LINE = 1_000_000
_DEEPEST_PATH = 64
_NAMES = TypeAdapter(list[Name])
_SAME_OBJECT_IOU = 0.5
SPLIT = re.compile(r"(?:obj_)?((?:train|val|valid|validation|test)\d*)(?:_data)?", re.IGNORECASE)
"""The name of a folder or a list that is a split."""


@dataclass(frozen=True, eq=False)
class ObjectRecord:
    """One object as its label file has it, so that an export can repeat what edgewatch does not edit."""

    label: str
    xyxy: Box
    score: float = 1.0
    fields: dict[str, Any] = field(default_factory=dict)
    """In COCO's terms."""
    line: str = ""
    """Its line in a YOLO file."""
    outline: Sequence[float] = ()
    """That line's polygon, as x, y, x, y and so on."""


@dataclass(frozen=True, eq=False)
class CocoEntry:
    """One image as its COCO file has it."""

    fields: dict[str, Any]
    header: dict[str, Any]
    """The file without its images and annotations."""
    grid: PixelGrid
    boxless: tuple[ObjectRecord, ...] = ()
    """Crowds, and whatever else gave no box."""


@dataclass(frozen=True, eq=False)
class LabelledImage:
    """An image and what its label file says of it."""

    path: Path
    boxes: Detections | None
    """Labels are certain; predictions keep their scores. None where nobody labelled the image."""
    classes: tuple[str, ...]
    """Every class that its label file knows: one with no box here is absent from the image."""
    split: str | None = None
    size_wh: Size | None = None
    """The upright size that the label file states."""
    time: datetime | None = None
    """The capture time that the label file states, which may have no offset."""
    crowds: tuple[Box, ...] = ()
    """Areas whose objects were not boxed one by one."""
    id: str | None = None
    """What a COCO results file calls this image."""
    records: tuple[ObjectRecord | None, ...] = ()
    """For each box, what it was read from."""
    entry: CocoEntry | None = None

    def with_records(self, records: Sequence[ObjectRecord], where: str) -> LabelledImage:
        """The image with the boxes of those `records` that have an area inside it."""
        boxes = _checked_boxes([(record.xyxy, record.label, record.score) for record in records], where)
        if (kept := box_areas(boxes.xyxy) > 0).all():
            return replace(self, boxes=boxes, records=tuple(records))
        return replace(self, boxes=boxes[kept], records=tuple(records[n] for n in np.flatnonzero(kept).tolist()))

    def joined(self, other: LabelledImage) -> LabelledImage:
        """Two labellings of one picture as one. An object that both have boxed keeps its first box."""
        if self.boxes is None or other.boxes is None:
            return other if self.boxes is None else self
        same_class = np.array(other.boxes.labels, str)[:, None] == np.array(self.boxes.labels, str)
        known = ((iou(other.boxes.xyxy, self.boxes.xyxy) >= _SAME_OBJECT_IOU) & same_class).any(axis=1)
        records = [*self.records, *(other.records[n] for n in np.flatnonzero(~known).tolist())]
        classes, crowds = dict.fromkeys(self.classes + other.classes), dict.fromkeys(self.crowds + other.crowds)
        both = replace(self, classes=tuple(classes), crowds=tuple(crowds))
        return both.with_records(list(filter(None, records)), str(self.path))


@dataclass(frozen=True, eq=False)
class LabelSet:
    """The images that one or several label files speak of."""

    images: list[LabelledImage]
    categories: dict[str, str] = field(default_factory=dict)
    """Class names by the ids that a file of predictions uses."""
    passed_over: list[str] = field(default_factory=list)
    """Sentences that say how many files were not used, and why."""
    keypoint_shape: tuple[int, int] | None = None
    """Of a YOLO pose set: how many key points an object has, and how many numbers each."""

    @property
    def classes(self) -> tuple[str, ...]:
        lists = dict.fromkeys(image.classes for image in self.images)
        return tuple(dict.fromkeys(name for classes in lists for name in classes))


class ImageFolder:
    """Finds the images that a label file names, and only ever inside one folder."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._is_inside: dict[Path, bool] = {}

    def find(self, name: str, named_in: Path, split: str | None = None) -> Path:
        """Tools write paths of the machine they ran on, so the image whose path ends most like `name` is taken."""
        parts = PureWindowsPath(name.strip()).parts

        def likeness(path: Path) -> tuple[bool, bool, bool]:
            own = path.parts[len(self.root.parts) :]
            return own == parts, split in own, path.name == parts[-1]

        alike = (self._by_ending[ending] for ending in endings("/".join(parts)) if ending in self._by_ending)
        if len(candidates := next(alike, [])) > 1:
            candidates = sorted(candidates, key=likeness, reverse=True)
        if not candidates:
            raise EdgewatchError(f"{named_in} names the image {name!r}, which is not in {self.root} or below it.")
        if len(candidates) > 1 and likeness(candidates[0]) == likeness(candidates[1]):
            raise EdgewatchError(f"{named_in} names {name!r}, which could be {candidates[0]} or {candidates[1]}.")
        return self.confined(candidates[0])

    def confined(self, path: Path) -> Path:
        # Resolving is slow, so a folder's answer serves all its plain files.
        place = path if path.is_symlink() else path.parent
        if place not in self._is_inside:
            self._is_inside[place] = place.resolve().is_relative_to(self.root)
        if not self._is_inside[place]:
            raise EdgewatchError(f"{path} leads out of {self.root}. Copy the file into that folder.")
        return path

    @cached_property
    def images(self) -> list[Path]:
        return find_images(self.root)

    @cached_property
    def _by_ending(self) -> dict[str, list[Path]]:
        by_ending = defaultdict(list)
        for path in self.images:
            for ending in endings("/".join(path.parts[len(self.root.parts) :])):
                by_ending[ending].append(path)
        return by_ending


def endings(path: str) -> Iterator[str]:
    """The longest first. Windows ignores case, and macOS stores accents apart from their letters."""
    parts = (
        unicodedata.normalize("NFC", path)
        .casefold()
        .replace("\xa0", " ")
        .replace("\\", "/")
        .split("/")[-_DEEPEST_PATH:]
    )
    return ("/".join(parts[start:]) for start in range(len(parts)))


def read_limited(path: Path, most_bytes: int = MAX_FILE_BYTES) -> bytes:
    try:
        if path.stat().st_size > most_bytes:
            raise EdgewatchError(f"{path} is larger than the limit of {most_bytes >> 20} MB.")
        return path.read_bytes()
    except OSError as error:
        raise EdgewatchError(f"Cannot read {path}: {error.strerror}.") from None


def read_lines(path: Path) -> Iterator[str]:
    """One at a time and with their ends, so that a reader can stop at its own limit."""
    try:
        text = io.TextIOWrapper(io.BytesIO(read_limited(path)), "utf-8-sig", newline="")
        for number, line in enumerate(iter(lambda: text.readline(_LONGEST_LINE + 1), ""), start=1):
            if len(line) > _LONGEST_LINE:
                raise EdgewatchError(f"{path}, line {number}: longer than the limit of {_LONGEST_LINE:,} characters.")
            yield line
    except UnicodeDecodeError:
        raise EdgewatchError(f"{path} is not UTF-8 text. Save it as UTF-8, or in a spreadsheet 'CSV UTF-8'.") from None


def class_names(names: Iterable[object], named_in: Path) -> tuple[str, ...]:
    typed = [name.replace("\xa0", " ") if isinstance(name, str) else name for name in islice(names, MAX_CLASSES + 1)]
    if len(typed) > MAX_CLASSES:
        raise EdgewatchError(f"{named_in} has more than the limit of {MAX_CLASSES} classes.")
    try:
        valid = _NAMES.validate_python(typed)
    except ValidationError as error:
        first = error.errors()[0]
        why = first["msg"].removeprefix("Value error, ")
        raise EdgewatchError(f"{named_in}: the name of class number {first['loc'][0]}: {why}.") from None
    return tuple(unicodedata.normalize("NFC", name) for name in valid)


def check_box_count(count: int, where: str) -> None:
    if count > MAX_BOXES_AN_IMAGE:
        raise EdgewatchError(f"{where} has more than the limit of {MAX_BOXES_AN_IMAGE} boxes an image.")


def boxes_of(rows: Sequence[tuple[Box, str, float]], where: str) -> Detections:
    """Rows of `xyxy`, class and score, cut to the image. A box with no area, as a stray click makes, is dropped."""
    boxes = _checked_boxes(rows, where)
    return boxes[box_areas(boxes.xyxy) > 0]


def passed_over(files: Sequence[Path], noun: str, why: str) -> list[str]:
    """A sentence about `files`, if there are any."""
    if not files:
        return []
    count, example = f"{len(files):,} {noun}{'s' * (len(files) > 1)}", "such as " * (len(files) > 1) + files[0].name
    return [f"Passed over {count} {why} ({example})."]


def _checked_boxes(rows: Sequence[tuple[Box, str, float]], where: str) -> Detections:
    check_box_count(len(rows), where)
    xyxy = as_boxes([row[0] for row in rows])
    if (xyxy[:, :2] > 1).any() or (xyxy[:, 2:] < 0).any():
        raise EdgewatchError(f"{where} has a box that lies outside the image.")
    if (xyxy[:, 2:] < xyxy[:, :2]).any():
        raise EdgewatchError(f"{where} has a box with a negative width or height.")
    # A score of exactly 0 would lose its class.
    scores = np.clip([row[2] for row in rows], 1e-6, 1)
    return Detections.from_labels(xyxy.clip(0, 1), [row[1] for row in rows], scores)
