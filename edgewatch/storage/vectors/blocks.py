"""The files of the FAISS index. Finding and deleting them does not need FAISS."""

from collections.abc import Iterable
from pathlib import Path

INDEX = "index"
"""Their folder in the data directory."""
BLOCK_IDS = 4096


def block_path(data_dir: Path, number: int) -> Path:
    return data_dir / INDEX / f"regions-1-{number}.npz"


def block_files(data_dir: Path) -> dict[int, Path]:
    return {int(path.stem.rpartition("-")[2]): path for path in (data_dir / INDEX).glob("regions-1-*[0-9].npz")}


def blocks_of(region_ids: Iterable[int]) -> set[int]:
    return {region_id // BLOCK_IDS for region_id in region_ids}


def delete_blocks(data_dir: Path, numbers: Iterable[int]) -> None:
    """Deletes blocks, which hold a trace of each region that they were built from."""
    for number in numbers:
        block_path(data_dir, number).unlink(missing_ok=True)
