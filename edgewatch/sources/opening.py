"""From the text that names a source to its samples."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

from pydantic import SecretStr

from edgewatch.config import CameraSettings
from edgewatch.core.types import Sample
from edgewatch.errors import EdgewatchError
from edgewatch.sources.certificates import CERTIFICATES, TLS_PORTS, Trust, authorities_for_ffmpeg, trust_in
from edgewatch.sources.folders import OnSkip
from edgewatch.sources.following import Follower
from edgewatch.sources.link import TIMEOUT_SECONDS, Access, CameraLink, LoginRefusedError
from edgewatch.sources.recordings import count_recordings, read_recordings
from edgewatch.sources.snapshots import read_http
from edgewatch.sources.source import Source, SourceEnded, SourceError
from edgewatch.sources.stream import read_stream
from edgewatch.sources.threaded import ThreadedSource
from edgewatch.sources.urls import CameraUrl, is_url, redact

logger = logging.getLogger(__name__)

_READERS = {"rtsp": read_stream, "rtsps": read_stream, "rtmp": read_stream, "http": read_http, "https": read_http}


def open_source(source: str, *, interval: float, timezone: ZoneInfo, timeout: float = TIMEOUT_SECONDS) -> Source:
    """As `open_camera`, with the default settings."""
    camera = CameraSettings.model_construct(source=SecretStr(source), interval=interval)
    return open_camera(camera, timezone, timeout=timeout)


def open_camera(
    camera: CameraSettings, timezone: ZoneInfo, data_dir: Path | None = None, timeout: float = TIMEOUT_SECONDS
) -> Source:
    """Nothing is opened, and nothing fails, until the first sample is asked for.

    The camera's certificate is remembered in `data_dir`, or without one for as long as a connection lasts.
    A followed folder counts as silent once nothing is written for `offline_after`.
    """
    source = camera.source.get_secret_value()
    if is_url(source):
        url = CameraUrl.parse(source)
        samples = partial(_read_camera, url, camera, data_dir)
        return ThreadedSource(str(url), samples, camera.interval, live=True, timeout=timeout)
    if not camera.follow:
        return ThreadedSource(source, partial(_play_recordings, source, timezone), camera.interval, live=False)
    follower, patience = Follower(_path(source), timezone), max(camera.offline_after, TIMEOUT_SECONDS)
    return ThreadedSource(source, follower.samples, camera.interval, live=False, timeout=patience)


def read_samples(
    source: str, *, interval: float, timezone: ZoneInfo, on_skip: OnSkip | None = None
) -> Iterator[Sample]:
    """Recordings as fast as they can be read, in time order. A camera is read live, until interrupted."""
    if not interval > 0:
        raise EdgewatchError("The interval must be more than 0 seconds.")
    if not is_url(source):
        return read_recordings(_path(source), interval, timezone, on_skip)
    return _follow(open_source(source, interval=interval, timezone=timezone), redact(source), on_skip)


def count_samples(source: str, *, interval: float, timezone: ZoneInfo | None = None) -> int | None:
    """About how many samples `read_samples` will give, for a progress bar. None if that is not known."""
    return None if is_url(source) or not interval > 0 else count_recordings(_path(source), interval)


def _path(source: str) -> Path:
    path = Path(source).expanduser()
    if not source or ("@" in source and not path.exists()):  # Perhaps a mistyped URL, whose password must not show.
        raise EdgewatchError("The source is not a file, a folder or a URL such as rtsp://user:password@host/path.")
    return path


def _read_camera(url: CameraUrl, camera: CameraSettings, data_dir: Path | None, link: CameraLink) -> Iterator[Sample]:
    if url.scheme not in _READERS:
        raise SourceError(f"a camera's URL must begin with one of {', '.join(f'{name}://' for name in _READERS)}")
    if url.has_bad_port:
        raise SourceError("what follows the colon is no port number. A login needs an @: user:password@host")
    with ExitStack() as stack:

        @cache
        def trust(server: CameraUrl) -> Trust:
            if not camera.check_certificate:
                return Trust()
            if server.scheme not in TLS_PORTS:
                return Trust(authorities_for_ffmpeg())  # In case FFmpeg meets a redirect that nobody else did.
            folder = data_dir or Path(stack.enter_context(TemporaryDirectory()))
            return trust_in(server, folder / CERTIFICATES, link.timeout)

        for password in url.passwords:
            try:
                yield from _READERS[url.scheme](Access(url, password, trust, camera.hardware_decoder), link)
                return
            except LoginRefusedError:
                if password == url.passwords[-1]:
                    raise


def _play_recordings(source: str, timezone: ZoneInfo, link: CameraLink) -> Iterator[Sample]:
    due = time.monotonic()
    for sample in read_recordings(_path(source), link.interval, timezone, _log_skip):
        if not link.wait_until(due):
            return
        due = max(due, time.monotonic() - link.interval) + link.interval
        yield replace(sample, received=time.monotonic())


def _log_skip(file: str, why: str) -> None:
    logger.warning("Skipped %s: it %s", file, why)


def _follow(camera: Source, name: str, on_skip: OnSkip | None) -> Iterator[Sample]:
    """A camera that has never answered is an error. One that drops out is waited for."""
    answered = False
    with asyncio.Runner() as runner:
        try:
            while True:
                try:
                    yield runner.run(camera.next_sample())
                    answered = True
                except SourceEnded:
                    return
                except SourceError as error:
                    if not answered:
                        raise
                    if on_skip:
                        on_skip(name, str(error).removeprefix(f"{name}: "))
                    time.sleep(error.retry_after)
        finally:
            runner.run(camera.close())
