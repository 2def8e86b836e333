"""The fields kept for each set, in `corpus/sets/ID/` of the data directory."""

import io
import json
import logging
import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from pydantic import BaseModel

from edgewatch.core.types import Floats
from edgewatch.corpus.export import write_file
from edgewatch.corpus.table import Column, Table, is_text, text_column
from edgewatch.errors import EdgewatchError
from edgewatch.storage import corpus_files
from edgewatch.storage.errors import NotFoundError

log = logging.getLogger(__name__)

_VERSION = 2
"""Version 1 had no `origin` and no `tables`. It opens as a set that must be read again before it can be curated."""
_FIELDS_FILE = "fields.npz"
_VECTORS_FILE = "vectors.npy"
SEARCH_PREFIX, _SEARCHES_KEPT = "shows ", 5
"""A search from the Explore page is stored as a field that is named for its words."""


class DetectorChoice(BaseModel):
    """What makes a set's predictions. With nothing given it is the stock detector."""

    words: list[str] = []
    camera: str | None = None
    card: str | None = None


class Origin(BaseModel):
    """How a set was opened, so that it can be opened again. Paths are absolute."""

    source: str | None = None
    camera: str | None = None
    labels: str | None = None
    predictions: str | None = None
    detector: DetectorChoice | None = None
    embedder: str = "dinov2-small"
    interval: float = 2.0


class Manifest(BaseModel):
    """What a stored set is, and which fields and tables it has."""

    version: int = _VERSION
    name: str
    rows: int
    key_fields: list[str]
    """The fields that say which sample a row is."""
    content: str
    """A digest of the rows. Scores are relative to the set, so they lapse when it changes."""
    answers: dict[str, str] = {}
    """Digests of the labels and the predictions."""
    judged: list[str] = []
    """The fields and tables that depend on those."""
    fields: list[str] = []
    tables: dict[str, list[str]] = {}
    origin: Origin | None = None
    classes: list[str] = []
    """Of the labelled boxes."""
    passed_over: list[str] = []
    """Sentences that say how many files have no row or were not used, and why."""


@dataclass(frozen=True, eq=False)
class StoredSet:
    """A set's fields, and what else the Explore page needs to show it without reading its source."""

    manifest: Manifest
    table: Table
    pictures: list[str]
    tables: dict[str, Table] = field(default_factory=dict)
    """`samples` and `boxed` have a row a sample. `labels`, `predictions` and `suspects` have a row a box."""


