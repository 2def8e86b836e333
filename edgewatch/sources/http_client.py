"""Fetching from a camera over HTTP, with the certificate of every server on the way checked."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from time import monotonic

import httpx

from edgewatch.sources.link import Access, CameraLink, refusal, silence
from edgewatch.sources.source import SourceError
from edgewatch.sources.urls import CameraUrl, redact

MAX_DOWNLOAD_BYTES = 64 * 2**20

# At INFO, httpx logs each URL with its query, where some cameras take the password.
logging.getLogger("httpx").setLevel(logging.WARNING)


class _CheckedTransport(httpx.BaseTransport):
    """Redirects and playlists lead to other servers, and each is held to a certificate of its own."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._clients: dict[tuple[str, bytes], httpx.Client] = {}

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        origin = request.url.scheme, request.url.netloc
        if origin not in self._clients:
            trust = self._access.trust(CameraUrl(request.url.scheme, request.url.netloc.decode()))
            self._clients[origin] = httpx.Client(verify=trust.httpx)  # A client, unlike a transport, heeds proxies.
        return self._clients[origin].send(request, stream=True)

    def close(self) -> None:
        for client in self._clients.values():
            client.close()


class CameraClient(httpx.Client):
    """Answers the camera's login challenge, and gives that login to no other server."""

    def __init__(self, access: Access, link: CameraLink) -> None:
        super().__init__(transport=_CheckedTransport(access), timeout=link.timeout, follow_redirects=True)
        self._access, self._link = access, link
        self._login: httpx.Auth | None = None

    @contextmanager
    def fetching(self, url: str, headers: Mapping[str, str] | None = None) -> Iterator[httpx.Response]:
        """A successful answer, whose body is still unread. Anything else is a `SourceError`."""
        camera, headers = self._access.url, {"Cache-Control": "no-cache", **(headers or {})}
        try:
            while True:
                login = self._login if self._is_camera(httpx.URL(url)) else None
                with self.stream("GET", url, headers=headers, auth=login) as response:
                    if response.is_success:
                        yield response
                        return
                if response.status_code != 401 or camera.user is None or login or not self._is_camera(response.url):
                    raise refusal(response.status_code, camera.user is not None or "***" in str(camera))
                # Waiting for the challenge keeps the password out of the clear where the camera takes a digest.
                digest = "digest" in response.headers.get("WWW-Authenticate", "").lower()
                self._login = (httpx.DigestAuth if digest else httpx.BasicAuth)(camera.user, self._access.password)
                url = str(response.url)
        except httpx.TimeoutException:
            raise silence(self._link.timeout) from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise SourceError(f"the connection failed: {redact(str(error))}") from None

    def body(self, start: bytes, chunks: Iterator[bytes], what: str) -> bytes:
        """The rest of an answer, within the limits of size and time."""
        data, deadline = bytearray(start), monotonic() + self._link.timeout
        for chunk in chunks:
            data += chunk
            if len(data) > MAX_DOWNLOAD_BYTES:
                raise SourceError(f"its {what} is larger than the limit of {MAX_DOWNLOAD_BYTES >> 20} MB")
            if monotonic() > deadline:
                raise SourceError(f"its {what} took more than {self._link.timeout:g} s to arrive")
        return bytes(data)

    def access_to(self, url: httpx.URL) -> Access:
        """How to reach the address that the camera's own has led to."""
        user = self._access.url.user if self._is_camera(url) else None
        address = url.netloc.decode() + url.raw_path.decode()
        return replace(self._access, url=CameraUrl(url.scheme, address, user))

    def _is_camera(self, url: httpx.URL) -> bool:
        """The camera's own address, or its host over HTTPS where that was plain HTTP."""
        own = httpx.URL(self._access.url.without_login)
        is_same = (url.scheme, url.port) == (own.scheme, own.port)
        return url.host == own.host and (is_same or (own.scheme, url.scheme) == ("http", "https"))
