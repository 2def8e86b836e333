"""A camera's novelty state on the runner's own disk.

`state.json` and the JPEGs in `frames/` are the truth. `cells.bin` is a memory-mapped cache of their features with a
checksum for each slot, so a torn write or a change of embedder only costs embedding the frames again.
"""

import json
import logging
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from edgewatch.analysis.novelty.cells import EmbeddedSample
from edgewatch.analysis.novelty.far_items import MEMORY_CAPACITY
from edgewatch.analysis.novelty.reference import CAPACITY
from edgewatch.analysis.novelty.scorer import NoveltyState
from edgewatch.core.pictures import ArrayPicture, decode_image, encode_jpeg, fit_within
from edgewatch.core.types import Box, Picture, Pixels, Size, new_id
from edgewatch.errors import EdgewatchError
from edgewatch.storage.journal.file import RUNNER_FORMAT
from edgewatch.storage.media.files import write_atomically

log = logging.getLogger(__name__)

_FEWEST_TO_JUDGE_BY = 8
_SLOTS = CAPACITY + MEMORY_CAPACITY
_LONGEST_SIDE = 1920
_JPEG_BYTES = 170_000
_JPEG_QUALITIES = (88, 75, 60, 45, 30)

Embed = Callable[[datetime, Picture], EmbeddedSample]


@dataclass(frozen=True)
class Embedding:
    """What the cells depend on."""

    checksum: str
    input_wh: Size
    crop: Box
    shape: tuple[int, int, int]
    overlays: tuple[Box, ...] = ()
    """Burnt-in text, which is painted out."""


_EMBEDDING = TypeAdapter(Embedding)
_STATE = TypeAdapter(NoveltyState)


class ReferenceFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._frames = folder / "frames"
        self._slots: dict[str, tuple[int, int]] = {}
        """Each embedded sample's slot and checksum."""
        self._slab: NDArray[np.int8] | None = None
        self._unsaved: dict[str, bytes] = {}
        """JPEGs by frame. While the disk is full they wait here, in far less memory than their pictures."""
        self._stored = self._read_state()

    @property
    def embedding(self) -> Embedding | None:
        return _EMBEDDING.validate_python(self._stored["embedding"]) if self._stored else None

    def load(self, embedding: Embedding, embed: Embed) -> tuple[NoveltyState, bool]:
        """The stored state, and whether any frame went to `embed` because its cells were damaged or do not apply."""
        reusable = embedding == self.embedding
        self._map_slab(embedding, keep=reusable)
        if self._stored is None:
            return NoveltyState(), False
        samples = {}
        for sample_id, row in self._stored["samples"].items():
            if sample := (reusable and self._cached(sample_id, row, embedding)) or self._embedded_again(row, embed):
                samples[sample_id] = sample
        state = _without_lost_frames(_STATE.validate_python(self._stored["state"], context=samples))
        return state, len(self._slots) < len(samples)

    def save(self, state: NoveltyState, embedding: Embedding) -> None:
        assert self._slab is not None
        samples = {sample.id: sample for sample in state.embedded_samples()}
        self._slots = {sample_id: slot for sample_id, slot in self._slots.items() if sample_id in samples}
        free = sorted(set(range(len(self._slab))) - {slot for slot, _ in self._slots.values()}, reverse=True)
        frame_ids = {sample.frame_id for sample in samples.values()}
        self._unsaved = {frame_id: jpeg for frame_id, jpeg in self._unsaved.items() if frame_id in frame_ids}
        for sample in samples.values():
            if sample.picture and not (sample.frame_id in self._unsaved or self._frame_path(sample.frame_id).exists()):
                self._unsaved[sample.frame_id] = _bounded_jpeg(sample.picture)
            sample.picture = None
        for frame_id in list(self._unsaved):
            write_atomically(self._frame_path(frame_id), self._unsaved[frame_id])
            del self._unsaved[frame_id]
        for sample in samples.values():
            if sample.id not in self._slots:
                self._store_cells(sample, free.pop())
        self._stored = {
            "format": RUNNER_FORMAT,
            "embedding": asdict(embedding),
            "state": _STATE.dump_python(state, mode="json"),
            "samples": {
                sample.id: {"time": sample.time.isoformat(), "frame": sample.frame_id, "slot": self._slots[sample.id]}
                for sample in samples.values()
            },
        }
        self._write_state()
        self._delete_frames_but(frame_ids)

    def redraw(self, state: NoveltyState, embedding: Embedding, change: Callable[[Pixels], Pixels]) -> None:
        """Save it with every frame changed, all or none of them. The next `load` embeds them again."""
        redrawn: dict[str, str] = {}
        for frame_id in {sample.frame_id for sample in state.embedded_samples()}:
            if picture := self.picture(frame_id):
                redrawn[frame_id] = new_id()
                write_atomically(
                    self._frame_path(redrawn[frame_id]), _bounded_jpeg(ArrayPicture(change(picture.bgr())))
                )
        for sample in set(state.embedded_samples()):
            sample.frame_id = redrawn.get(sample.frame_id, sample.frame_id)
        (self._folder / "cells.bin").unlink()
        self.save(state, embedding)

    def forget(self, change: Callable[[dict[str, Any], dict[str, Any]], None]) -> None:
        """Before `load`. `change` edits the stored state and samples. No frame or cell of the others stays on disk."""
        if not (self._stored and (embedding := self.embedding)):
            return
        change(self._stored["state"], samples := self._stored["samples"])
        self._write_state()
        self._delete_frames_but({row["frame"] for row in samples.values()})
        size, path = _slot_bytes(embedding), self._folder / "cells.bin"
        # A new file, since an old mapping may still be in use.
        with suppress(FileNotFoundError), path.open("rb") as old:
            path.unlink()
            with path.open("wb") as new:
                for slot in sorted(row["slot"][0] for row in samples.values()):
                    new.seek(old.seek(slot * size))
                    new.write(old.read(size))

    def repaint(self, paint: Callable[[Picture], Picture]) -> None:
        """Before `load`, which then embeds every frame again."""
        (self._folder / "cells.bin").unlink(missing_ok=True)
        for path in list(self._frames.glob("*.jpg")):
            if picture := self.picture(path.stem):
                write_atomically(path, _bounded_jpeg(paint(picture)))

    def jpeg(self, frame_id: str) -> bytes | None:
        try:
            return self._unsaved.get(frame_id) or self._frame_path(frame_id).read_bytes()
        except OSError:
            return None

    def picture(self, frame_id: str) -> Picture | None:
        try:
            return ArrayPicture(decode_image(self.jpeg(frame_id) or b""))
        except ValueError:
            log.warning("Leaving out the damaged reference frame %s", self._frame_path(frame_id))
            return None

    def any_picture(self) -> Picture | None:
        rows = reversed(self._stored["samples"].values()) if self._stored else ()
        return next(filter(None, (self.picture(row["frame"]) for row in rows)), None)

    def _frame_path(self, frame_id: str) -> Path:
        return self._frames / f"{frame_id}.jpg"

    def _delete_frames_but(self, frame_ids: set[str]) -> None:
        for path in self._frames.glob("*"):
            if path.stem not in frame_ids:
                path.unlink()

    def _write_state(self) -> None:
        text = json.dumps(self._stored)
        write_atomically(
            self._folder / "state.json", f'{text[:-1]}, "checksum": {zlib.crc32(text.encode())}}}'.encode()
        )

    def _read_state(self) -> dict[str, Any] | None:
        path = self._folder / "state.json"
        try:
            stored: dict[str, Any] = json.loads(path.read_bytes())
            if stored["format"] > RUNNER_FORMAT:
                raise EdgewatchError(f"{path} was written by a newer edgewatch. Upgrade to open it.")
            if stored.pop("checksum") != zlib.crc32(json.dumps(stored).encode()):
                raise ValueError("it does not match its checksum")
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError):
            aside = self._folder.rename(
                self._folder.with_name(f"{self._folder.name}.damaged-{path.stat().st_mtime_ns}")
            )
            log.error("%s is damaged, so this camera learns afresh. Its old reference is now in %s", path, aside)
            return None
        return stored

    def _map_slab(self, embedding: Embedding, *, keep: bool) -> None:
        shape, path = (_SLOTS, _slot_bytes(embedding)), self._folder / "cells.bin"
        self._folder.mkdir(parents=True, exist_ok=True)
        if not keep:
            # Unlinked, not truncated: cells of the old mapping may still be in use.
            path.unlink(missing_ok=True)
        with path.open("ab") as file:
            file.truncate(shape[0] * shape[1])
        self._slab, self._slots = np.asarray(np.memmap(path, np.int8, "r", shape=shape)), {}

    def _store_cells(self, sample: EmbeddedSample, slot: int) -> None:
        assert self._slab is not None
        data = sample.cells.tobytes() + sample.colours.tobytes()
        # Written through the file: on a full disk that is an error, where the mapping would kill the process.
        with (self._folder / "cells.bin").open("r+b") as file:
            file.seek(slot * len(data))
            file.write(data)
        self._slots[sample.id] = slot, zlib.crc32(data)
        sample.cells = self._slab[slot, : sample.cells.size].reshape(sample.cells.shape)

    def _cached(self, sample_id: str, row: dict[str, Any], embedding: Embedding) -> EmbeddedSample | None:
        assert self._slab is not None
        slot, checksum = row["slot"]
        if zlib.crc32(self._slab[slot].data) != checksum:
            return None
        self._slots[sample_id] = slot, checksum
        cells, colours = np.split(self._slab[slot], [np.prod(embedding.shape)])
        return EmbeddedSample(
            datetime.fromisoformat(row["time"]),
            cells.reshape(embedding.shape),
            colours.view(np.uint8).reshape(*embedding.shape[:2], 3).copy(),
            frame_id=row["frame"],
            id=sample_id,
        )

    def _embedded_again(self, row: dict[str, Any], embed: Embed) -> EmbeddedSample | None:
        if (picture := self.picture(row["frame"])) is None:
            return None
        sample = embed(datetime.fromisoformat(row["time"]), picture)
        sample.frame_id, sample.picture = row["frame"], None
        return sample


def _slot_bytes(embedding: Embedding) -> int:
    rows, columns, dimensions = embedding.shape
    return rows * columns * (dimensions + 3)


def _without_lost_frames(state: NoveltyState) -> NoveltyState:
    entries, state.entries = state.entries, [entry for entry in state.entries if entry.sample is not None]
    if len(state.entries) < min(len(entries) / 2, _FEWEST_TO_JUDGE_BY):
        # So few would make everything far, so the camera is young again.
        state = NoveltyState(state.entries, state.things, verdict_ids=state.verdict_ids)
    for thing in state.things:
        thing.memories = [memory for memory in thing.memories if memory.sample is not None]
    state.things = [thing for thing in state.things if thing.memories]
    return state


def _bounded_jpeg(picture: Picture) -> bytes:
    image = picture.bgr(fit_within(picture.size_wh, _LONGEST_SIDE))
    for quality in _JPEG_QUALITIES:
        if len(jpeg := encode_jpeg(image, quality)) <= _JPEG_BYTES:
            break
    return jpeg
