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


def forget_corpus_files(data_dir: Path, camera_names: Iterable[str]) -> None:
    """Deletes all that was made from a camera's pictures, under its present name and its former ones."""
    made = [path for name in camera_names for path in set_folder(data_dir, set_id(f"camera {name}")).glob("*")]
    for path in [corpus_cache(data_dir), *(path for path in made if path.name != DECISIONS_FILE)]:
        with suppress(FileNotFoundError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
