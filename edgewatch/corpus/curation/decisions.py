"""What people decide about a set. Decisions are kept in the data directory, in a file that is only added to."""

import os
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from edgewatch.core.types import Box, new_id
from edgewatch.core.wall_clock import utc_now
from edgewatch.errors import EdgewatchError
from edgewatch.storage.formats import Format

Check = Literal["labels", "duplicates", "leaks"]
SampleKey = tuple[str, str, bool]
"""A sample's key and digest, and whether no other sample had that digest, in which case it may be renamed."""


class NamedBox(BaseModel):
    """A class and its box, as fractions of the picture."""

    model_config = ConfigDict(frozen=True)
    label: str
    xyxy: Box


class BoxEdit(BaseModel):
    """One box changed, added (no `before`) or removed (no `after`). It lapses if the source no longer has that box."""

    before: NamedBox | None = None
    after: NamedBox | None = None


class SampleEdit(BaseModel):
    """What is to become of some samples. Whatever is None stays as it is."""

    samples: list[SampleKey]
    dropped: bool | None = None
    label: str | None = None
    split: str | None = None
    tag: str | None = None
    untag: str | None = None
    boxes: list[BoxEdit] | None = None
    passed: Check | None = None
    """A person has looked, so that check need not ask about these samples again."""
    kept_box: tuple[str, Box] | None = None
    """A kind of mistake, and the box that a person found not to be one."""


class Decision(BaseModel):
    """One action of a person, which is undone as a whole."""

    id: str = Field(default_factory=new_id)
    time: datetime = Field(default_factory=utc_now)
    user: str = ""
    summary: str = ""
    edits: list[SampleEdit] = []
    undoes: str | None = None
    """The id of an earlier decision."""


DECISION = Format("corpus decision", Decision)


def read_decisions(file: Path, start: int = 0) -> tuple[list[Decision], int]:
    """The decisions from the byte `start` on, and where they end. A line that a crash cut short was never taken."""
    try:
        with file.open("rb") as stream:
            stream.seek(start)
            whole = (text := stream.read())[: text.rfind(b"\n") + 1]
        return [DECISION.loads(line) for line in whole.splitlines()], start + len(whole)
    except FileNotFoundError:
        return [], 0
    except (OSError, ValueError):
        raise EdgewatchError(f"{file} is damaged or unreadable. Restore it from a backup, or mend its lines.") from None


def append_decision(file: Path, decision: Decision, end: int) -> None:
    """Durable on return. The caller holds the set's lock, and has read the file up to its last whole line at `end`."""
    try:
        with file.open("ab") as stream:
            stream.truncate(end)
            stream.write(DECISION.dumps(decision).encode() + b"\n")
            stream.flush()
            os.fsync(stream.fileno())
    except OSError as error:
        raise EdgewatchError(f"The decision was not saved: {error.strerror}.") from None
