"""The embedder's queue, which all cameras share.

A camera waits for its answer before it takes another sample, so the queue holds at most one picture a camera, and no
camera can crowd out another. Under overload each source drops its older samples, and counts them.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic

from edgewatch.core.types import FeatureMaps, Pixels
from edgewatch.inference.embedder import Embedder

_HEAD_START_SECONDS = 5.0
"""A camera with a rule goes ahead of those that have waited less than this, so the others are never starved."""


@dataclass(frozen=True, eq=False)
class _Request:
    image: Pixels
    asked: float
    urgent: bool
    answer: asyncio.Future[FeatureMaps]


class EmbeddingQueue:
    def __init__(self, embedder: Embedder, time_stage: Callable[[str, float], None]) -> None:
        self._embedder, self._time_stage = embedder, time_stage
        # On a CPU a large batch is no cheaper, and its first picture waits for its last.
        self._batch_size = 2 if embedder.device == "cpu" else 16
        self._waiting: list[_Request] = []
        self._has_work = asyncio.Event()

    async def embed(self, image: Pixels, *, urgent: bool) -> FeatureMaps:
        request = _Request(image, monotonic(), urgent, asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        self._has_work.set()
        return await request.answer

    async def run_batch(self) -> None:
        await self._has_work.wait()
        self._waiting.sort(key=lambda request: request.asked - _HEAD_START_SECONDS * request.urgent)
        shape = self._waiting[0].image.shape
        batch = [request for request in self._waiting if request.image.shape == shape][: self._batch_size]
        self._waiting = [request for request in self._waiting if request not in batch]
        if not self._waiting:
            self._has_work.clear()
        started = monotonic()
        try:
            answers = await asyncio.to_thread(self._embedder.embed, [request.image for request in batch])
        except Exception as error:
            for request in batch:
                if not request.answer.done():
                    request.answer.set_exception(error)
            return
        for request, maps in zip(batch, answers, strict=True):
            self._time_stage("queue", started - request.asked)
            self._time_stage("embed", monotonic() - started)
            if not request.answer.done():
                request.answer.set_result(maps)
