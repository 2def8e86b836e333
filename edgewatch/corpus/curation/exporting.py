"""A set, or part of one, as its decisions leave it: COCO, YOLO, class folders or a list of files."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from itertools import count
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from edgewatch.core.geometry import to_pixels
from edgewatch.core.types import WHOLE_FRAME, Detections
from edgewatch.corpus.corpus import Corpus
from edgewatch.corpus.curation.curated import CuratedSet
from edgewatch.corpus.curation.decisions import NamedBox
from edgewatch.corpus.curation.destinations import CHANGE_LOG, Content, check_destination, write_export
from edgewatch.corpus.curation.selecting import passing
from edgewatch.corpus.curation.splitting import new_splits, parse_shares
from edgewatch.corpus.export import as_csv
from edgewatch.corpus.inputs.entries import read_file
from edgewatch.corpus.opening import folder_of
from edgewatch.corpus.table import Column, Table, text_column
from edgewatch.datasets.arrays import Rows
from edgewatch.datasets.formats import LabelledImage
from edgewatch.datasets.formats.writing import coco_files, yolo_files
from edgewatch.errors import EdgewatchError

ExportFormat = Literal["coco", "yolo", "folders", "list"]
_LOG_FIELDS = ("sample", "change", "before", "after", "decision", "user", "time")
_UNSAFE_IN_NAMES = re.compile(r'[\0-\x1f<>:"/\\|?*]|^\.|[. ]$')


@dataclass(frozen=True, eq=False)
class ExportPlan:
    """Everything that an export will hold. Nothing has been written."""

    files: dict[str, Content]
    """By their paths within it. The labels come after the images, so a part of it is no data set."""
    samples: int
    changes: int
    splits: dict[str, int]
    notes: list[str]
    """Sentences on what the export could not keep."""


def curated_set(corpus: Corpus) -> CuratedSet:
    """The set with the decisions that were made on the Explore page."""
    return CuratedSet(corpus.restore(), corpus.folder.decisions_file if corpus.folder else None)


def export_set(
    corpus: Corpus,
    out: Path | str,
    form: ExportFormat | None = None,
    *,
    where: Sequence[str] = (),
    splits: str | None = None,
    overwrite: bool = False,
) -> ExportPlan:
    """Writes the samples that pass `where` and were not dropped to a new folder or .zip file, with a log of changes.

    `splits`, such as `80,10,10`, makes new ones. `overwrite` lets it replace an earlier export.
    """
    check_destination(out := Path(out).expanduser(), inputs_of(corpus), overwrite=overwrite)
    curated = curated_set(corpus)
    plan = plan_export(corpus, curated, np.flatnonzero(passing(curated, where)), form, splits)
    write_export(out, corpus.progress(plan.files.items(), "Writing", len(plan.files)), overwrite=overwrite)
    return plan


def inputs_of(corpus: Corpus) -> list[Path]:
    origin = corpus.origin
    files = [Path(name) for name in (origin.labels, origin.predictions) if name]
    return files + ([folder_of(Path(origin.source))] if origin.source else [])


def formats_for(curated: CuratedSet) -> list[ExportFormat]:
    """The formats that can hold this set."""
    if not curated.stored.pictures:
        return ["list"]
    return (
        ["coco", "yolo", "list"] if "labels" in curated.stored.tables or curated.edited_boxes else ["folders", "list"]
    )


def plan_export(
    corpus: Corpus, curated: CuratedSet, chosen: Rows, form: ExportFormat | None = None, splits: str | None = None
) -> ExportPlan:
    """The default format is the one nearest to the source's own."""
    offered, sources = formats_for(curated), list(filter(None, corpus.entries.labelled))
    form = form or ("yolo" if any(record and record.line for own in sources for record in own.records) else offered[0])
    if form not in offered:
        has = "boxes" if "coco" in offered else "no boxes" if "folders" in offered else "no images"
        why = f"This set has {has}" if form in get_args(ExportFormat) else f"There is no format {form!r}"
        raise EdgewatchError(f"{why}. It can be exported as: {', '.join(offered)}.")
    if not len(rows := np.sort(chosen[~curated.dropped[chosen]])):
        raise EdgewatchError("There is nothing to export: no sample is chosen that has not been dropped.")
    before = curated.table.columns.get("split", np.full(len(curated), "", object))[rows]
    after = new_splits(corpus, rows, parse_shares(splits)) if splits else before
    log = _ChangeLog(curated, chosen)
    for row, old, new in zip(
        rows[before != after].tolist(), before[before != after], after[before != after], strict=True
    ):
        log.add(row, "split", old, new, "New splits")
    if form == "list":
        files = _list_files(curated, rows, after)
    else:
        files = _image_files(corpus, curated, rows, after, form, log)
    if curated.lapsed:
        log.notes.append(
            f"Decisions that name a sample or a box which the source no longer has: {len(curated.lapsed)}."
        )
    changes = len(log.lines)
    return ExportPlan(files | {CHANGE_LOG: log.as_csv()}, len(rows), changes, Counter(filter(None, after)), log.notes)


