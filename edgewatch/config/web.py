"""The HTTP server."""

from pydantic import Field

from edgewatch.config.base import Section


class WebSettings(Section):
    host: str = "127.0.0.1"
    """The address to listen on. `0.0.0.0` opens the pages to the network."""
    port: int = Field(8600, ge=0, le=65535)
    """The port of the pages, the API and `/metrics`."""
    public_url: str | None = None
    """Where people reach the pages, including a reverse proxy's sub-path. Alerts link there."""
