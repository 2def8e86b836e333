"""HTTP sources: a snapshot URL is fetched each interval, and anything else is handed on as a stream."""

import logging
from collections.abc import Iterator
from time import monotonic

import httpx

from edgewatch.core.types import Sample
from edgewatch.core.wall_clock import utc_now
from edgewatch.sources.images import picture_from_bytes
from edgewatch.sources.link import Access, Link, refusal, silence
from edgewatch.sources.source import SourceError
from edgewatch.sources.stream import read_stream
from edgewatch.sources.urls import CameraUrl, redact

MAX_SNAPSHOT_BYTES = 64 * 2**20

# At INFO, httpx logs each URL with its query, where some cameras take the password.
logging.getLogger("httpx").setLevel(logging.WARNING)


def read_http(access: Access, link: Link) -> Iterator[Sample]:
    url, password = access.url, access.password
    with httpx.Client(verify=access.trust.httpx, timeout=link.timeout, follow_redirects=True) as client:
        due = monotonic()
        while (data := _fetch(client, url, password, link)) is not None:
            yield Sample(utc_now(), picture_from_bytes(data, "its snapshot"), str(url))
            due = max(due + link.interval, monotonic())
            if not link.wait_until(due):
                return
    yield from read_stream(access, link)


def _fetch(client: httpx.Client, url: CameraUrl, password: str, link: Link) -> bytes | None:
    """The image, or None if the URL gives something else."""
    try:
        with client.stream("GET", url.without_login, headers={"Cache-Control": "no-cache"}) as response:
            if response.is_success:
                return _image_in(response, link)
    except httpx.TimeoutException:
        raise silence(link.timeout) from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise SourceError(f"the connection failed: {redact(str(error))}") from None
    if response.status_code == 401 and url.user is not None and client.auth is None:
        # Waiting for the challenge keeps the password from being sent in the clear to a camera that takes a digest.
        digest = "digest" in response.headers.get("WWW-Authenticate", "").lower()
        client.auth = (httpx.DigestAuth if digest else httpx.BasicAuth)(url.user, password)
        return _fetch(client, url, password, link)
    raise refusal(response.status_code, url.user is not None or "***" in str(url))


def _image_in(response: httpx.Response, link: Link) -> bytes | None:
    kind = response.headers.get("Content-Type", "").lower()
    if kind.startswith("text/html"):
        raise SourceError("this is a web page, not a picture or a stream: check the path and the login")
    if kind.startswith(("multipart/", "video/")):
        return None
    data, deadline = bytearray(), monotonic() + link.timeout
    for chunk in response.iter_bytes():
        data += chunk
        if not kind.startswith("image/") and not data.startswith(b"\xff\xd8"[: len(data)]):
            return None
        if len(data) > MAX_SNAPSHOT_BYTES:
            raise SourceError(f"its snapshot is larger than the limit of {MAX_SNAPSHOT_BYTES >> 20} MB")
        if monotonic() > deadline:
            raise SourceError(f"its snapshot took more than {link.timeout:g} s to arrive")
    return bytes(data)
