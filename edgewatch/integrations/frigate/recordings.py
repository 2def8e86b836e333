"""Frigate keeps the recordings, so an item links to its moment there."""

from datetime import datetime
from urllib.parse import quote

from edgewatch.config import CameraSettings
from edgewatch.config.frigate import FrigateSettings

_BEFORE_SECONDS, _AFTER_SECONDS = 30, 90


def name_in_frigate(name: str, camera: CameraSettings | None) -> str:
    return (camera.frigate_events.camera if camera and camera.frigate_events else None) or name


def recording_url(frigate: FrigateSettings, name: str, camera: CameraSettings, time: datetime) -> str | None:
    """Return the address of the video around that time. A masked camera has none, since Frigate's is not masked."""
    if not (base := frigate.public_url or frigate.timeline_url) or camera.privacy_masks:
        return None
    start, end = int(time.timestamp()) - _BEFORE_SECONDS, int(time.timestamp()) + _AFTER_SECONDS
    return f"{base}/api/{quote(name_in_frigate(name, camera), safe='')}/start/{start}/end/{end}/clip.mp4"
