"""When a camera's model is retrained and replaced."""

import shlex
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from edgewatch.config.base import Fraction, Seconds, Section

_DAY = 86400


def _as_words(command: Any) -> Any:
    return shlex.split(command) if isinstance(command, str) else command


class LearningSettings(Section):
    correction_threshold: Fraction = 0.5
    """The share of corrections that the drift test expects of a model until it knows better. 1 turns the test off."""
    min_verdicts: int = Field(12, ge=1, le=100)
    """How many verdicts it takes before the correction rate is published, or starts a retraining or a rollback."""
    window: Seconds = Field(14 * _DAY, ge=60, le=366 * _DAY)
    """How far back verdicts count towards the correction rate."""
    cool_down: Seconds = Field(_DAY, le=366 * _DAY)
    """The least time between two retrainings that the correction rate starts."""
    promotion: Literal["automatic", "approval"] = "automatic"
    """Whether a version that passes the gate goes live by itself or waits for an admin."""
    niceness: int = Field(15, ge=0, le=19)
    """How far training stands back for other programs, as for `nice`."""
    command: Annotated[list[str], BeforeValidator(_as_words), Field(min_length=1)] | None = None
    """Train with this program instead. `{labels}` becomes a folder of labels, and `{out}` a folder for its model."""
    command_format: Literal["coco", "yolo"] = "yolo"
    """The form of the labels that `command` gets."""
    command_timeout: Seconds = Field(_DAY, ge=1, le=30 * _DAY)
    """How long `command` may run."""
