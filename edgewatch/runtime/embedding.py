"""The embedder's queue is shared by all cameras.

A camera waits for its answer before it takes another sample, so the queue holds at most one picture a camera, and no
camera can crowd out another. Under overload each source drops its older samples, and counts them.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from time import monotonic

from edgewatch.config.inference import InferenceSettings
from edgewatch.core.machine import usable_cores
from edgewatch.core.types import FeatureMaps, Pixels
from edgewatch.errors import EdgewatchError
from edgewatch.inference.embedder import Embedder, load_embedder

TimeStage = Callable[[str, float], None]
"""Is told how many seconds a stage took."""

_HEAD_START_SECONDS = 5.0
"""A camera with a rule goes ahead of those that have waited less than this, so the others are never starved."""
_STOPPING = "edgewatch is stopping."


def load_cameras_embedder(settings: InferenceSettings) -> Embedder:
    """Load it for one thread a picture. Cameras side by side cost less than one picture shared between cores."""
    return load_embedder(settings.model_copy(update={"threads": 1}))


@dataclass(frozen=True, eq=False)
class _Request:
    image: Pixels
    asked: float
    urgent: bool
    to_run: Future[list["_Request"] | None] = field(default_factory=Future)
    """The rest of the batch that its own thread is to run, or None if another thread runs it.

    A request that referred to itself would keep its answer until Python next collects garbage.
    """
    answer: Future[FeatureMaps] = field(default_factory=Future)


class EmbeddingQueue:
    """It has no thread. The first camera of each batch runs that batch on its own."""

    def __init__(self, embedder: Embedder, time_stage: TimeStage, threads: int | None = None) -> None:
        """On a CPU it embeds `threads` pictures at once, by default one for each core."""
        self._embedder, self._time_stage = embedder, time_stage
        # On a CPU a batch is no cheaper, and its first picture waits for its last.
        self._free_runs, self.batch_size = (threads or usable_cores(), 1) if embedder.device == "cpu" else (1, 16)
        self._lock = threading.Lock()
        self._waiting: list[_Request] = []
        self._is_closed = False

    def embed(self, image: Pixels, *, urgent: bool) -> FeatureMaps:
        request = _Request(image, monotonic(), urgent)
        with self._lock:
            if self._is_closed:
                raise EdgewatchError(_STOPPING)
            self._waiting.append(request)
            self._start_next_batch()
        if (others := request.to_run.result()) is not None:
            try:
                self._run([request, *others])
            finally:
                with self._lock:
                    self._free_runs += 1
                    self._start_next_batch()
        return request.answer.result()

    def close(self) -> None:
        """Refuse the pictures that still wait, so that a stop need not wait for a turn of every camera."""
        with self._lock:
            refused, self._waiting, self._is_closed = self._waiting, [], True
        for request in refused:
            request.answer.set_exception(EdgewatchError(_STOPPING))
            request.to_run.set_result(None)

    def _start_next_batch(self) -> None:
        if not (self._waiting and self._free_runs):
            return
        self._free_runs -= 1
        self._waiting.sort(key=lambda request: request.asked - _HEAD_START_SECONDS * request.urgent)
        batch = [one for one in self._waiting if one.image.shape == self._waiting[0].image.shape][: self.batch_size]
        self._waiting = [request for request in self._waiting if request not in batch]
        for request in batch:
            request.to_run.set_result(batch[1:] if request is batch[0] else None)

    def _run(self, batch: list[_Request]) -> None:
        started = monotonic()
        try:
            answers = self._embedder.embed([request.image for request in batch])
        except Exception as error:
            for request in batch:
                request.answer.set_exception(error)
            return
        for request, maps in zip(batch, answers, strict=True):
            request.answer.set_result(maps)
            self._time_stage("queue", started - request.asked)
            self._time_stage("embed", monotonic() - started)
