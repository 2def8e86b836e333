"""Labelled images as every format gives them, and what the readers share."""

from __future__ import annotations

import io
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import islice
from pathlib import Path, PureWindowsPath

import numpy as np
from pydantic import TypeAdapter, ValidationError

from edgewatch.config.base import Name
from edgewatch.core.geometry import as_boxes, box_areas
from edgewatch.core.types import Box, Detections, Size
from edgewatch.errors import EdgewatchError
from edgewatch.sources.images import find_images

MAX_FILE_BYTES = 512 * 2**20
MAX_BOXES_AN_IMAGE = 5000
MAX_CLASSES = 5000
_LONGEST_LINE = 1_000_000
_DEEPEST_PATH = 64
_NAMES = TypeAdapter(list[Name])


@dataclass(frozen=True, eq=False)
class LabelledImage:
    path: Path
    boxes: Detections | None
    """Labels are certain; predictions keep their scores. None where nobody labelled the image."""
    classes: tuple[str, ...]
    """Every class that its label file knows: one with no box here is absent from the image."""
    split: str | None = None
    size_wh: Size | None = None
    """The size that the label file states."""
    time: datetime | None = None
    """The capture time that the label file states, which may have no offset."""
    crowds: tuple[Box, ...] = ()
    """Areas whose objects were not boxed one by one."""
    id: str | None = None
    """What a COCO results file calls this image."""


@dataclass(frozen=True, eq=False)
class LabelSet:
    images: list[LabelledImage]
    categories: dict[str, str] = field(default_factory=dict)
    """Class names by the ids that a file of predictions uses."""

    @property
    def classes(self) -> tuple[str, ...]:
        lists = dict.fromkeys(image.classes for image in self.images)
        return tuple(dict.fromkeys(name for classes in lists for name in classes))


class ImageFolder:
    """Finds the images that a label file names, and only ever inside one folder."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def find(self, name: str, named_in: Path, split: str | None = None) -> Path:
        """Tools write paths of the machine they ran on, so the image whose path ends most like `name` is taken."""
        parts = PureWindowsPath(name.strip()).parts

        def likeness(path: Path) -> tuple[bool, bool, bool]:
            own = path.parts[len(self.root.parts) :]
            return own == parts, split in own, path.name == parts[-1]

        alike = (self._by_ending[ending] for ending in endings("/".join(parts)) if ending in self._by_ending)
        candidates = sorted(next(alike, []), key=likeness, reverse=True)
        if not candidates:
            raise EdgewatchError(f"{named_in} names the image {name!r}, which is not in {self.root} or below it.")
        if len(candidates) > 1 and likeness(candidates[0]) == likeness(candidates[1]):
            raise EdgewatchError(f"{named_in} names {name!r}, which could be {candidates[0]} or {candidates[1]}.")
        return self.confined(candidates[0])

    def confined(self, path: Path) -> Path:
        if not path.resolve().is_relative_to(self.root):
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
    check_box_count(len(rows), where)
    xyxy = as_boxes([row[0] for row in rows])
    if (xyxy[:, :2] > 1).any() or (xyxy[:, 2:] < 0).any():
        raise EdgewatchError(f"{where} has a box that lies outside the image.")
    if (xyxy[:, 2:] < xyxy[:, :2]).any():
        raise EdgewatchError(f"{where} has a box with a negative width or height.")
    # A score of exactly 0 would lose its class.
    scores = np.clip([row[2] for row in rows], 1e-6, 1)
    boxes = Detections.from_labels(xyxy.clip(0, 1), [row[1] for row in rows], scores)
    return boxes[box_areas(boxes.xyxy) > 0]
