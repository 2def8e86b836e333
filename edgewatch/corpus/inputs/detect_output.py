"""The JSON Lines that `edgewatch detect` writes, as a corpus's predictions."""

from pathlib import Path

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from edgewatch.config.base import Fraction, Name
from edgewatch.core.geometry import to_fractions
from edgewatch.core.types import Detections
from edgewatch.corpus.inputs.entries import Boxes, Entries
from edgewatch.corpus.inputs.matching import SKIPPED, Names
from edgewatch.datasets.formats.labelled import MAX_BOXES_AN_IMAGE, read_lines
from edgewatch.errors import EdgewatchError


class _Detection(BaseModel):
    label: Name
    confidence: Fraction = 1.0
    xyxy: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    scores: dict[Name, Fraction] | None = None


class _Sample(BaseModel):
    source: str
    time: str | None = None
    detections: list[_Detection] = Field(max_length=MAX_BOXES_AN_IMAGE, fail_fast=True)


def read_detect_output(path: Path, entries: Entries) -> Boxes:
    names, found = Names(entries), {}
    for number, line in enumerate(read_lines(path), start=1):
        if not line.strip():
            continue
        try:
            sample = _Sample.model_validate_json(line)
            row = names.row(sample.source, sample.time)
        except ValidationError as error:
            first = error.errors()[0]
            why = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
            raise EdgewatchError(f"{path}, line {number}: not a row that `edgewatch detect` writes: {why}.") from None
        except LookupError as error:
            raise EdgewatchError(f"{path}, line {number}: {error}") from None
        if row != SKIPPED:
            boxes = Detections.from_rows(sample.model_dump()["detections"])
            found[row] = Detections(to_fractions(boxes.xyxy, entries.sizes_wh[row]), boxes.scores, boxes.classes)
    if not found:
        raise EdgewatchError(f"{path} holds no row about an image of the set.")
    return [found.get(row) for row in range(len(entries))]
