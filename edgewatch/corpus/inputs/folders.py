"""Image folders (plain, class sub-folders or labelled) and videos."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from edgewatch.core.pictures import encode_jpeg, fit_within
from edgewatch.core.types import Size
from edgewatch.corpus.cache import Cache, digest, file_stamp
from edgewatch.corpus.export import write_file
from edgewatch.corpus.inputs.entries import Entries, Progress, printable
from edgewatch.corpus.table import Column, text_column
from edgewatch.errors import EdgewatchError
from edgewatch.sources import read_samples
from edgewatch.sources.folders import IMAGE_SUFFIXES, VIDEO_SUFFIXES, find_files, is_image
from edgewatch.sources.images import read_image, report_later_frames

_SPLIT = re.compile(r"(train|training|val|valid|validation|test|testing|pool)\d*", re.IGNORECASE)
_KEPT_FRAME_SIDE = 1280
_BATCH = 256
_FACTS = "file 2"
"""The cache's name for what was learnt of a file. Raise the number when files come to be read differently."""
_READABLE = IMAGE_SUFFIXES | VIDEO_SUFFIXES
_LABEL_SUFFIXES = frozenset(
    {".cache", ".csv", ".data", ".json", ".jsonl", ".labels", ".names", ".tsv", ".txt", ".xml", ".yaml", ".yml"}
)
"""Files that go with pictures. The label readers say which of them they pass over."""


@dataclass(frozen=True)
class _Row:
    """One sample: an image, or a moment of a video."""

    source: Path
    picture: Path
    digest: str
    size_wh: Size
    time: str = ""
    seconds: float = np.nan

    def key(self, depth: int) -> str:
        """Its path below the set's folder, which has `depth` parts, and its place in a video."""
        return printable("/".join(self.source.parts[depth:])) + (f"#t={self.seconds:.10g}" if self.time else "")


def read_files(
    source: Path,
    data_dir: Path,
    interval: float,
    timezone: ZoneInfo,
    progress: Progress,
    on_skip: Callable[[str, str], None],
) -> Entries:
    """Rows follow the files' names, and a video's follow its clock."""
    files, own, passed_over = [source], data_dir.resolve(), []

    def pass_over(what: str, why: str) -> None:
        passed_over.append(printable(f"Passed over {what}: it {why}"))

    if source.is_dir():
        every = find_files(source, _READABLE | _LABEL_SUFFIXES, pass_over)
        files = [path for path in every if path.suffix.lower() in _READABLE]
        if own != source.resolve() and own.is_relative_to(source.resolve()):
            files = [path for path in files if not path.is_relative_to(source / own.relative_to(source.resolve()))]
    if not files:
        raise EdgewatchError(" ".join([f"{source} holds no images or videos.", *passed_over]))
    report_later_frames(files, pass_over)
    reader, rows, skipped = _FolderReader(Cache(data_dir), interval, timezone), [], {}
    for path, (found, problem) in zip(files, progress(reader.read(files), "Reading", len(files)), strict=True):
        rows += found
        if problem:
            skipped[printable(path)] = why = printable(problem.removeprefix(f"{path} "))
            on_skip(printable(path), why)
    if not rows:
        raise EdgewatchError(f"Nothing in {source} can be read: {' '.join(next(iter(skipped.items())))}")

    columns, key_fields = {"source": text_column(printable(row.source) for row in rows)}, ["source"]
    if any(row.time for row in rows):
        columns |= {"time": text_column(row.time for row in rows), "seconds": np.array([row.seconds for row in rows])}
        key_fields = list(columns)
    if source.is_dir():
        columns |= _fields_from_folders([row.source.parts[len(source.parts) : -1] for row in rows])
    digests, depth = [row.digest for row in rows], len(source.parts) - source.is_file()
    return Entries(
        printable(source.resolve()),
        digest(*digests, *(row.source.name for row in rows)),
        columns,
        key_fields,
        pictures=[str(row.picture.absolute()) for row in rows],
        keys=[row.key(depth) for row in rows],
        digests=digests,
        sizes_wh=[row.size_wh for row in rows],
        skipped=skipped,
        passed_over=passed_over,
    )


def _fields_from_folders(folders_by_row: Sequence[tuple[str, ...]]) -> dict[str, Column]:
    """`train/cat/1.jpg` has the split `train` and the label `cat`."""
    splits = text_column(next(filter(_SPLIT.fullmatch, folders), "") for folders in folders_by_row)
    labels = text_column(
        printable("/".join(name for name in folders if name != split))
        for folders, split in zip(folders_by_row, splits, strict=True)
    )
    return ({"split": splits} if any(splits) else {}) | ({"label": labels} if len(set(labels) - {""}) > 1 else {})


class _FolderReader:
    """Proves that each file is readable and takes its digest, once for as long as the file stays the same."""

    def __init__(self, cache: Cache, interval: float, timezone: ZoneInfo) -> None:
        self._cache, self._interval, self._timezone = cache, interval, timezone

    def read(self, files: list[Path]) -> Iterator[tuple[list[_Row], str | None]]:
        with ThreadPoolExecutor(4) as pool:
            for start in range(0, len(files), _BATCH):
                batch = files[start : start + _BATCH]
                stamps = [self._stamp(path) for path in batch]
                known = self._cache.get(_FACTS, stamps)
                fresh = {s: pool.submit(self._inspect, p) for p, s in zip(batch, stamps, strict=True) if s not in known}
                sound = {}
                try:
                    for path, stamp in zip(batch, stamps, strict=True):
                        facts, problem = fresh[stamp].result() if stamp in fresh else (known[stamp], None)
                        if stamp in fresh and not problem:
                            sound[stamp] = facts
                        yield self._rows(path, facts), problem
                finally:
                    for future in fresh.values():
                        future.cancel()
                    self._cache.put(_FACTS, sound.items())

    def _stamp(self, path: Path) -> str:
        try:
            return file_stamp(path) + ("" if is_image(path) else f" {self._interval} {self._timezone}")
        except OSError:
            return digest(str(path))

    def _rows(self, path: Path, facts: bytes) -> list[_Row]:
        return [
            _Row(path, self._frame_file(key) if when else path, key, (width, height), *when)
            for key, width, height, *when in json.loads(facts)
        ]

    def _inspect(self, path: Path) -> tuple[bytes, str | None]:
        """A video that breaks off keeps the samples before the break."""
        facts: list[tuple[object, ...]] = []
        try:
            if path.exists() and not path.is_file():
                raise EdgewatchError("is not an ordinary file.")
            if is_image(path):
                size_wh = read_image(path, side=1).size_wh
                facts.append((digest(path.read_bytes()), *size_wh))
            else:
                facts.extend(self._keep_frames(path))
        except EdgewatchError as error:
            return json.dumps(facts).encode(), str(error)
        return json.dumps(facts).encode(), None

    def _keep_frames(self, video: Path) -> Iterator[tuple[object, ...]]:
        """Samples become small JPEG files, so that any one can be shown or embedded without decoding the video."""
        start = None
        for sample in read_samples(str(video.absolute()), interval=self._interval, timezone=self._timezone):
            start, size_wh = start or sample.time, sample.picture.size_wh
            jpeg = encode_jpeg(sample.picture.bgr(fit_within(size_wh, _KEPT_FRAME_SIDE)))
            write_file(self._frame_file(key := digest(jpeg)), jpeg)
            yield key, *size_wh, sample.time.isoformat(), round((sample.time - start).total_seconds(), 3)

    def _frame_file(self, key: str) -> Path:
        return self._cache.folder / "frames" / key[:2] / f"{key}.jpg"
