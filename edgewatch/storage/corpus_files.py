"""Where `edgewatch corpus` keeps what it has worked out, which holds traces of the pictures that it read."""

import hashlib
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

DECISIONS_FILE = "decisions.jsonl"
"""A person's work on a set. It holds no pixels."""


def corpus_cache(data_dir: Path) -> Path:
    return data_dir / "corpus" / "cache-1"


def set_id(key: str | Path) -> str:
    """A folder's key is its full path, and a camera's is `camera NAME`."""
    return hashlib.sha256(os.fsencode(key)).hexdigest()[:16]


def set_folder(data_dir: Path, set_id: str) -> Path:
    return data_dir / "corpus" / "sets" / set_id


def forget_corpus_files(data_dir: Path, camera_names: Iterable[str], *, with_decisions: bool = False) -> None:
    """Deletes all that was made from a camera's pictures, under its present name and its former ones."""
    made = [path for name in camera_names for path in _camera_folder(data_dir, name).glob("*")]
    for path in [corpus_cache(data_dir), *(path for path in made if with_decisions or path.name != DECISIONS_FILE)]:
        with suppress(FileNotFoundError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def move_decisions(data_dir: Path, old_name: str, new_name: str) -> None:
    """Gives a renamed camera the decisions that were made under its old name, unless it has its own."""
    old, new = (_camera_folder(data_dir, name) / DECISIONS_FILE for name in (old_name, new_name))
    if old.exists() and not new.exists():
        new.parent.mkdir(exist_ok=True)
        old.rename(new)


def _camera_folder(data_dir: Path, camera: str) -> Path:
    return set_folder(data_dir, set_id(f"camera {camera}"))
