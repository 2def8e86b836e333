"""Whether Frigate is really looking at one camera. Times are on the monotonic clock."""

import math
from dataclasses import dataclass, field

from edgewatch.integrations.frigate.objects import TrackedObjects

_RELAPSE_SECONDS = 60
_STEADY_SECONDS = 30
"""Longer than Frigate's watchdog waits for a frame before it gives up on a stream."""


@dataclass
class CameraState:
    """What Frigate has last said of a camera. Not thread-safe."""

    objects: TrackedObjects = field(default_factory=TrackedObjects)
    switched_off: set[str] = field(default_factory=set)
    """`enabled`, `detect` or both."""
    status: str = "online"
    has_frames: bool = True
    _online_since: float = -math.inf
    _is_flapping: bool = False

    def hear_status(self, status: str, now: float) -> None:
        # While a camera is unreachable, Frigate says online after each restart of its stream, and then offline again.
        if self.status == "online" and status == "offline":
            self._is_flapping = now - self._online_since < _RELAPSE_SECONDS
        elif self.status != "online" and status == "online":
            self._online_since = now
        self.status = status

    def hear_object(self) -> None:
        """Only a camera that gives frames has news of an object."""
        self.has_frames, self._is_flapping = True, False

    def problem(self, now: float) -> str | None:
        if "enabled" in self.switched_off or self.status == "disabled":
            return "The camera is turned off in Frigate."
        if "detect" in self.switched_off:
            return "Detection is turned off in Frigate."
        is_unsteady = self._is_flapping and now - self._online_since < _STEADY_SECONDS
        if self.status == "offline" or is_unsteady or not self.has_frames:
            return "Frigate gets no pictures from this camera."
        return None
