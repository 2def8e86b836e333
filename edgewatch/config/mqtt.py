"""The MQTT broker."""

from pathlib import Path

from pydantic import Field, SecretStr

from edgewatch.config.base import Section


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
    topic_prefix: str = "edgewatch"
    """The first level of every topic."""
