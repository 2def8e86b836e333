"""One connection to a camera: what its thread and the event loop share."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from time import monotonic

from edgewatch.core.types import Packet
from edgewatch.sources.certificates import Trust
from edgewatch.sources.source import SourceError
from edgewatch.sources.urls import CameraUrl

TIMEOUT_SECONDS = 10.0
"""How long a camera may stay silent."""
LOGIN_RETRY_SECONDS = 600.0
"""Cameras lock an account after about five failures in half an hour."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Access:
    """How to connect."""

    url: CameraUrl
    password: str = field(repr=False)
    trust: Callable[[CameraUrl], Trust]
    """What to accept from the camera, or from a server that it leads to."""
    hardware_decoder: str | None


@dataclass
class CameraLink:
    """What one connection's thread shares with the event loop."""

    interval: float
    taps: list[Callable[[Packet], None]]
    timeout: float = TIMEOUT_SECONDS
    interruptible: bool = False
    """Bound each read by the clock and not only by the socket's silence, which costs far more."""
    stopped: threading.Event = field(default_factory=threading.Event)
    heard: float = field(default_factory=monotonic)
    """When video last came, or when the present wait for it began."""

    @property
    def timed_out(self) -> bool:
        return monotonic() - self.heard > 0.9 * self.timeout

    def wait_until(self, time: float) -> bool:
        """Pause on purpose. False if the link was stopped meanwhile."""
        self.heard = max(time, monotonic())
        return not self.stopped.wait(max(0.0, time - monotonic()))

    def publish(self, packet: Packet) -> None:
        for on_packet in tuple(self.taps):
            try:
                on_packet(packet)
            except Exception:  # A viewer's fault must not stop the watching.
                logger.exception("A live viewer failed")


class LoginRefusedError(SourceError):
    """The camera answered 401 or 403."""

    def __init__(self, has_login: bool) -> None:
        advice = (
            "refused the user name or password" if has_login else "needs a login: put user:password@ before the host"
        )
        super().__init__(f"the camera {advice}", LOGIN_RETRY_SECONDS)


class NoSuchPathError(SourceError):
    """The server answered 404."""

    def __init__(self) -> None:
        super().__init__(
            "there is nothing at this path (404). A restream, such as Frigate's or go2rtc's, says that while its "
            "camera is down. Otherwise check the part after the host"
        )


def silence(seconds: float) -> SourceError:
    return SourceError(f"the camera sent no video for {seconds:g} s")


def refusal(status: int, has_login: bool) -> SourceError:
    """An HTTP or RTSP status in plain words."""
    if status in (401, 403):
        return LoginRefusedError(has_login)
    if status == 404:
        return NoSuchPathError()
    return SourceError(f"the camera answered with error {status}")
