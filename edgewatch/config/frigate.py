"""The Frigate recorder beside edgewatch."""

from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from edgewatch.config.base import CommaSeparated, Name, Section
from edgewatch.config.mqtt import TopicPrefix

FRIGATE_THRESHOLD = 0.7
"""Frigate's default for every class."""

_Pixels = Annotated[int, Field(ge=16, le=20_000)]
Threshold = Annotated[float, Field(gt=0, lt=1)]


class FrigateSettings(Section):
    topic_prefix: TopicPrefix = "frigate"
    """Frigate's own `mqtt.topic_prefix`, on the same broker."""
    labels: Annotated[list[Name], CommaSeparated] = Field([], max_length=2000)
    """Classes that Frigate's model has beyond those of its bundled models, such as `package` or `truck`."""
    timeline_url: str | None = None
    """Frigate's address, such as `http://frigate.lan:5000`. With it, alerts are posted to its timeline."""
    public_url: str | None = None
    """Where people reach Frigate. Items link to its recordings there. Default: `timeline_url`."""
    username: str | None = None
    """An admin of Frigate, for its port 8971."""
    password: SecretStr | None = None
    """That user's password."""
    check_certificate: bool = True
    """Turn it off for the certificate that Frigate signs itself."""

    @field_validator("timeline_url", "public_url")
    @classmethod
    def _whole_address(cls, url: str | None) -> str | None:
        if not url:
            return None
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or "@" in url or parts.port == 0:
            raise ValueError("write it as http://frigate.lan:5000; `username` and `password` have their own keys")
        return parts.geturl().rstrip("/").removesuffix("/api")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("give both `username` and `password`, or neither")
        return self


class FrigateEvents(Section):
    camera: Name | None = None
    """The camera's name in Frigate. Default: its name here."""
    size: tuple[_Pixels, _Pixels] | None = None
    """Frigate's `detect` width and height, in which it gives boxes. Default: the size of `source`."""
    thresholds: dict[Name, Threshold] = Field(min_length=1, max_length=200)
    """Each class that Frigate tracks on this camera, with its `threshold` there."""
