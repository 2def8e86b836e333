"""One receiver of notifications."""

from datetime import time
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from edgewatch.config.base import CommaSeparated, Name, Section
from edgewatch.config.rules import Hours, TimeOfDay

Kind = Literal["far", "rule", "fault", "blind", "drift", "model", "digest"]


class NotificationSettings(Section):
    url: SecretStr | None = Field(None, max_length=2000)
    """An Apprise URL, such as `ntfys://ntfy.sh/TOPIC` or `mailtos://USER:PASSWORD@example.org`."""
    webhook: SecretStr | None = Field(None, max_length=2000)
    """In place of `url`, an HTTP or HTTPS address that gets each event as signed JSON."""
    secret: SecretStr | None = Field(None, min_length=16, max_length=500)
    """The key that signs the webhook's requests, of 16 characters or more."""
    cameras: Annotated[list[Name], CommaSeparated] = Field([], max_length=500)
    """The cameras to hear of. Default: all."""
    kinds: Annotated[list[Kind], CommaSeparated] = Field(["far", "rule", "fault", "blind", "digest"], min_length=1)
    """What to hear of: `far`, `rule`, `fault`, `blind`, `drift`, `model` and `digest`."""
    quiet_hours: Hours | None = None
    """Hours in which nothing is sent, also written `22:00-06:00`. What happens in them follows at their end."""
    digest_at: TimeOfDay = time(7)
    """Local time at which the digest of the day before is sent."""

    @field_validator("url", "webhook", mode="before")
    @classmethod
    def _trimmed(cls, value: object) -> object:
        return (value.strip() or None) if isinstance(value, str) else value

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.url) == bool(self.webhook):
            raise ValueError("give either `url` or `webhook`")
        if bool(self.webhook) != bool(self.secret):
            raise ValueError("a `webhook` needs a `secret` to sign with, and nothing else takes one")
        if self.webhook and not _is_web_address(self.webhook.get_secret_value()):
            raise ValueError("write the `webhook` as a whole address, such as https://example.org/hook")
        if self.quiet_hours and self.quiet_hours.start == self.quiet_hours.end:
            raise ValueError("`quiet_hours` that end when they start would never let anything through")
        return self


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:  # Its words would quote the address, which is a secret.
        return False