def labelled_images(corpus: Corpus, curated: CuratedSet, rows: Iterable[int]) -> list[LabelledImage]:
    """Each row with its decided boxes, and with what its label file says of them."""
    entries, images, classes = corpus.entries, [], set(curated.classes)
    for row in rows:
        image = entries.labelled[row] if entries.labelled else None
        if image is None:
            image = LabelledImage(Path(entries.pictures[row]), entries.boxes[row] if entries.boxes else None, ())
        # A video's sample is kept smaller than the video, so its size is left for the writer to read.
        if not (image.size_wh or "#t=" in entries.keys[row]):
            image = replace(image, size_wh=entries.sizes_wh[row])
        if (boxes := curated.edited_boxes.get(row)) is not None:
            records = [None if box.source is None or not image.records else image.records[box.source] for box in boxes]
            xyxy, labels, scores = [b.xyxy for b in boxes], [b.label for b in boxes], [b.confidence for b in boxes]
            image = replace(image, boxes=Detections.from_labels(xyxy, labels, scores), records=tuple(records))
        areas, checked = entries.checked.get(row, ([WHOLE_FRAME], classes))
        # Other tools would take what nobody checked for background.
        is_whole = curated.passed["labels"][row] or (WHOLE_FRAME in map(tuple, areas) and classes.issubset(checked))
        images.append(image if is_whole else replace(image, boxes=None, records=()))
    return images


class _ChangeLog:
    """The lines of an export's `changes.csv`. It begins with the decisions about the `chosen` rows."""

    def __init__(self, curated: CuratedSet, chosen: Rows) -> None:
        self._curated, wanted = curated, set(chosen.tolist())
        self.lines: list[tuple[str, ...]] = []
        self.notes: list[str] = []
        for change in curated.changes():
            if change.row in wanted:
                made = change.decision
                self.add(change.row, change.change, change.before, change.after, made.summary, made.user, made.time)

    def add(
        self,
        row: int,
        change: str,
        before: str | NamedBox | None,
        after: str | NamedBox | None,
        why: str,
        user: str = "",
        time: datetime | None = None,
    ) -> None:
        def in_words(value: str | NamedBox | None) -> str:
            if not isinstance(value, NamedBox):
                return value or ""
            edges = to_pixels(value.xyxy, self._curated.size_wh(row))[0]
            return f"{value.label} at {', '.join(f'{edge:.1f}' for edge in edges)}"

        when = time.isoformat(timespec="seconds") if time else ""
        self.lines.append(
            (self._curated.samples["key"][row], change, in_words(before), in_words(after), why, user, when)
        )

    def as_csv(self) -> bytes:
        lapsed = [
            (edit.samples[0][0], "not applied in full", "", "", made.summary, made.user, made.time.isoformat())
            for made in self._curated.lapsed.values()
            for edit in made.edits[:1]
        ]
        notes = [("", "note", "", "", note, "", "") for note in self.notes]
        return as_csv(Table.from_rows(self.lines + lapsed + notes, _LOG_FIELDS))


def _list_files(curated: CuratedSet, rows: Rows, splits: Column) -> dict[str, Content]:
    fields = [
        *curated.stored.manifest.key_fields,
        *(name for name in ("label", "tags") if name in curated.table.columns),
    ]
    table = curated.table.pick(fields).take(rows)
    table.columns |= {"split": splits} if any(splits) else {}
    if fields[:2] != ["source", "time"] and "source" in fields:
        table.columns["source"] = paths = text_column(curated.stored.pictures[row] for row in rows.tolist())
        lists = {f"{_safe(split)}.txt": paths[splits == split] for split in set(splits) - {""}} | {"files.txt": paths}
        texts = {
            name: "".join(f"{path}\n" for path in own).encode(errors="surrogateescape") for name, own in lists.items()
        }
        table.columns["source"] = text_column(path.encode(errors="replace").decode() for path in paths)
        return {**texts, "files.csv": as_csv(table)}
    return {"files.csv": as_csv(table)}


