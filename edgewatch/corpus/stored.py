"""The fields kept for each set, in `corpus/sets/ID/` of the data directory."""

import hashlib
import io
import json
import logging
import os
import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from pydantic import BaseModel

from edgewatch.core.types import Floats
from edgewatch.corpus.export import write_file
from edgewatch.corpus.table import Column, Table, is_text, text_column
from edgewatch.errors import EdgewatchError
from edgewatch.storage.errors import NotFoundError

log = logging.getLogger(__name__)

_VERSION = 1
_FIELDS_FILE = "fields.npz"
_VECTORS_FILE = "vectors.npy"


class Manifest(BaseModel):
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
    """The fields that depend on those."""
    fields: list[str] = []


@dataclass(frozen=True, eq=False)
class StoredSet:
    manifest: Manifest
    table: Table
    pictures: list[str]


class SetFolder:
    def __init__(self, data_dir: Path, set_id: str) -> None:
        if not re.fullmatch(r"[0-9a-f]{16}", set_id):
            raise NotFoundError("There is no such set.")
        self.id = set_id
        self.file = data_dir / "corpus" / "sets" / set_id / _FIELDS_FILE
        self.vectors_file = self.file.with_name(_VECTORS_FILE)

    @classmethod
    def of(cls, data_dir: Path, source: Path | None, camera: str | None) -> "SetFolder":
        key = os.fsencode(source.resolve() if source else f"camera {camera}")
        return cls(data_dir, hashlib.sha256(key).hexdigest()[:16])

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
            columns = {name: _unpacked(arrays[str(number)]) for number, name in enumerate(manifest.fields)}
            return StoredSet(manifest, Table(columns), _unpacked(arrays["pictures"]).tolist())

    def save(self, new: StoredSet, vectors: Floats | None = None) -> None:
        """Adds to the stored fields that still hold. `vectors` are for finding neighbours on the Explore page."""
        try:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.file.with_suffix(".lock")):
                merged = self._merged(self.load(), new) if self.file.exists() else new
                if vectors is not None:
                    np.save(partial := self.file.with_name("partial.npy"), vectors)
                    partial.replace(self.vectors_file)
                write_file(self.file, _packed_set(merged))
        except OSError as error:
            raise EdgewatchError(f"Cannot write in {self.file.parent}: {error.strerror}.") from None

    def _merged(self, old: StoredSet, new: StoredSet) -> StoredSet:
        before, now = old.manifest, new.manifest
        if before.content != now.content:
            log.warning("%s has changed, so the fields stored for it earlier were dropped.", now.name)
            self.vectors_file.unlink(missing_ok=True)
            return new
        answers = before.answers | now.answers
        lapsed = before.judged if any(answers[kind] != digest for kind, digest in before.answers.items()) else []
        kept = {name: column for name, column in old.table.columns.items() if name not in lapsed}
        judged = sorted(set(before.judged).difference(lapsed).union(now.judged))
        manifest = now.model_copy(update={"answers": answers, "judged": judged})
        return StoredSet(manifest, Table(kept | new.table.columns), new.pictures)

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
                f"{self.file.parents[3]} holds no fields for that set. Run `edgewatch corpus score` on it first."
            ) from None
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            raise EdgewatchError(f"{self.file} is damaged or unreadable. Delete it and score the set again.") from None


def _packed_set(stored: StoredSet) -> bytes:
    manifest = stored.manifest.model_dump() | {"fields": list(stored.table.columns)}
    arrays: dict[str, Any] = {"manifest": _as_json(manifest), "pictures": _as_json(stored.pictures)}
    for number, column in enumerate(stored.table.columns.values()):
        arrays[str(number)] = _as_json(column.tolist()) if is_text(column) else column
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def _as_json(value: Any) -> Column:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def _unpacked(array: Column) -> Column:
    return text_column(json.loads(array.tobytes())) if array.dtype == np.uint8 else array
