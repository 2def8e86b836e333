"""Asking an ONVIF camera or recorder for its streams."""

import asyncio
import os
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from edgewatch.cameras.editing import with_login
from edgewatch.errors import EdgewatchError
from edgewatch.sources.urls import is_url

_ANSWER_SECONDS = 20
_MOST_PROFILES = 128
_ENOUGH_WIDTH = 640
_RTSP = {"Stream": "RTP-Unicast", "Transport": {"Protocol": "RTSP"}}


@dataclass(frozen=True)
class OnvifStream:
    """One of a device's media profiles."""

    name: str
    source: str = field(repr=False)
    """Its URL, with the login."""
    size_wh: tuple[int, int]
    encoding: str
    channel: str
    """Streams of one channel show the same view. A recorder has a channel for each camera."""
    recommended: bool = False


async def list_streams(address: str, username: str, password: str) -> list[OnvifStream]:
    """`address` is a host, with a port or a scheme where those are not HTTP's. One stream a channel is recommended."""
    # These take half a second and tens of megabytes to import.
    from aiohttp import ClientError
    from onvif import ONVIFCamera, ONVIFError  # type: ignore[import-untyped]
    from zeep.exceptions import Error as SoapError

    base, port = _split(address)
    # The library deletes the proxy's variables, which downloads still need.
    proxies = {name: os.environ[name] for name in ("http_proxy", "https_proxy") if name in os.environ}
    device = ONVIFCamera(base, port, username, password, no_cache=True, adjust_time=True)
    os.environ.update(proxies)
    where = f"{base.partition('://')[2]}:{port}"
    try:
        async with asyncio.timeout(_ANSWER_SECONDS):
            streams = await _ask(device, username, password)
    except (TimeoutError, OSError, ClientError):
        raise EdgewatchError(f"Nothing answers at {where}. Check the address, and the camera's ONVIF port.") from None
    except (ONVIFError, SoapError, AttributeError, ValueError) as error:
        said = " ".join(map(str, [error, getattr(error, "status_code", ""), *(getattr(error, "subcodes", None) or [])]))
        if "auth" in said.lower() or "401" in said:
            advice = "refused the user name or password. Some cameras need an ONVIF user of its own."
        else:
            advice = "does not answer as an ONVIF camera. Turn ONVIF on in its settings, or add it by its URL."
        raise EdgewatchError(f"{where} {advice}") from None
    finally:
        await device.close()
    if not streams:
        raise EdgewatchError(f"{where} offers no video stream over ONVIF. Add it by its URL.")
    best = {stream.channel: stream for stream in sorted(streams, key=_cost, reverse=True)}
    return [replace(stream, recommended=best[stream.channel] is stream) for stream in streams]


async def _ask(device: Any, username: str, password: str) -> list[OnvifStream]:
    await device.update_xaddrs()
    media, streams = await device.create_media_service(), []
    for profile in (await media.GetProfiles())[:_MOST_PROFILES]:
        if not (video := profile.VideoEncoderConfiguration):
            continue
        url = (await media.GetStreamUri({"StreamSetup": _RTSP, "ProfileToken": profile.token})).Uri
        if is_url(url):
            size_wh = video.Resolution.Width, video.Resolution.Height
            channel = getattr(profile.VideoSourceConfiguration, "SourceToken", "")
            source = with_login(url, username, password)
            streams.append(OnvifStream(profile.Name or profile.token, source, size_wh, video.Encoding or "", channel))
    return streams


def _cost(stream: OnvifStream) -> tuple[bool, bool, int]:
    """Least for the smallest stream that is wide enough and not Motion JPEG, and failing that for the largest."""
    width = max(stream.size_wh)
    return width < _ENOUGH_WIDTH, stream.encoding == "JPEG", abs(width - _ENOUGH_WIDTH)


def _split(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(address.strip() if "://" in address else f"http://{address.strip()}")
        if parts.scheme in ("http", "https") and parts.hostname and "@" not in parts.netloc:
            host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
            return f"{parts.scheme}://{host}", parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        pass
    raise EdgewatchError("Give the camera's address, such as 192.168.1.20 or 192.168.1.20:8000.")
