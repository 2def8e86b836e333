"""The likely mistakes of a set that nobody has decided on yet, and the decisions that settle each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from scipy.optimize import linear_sum_assignment

from edgewatch.core.geometry import iou
from edgewatch.corpus.curation.curated import CuratedBox, CuratedSet
from edgewatch.corpus.curation.decisions import BoxEdit, Check, Decision, NamedBox, SampleEdit
from edgewatch.corpus.inputs.entries import EDGES, PROPOSED_EDGES
from edgewatch.corpus.stored import StoredSet
from edgewatch.corpus.table import is_missing, sample_names
from edgewatch.datasets.arrays import Rows

_SAME_OBJECT_IOU, _SAME_BOX_IOU = 0.5, 0.9
_UNMOVED_PIXELS = 0.05
_MENDING = {"missed": "Added a box", "spurious": "Removed a box", "badly_placed": "Moved a box"}


@dataclass(frozen=True)
class SetSuspect:
    """A label that may be wrong, or a group of duplicates or leaks."""

    check: Check
    number: int
    """Its line in the set's suspects, or its group."""
    rows: list[int]
    """In a group, the best to keep comes first."""
    mistake: str = ""
    mistakenness: float | None = None
    box: CuratedBox | None = None
    proposed_box: NamedBox | None = None
    proposed_label: str | None = None
    """For a sample that has one class."""


def open_numbers(curated: CuratedSet, check: Check) -> Rows:
    """The numbers of a check's undecided suspects, the likeliest or the largest first."""
    if "samples" not in curated.stored.tables:
        return np.empty(0, np.intp)
    return _open_labels(curated) if check == "labels" else _open_groups(curated, check)


def suspect_of(curated: CuratedSet, check: Check, number: int) -> SetSuspect:
    """`number` is one of `open_numbers`."""
    if check == "labels":
        suspect = _label_suspect(curated, number)
        assert suspect
        return suspect
    rows = np.flatnonzero((_groups(curated.stored, check) == number) & ~curated.dropped)
    return SetSuspect(check, number, sorted(rows.tolist(), key=lambda row: _worth(curated, row), reverse=True))


def accept(curated: CuratedSet, suspect: SetSuspect) -> Decision:
    """Takes the proposed class or box."""
    edit = SampleEdit(samples=curated.keys(suspect.rows), label=suspect.proposed_label)
    if suspect.proposed_label is None:
        edit.boxes = [BoxEdit(before=suspect.box.named if suspect.box else None, after=suspect.proposed_box)]
    label = suspect.proposed_box.label if suspect.proposed_box else suspect.proposed_label
    return Decision(summary=_MENDING.get(suspect.mistake, f"Changed a class to {label}"), edits=[edit])


def keep(curated: CuratedSet, suspect: SetSuspect) -> Decision:
    """Leaves the label or the group as it is."""
    edit = SampleEdit(samples=curated.keys(suspect.rows))
    if box := suspect.box or suspect.proposed_box:
        edit.kept_box = suspect.mistake, box.xyxy
    else:
        edit.passed = suspect.check
    return Decision(summary="Kept a label" if suspect.check == "labels" else "Kept a group as it is", edits=[edit])


def keep_only(curated: CuratedSet, suspect: SetSuspect, row: int) -> Decision:
    """Drops the other samples of a group."""
    others = [other for other in suspect.rows if other != row]
    edits = [
        SampleEdit(samples=curated.keys(others), dropped=True),
        SampleEdit(samples=curated.keys([row]), passed=suspect.check),
    ]
    return Decision(summary=f"Kept one of {len(suspect.rows)} duplicates", edits=edits)


def move_to_split(curated: CuratedSet, suspect: SetSuspect, split: str) -> Decision:
    edit = SampleEdit(samples=curated.keys(suspect.rows), split=split, passed="leaks")
    return Decision(summary=f"Put a leak's {len(suspect.rows)} samples in {split}", edits=[edit])


def replace_boxes(curated: CuratedSet, row: int, wanted: Sequence[NamedBox]) -> Decision:
    """Stores what the box editor gives as changes, so that a box which was only moved keeps its id and attributes."""
    boxes = curated.boxes(row) or []
    overlap = iou([box.xyxy for box in boxes], [box.xyxy for box in wanted])
    alike = np.array([box.label for box in boxes], str)[:, None] == np.array([box.label for box in wanted], str)
    # The power pairs an untouched box with itself, however its neighbours have moved.
    places = zip(*linear_sum_assignment(overlap**4 * (1 + alike / 10), maximize=True), strict=True)
    pairs = {int(old): int(new) for old, new in places if overlap[old, new] > 0}
    edits = [BoxEdit(before=box.named) for place, box in enumerate(boxes) if place not in pairs]
    for old, new in pairs.items():
        moved = np.abs(np.subtract(boxes[old].xyxy, wanted[new].xyxy) * np.tile(curated.size_wh(row), 2)).max()
        after = NamedBox(label=wanted[new].label, xyxy=(wanted[new] if moved > _UNMOVED_PIXELS else boxes[old]).xyxy)
        edits += [BoxEdit(before=boxes[old].named, after=after)] * (after != boxes[old].named)
    edits += [BoxEdit(after=box) for place, box in enumerate(wanted) if place not in pairs.values()]
    edit = SampleEdit(samples=curated.keys([row]), boxes=edits, passed="labels")
    return Decision(summary="Edited the boxes" if edits else "Checked the boxes", edits=[edit])


