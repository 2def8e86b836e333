"""Masking and erasing in a reference on disk, while no camera has it open. Neither needs the embedder."""

import json
import shutil
from collections.abc import Collection, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from edgewatch.core.geometry import Outline
from edgewatch.core.masks import masked
from edgewatch.core.types import Span
from edgewatch.storage.media.files import write_atomically
from edgewatch.storage.reference.files import ReferenceFiles


def mask_reference(folder: Path, masks: Sequence[Outline]) -> bool:
    """Its frames are copied into new items, so those from before a mask are painted too. True if a mask is new."""
    note, wanted = folder / "masks.txt", {json.dumps(outline) for outline in masks}
    painted = set(note.read_text("ascii", "replace").splitlines()) if note.exists() else set()
    if wanted - painted:
        ReferenceFiles(folder).repaint(lambda picture: masked(picture, masks))
        _delete_damaged(folder)
    if wanted != painted:
        write_atomically(note, "\n".join(wanted).encode())
    return bool(wanted - painted)


def erase_from_reference(folder: Path, spans: Sequence[Span], item_ids: Collection[str]) -> None:
    """The samples from those times, and all that is remembered of those items."""

    def is_erased(time: str) -> bool:
        return any(since <= datetime.fromisoformat(time) <= until for since, until in spans)

    def change(state: dict[str, Any], samples: dict[str, Any]) -> None:
        state["things"] = [thing for thing in state["things"] if thing["id"] not in item_ids]
        held = state["entries"] + [memory for thing in state["things"] for memory in thing["memories"]]
        used = {one["sample"] for one in held}
        for sample_id in [key for key, row in samples.items() if key not in used or is_erased(row["time"])]:
            del samples[sample_id]
        # Conditions that it knew only from those samples are to be learnt again, and not reported.
        state["first_met"] = {slot: time for slot, time in state["first_met"].items() if not is_erased(time)}

    ReferenceFiles(folder).forget(change)
    _delete_damaged(folder)


def _delete_damaged(folder: Path) -> None:
    """Nothing says when the frames of a reference that was set aside were taken."""
    for set_aside in folder.parent.glob(f"{folder.name}.damaged-*"):
        shutil.rmtree(set_aside)
