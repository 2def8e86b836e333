"""The rows of a corpus as they were read, before anything is computed."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edgewatch.core.types import Box, Detections, Floats, Picture, Size
from edgewatch.corpus.table import Column
from edgewatch.errors import EdgewatchError
from edgewatch.storage.media.files import Files

if TYPE_CHECKING:
    from edgewatch.datasets.formats import LabelledImage, LabelSet

Progress = Callable[[Iterable[Any], str, int | None], Iterable[Any]]
"""Given things, what is being done to them and how many there are, it passes them through."""
Boxes = list[Detections | None]
"""By row. None where nobody looked, which is not the same as finding nothing."""


def no_progress(things: Iterable[Any], description: str, total: int | None) -> Iterable[Any]:
    return things


@dataclass(frozen=True, eq=False)
class ClassScores:
    classes: tuple[str, ...]
    probabilities: Floats
    """(rows, classes), with NaN in the rows that have no prediction."""


@dataclass(eq=False)
class Entries:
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
    digests: list[str] = field(default_factory=list)
    sizes_wh: list[Size] = field(default_factory=list)
    files: Files | None = None
    label_set: "LabelSet | None" = None
    labelled: "list[LabelledImage | None]" = field(default_factory=list)
    """By row, the image of `label_set`."""
    boxes: Boxes | None = None
    crowds: dict[int, Sequence[Box]] = field(default_factory=dict)
    """By row, the areas whose objects were not boxed one by one."""
    predicted_boxes: Boxes | None = None
    class_scores: ClassScores | None = None
    skipped: dict[str, str] = field(default_factory=dict)
    """Why, by file."""
    passed_over: list[str] = field(default_factory=list)
    """Sentences that say how many files were not used, and why."""

    def __len__(self) -> int:
        return len(self.columns[self.key_fields[0]])


def read_picture(place: str, files: Files | None, side: int | None = None) -> Picture:
    """`side` is the longer side that will be asked for, if known."""
    from edgewatch.sources.images import PREVIEW_SIDE, picture_from_bytes, read_image

    if files is None or Path(place).is_absolute():
        return read_image(Path(place), side or PREVIEW_SIDE)
    return picture_from_bytes(read_file(place, files), place, side or PREVIEW_SIDE)


def read_file(place: str, files: Files | None) -> bytes:
    try:
        return Path(place).read_bytes() if files is None or Path(place).is_absolute() else files.get(place)
    except OSError as error:
        raise EdgewatchError(f"{place} cannot be read: {error.strerror}.") from None


def printable(path: Path | str) -> str:
    """A file's name need not be valid text."""
    return os.fsencode(path).decode(errors="replace")
