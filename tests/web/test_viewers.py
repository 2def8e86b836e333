import asyncio
import re
from contextlib import asynccontextmanager, contextmanager

import httpx
import pytest
from aiortc import RTCConfiguration, RTCPeerConnection, RTCSessionDescription

from edgewatch.web import viewers
from tests.support.browser import served
from tests.support.processes import wait_until
from tests.support.review import api_token


class Camera:
    taps = 0

    @contextmanager
    def tap(self, on_packet):
        self.taps += 1
        try:
            yield
        finally:
            self.taps -= 1


@pytest.fixture
def camera():
    return Camera()


@pytest.fixture
def api(store, camera, monkeypatch):
    monkeypatch.setattr(viewers, "_CHECK_LOGIN_SECONDS", 0.05)
    # Silence must not be what ends a connection here.
    monkeypatch.setattr(viewers, "_PATIENCE_SECONDS", 600)
    headers = {"Authorization": f"Bearer {api_token(store)}"}
    with (
        served(store, {"yard": camera}) as url,
        httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as client,
    ):
        yield client


@asynccontextmanager
async def viewer(api):
    connection = RTCPeerConnection(RTCConfiguration(iceServers=[]))
    connection.addTransceiver("video", "recvonly")
    try:
        await connection.setLocalDescription(await connection.createOffer())
        answer = api.post("/api/cameras/yard/webrtc", json={"sdp": connection.localDescription.sdp}).json()["sdp"]
        assert set(re.findall(r" typ (\w+)", answer)) == {"host"}
        await connection.setRemoteDescription(RTCSessionDescription(answer, "answer"))
        yield connection
    finally:
        await connection.close()


@pytest.mark.parametrize("ending", ["the viewer leaves", "the login is reset"])
def test_packets_are_tapped_only_while_somebody_may_and_does_watch(api, camera, ending):
    async def watch():
        async with viewer(api) as connection:
            await asyncio.to_thread(wait_until, lambda: camera.taps == 1, "the tap to open")
            if ending == "the viewer leaves":
                await connection.close()
            else:
                api.post("/api/users/admin/reset").raise_for_status()
            await asyncio.to_thread(wait_until, lambda: camera.taps == 0, "the tap to close")

    asyncio.run(watch())


@pytest.mark.parametrize(
    "sdp", ["", "m=audio 9 UDP/TLS/RTP/SAVPF 0", "v=0\r\nm=video", "m=video 9 UDP/TLS/RTP/SAVPF 96"]
)
def test_a_bad_offer_is_refused(api, camera, sdp):
    answer = api.post("/api/cameras/yard/webrtc", json={"sdp": sdp})
    assert (answer.status_code, camera.taps) == (400, 0) and "offer" in answer.json()["detail"]
