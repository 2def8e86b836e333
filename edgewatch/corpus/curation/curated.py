"""A stored set as its decisions leave it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import get_args

import numpy as np
from filelock import FileLock

from edgewatch.core.geometry import iou
from edgewatch.core.types import Box, Size
from edgewatch.corpus.curation.decisions import (
    BoxEdit,
    Check,
    Decision,
    NamedBox,
    SampleEdit,
    SampleKey,
    append_decision,
    read_decisions,
)
from edgewatch.corpus.inputs.entries import EDGES
from edgewatch.corpus.stored import StoredSet
from edgewatch.corpus.table import Column, Table, text_column
from edgewatch.datasets.arrays import Mask, Rows
from edgewatch.storage.errors import ConflictError

_SAME_BOX_IOU = 0.95
"""A box that another tool has read and written again is still the one that a decision names."""


@dataclass(frozen=True)
class CuratedBox:
    """A box as it now stands."""

    label: str
    xyxy: Box
    confidence: float = 1.0
    source: int | None = None
    """Its place among the boxes that the source gives this sample. None for one that was added."""

    @property
    def named(self) -> NamedBox:
        return NamedBox(label=self.label, xyxy=self.xyxy)


@dataclass(frozen=True)
class LoggedChange:
    """What one decision changed in one sample."""

    row: int
    change: str
    before: str | NamedBox | None
    after: str | NamedBox | None
    decision: Decision


class CuratedSet:
    """A set with its decisions applied. It is not thread-safe, and other processes' decisions come in at `refresh`."""

    def __init__(self, stored: StoredSet, decisions_file: Path | None = None) -> None:
        self.stored, self._file = stored, decisions_file
        self.decisions: dict[str, Decision] = {}
        """Those that stand, by id, the oldest first."""
        self._end = 0
        self._replay()
        self.refresh()

    def __len__(self) -> int:
        return self.stored.manifest.rows

    def refresh(self) -> None:
        """Takes in the decisions that have been added to the file."""
        if self._file and "samples" in self.stored.tables:
            if self._end and (not self._file.exists() or self._file.stat().st_size < self._end):  # It was replaced.
                self.decisions, self._end = {}, 0
                self._replay()
            new, self._end = read_decisions(self._file, self._end)
            self.take(new)

    def take(self, decisions: Iterable[Decision]) -> None:
        """Applies decisions without storing them."""
        undone = False
        for decision in decisions:
            if decision.undoes:
                undone |= self.decisions.pop(decision.undoes, None) is not None
            else:
                self.decisions[decision.id] = decision
                if not undone:
                    self._apply(decision)
        if undone:
            self._replay()

    def decide(self, make: Callable[[], Decision], user: str = "") -> Decision:
        """Stores and applies the decision that `make` gives, which it works out while nobody else can decide."""
        assert self._file
        with FileLock(self._file.with_suffix(".lock")):
            self.refresh()
            append_decision(self._file, decision := make().model_copy(update={"user": user}), self._end)
            self.refresh()
        return decision

    @cached_property
    def table(self) -> Table:
        """The fields, with the decided `label` and `split`, and with `decision` and `tags` once there are any."""
        table = Table(self.stored.table.columns | self._decided)
        if self.decisions:
            is_kept = np.any([*self.passed.values(), self._has_kept_box], axis=0)
            state = np.select([self.dropped, self.is_fixed, is_kept], [1, 2, 3], 0)
            table.columns["decision"] = text_column(["", "dropped", "fixed", "kept"])[state]
        if self.tags:
            table.columns["tags"] = tags = np.full(len(self), "", object)
            for name, tagged in sorted(self.tags.items()):
                tags[tagged] = np.where(tags[tagged] == "", name, tags[tagged] + f", {name}")
        return table

    def boxes(self, row: int) -> list[CuratedBox] | None:
        """None where nobody has boxed the sample."""
        if row in self.edited_boxes:
            return self.edited_boxes[row]
        has_boxes = "labels" in self.stored.tables and self.stored.tables["boxed"]["boxed"][row]
        return self.stored_boxes("labels", row) if has_boxes else None

    def stored_boxes(self, kind: str, row: int) -> list[CuratedBox]:
        """A row's `labels` as the source has them, or its `predictions`."""
        if (table := self.stored.tables.get(kind)) is None:
            return []
        own = slice(*np.searchsorted(table["row"], [row, row + 1]))
        lines = zip(*(table[name][own].tolist() for name in ("label", "confidence", *EDGES)), strict=True)
        return [CuratedBox(label, tuple(xyxy), score, place) for place, (label, score, *xyxy) in enumerate(lines)]

    @property
    def classes(self) -> list[str]:
        """Of the boxes: the source's classes, and then those that decisions have brought in."""
        added = (box.label for boxes in self.edited_boxes.values() for box in boxes)
        return list(dict.fromkeys([*self.stored.manifest.classes, *added]))

    @property
    def samples(self) -> Table:
        if "samples" not in self.stored.tables:
            raise ConflictError("An earlier version of edgewatch stored this set. Read it again first.")
        return self.stored.tables["samples"]

    def size_wh(self, row: int) -> Size:
        return int(self.samples["width"][row]), int(self.samples["height"][row])

    def keys(self, rows: Iterable[int]) -> list[SampleKey]:
        keys, digests = self.samples["key"], self.samples["digest"]
        return [(keys[row], digests[row], self._rows_by_digest[digests[row]] >= 0) for row in rows]

    def changes(self) -> Iterator[LoggedChange]:
        """Every change that stands, the oldest first."""
        for decision, change, rows, before, after in self._log:
            yield from (LoggedChange(row, change, was, after, decision) for row, was in zip(rows, before, strict=True))

    @cached_property
    def _rows_by_key(self) -> dict[tuple[str, str], int]:
        return {pair: row for row, pair in enumerate(zip(self.samples["key"], self.samples["digest"], strict=True))}

    @cached_property
    def _rows_by_digest(self) -> dict[str, int]:
        """-1 for a digest that several rows have."""
        rows: dict[str, int] = {"": -1}
        for row, digest in enumerate(self.samples["digest"].tolist()):
            rows[digest] = -1 if digest in rows else row
        return rows

    def _replay(self) -> None:
        self.dropped, self.is_fixed, self._has_kept_box = (np.zeros(len(self), bool) for _ in range(3))
        self.passed: dict[Check, Mask] = {check: np.zeros(len(self), bool) for check in get_args(Check)}
        self.tags: dict[str, Mask] = {}
        self.edited_boxes: dict[int, list[CuratedBox]] = {}
        self.kept_boxes: dict[int, list[tuple[str, Box]]] = {}
        self.lapsed: dict[str, Decision] = {}
        """The decisions that name a sample or a box which the source no longer has."""
        self._decided: dict[str, Column] = {}
        self._log: list[tuple[Decision, str, list[int], list[str | NamedBox | None], str | NamedBox | None]] = []
        self.__dict__.pop("table", None)
        for decision in self.decisions.values():
            self._apply(decision)

    def _apply(self, decision: Decision) -> None:
        self.__dict__.pop("table", None)
        for edit in decision.edits:
            found = [
                self._rows_by_key.get((key, digest), self._rows_by_digest.get(digest, -1) if is_only else -1)
                for key, digest, is_only in edit.samples
            ]
            if -1 in found:
                self.lapsed[decision.id] = decision
            self._apply_edit(decision, edit, np.array([row for row in found if row >= 0], np.intp))

    def _apply_edit(self, decision: Decision, edit: SampleEdit, rows: Rows) -> None:
        if edit.dropped is not None:
            turned = rows[self.dropped[rows] != edit.dropped].tolist()
            self._log.append(
                (decision, "dropped" if edit.dropped else "brought back", turned, [None] * len(turned), None)
            )
            self.dropped[rows] = edit.dropped
        for name, value in (("label", edit.label), ("split", edit.split)):
            if value is not None:
                if name not in self._decided:
                    self._decided[name] = self.stored.table.columns.get(name, np.full(len(self), "", object)).copy()
                changed = rows[self._decided[name][rows] != value]
                self._log.append((decision, name, changed.tolist(), self._decided[name][changed].tolist(), value))
                self._decided[name][changed], self.is_fixed[changed] = value, True
        for tag, is_on in ((edit.tag, True), (edit.untag, False)):
            if tag is not None:
                self.tags.setdefault(tag, np.zeros(len(self), bool))[rows] = is_on
                if not self.tags[tag].any():
                    del self.tags[tag]
        if edit.passed:
            self.passed[edit.passed][rows] = True
        if edit.kept_box:
            self._has_kept_box[rows] = True
            for row in rows.tolist():
                self.kept_boxes.setdefault(row, []).append(edit.kept_box)
        if edit.boxes is not None:
            for row in rows.tolist():
                self._edit_boxes(decision, row, edit.boxes)

    def _edit_boxes(self, decision: Decision, row: int, edits: list[BoxEdit]) -> None:
        boxes = self.edited_boxes[row] = list(self.boxes(row) or ())
        for edit in edits:
            place = _place_of(edit.before or edit.after, boxes)
            if edit.before and place is None:
                # Where the source has since been mended in the same way, nothing is lost.
                if edit.after and _place_of(edit.after, boxes) is None:
                    self.lapsed[decision.id] = decision
                continue
            if place is not None and not edit.before:
                continue
            old = boxes[place] if place is not None else None
            new = (
                [CuratedBox(edit.after.label, edit.after.xyxy, source=old.source if old else None)]
                if edit.after
                else []
            )
            boxes[slice(len(boxes), None) if place is None else slice(place, place + 1)] = new
            change = "box changed" if old and new else "box removed" if old else "box added"
            self._log.append((decision, change, [row], [edit.before], edit.after))
            self.is_fixed[row] = True


def _place_of(wanted: NamedBox | None, boxes: list[CuratedBox]) -> int | None:
    if wanted is None or not boxes:
        return None
    overlap = iou(wanted.xyxy, [box.xyxy for box in boxes])[0] * [box.label == wanted.label for box in boxes]
    return int(overlap.argmax()) if overlap.max() >= _SAME_BOX_IOU else None
