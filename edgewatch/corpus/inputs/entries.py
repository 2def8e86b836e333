"""The rows of a corpus as they were read, before anything is computed."""

import os
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from edgewatch.core.geometry import as_boxes, centres, in_any_box
from edgewatch.core.types import Box, Detections, Floats, Picture, Size
from edgewatch.corpus.table import Column, Table, text_column
from edgewatch.errors import EdgewatchError

if TYPE_CHECKING:
    from edgewatch.datasets.formats import LabelledImage, LabelSet
    from edgewatch.storage.media.pictures import Pictures

Progress = Callable[[Iterable[Any], str, int | None], Iterable[Any]]
"""Given things, what is being done to them and how many there are, it passes them through."""
Boxes = list[Detections | None]
"""By row. None where nobody looked, which is not the same as finding nothing."""
EDGES = ("x1", "y1", "x2", "y2")
PROPOSED_EDGES = tuple(f"proposed_{edge}" for edge in EDGES)


def no_progress(things: Iterable[Any], description: str, total: int | None) -> Iterable[Any]:
    return things


@dataclass(frozen=True, eq=False)
class ClassScores:
    """A classifier's answers for a set."""

    classes: tuple[str, ...]
    probabilities: Floats
    """(rows, classes), with NaN in the rows that have no prediction."""


@dataclass(eq=False)
class Entries:
    """A set's samples, with their pictures or vectors, their labels and a model's predictions."""

    name: str
    content: str
    """Changes when the rows do."""
    columns: dict[str, Column]
    key_fields: list[str]
    """The columns that say which sample a row is."""
    vectors: Floats | None = None
    """Given instead of pictures."""
    pictures: list[str] = field(default_factory=list)
    """Each an absolute path, or a key of `files`."""
    keys: list[str] = field(default_factory=list)
    """What each sample is called within the set, whatever else is added to it."""
    digests: list[str] = field(default_factory=list)
    sizes_wh: list[Size] = field(default_factory=list)
    files: "Pictures | None" = None
    label_set: "LabelSet | None" = None
    labelled: "list[LabelledImage | None]" = field(default_factory=list)
    """By row, the image of `label_set`."""
    boxes: Boxes | None = None
    crowds: dict[int, Sequence[Box]] = field(default_factory=dict)
    """By row, the areas whose objects were not boxed one by one."""
    checked: dict[int, tuple[Sequence[Box], Sequence[str]]] = field(default_factory=dict)
    """By row, the areas and the classes that a camera's label speaks for."""
    predicted_boxes: Boxes | None = None
    class_scores: ClassScores | None = None
    skipped: dict[str, str] = field(default_factory=dict)
    """Why, by file."""
    passed_over: list[str] = field(default_factory=list)
    """Sentences that say how many files were not used, and why."""

    def __len__(self) -> int:
        return len(self.columns[self.key_fields[0]])

    @property
    def box_classes(self) -> tuple[str, ...]:
        """The classes of the labelled boxes, in their label file's order."""
        if self.label_set:
            return self.label_set.classes
        return tuple(sorted({name for boxes in self.boxes or () if boxes for name in boxes.classes}))

    def within_checked(self, row: int, found: Detections) -> Detections:
        """A box of a class or in a place that nobody checked says nothing against a camera's label."""
        if row not in self.checked:
            return found
        areas, classes = self.checked[row]
        return found[in_any_box(centres(found.xyxy), areas) & np.isin(found.labels, classes)]

    def identities(self) -> Table:
        """Each sample's key, digest and size."""
        if self.vectors is not None:
            keys, digests = list(map(str, range(len(self)))), [f"{zlib.crc32(row.data):x}" for row in self.vectors]
        else:
            # A stored frame is the same frame after a mask has changed its pixels.
            keys, digests = self.keys, [""] * len(self) if self.files else self.digests
        width, height = np.array(self.sizes_wh or [(0, 0)] * len(self), np.int32).T
        return Table({"key": text_column(keys), "digest": text_column(digests), "width": width, "height": height})


def box_table(boxes: Boxes) -> Table:
    """One row a box, with its sample's `row`, its `label`, its `confidence` and its edges as fractions."""
    found = [Detections.empty(), *filter(None, boxes)]
    columns = {
        "row": np.repeat(np.arange(len(boxes)), [len(own or ()) for own in boxes]),
        "label": text_column(label for own in found for label in own.labels),
        "confidence": np.concatenate([own.confidence for own in found]),
    }
    return Table(columns | dict(zip(EDGES, as_boxes(np.concatenate([own.xyxy for own in found])).T, strict=True)))


def read_picture(place: str, files: "Pictures | None", side: int | None = None) -> Picture:
    """`side` is the longer side that will be asked for, if known."""
    from edgewatch.sources.images import PREVIEW_SIDE, picture_from_bytes, read_image

    if files is None or Path(place).is_absolute():
        return read_image(Path(place), side or PREVIEW_SIDE)
    return picture_from_bytes(read_file(place, files), place, side or PREVIEW_SIDE)


def read_file(place: str, files: "Pictures | None") -> bytes:
    """A camera's frame comes with its masks painted in."""
    try:
        return Path(place).read_bytes() if files is None or Path(place).is_absolute() else files.get(place)
    except OSError as error:
        raise EdgewatchError(f"{place} cannot be read: {error.strerror or 'it is gone'}.") from None
    except ValueError:
        raise EdgewatchError(f"{place} is damaged.") from None


def printable(path: Path | str) -> str:
    """A file's name need not be valid text."""
    return os.fsencode(path).decode(errors="replace")