def proposals(curated: CuratedSet, check: Check, least: float = 0) -> Iterator[Decision]:
    """For each undecided duplicate group, or each label of at least that mistakenness, the decision that is proposed.

    The caller may take each before it asks for the next.
    """
    for number in open_numbers(curated, check).tolist():
        if check == "duplicates":
            group = suspect_of(curated, check, number)
            yield keep_only(curated, group, group.rows[0])
        elif (suspect := _label_suspect(curated, number)) and (suspect.mistakenness or 0) >= least:
            yield accept(curated, suspect)


def _open_labels(curated: CuratedSet) -> Rows:
    if not (table := curated.stored.tables.get("suspects")):
        return np.empty(0, np.intp)
    rows = table["row"]
    is_open = ~(curated.dropped | curated.passed["labels"])[rows]
    touched = np.isin(rows, list(curated.kept_boxes)) | curated.is_fixed[rows]
    for number in np.flatnonzero(is_open & touched).tolist():
        is_open[number] = _label_suspect(curated, number) is not None
    return np.flatnonzero(is_open)


def _label_suspect(curated: CuratedSet, number: int) -> SetSuspect | None:
    """None where a decision has mended or kept what it is about."""
    line = {name: column[number] for name, column in curated.stored.tables["suspects"].columns.items()}
    row, mistake, label = int(line["row"]), line["mistake"], line["proposed_label"]
    suspect = partial(SetSuspect, "labels", number, [row], mistake, float(line["mistakenness"]))
    if "box" not in line:
        return suspect(proposed_label=label) if curated.table["label"][row] == line["label"] else None
    xyxy, proposed = (tuple(float(line[edge]) for edge in edges) for edges in (EDGES, PROPOSED_EDGES))
    boxes, kept = curated.boxes(row) or [], [box for kind, box in curated.kept_boxes.get(row, ()) if kind == mistake]
    if mistake == "missed":
        drawn = [box.xyxy for box in set(boxes) - set(curated.stored_boxes("labels", row))]
        is_settled = iou(xyxy, kept + drawn).max(initial=0) >= _SAME_OBJECT_IOU
        return None if is_settled else suspect(proposed_box=NamedBox(label=label, xyxy=proposed))
    box = next((box for box in boxes if box.source == line["box"]), None)
    if box is None or (kept and iou([xyxy, box.xyxy], kept).max() >= _SAME_BOX_IOU):
        return None
    if mistake == "wrong_class":
        return suspect(box, NamedBox(label=label, xyxy=box.xyxy)) if box.label == line["label"] else None
    mended = NamedBox(label=box.label, xyxy=proposed) if label else None
    return suspect(box, mended) if box.xyxy == xyxy else None


def _open_groups(curated: CuratedSet, check: Check) -> Rows:
    groups = _groups(curated.stored, check)
    if not len(rows := np.flatnonzero((groups >= 0) & ~curated.dropped)):
        return rows
    sizes, unseen = np.bincount(groups[rows]), np.bincount(groups[rows], ~curated.passed[check][rows])
    is_open = (sizes > 1) & (unseen > 0)
    if check == "leaks":
        splits, some_member = curated.table["split"], np.zeros(len(sizes), np.intp)
        some_member[groups[rows]] = rows
        is_open &= np.bincount(groups[rows], splits[rows] != splits[some_member[groups[rows]]]) > 0
    return np.flatnonzero(is_open)[np.argsort(-sizes[is_open], kind="stable")]


@lru_cache(maxsize=4)
def _groups(stored: StoredSet, check: Check) -> Rows:
    """Each row's group, or -1.

    Duplicates are decided as one sample with those that repeat it. A `duplicate_group` may be a chain, such as a
    slow pan, whose ends are nothing alike.
    """
    count, columns = stored.manifest.rows, stored.table.columns
    if check == "leaks" or "duplicate_of" not in columns:
        return columns.get("leak_group" if check == "leaks" else "", np.full(count, -1))
    grouped, groups = np.flatnonzero(columns["duplicate_group"] >= 0), np.full(count, -1)
    names, originals = sample_names(stored.table, stored.manifest.key_fields, grouped), columns["duplicate_of"][grouped]
    rows = dict(zip(names.tolist(), grouped.tolist(), strict=True))
    groups[grouped] = [rows.get(name, -1) for name in np.where(is_missing(originals), names, originals).tolist()]
    return groups


def _worth(curated: CuratedSet, row: int) -> tuple[bool, int, int, int]:
    """The best of some duplicates is labelled; then it has the most boxes, then the most pixels, then comes first."""
    boxes, labels = curated.boxes(row), curated.table.columns.get("label")
    is_labelled = boxes is not None or (labels is not None and labels[row] != "")
    return is_labelled, len(boxes or ()), int(np.prod(curated.size_wh(row))), -row
