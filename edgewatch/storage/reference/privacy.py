"""Masking and erasing in a reference on disk, while no camera has it open. Neither needs the embedder."""

import json
import shutil
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from pathlib import Path

from edgewatch.core.geometry import Outline
from edgewatch.core.masks import masked
from edgewatch.core.types import Span
from edgewatch.storage.media.files import write_atomically
from edgewatch.storage.reference.files import ReferenceFiles
from edgewatch.storage.reference.records import ReferenceRecord


def mask_reference(folder: Path, masks: Sequence[Outline]) -> bool:
    """Paint the masks on the frames from before them, which new items copy. Return whether a mask is new."""
    note, wanted = folder / "masks.txt", {json.dumps(outline) for outline in masks}
    painted = set(note.read_text("ascii", "replace").splitlines()) if note.exists() else set()
    if wanted - painted:
        ReferenceFiles(folder).repaint(lambda picture: masked(picture, masks))
        _delete_damaged(folder)
    if wanted != painted:
        write_atomically(note, "\n".join(wanted).encode())
    return bool(wanted - painted)


def erase_from_reference(folder: Path, spans: Sequence[Span], item_ids: Collection[str]) -> None:
    """Erase the samples and movers from those times, and all that is remembered of those items."""

    def is_erased(time: datetime) -> bool:
        return any(since <= time <= until for since, until in spans)

    def change(stored: ReferenceRecord) -> None:
        state = stored.state
        state.things = [thing for thing in state.things if thing.id not in item_ids]
        state.motion_events = [event for event in state.motion_events if event.item_id not in item_ids]
        state.movers = [row for row in state.movers if not is_erased(datetime.fromtimestamp(row[0], UTC))]
        used = {entry.sample for entry in state.entries} | {m.sample for thing in state.things for m in thing.memories}
        stored.samples = {key: row for key, row in stored.samples.items() if key in used and not is_erased(row.time)}
        # Conditions that it knew only from those samples are to be learnt again, and not reported.
        state.first_met = {slot: time for slot, time in state.first_met.items() if not is_erased(time)}

    ReferenceFiles(folder).forget(change)
    _delete_damaged(folder)


def _delete_damaged(folder: Path) -> None:
    """Delete the references that were set aside, since nothing says when their frames were taken."""
    for set_aside in folder.parent.glob(f"{folder.name}.damaged-*"):
        shutil.rmtree(set_aside)
