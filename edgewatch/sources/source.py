"""What the daemon asks of a camera."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

from edgewatch.core.types import Packet, Sample
from edgewatch.errors import EdgewatchError


class SourceError(EdgewatchError):
    """The camera gives no pictures for now. Ask again after `retry_after` seconds."""

    def __init__(self, message: str, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class SourceEnded(Exception):  # noqa: N818 (an end, like StopIteration, is no error)
    """A file or folder has been read to its end, or the source is closed."""


class Source(Protocol):
    """A camera, file or folder that gives samples one at a time."""

    simulated: bool
    dropped: int
    """Samples that were replaced by a newer one before anyone asked for them."""

    async def next_sample(self) -> Sample:
        """The newest sample not yet given. After a `SourceError`, the next call connects again."""

    def tap(self, on_packet: Callable[[Packet], None]) -> AbstractContextManager[None]:
        """Call `on_packet`, from another thread, for each packet while open. Sources without packets never call it."""

    async def close(self) -> None:
        """Returns within a second, whatever the camera does."""
