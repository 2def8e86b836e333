"""Adding labels, predictions and coordinates from files to the rows of a corpus."""

import os
import re
from functools import cache
from pathlib import Path

import numpy as np

from edgewatch.core.geometry import to_fractions
from edgewatch.core.types import Detections, Floats
from edgewatch.corpus.inputs.arrays import check_numbers, class_labels, class_scores, load_array
from edgewatch.corpus.inputs.detect_output import read_detect_output
from edgewatch.corpus.inputs.entries import Boxes, ClassScores, Entries
from edgewatch.corpus.inputs.matching import FILE_HEADINGS, ROW_HEADINGS, SKIPPED, match_rows
from edgewatch.corpus.inputs.sheets import Sheet, plain_name, read_sheet
from edgewatch.corpus.methods.uncertainty import as_probabilities, spread_confidence
from edgewatch.corpus.table import Column, is_text, text_column
from edgewatch.datasets.arrays import Rows
from edgewatch.datasets.formats import LabelledImage, LabelSet, read_labels, read_predictions
from edgewatch.datasets.formats.labelled import boxes_of, check_box_count
from edgewatch.errors import EdgewatchError

_LABEL = ("label", "class", "category", "classname", "target", "labels")
_PREDICTED = ("prediction", "predicted", "predictedlabel", "predictedclass", "pred", *_LABEL)
_CONFIDENCE = ("confidence", "score", "conf", "probability")
_CORNERS = (("x1", "xmin", "left"), ("y1", "ymin", "top"), ("x2", "xmax", "right"), ("y2", "ymax", "bottom"))
_KNOWN = frozenset((*FILE_HEADINGS, *ROW_HEADINGS, *_PREDICTED, "split", "x", "mapx"))
_SCORE_PREFIX = re.compile(r"^(p|prob|probability|logit|score|class)[ _](?=.)", re.IGNORECASE)
_SHEETS = (".csv", ".tsv")


def add_labels(entries: Entries, path: Path) -> None:
    """Any further column of a CSV file becomes a field."""
    if path.suffix.lower() == ".npy":
        entries.columns["label"] = class_labels(load_array(path), str(path), len(entries))
        return
    if path.suffix.lower() not in _SHEETS:
        add_label_set(entries, read_labels(path))
        return
    sheet = read_sheet(path, _KNOWN)
    (rows, used), label = match_rows(sheet, entries), sheet.find(_LABEL)
    named = {name: heading for name, heading in (("label", label), ("split", sheet.find(["split"]))) if heading}
    if _corners(sheet):
        entries.boxes = _read_boxes(sheet, rows, entries, label)
        entries.label_set, entries.labelled = None, []
        entries.columns.pop("label", None)
        named.pop("label")
    else:
        for heading in sheet.columns:
            if heading not in (*used, *named.values(), *entries.columns):
                entries.columns[heading] = _by_row(sheet, rows, sheet.field(heading), len(entries))
    for name, heading in named.items():
        entries.columns[name] = _by_row(sheet, rows, sheet.names(heading), len(entries))


def add_label_set(entries: Entries, labels: LabelSet) -> None:
    by_path = {image.path: image for image in labels.images}
    images = [by_path.get(path) for path in _paths(entries)]
    if not any(images):
        raise EdgewatchError(f"The labels name none of the images in {entries.name}.")
    entries.passed_over += labels.passed_over
    entries.label_set, entries.labelled = labels, images
    entries.boxes = [image.boxes if image else None for image in images]
    entries.crowds = {row: image.crowds for row, image in enumerate(images) if image and image.crowds}
    entries.columns.pop("label", None)
    if any(splits := text_column((image and image.split) or "" for image in images)):
        entries.columns["split"] = splits


