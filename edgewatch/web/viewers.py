"""The WebRTC connections of those who watch live. With none, nothing here runs."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from time import monotonic

from aiortc import RTCConfiguration, RTCPeerConnection, RTCRtpSender, RTCSessionDescription
from aiortc.exceptions import OperationError

from edgewatch.core.types import LiveCamera
from edgewatch.errors import EdgewatchError
from edgewatch.web.passthrough import PassthroughTrack

MOST_VIEWERS = 16
_PATIENCE_SECONDS = 15
_CHECK_LOGIN_SECONDS = 5


class Viewers:
    def __init__(self) -> None:
        self._connections: set[RTCPeerConnection] = set()
        self._tasks: set[asyncio.Task[None]] = set()

    def __len__(self) -> int:
        return len(self._connections)

    async def answer(self, camera: LiveCamera, offer: str, still_allowed: Callable[[], Awaitable[bool]]) -> str:
        """The SDP answer. Video then flows until the viewer leaves, or `still_allowed` says no."""
        if len(self) >= MOST_VIEWERS:
            raise EdgewatchError(f"{MOST_VIEWERS} viewers are watching video already.")
        # With no list, aiortc would ask a public STUN server.
        connection = RTCPeerConnection(RTCConfiguration(iceServers=[]))
        self._connections.add(connection)
        try:
            track = await _negotiate(connection, offer)
        except BaseException:
            await self._drop(connection)
            raise
        task = asyncio.create_task(self._serve(connection, track, camera, still_allowed))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return connection.localDescription.sdp

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _serve(
        self,
        connection: RTCPeerConnection,
        track: PassthroughTrack,
        camera: LiveCamera,
        still_allowed: Callable[[], Awaitable[bool]],
    ) -> None:
        changed = asyncio.Event()
        connection.on("connectionstatechange", changed.set)
        track.on("ended", changed.set)

        async def wait_for_change(seconds: float) -> None:
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), seconds)
            changed.clear()

        def is_alive() -> bool:
            heard = monotonic() - track.last_packet_time < _PATIENCE_SECONDS
            return heard and track.readyState == "live" and connection.connectionState not in ("closed", "failed")

        try:
            while is_alive() and connection.connectionState != "connected":
                await wait_for_change(1)
            with camera.tap(track.offer):
                while is_alive() and await still_allowed():
                    await wait_for_change(_CHECK_LOGIN_SECONDS)
        finally:
            track.stop()
            await self._drop(connection)

    async def _drop(self, connection: RTCPeerConnection) -> None:
        await connection.close()
        self._connections.discard(connection)


async def _negotiate(connection: RTCPeerConnection, offer: str) -> PassthroughTrack:
    if re.findall(r"^m=(\w+)", offer, re.MULTILINE) != ["video"]:
        raise EdgewatchError("The offer must ask for one video track and nothing else.")
    track = PassthroughTrack()
    codecs = RTCRtpSender.getCapabilities("video").codecs
    transceiver = connection.addTransceiver(track, "sendonly")
    transceiver.setCodecPreferences([codec for codec in codecs if codec.mimeType in ("video/H264", "video/rtx")])
    # The browser's own checks reveal its address, so nothing is ever sent to an address that a caller merely names.
    without_addresses = re.sub(r"^\s*a=(candidate|end-of-candidates).*\n?", "", offer, flags=re.MULTILINE)
    try:
        await connection.setRemoteDescription(RTCSessionDescription(without_addresses, "offer"))
        await connection.setLocalDescription(await connection.createAnswer())
    except (OperationError, ValueError, AssertionError, LookupError, TypeError, AttributeError) as error:
        raise EdgewatchError(f"The offer is not one for H.264 video: {error}") from None
    return track
