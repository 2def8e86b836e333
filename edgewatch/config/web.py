"""The HTTP server."""

from urllib.parse import urlsplit

from pydantic import Field, field_validator

from edgewatch.config.base import Section


class WebSettings(Section):
    host: str = "127.0.0.1"
    """The address to listen on. `0.0.0.0` opens the pages to the network."""
    port: int = Field(8600, ge=0, le=65535)
    """The port of the pages, the API and `/metrics`."""
    public_url: str | None = None
    """Where people reach the pages, including a reverse proxy's sub-path. Alerts link there."""

    @field_validator("public_url")
    @classmethod
    def _whole_address(cls, url: str | None) -> str | None:
        if not url:
            return None
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or parts.fragment:
            raise ValueError("write the whole address, such as https://example.org/edgewatch")
        return parts.geturl().rstrip("/")

    def base_url(self, port: int | None = None) -> str:
        """The address to print and link to, with no closing slash. `port` is the one in use where the setting is 0."""
        host = "127.0.0.1" if self.host in ("0.0.0.0", "::") else self.host
        return self.public_url or f"http://{f'[{host}]' if ':' in host else host}:{port or self.port}"
