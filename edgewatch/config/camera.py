"""One camera's settings."""

from typing import Annotated, Literal, Self

from pydantic import Field, SecretStr, model_validator

from edgewatch.config.base import CommaSeparated, Fraction, Name, Polygon, Rectangle, Seconds, Section
from edgewatch.config.frigate import FrigateEvents
from edgewatch.config.rules import RuleSettings


class CameraSettings(Section):
    source: SecretStr
    """A stream or snapshot URL, a video file, or a folder of images or videos."""
    follow: bool = False
    """The source is a folder that a recorder is writing to: begin with its newest files, and wait for more."""
    interval: Seconds = Field(2.0, ge=0.04)
    """Time between samples."""
    check_certificate: bool = True
    """Refuse an RTSPS or HTTPS source whose certificate is neither an authority's nor the one that it first showed."""
    hardware_decoder: Literal["cuda", "vaapi", "videotoolbox", "d3d11va"] | None = None
    """Decode a live stream on this kind of device. Where that fails, the CPU takes over and the log says why."""
    items_per_day: int = Field(10, ge=1, le=1000)
    """How many items a day you can look at for this camera. A ceiling, not a quota."""
    indoor: bool = False
    """Compare samples by hour and working day instead of by daylight."""
    crop: Rectangle = (0.0, 0.0, 1.0, 1.0)
    """Watch only this part of the frame, so that small things keep their pixels."""
    ignore: list[Polygon] = Field([], max_length=100)
    """Areas that never make a sample far, such as a neighbour's road."""
    privacy_masks: list[Polygon] = Field([], max_length=100)
    """Areas that are painted black in every sample, before anything looks at it, stores it or shows it."""
    ignore_clock: bool = True
    """Find a burnt-in clock near the top or bottom edge, and paint it out of what novelty sees."""
    zones: dict[Name, Polygon] = Field({}, max_length=100)
    """Named areas for rules and counts."""
    look_for: Annotated[list[Name], CommaSeparated] = Field([], max_length=200)
    """Classes to detect. With none, no detector runs."""
    word_thresholds: dict[Name, Fraction] = Field({}, max_length=200)
    """For a word in `look_for`, the confidence from which its boxes count. Default: 0.5. Lower gives more boxes."""
    detector: str = "detr-resnet-50"
    """The stock detector: a built-in name, or the path of a model card."""
    frigate_events: FrigateEvents | None = None
    """Take what Frigate tracks on its camera of this name in place of the stock detector's boxes."""
    rules: list[RuleSettings] = Field([], max_length=100)
    """Alerts for a class in a zone. A rule's class is looked for too."""
    correction_threshold: Fraction | None = None
    """In place of `learning.correction_threshold`, for a scene where even a sound model is often corrected."""
    offline_after: Seconds = 120
    """How long the camera may give no picture before that is an item and an alert."""
    covered_after: Seconds = 60
    """How long it may be covered, wholly or partly, before that is an item and an alert."""
    dark_after: Seconds = 60
    """The same for a black picture at a time when it is ordinarily lit."""
    moved_after: Seconds = 60
    """The same for a view that has moved by 1% of the width or more."""
    blurred_after: Seconds = 300
    """The same for a blurred picture."""
    frozen_after: Seconds = 300
    """The same for a picture that is stuck."""
    clips: bool = True
    """Keep a clip from 10 s before to 10 s after each item of a stream or video began."""
    history: bool = True
    """Keep a small picture whenever the scene changes, for the timeline and search. Counts are kept either way."""
    ptz: bool = False
    """The camera pans, tilts or zooms, so it is never reported as moved."""
    blind_after: Seconds = 30
    """How long a rule may go unchecked, beyond the interval, before that is an alert and counts are unavailable."""

    @property
    def unwatched(self) -> list[Polygon]:
        return self.ignore + self.privacy_masks

    @model_validator(mode="after")
    def _check_rules(self) -> Self:
        names = [rule.name for rule in self.rules]
        for rule in self.rules:
            if not (rule.label or rule.when):
                raise ValueError(
                    f"the rule `{rule.name}` needs a `label`: the class to alert on, such as person. "
                    "Or give it `when`: left, removed or motion"
                )
            if isinstance(rule.zone, str) and rule.zone not in self.zones:
                known = ", ".join(self.zones) or "none; add it under `zones`"
                raise ValueError(f"the rule `{rule.name}` names the zone `{rule.zone}`, but the zones are {known}")
            if names.count(rule.name) > 1:
                raise ValueError(f"two rules are named `{rule.name}`; rename one")
            if rule.label and rule.label not in self.look_for:
                self.look_for.append(rule.label)
        return self
