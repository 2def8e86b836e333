"""The MQTT broker."""

import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator

from edgewatch.config.base import Section


def _plain_prefix(prefix: str) -> str:
    if not re.fullmatch(r"[^+#$]{1,200}", prefix.strip("/")) or not prefix.isprintable():
        raise ValueError("a topic cannot be empty or hold + # or $")
    return prefix.strip("/")


TopicPrefix = Annotated[str, AfterValidator(_plain_prefix)]


class MqttSettings(Section):
    host: str
    """The broker's name or address."""
    port: int | None = Field(None, ge=1, le=65535)
    """Default: 1883, or 8883 with TLS."""
    username: str | None = None
    """The user to log in as."""
    password: SecretStr | None = None
    """That user's password."""
    tls: bool = False
    """Encrypt the connection and check the broker's certificate."""
    ca_file: Path | None = None
    """The certificate authority to trust instead of the system's."""
    ca_certificate: str | None = Field(None, max_length=100_000)
    """The same as PEM text, in place of a file."""
    cert_file: Path | None = None
    """A client certificate, for a broker that asks for one."""
    key_file: Path | None = None
    """That certificate's key, if it is a file of its own."""
    topic_prefix: TopicPrefix = "edgewatch"
    """The first level of every topic."""
    home_assistant: bool = False
    """Announce each camera to Home Assistant as a device."""
    discovery_prefix: TopicPrefix = "homeassistant"
    """Home Assistant's own discovery prefix."""

    @field_validator("host")
    @classmethod
    def _bare_host(cls, host: str) -> str:
        if not re.fullmatch(r"[\w.:%-]+", host) or host.count(":") == 1:
            raise ValueError("give only the name or address; `port`, `username`, `password` and `tls` have own keys")
        return host

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.password and not self.username:
            raise ValueError("a `password` needs a `username`")
        if (self.ca_file or self.ca_certificate or self.cert_file) and not self.tls:
            raise ValueError("certificates are used only with `tls: true`")
        return self
