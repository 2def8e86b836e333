"""HTTP sources: a snapshot URL is fetched each interval, and anything else is handed on as a stream."""

import io
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from time import monotonic

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from edgewatch.core.types import Sample
from edgewatch.core.wall_clock import utc_now
from edgewatch.sources.http_client import CameraClient
from edgewatch.sources.images import picture_from_bytes
from edgewatch.sources.link import Access, CameraLink, NoSuchPathError
from edgewatch.sources.source import SourceError
from edgewatch.sources.stream import read_stream

_JPEG_START, _PLAYLIST_START = b"\xff\xd8", b"#EXTM3U"


def read_http(access: Access, link: CameraLink) -> Iterator[Sample]:
    name, due = str(access.url), monotonic()
    with CameraClient(access, link) as client:
        while True:
            with client.fetching(access.url.without_login) as response:
                kind, chunks, start = response.headers.get("Content-Type", "").lower(), response.iter_bytes(), b""
                if kind.startswith("text/html"):
                    raise SourceError("this is a web page, not a picture or a stream: check the path and the login")
                while len(start) < len(_PLAYLIST_START) and (chunk := next(chunks, None)):
                    start += chunk
                is_image = kind.startswith("image/") or start.startswith(_JPEG_START)
                if not is_image or kind.startswith(("multipart/", "video/")):
                    break
                data = client.body(start, chunks, "snapshot")
            yield Sample(utc_now(), picture_from_bytes(data, "its snapshot"), name)
            due = max(due + link.interval, monotonic())
            if not link.wait_until(due):
                return
        # FFmpeg checks no certificate of a playlist's parts, so it is not left to fetch them.
        fetch = partial(_playlist_part, client) if start.startswith(_PLAYLIST_START) else None
        for sample in read_stream(client.access_to(response.url), link, fetch):
            yield replace(sample, source=name)


def _playlist_part(client: CameraClient, url: str, _flags: int, options: dict[str, str]) -> io.BytesIO:
    """A playlist, segment or key, as FFmpeg's HLS reader asks for it."""
    headers = {}
    if "end_offset" in options:
        headers["Range"] = f"bytes={options.get('offset', 0)}-{int(options['end_offset']) - 1}"
    try:
        with client.fetching(url.removeprefix("crypto+"), headers) as response:
            data = client.body(b"", response.iter_bytes(), "segment")
    except NoSuchPathError:  # A live playlist's oldest segment may be gone already.
        return io.BytesIO()
    if data and url.startswith("crypto+"):
        cipher = Cipher(algorithms.AES(bytes.fromhex(options["key"])), modes.CBC(bytes.fromhex(options["iv"])))
        padded = cipher.decryptor().update(data)
        data = padded[: -padded[-1]]
    return io.BytesIO(data)
