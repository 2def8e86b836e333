"""How long pictures are kept, and how much room they may take."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ByteSize, Field

from edgewatch.config.base import Seconds, Section

_DAY = 86400
_SMALLEST_CAP = 10**8


def _none_if_off(value: Any) -> Any:
    return None if str(value).strip().lower() in ("off", "false", "never", "none") else value


def _whole_days(seconds: float) -> float:
    # A bare 30, meant as days, would otherwise delete everything.
    if seconds < _DAY:
        raise ValueError("expected at least a day, with its unit, such as 30d; or off")
    return seconds


def _roomy(size: ByteSize) -> ByteSize:
    if size < _SMALLEST_CAP:
        raise ValueError("expected at least 100MB, with its unit, such as 20GB; or off")
    return size


_Off = BeforeValidator(_none_if_off)


class RetentionSettings(Section):
    max_age: Annotated[Annotated[Seconds, AfterValidator(_whole_days)] | None, _Off] = Field(
        "90d", validate_default=True
    )
    """Frames that nothing needs are deleted after this long, or never with `off`."""
    max_disk: Annotated[Annotated[ByteSize, AfterValidator(_roomy)] | None, _Off] = Field("10GB", validate_default=True)
    """Once frames and model versions take more than this, the oldest frames that nothing needs go sooner. Or `off`."""
    include_open: bool = False
    """Apply `max_age` also to items that still wait for review."""