class SetFolder:
    """The files of one set in the data directory."""

    def __init__(self, data_dir: Path, set_id: str) -> None:
        if not re.fullmatch(r"[0-9a-f]{16}", set_id):
            raise NotFoundError("There is no such set.")
        self.id = set_id
        self.file = corpus_files.set_folder(data_dir, set_id) / _FIELDS_FILE
        self.vectors_file = self.file.with_name(_VECTORS_FILE)
        self.decisions_file = self.file.with_name(corpus_files.DECISIONS_FILE)

    @classmethod
    def of(cls, data_dir: Path, source: Path | None, camera: str | None) -> "SetFolder":
        return cls(data_dir, corpus_files.set_id(source.resolve() if source else f"camera {camera}"))

    @classmethod
    def every(cls, data_dir: Path) -> list["SetFolder"]:
        """The most recently changed first."""
        files = (data_dir / "corpus" / "sets").glob(f"{'[0-9a-f]' * 16}/{_FIELDS_FILE}")
        return [cls(data_dir, file.parent.name) for file in sorted(files, key=lambda file: -file.stat().st_mtime)]

    def manifest(self) -> Manifest:
        with self._opened() as (manifest, _):
            return manifest

    def load(self) -> StoredSet:
        with self._opened() as (manifest, arrays):

            def table(prefix: str, fields: list[str]) -> Table:
                return Table({name: _unpacked(arrays[f"{prefix}{number}"]) for number, name in enumerate(fields)})

            tables = {name: table(name, fields) for name, fields in manifest.tables.items()}
            return StoredSet(manifest, table("", manifest.fields), _unpacked(arrays["pictures"]).tolist(), tables)

    def save(self, new: StoredSet, vectors: Floats | None = None) -> StoredSet:
        """Adds to what is stored and still holds, and gives the whole. `vectors` are for the Explore page."""
        try:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.file.with_suffix(".lock")):
                merged = self._merged(self.load(), new) if self.file.exists() else new
                if vectors is not None:
                    np.save(partial := self.file.with_name("partial.npy"), vectors)
                    partial.replace(self.vectors_file)
                write_file(self.file, _packed_set(merged))
                return merged
        except OSError as error:
            raise EdgewatchError(f"Cannot write in {self.file.parent}: {error.strerror}.") from None

    def _merged(self, old: StoredSet, new: StoredSet) -> StoredSet:
        before, now = old.manifest, new.manifest
        if before.origin and now.origin:
            # A command that was given no labels or no predictions leaves the set's own as they were.
            given = {"labels": "labels", "predictions": "predictions", "detector": "predictions"}
            earlier = {name: getattr(before.origin, name) for name, kind in given.items() if kind not in now.answers}
            now = now.model_copy(update={"origin": now.origin.model_copy(update=earlier)})
        if before.content != now.content:
            log.warning("%s has changed, so the fields stored for it earlier were dropped.", now.name)
            self.vectors_file.unlink(missing_ok=True)
            return replace(new, manifest=now)
        answers = before.answers | now.answers
        lapsed = before.judged if any(answers[kind] != digest for kind, digest in before.answers.items()) else []
        searches = [name for name in before.fields if name.startswith(SEARCH_PREFIX)]
        gone = {*lapsed, *searches[:-_SEARCHES_KEPT]}
        kept = {name: column for name, column in old.table.columns.items() if name not in gone}
        tables = {name: table for name, table in old.tables.items() if name not in gone} | new.tables
        if "labels" in now.answers and "labels" not in new.tables:
            tables.pop("labels", None)
        judged = sorted(set(before.judged).difference(lapsed).union(now.judged))
        classes = now.classes if "labels" in now.answers else before.classes
        manifest = now.model_copy(update={"answers": answers, "judged": judged, "classes": classes})
        return StoredSet(manifest, Table(kept | new.table.columns), new.pictures, tables)

    @contextmanager
    def _opened(self) -> Iterator[tuple[Manifest, Mapping[str, Column]]]:
        try:
            with self.file.open("rb") as file, np.load(file) as arrays:
                content = json.loads(arrays["manifest"].tobytes())
                if content["version"] > _VERSION:
                    raise EdgewatchError(f"{self.file} was written by a newer edgewatch. Upgrade to open it.")
                yield Manifest(**content), arrays
        except FileNotFoundError:
            raise NotFoundError(
                f"{self.file.parents[3]} holds no fields for that set. Run `edgewatch corpus open` on it."
            ) from None
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            raise EdgewatchError(f"{self.file} is damaged or unreadable. Delete it and score the set again.") from None


def _packed_set(stored: StoredSet) -> bytes:
    manifest = stored.manifest.model_dump() | {"fields": list(stored.table.columns)}
    manifest["tables"] = {name: list(table.columns) for name, table in stored.tables.items()}
    arrays: dict[str, Any] = {"manifest": _as_json(manifest), "pictures": _as_json(stored.pictures)}
    for prefix, table in {"": stored.table, **stored.tables}.items():
        for number, column in enumerate(table.columns.values()):
            arrays[f"{prefix}{number}"] = _as_json(column.tolist()) if is_text(column) else column
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def _as_json(value: Any) -> Column:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def _unpacked(array: Column) -> Column:
    return text_column(json.loads(array.tobytes())) if array.dtype == np.uint8 else array
