"""How a person's wishes reach a camera's runner, which may be on another machine or stopped."""

from enum import StrEnum
from typing import Any

from sqlalchemy.orm import Session

from edgewatch.storage.database.tables.watching import CommandRow


class Command(StrEnum):
    VERDICT = "verdict"
    """`verdict_id`: let the reference and the open items follow it."""
    UNDO = "undo"
    """`verdict_id`: take that back."""
    ERASE = "erase"
    """An `Erasure`: forget it on the runner's own disk too. The camera is stopped for that."""
    TEACH = "teach"
    """Queue about 30 diverse frames. Result: `queued`."""
    CAPTURE = "capture"
    """Queue the newest frame. Result: `item_id`."""
    TRY_RULE = "try_rule"
    """`rule_id`: run the rule on the frame it was made from. Result: `would_fire`, and `message` for the person."""
    LOOK_ALIKES = "look_alikes"
    """`frame_id`, `xyxy`: find things in that frame which resemble the box. Result: `boxes`."""
    ACCEPT_VIEW = "accept_view"
    """`view_id`, `realign`: move the geometry and the reference with the camera, or else start a new reference."""


def send(session: Session, camera: str, command: Command, /, **payload: Any) -> int:
    """Queues a command for a camera's runner, and returns its id. One that fails ends with the result `error`."""
    row = CommandRow(camera=camera, kind=command, payload=payload)
    session.add(row)
    session.flush()
    return row.id