def _image_files(
    corpus: Corpus, curated: CuratedSet, rows: Rows, splits: Column, form: ExportFormat, log: _ChangeLog
) -> dict[str, Content]:
    entries, labels = corpus.entries, curated.table.columns.get("label")
    layout = {"coco": ("images/{}/", "default"), "yolo": ("images/{}/", "train"), "folders": ("{}/", "")}[form]
    safe_splits = {split: _safe(split) for split in set(splits)}
    safe_labels = _folder_names(() if labels is None else labels[rows])
    files: dict[str, Content] = {}
    taken = set()
    for row, split in zip(rows.tolist(), splits, strict=True):
        folder = layout[0].format(safe_splits[split] or layout[1]).lstrip("/")
        if form == "folders" and labels is not None and labels[row]:
            folder += f"{safe_labels[labels[row]]}/"
        stem, _, suffix = _file_name(corpus, row).rpartition(".")
        # Label files go by the name without its ending, and many disks ignore case.
        free = next(s for n in count(1) if (folder + (s := stem if n == 1 else f"{stem}-{n}")).casefold() not in taken)
        taken.add((folder + free).casefold())
        if free != stem:
            log.add(row, "renamed", f"{stem}.{suffix}", f"{free}.{suffix}", "Another image has that name")
        place = entries.pictures[row]
        files[f"{folder}{free}.{suffix}"] = partial(read_file, place, entries.files) if entries.files else Path(place)
    if form == "folders":
        return files
    images = [
        replace(image, path=Path(name), split=safe_splits[split] or None, size_wh=image.size_wh or _size(corpus, row))
        for row, image, name, split in zip(
            rows.tolist(), labelled_images(corpus, curated, rows.tolist()), files, splits, strict=True
        )
    ]
    log.notes += _losses(images, form)
    if form == "coco":
        texts = coco_files(Path(), images, curated.classes)
    else:
        texts = yolo_files(
            Path(), images, curated.classes, entries.label_set.keypoint_shape if entries.label_set else None
        )
    return files | {path.as_posix(): text.encode() for path, text in texts.items()}


def _size(corpus: Corpus, row: int) -> tuple[int, int]:
    return corpus.picture(row).size_wh


def _file_name(corpus: Corpus, row: int) -> str:
    key, columns = corpus.entries.keys[row], corpus.entries.columns
    if corpus.entries.files:
        time = datetime.fromisoformat(columns["time"][row]).astimezone(UTC)
        return f"{time:%Y%m%dT%H%M%SZ}_{columns['frame'][row]}.jpg"
    name, in_video, seconds = key.rpartition("/")[2].partition("#t=")
    return _safe(f"{name.rpartition('.')[0]}-{seconds}s.jpg" if in_video else name)


def _safe(name: str) -> str:
    return _UNSAFE_IN_NAMES.sub("_", name)


def _folder_names(names: Iterable[str]) -> dict[str, str]:
    """A class from nested folders, such as `dog/collie`, is nested again."""
    folders = {name: "/".join(_safe(part) or "_" for part in name.split("/")) if name else "" for name in set(names)}
    first: dict[str, str] = {}
    for name, folder in sorted(folders.items()):
        if first.setdefault(folder, name) != name:
            raise EdgewatchError(f"{name!r} and {first[folder]!r} would share the folder {folder}. Rename one.")
    return folders


def _losses(images: Sequence[LabelledImage], form: ExportFormat) -> list[str]:
    records = [record for image in images for record in image.records if record]
    counts = {
        "Images that nobody has fully labelled, which are written without labels": sum(i.boxes is None for i in images)
    }
    if form == "yolo":
        extras = ("segmentation", "keypoints", "attributes")
        counts["Objects whose outline, key points or attributes YOLO cannot hold, and which are plain boxes"] = sum(
            any(map(record.fields.get, extras)) for record in records
        )
        counts["Crowds, which YOLO cannot hold"] = sum(len(image.crowds) for image in images)
    else:
        counts["Objects whose YOLO key points are left out"] = sum(
            not record.outline and len(record.line.split()) > 6 for record in records
        )
    return [f"{what}: {number:,}." for what, number in counts.items() if number]
