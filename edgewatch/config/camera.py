"""One camera's settings."""

from pydantic import Field, SecretStr

from edgewatch.config.base import Name, Polygon, Rectangle, Seconds, Section
from edgewatch.config.rules import RuleSettings


class CameraSettings(Section):
    source: SecretStr
    """A stream or snapshot URL, a video file, or a folder of images or videos."""
    interval: Seconds = Field(2.0, ge=0.04)
    """Time between samples."""
    items_per_day: int = Field(10, ge=1, le=1000)
    """How many items a day you can look at for this camera. A ceiling, not a quota."""
    indoor: bool = False
    """Compare samples by hour and working day instead of by daylight."""
    crop: Rectangle = (0.0, 0.0, 1.0, 1.0)
    """Watch only this part of the frame, so that small things keep their pixels."""
    ignore: list[Polygon] = Field([], max_length=100)
    """Areas that never make a sample far, such as a burnt-in clock or a neighbour's road."""
    zones: dict[Name, Polygon] = Field({}, max_length=100)
    """Named areas for rules and counts."""
    look_for: list[Name] = Field([], max_length=200)
    """Classes to detect. With none, no detector runs."""
    detector: str = "detr-resnet-50"
    """The stock detector: a built-in name, or the path of a model card."""
    rules: list[RuleSettings] = Field([], max_length=100)
    """Alerts for a class in a zone."""
