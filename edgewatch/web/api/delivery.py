"""What the routes of the broker and of the notifications share."""

from enum import Enum
from typing import Annotated

from fastapi import Depends, Request

from edgewatch.integrations.service import Integrations
from edgewatch.web.api.shapes import Shape

CONNECTS_OUT: list[str | Enum] = ["Connects out"]
"""The tag of the routes that contact, or make the daemon contact, an address that they are given."""


async def _running(request: Request) -> Integrations | None:
    return getattr(request.app.state, "integrations", None)


Running = Annotated[Integrations | None, Depends(_running)]
"""The daemon's senders. `edgewatch web` has none."""


class Delivery(Shape):
    revision: int | None
    """None where the config file sets it, so that it cannot be changed here."""
    waiting: int | None
    """Events that wait for it. None where this server watches no cameras."""
    problem: str | None


class Tried(Shape):
    detail: str