def add_predictions(entries: Entries, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix == ".npy":
        entries.class_scores = class_scores(load_array(path), str(path), entries)
    elif suffix == ".jsonl":
        _paths(entries)
        entries.predicted_boxes = read_detect_output(path, entries)
    elif suffix not in _SHEETS:
        entries.predicted_boxes = _read_formatted(path, entries)
    else:
        sheet = read_sheet(path, _KNOWN)
        rows, used = match_rows(sheet, entries)
        if _corners(sheet):
            found = _read_boxes(sheet, rows, entries, sheet.find(_PREDICTED))
            entries.predicted_boxes = [Detections.empty() if boxes is None else boxes for boxes in found]
        else:
            entries.class_scores = _read_class_scores(sheet, rows, used, entries)


def read_coordinates(entries: Entries, path: Path) -> Floats:
    """(rows, 2), with NaN for a row that the file leaves out."""
    if path.suffix.lower() == ".npy":
        if (places := check_numbers(load_array(path), str(path), len(entries))).shape[1] != 2:
            raise EdgewatchError(f"{path} must have 2 columns, and has {places.shape[1]}.")
        return np.array(places, np.float64)
    sheet = read_sheet(path, _KNOWN)
    x, y = sheet.find(["x", "mapx"]), sheet.find(["y", "mapy"])
    if not (x and y):
        raise EdgewatchError(f"{path} needs columns named `x` and `y`. It has: {', '.join(sheet.columns)}.")
    rows = match_rows(sheet, entries)[0]
    return np.column_stack([_by_row(sheet, rows, sheet.numbers(axis), len(entries)) for axis in (x, y)])


def _by_row(sheet: Sheet, rows: Rows, values: Column, count: int) -> Column:
    # The spare last place takes the lines about skipped files.
    column = np.full(count + 1, "" if is_text(values) else np.nan, values.dtype)
    column[rows] = values
    if len(clashes := np.flatnonzero((column[rows] != values) & (values == values) & (rows != SKIPPED))):
        raise sheet.problem(clashes[0], "this sample is listed again further down, with another value")
    return column[:-1]


def _read_class_scores(sheet: Sheet, rows: Rows, used: list[str], entries: Entries) -> ClassScores:
    """One column a class, or else the winning class and its confidence."""
    known = set(entries.columns.get("label", ())) - {""}
    headings = _class_headings(sheet, used, known)
    winner, confidence = sheet.find(_PREDICTED), sheet.find(_CONFIDENCE)
    if winner and confidence and len(known.intersection(headings.values())) < 2:
        names = _by_row(sheet, rows, sheet.names(winner), len(entries))
        sure = _by_row(sheet, rows, _confidences(sheet, confidence), len(entries))
        classes = sorted(known.union(names) - {""})
        numbers = np.searchsorted(text_column(classes), names)
        classes += ["(other)"] * (2 - len(classes))
        table = spread_confidence(numbers, sure, len(classes))
        table[names == ""] = np.nan
        return ClassScores(tuple(classes), table)
    if len(headings) < 2:
        raise EdgewatchError(
            f"{sheet.path} needs a column of scores for each class, or the columns `label` and `confidence`. "
            f"It has: {', '.join(sheet.columns)}."
        )
    scores = np.column_stack([sheet.numbers(heading) for heading in headings])
    if len(gaps := np.flatnonzero(np.isnan(scores).any(axis=1) & ~np.isnan(scores).all(axis=1))):
        raise sheet.problem(gaps[0], "some classes have a score and others have none")
    table = np.column_stack([_by_row(sheet, rows, column, len(entries)) for column in as_probabilities(scores).T])
    return ClassScores(tuple(headings.values()), table)


def _class_headings(sheet: Sheet, used: list[str], known: set[str]) -> dict[str, str]:
    """The class that each column of scores is for: `cat`, `Cat` and `prob_cat` are all the label `cat`."""
    spelt, words, found = {plain_name(name): name for name in known}, {*_KNOWN - {"x"}, *_CONFIDENCE}, {}
    for heading in (heading for heading in sheet.columns if heading not in used):
        bare = _SCORE_PREFIX.sub("", heading)
        name = heading if heading in known else spelt.get(plain_name(heading)) or spelt.get(plain_name(bare))
        if name or (plain_name(heading) not in words and any(re.match(r"-?[\d.,]", c) for c in sheet.columns[heading])):
            found[heading] = name or bare
    return found


def _confidences(sheet: Sheet, heading: str) -> Floats:
    values = sheet.numbers(heading)
    if len(bad := np.flatnonzero((values < 0) | (values > 1))):
        raise sheet.problem(bad[0], f"{heading} must be from 0 to 1, or a percentage with its % sign")
    return values


def _corners(sheet: Sheet) -> list[str]:
    found = [heading for names in _CORNERS if (heading := sheet.find(names))]
    return found if len(found) == 4 else []


def _read_boxes(sheet: Sheet, rows: Rows, entries: Entries, label: str | None) -> Boxes:
    """One line a box, in pixels. A line with only a file's name says that the image has none."""
    if not label or not entries.pictures:
        raise EdgewatchError(f"The boxes in {sheet.path} need a column named `label`, and images to lie on.")
    xyxy, heading = np.column_stack([sheet.numbers(corner) for corner in _corners(sheet)]), sheet.find(_CONFIDENCE)
    confidence = np.nan_to_num(_confidences(sheet, heading), nan=1) if heading else np.ones(len(rows))
    if 0 < np.nan_to_num(xyxy).max() <= 1:
        raise EdgewatchError(f"{sheet.path}: every box is smaller than a pixel. Give pixels, not fractions.")
    names, labels = entries.columns[entries.key_fields[0]], sheet.names(label)
    whole, blank = ~np.isnan(xyxy).any(axis=1) & (labels != ""), np.isnan(xyxy).all(axis=1) & (labels == "")
    if len(bad := np.flatnonzero(~whole & ~blank)):
        raise sheet.problem(bad[0], "a box needs a label and all four of its edges")
    lines_of: dict[int, list[int]] = {row: [] for row in rows.tolist() if row != SKIPPED}
    for line in np.flatnonzero(whole & (rows != SKIPPED)).tolist():
        lines_of[rows[line]].append(line)
    boxes: Boxes = [None] * len(entries)
    for row, lines in lines_of.items():
        check_box_count(len(lines), where := f"{sheet.path}: {names[row]}")
        corners = to_fractions(xyxy[lines], entries.sizes_wh[row])
        boxes[row] = boxes_of(list(zip(corners, labels[lines], confidence[lines], strict=True)), where)
    return boxes


def _read_formatted(path: Path, entries: Entries) -> Boxes:
    paths = _paths(entries)
    # With no labels to name them, YOLO's classes are known by their numbers.
    labels = entries.label_set or LabelSet(
        [LabelledImage(p, None, ()) for p in paths], {str(n): str(n) for n in range(5000)}
    )
    predicted = read_predictions(path, labels)
    entries.passed_over += predicted.passed_over
    found = {image.path: image.boxes for image in predicted.images}
    return [found.get(image) for image in paths]


def _paths(entries: Entries) -> list[Path]:
    if not entries.pictures:
        raise EdgewatchError(f"{entries.name} holds no images for boxes to lie on. Use a .csv or .npy file of classes.")
    resolved = cache(lambda folder: Path(folder).resolve())
    paths = (resolved(folder) / name for folder, name in map(os.path.split, entries.pictures))
    return [path.resolve() if path.is_symlink() else path for path in paths]
