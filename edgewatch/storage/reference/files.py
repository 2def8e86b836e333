"""A camera's novelty state on the runner's own disk.

`state.json` and the JPEGs in `frames/` are the truth. `cells.bin` is a memory-mapped cache of their features with a
checksum for each slot, so a torn write or a change of embedder only costs embedding the frames again.
"""

import json
import logging
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from edgewatch.core.pictures import ArrayPicture, decode_image, encode_jpeg, fit_within
from edgewatch.core.types import Picture, Pixels, new_id
from edgewatch.storage.media.files import write_atomically
from edgewatch.storage.reference.records import REFERENCE, Embedding, ReferenceRecord, SampleRecord, StateRecord

log = logging.getLogger(__name__)

_SLOTS_AT_ONCE = 256
_LONGEST_SIDE = 1920
_JPEG_BYTES = 170_000
_JPEG_QUALITIES = (88, 75, 60, 45, 30)
_ROOM_FOR_BETTER = 0.8


class KeptSample(Protocol):
    """An embedded sample. Saving moves its picture to a JPEG and its cells into the mapped file."""

    id: str
    frame_id: str
    time: datetime
    cells: NDArray[np.int8]
    colours: Pixels
    picture: Picture | None


class ReferenceFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._frames, self._cells = folder / "frames", folder / "cells.bin"
        self._slots: dict[str, tuple[int, int]] = {}
        """Each embedded sample's slot and checksum."""
        self._slab: NDArray[np.int8] = np.empty((0, 0), np.int8)
        self._unsaved: dict[str, bytes] = {}
        """JPEGs by frame. While the disk is full they wait here, in far less memory than their pictures."""
        self._quality_step = 0
        self.stored = self._read_state()

    @property
    def embedding(self) -> Embedding | None:
        return self.stored.embedding if self.stored else None

    def open_cells(self, embedding: Embedding) -> dict[str, tuple[NDArray[np.int8], Pixels]]:
        """Return the cells and colours of each stored sample, but for those that are damaged or do not apply."""
        self._folder.mkdir(parents=True, exist_ok=True)
        rows = self.stored.samples if self.stored and embedding == self.embedding else {}
        if not rows:
            # Unlinked, not truncated: cells of the old mapping may still be in use.
            self._cells.unlink(missing_ok=True)
        self._map_slab(embedding, max((row.slot[0] for row in rows.values()), default=0))
        self._slots = {
            key: row.slot for key, row in rows.items() if zlib.crc32(self._slab[row.slot[0]].data) == row.slot[1]
        }
        parts = {key: np.split(self._slab[slot], [np.prod(embedding.shape)]) for key, (slot, _) in self._slots.items()}
        return {
            key: (cells.reshape(embedding.shape), colours.view(np.uint8).reshape(*embedding.shape[:2], 3).copy())
            for key, (cells, colours) in parts.items()
        }

    def save(self, state: StateRecord, kept: Iterable[KeptSample], embedding: Embedding) -> None:
        """Store the state with the samples that it names, after `open_cells`."""
        samples = {sample.id: sample for sample in kept}
        self._slots = {sample_id: slot for sample_id, slot in self._slots.items() if sample_id in samples}
        taken = {slot for slot, _ in self._slots.values()}
        free = (slot for slot in count() if slot not in taken)
        frame_ids = {sample.frame_id for sample in samples.values()}
        self._unsaved = {frame_id: jpeg for frame_id, jpeg in self._unsaved.items() if frame_id in frame_ids}
        for sample in samples.values():
            if sample.picture and not (sample.frame_id in self._unsaved or self._frame_path(sample.frame_id).exists()):
                self._unsaved[sample.frame_id] = self._bounded_jpeg(sample.picture)
            sample.picture = None
        for frame_id in list(self._unsaved):
            write_atomically(self._frame_path(frame_id), self._unsaved[frame_id])
            del self._unsaved[frame_id]
        for sample in samples.values():
            if sample.id not in self._slots:
                self._store_cells(sample, next(free), embedding)
        rows = {key: SampleRecord(time=s.time, frame=s.frame_id, slot=self._slots[key]) for key, s in samples.items()}
        self._write_state(ReferenceRecord(embedding=embedding, state=state, samples=rows))

    def redraw(self, state: StateRecord, change: Callable[[Pixels], Pixels]) -> None:
        """Store that state with every saved frame changed, all or none of them. They must then be embedded again."""
        if not self.stored:
            return
        redrawn: dict[str, str] = {}
        for frame_id in {row.frame for row in self.stored.samples.values()}:
            if picture := self.picture(frame_id):
                redrawn[frame_id], jpeg = new_id(), self._bounded_jpeg(ArrayPicture(change(picture.bgr())))
                write_atomically(self._frame_path(redrawn[frame_id]), jpeg)
        for row in self.stored.samples.values():
            row.frame = redrawn.get(row.frame, row.frame)
        self._cells.unlink()
        self._write_state(self.stored.model_copy(update={"state": state}))

    def forget(self, change: Callable[[ReferenceRecord], None]) -> None:
        """Let `change` take samples out of the stored record, before `open_cells`. Nothing of them stays on disk."""
        if not (stored := self.stored):
            return
        change(stored)
        self._write_state(stored)
        size = _slot_bytes(stored.embedding)
        # A new file, since an old mapping may still be in use.
        with suppress(FileNotFoundError), self._cells.open("rb") as old:
            self._cells.unlink()
            with self._cells.open("wb") as new:
                for slot in sorted(row.slot[0] for row in stored.samples.values()):
                    new.seek(old.seek(slot * size))
                    new.write(old.read(size))

    def repaint(self, paint: Callable[[Picture], Picture]) -> None:
        """Paint every frame, before `open_cells`. They must then be embedded again."""
        self._cells.unlink(missing_ok=True)
        for path in list(self._frames.glob("*.jpg")):
            if picture := self.picture(path.stem):
                write_atomically(path, self._bounded_jpeg(paint(picture)))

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
        rows = reversed(self.stored.samples.values()) if self.stored else ()
        return next(filter(None, (self.picture(row.frame) for row in rows)), None)

    def _bounded_jpeg(self, picture: Picture) -> bytes:
        """A camera's frames are alike, so the search starts at the quality that fitted the last one."""
        image = picture.bgr(fit_within(picture.size_wh, _LONGEST_SIDE))
        for step in range(self._quality_step, len(_JPEG_QUALITIES)):
            if len(jpeg := encode_jpeg(image, _JPEG_QUALITIES[step])) <= _JPEG_BYTES:
                break
        self._quality_step = max(0, step - (len(jpeg) < _ROOM_FOR_BETTER * _JPEG_BYTES))
        return jpeg

    def _frame_path(self, frame_id: str) -> Path:
        return self._frames / f"{frame_id}.jpg"

    def _write_state(self, stored: ReferenceRecord) -> None:
        """Write the record, and then delete the frames that it does not name."""
        self.stored, text = stored, REFERENCE.dumps(stored)
        checked = f'{text[:-1]}, "checksum": {zlib.crc32(text.encode())}}}'
        write_atomically(self._folder / "state.json", checked.encode())
        frame_ids = {row.frame for row in stored.samples.values()}
        for path in self._frames.glob("*"):
            if path.stem not in frame_ids:
                path.unlink()

    def _read_state(self) -> ReferenceRecord | None:
        path = self._folder / "state.json"
        try:
            stored = json.loads(path.read_bytes())
            is_whole = stored.pop("checksum") == zlib.crc32(json.dumps(stored).encode())
            record = REFERENCE.load(stored)
            if not is_whole:
                raise ValueError("it does not match its checksum")
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError, AttributeError):
            aside = self._folder.rename(
                self._folder.with_name(f"{self._folder.name}.damaged-{path.stat().st_mtime_ns}")
            )
            log.error("%s is damaged, so this camera learns afresh. Its old reference is now in %s", path, aside)
            return None
        return record

    def _map_slab(self, embedding: Embedding, last_slot: int) -> None:
        """Map the file with room for that slot. It is sparse, so unused slots take no space."""
        shape = (last_slot // _SLOTS_AT_ONCE + 1) * _SLOTS_AT_ONCE, _slot_bytes(embedding)
        with self._cells.open("ab") as file:
            file.truncate(max(file.tell(), shape[0] * shape[1]))
        self._slab = np.asarray(np.memmap(self._cells, np.int8, "r", shape=shape))

    def _store_cells(self, sample: KeptSample, slot: int, embedding: Embedding) -> None:
        if slot >= len(self._slab):
            self._map_slab(embedding, slot)
        data = sample.cells.tobytes() + sample.colours.tobytes()
        # Written through the file: on a full disk that is an error, where the mapping would kill the process.
        with self._cells.open("r+b") as file:
            file.seek(slot * len(data))
            file.write(data)
        self._slots[sample.id] = slot, zlib.crc32(data)
        sample.cells = self._slab[slot, : sample.cells.size].reshape(sample.cells.shape)


def _slot_bytes(embedding: Embedding) -> int:
    rows, columns, dimensions = embedding.shape
    return rows * columns * (dimensions + 3)
