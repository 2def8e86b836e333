"""A source whose blocking work runs on a thread of its own, so that no camera waits for another."""

import asyncio
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import monotonic

from edgewatch.core.types import Packet, Sample
from edgewatch.errors import EdgewatchError
from edgewatch.sources.key_frames import NewestSample
from edgewatch.sources.link import TIMEOUT_SECONDS, CameraLink, silence
from edgewatch.sources.source import SourceEnded, SourceError
from edgewatch.sources.urls import redact

_LONGEST_BACK_OFF_SECONDS = 30.0
_LONGEST_LOGIN_BACK_OFF_SECONDS = 3600.0
_KEY_FRAME_PATIENCE = 6
"""Time-outs to wait for a clean picture, while video arrives, before saying so."""


class _ReaderThread(threading.Thread):
    """Runs one connection, and holds its newest sample and how it ended."""

    def __init__(self, samples: Callable[[CameraLink], Iterator[Sample]], link: CameraLink, lossless: bool) -> None:
        # FFmpeg cannot be interrupted inside a read, so a stalled thread must not hold the process up.
        super().__init__(name="camera", daemon=True)
        self.link, self._samples, self._lossless = link, samples, lossless
        self._loop = asyncio.get_running_loop()
        self.changed = asyncio.Event()
        self.taken = threading.Event()
        self.newest: list[Sample] = []
        self.dropped = 0
        self.outcome: Exception | None = None

    def run(self) -> None:
        outcome: Exception = SourceEnded()
        try:
            for sample in self._samples(self.link):
                with suppress(IndexError):
                    self.newest.pop()
                    self.dropped += 1
                self.taken.clear()
                self.newest.append(sample)
                self._notify()
                while self._lossless and not self.taken.wait(0.5) and not self.link.stopped.is_set():
                    pass
                if self.link.stopped.is_set():
                    break
        except EdgewatchError as error:
            outcome = SourceError(str(error), getattr(error, "retry_after", 0.0))
        except Exception as error:  # Cameras send anything. The text may quote the URL, so it is redacted.
            outcome = SourceError(redact(f"{type(error).__name__}: {error}"))
        self.outcome = outcome
        self._notify()

    def _notify(self) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self.changed.set)


class ThreadedSource:
    """A source that connects, and connects again, on a thread of its own."""

    simulated = False

    def __init__(
        self,
        name: str,
        samples: Callable[[CameraLink], Iterator[Sample]],
        interval: float,
        *,
        live: bool,
        timeout: float = TIMEOUT_SECONDS,
    ) -> None:
        """A `live` source drops what is not asked for in time. Any other waits."""
        self._name, self._samples, self._interval, self._live, self._timeout = name, samples, interval, live, timeout
        self._taps: list[Callable[[Packet], None]] = []
        self._reader: _ReaderThread | None = None
        self._given = NewestSample()
        self._failures = 0
        self._stuck = False
        self._closed = False
        self.dropped = 0

    async def next_sample(self) -> Sample:
        if self._closed:
            raise SourceEnded
        if self._reader is None:
            link = CameraLink(self._interval, self._taps, self._timeout, interruptible=self._stuck)
            self._reader = _ReaderThread(self._samples, link, lossless=not self._live)
            self._reader.start()
        reader, asked = self._reader, monotonic()
        self._given.finish()
        while not self._closed:
            reader.changed.clear()
            outcome = reader.outcome
            with suppress(IndexError):
                sample = reader.newest.pop()
                reader.taken.set()
                self.dropped, reader.dropped = self.dropped + reader.dropped, 0
                self._failures, self._stuck = 0, False
                self._given.replace(sample)
                return sample
            if isinstance(outcome, SourceError):
                raise self._give_up(reader, outcome)
            if outcome:
                raise outcome
            if self._live:
                self._check_progress(reader, asked)
            with suppress(TimeoutError):
                async with asyncio.timeout(self._timeout / 2):
                    await reader.changed.wait()
        raise SourceEnded

    def _check_progress(self, reader: _ReaderThread, asked: float) -> None:
        # The socket's own time-out comes first, unless the camera sends control packets but no video.
        if monotonic() - reader.link.heard > 2.5 * self._timeout:
            self._stuck = True
            raise self._give_up(reader, silence(self._timeout))
        if monotonic() - asked > 2 * self._interval + _KEY_FRAME_PATIENCE * self._timeout:
            # The connection is kept: a new one would only begin the wait again.
            raise SourceError(f"{self._name}: video arrives, but no whole key frame yet. Shorten its I-frame interval.")

    def _give_up(self, reader: _ReaderThread, error: SourceError) -> SourceError:
        reader.link.stopped.set()
        self._reader = None
        growth = 2.0 ** min(self._failures, 10)
        self._failures += 1
        if error.retry_after:
            wait = min(error.retry_after * growth, _LONGEST_LOGIN_BACK_OFF_SECONDS)
        else:  # Spread out, so that the cameras of one recorder do not all come back at once.
            wait = min(growth, _LONGEST_BACK_OFF_SECONDS) * random.uniform(0.8, 1.0)
        return SourceError(f"{self._name}: {str(error).rstrip('.')}." if self._live else str(error), wait)

    @contextmanager
    def tap(self, on_packet: Callable[[Packet], None]) -> Iterator[None]:
        self._taps.append(on_packet)
        try:
            yield
        finally:
            self._taps.remove(on_packet)

    async def close(self) -> None:
        self._closed = True
        if reader := self._reader:
            reader.link.stopped.set()
            reader.taken.set()
            reader.changed.set()
            # A moment for the goodbye, because cameras allow few sessions and hold on to abandoned ones.
            for _ in range(25):
                if reader.is_alive():
                    await asyncio.sleep(0.02)
