"""Running jobs on a Ray cluster, which does all the scheduling. Using it needs the `ray` extra."""

import logging
import socket
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import lru_cache
from importlib.metadata import version
from importlib.util import find_spec
from itertools import islice
from typing import Any, TypeVar
from urllib.parse import urlsplit

from edgewatch.config import InferenceSettings
from edgewatch.errors import EdgewatchError, missing_extra

T = TypeVar("T")

_CONNECT_SECONDS = 5
_FEWEST_JOBS_AHEAD = 16
_GPU_SHARE = 0.25


def on_a_worker(settings: InferenceSettings) -> InferenceSettings:
    """A job keeps to the cores that Ray gave it."""
    return settings.model_copy(update={"ray_address": None, "threads": settings.threads or 1})


def spread(
    settings: InferenceSettings, work: Callable[..., T], jobs: Iterable[tuple[Any, ...]], *, repeatable: bool
) -> Iterator[T]:
    """`work(*job)` for each job, in the order of finishing. A `repeatable` one runs again if its machine is lost."""
    _connect(str(settings.ray_address))
    import ray

    task: Any = ray.remote(_run).options(
        num_cpus=on_a_worker(settings).threads,
        num_gpus=_GPU_SHARE if settings.device in ("cuda", "tensorrt") else 0,
        max_retries=3 if repeatable else 0,
    )
    waiting, release = iter(jobs), version("edgewatch")
    running: list[Any] = []
    while True:
        # Enough to keep every core busy, without holding all the jobs' input in memory.
        ahead = max(_FEWEST_JOBS_AHEAD, 2 * int(ray.cluster_resources().get("CPU", 0)))
        running += [task.remote(release, work, job) for job in islice(waiting, max(0, ahead - len(running)))]
        if not running:
            return
        (finished,), running = ray.wait(running)
        try:
            outcome = ray.get(finished)
        except ray.exceptions.RayError as error:
            cause = getattr(error, "cause", None) or error
            raise EdgewatchError(f"A job on the Ray cluster failed: {cause}") from None
        yield outcome


@lru_cache(2)
def loaded_once(kind: Callable[..., T], *arguments: Hashable) -> T:
    """For a model's `__reduce__`: it travels by name, and a worker keeps it from job to job."""
    return kind(*arguments)


def _run(release: str, work: Callable[..., T], job: tuple[Any, ...]) -> T:
    if (own := version("edgewatch")) != release:
        raise EdgewatchError(f"{socket.gethostname()} has edgewatch {own}, not {release}. Install the same on all.")
    import cv2
    from threadpoolctl import threadpool_limits

    cv2.setNumThreads(1)
    with threadpool_limits(1, "blas"):
        return work(*job)


def _connect(address: str) -> None:
    if not find_spec("ray"):
        raise missing_extra("A Ray cluster", "ray")
    import ray

    if ray.is_initialized():
        return
    try:
        # Ray itself tries for minutes.
        head = urlsplit(f"//{address}")
        socket.create_connection((head.hostname, head.port or 0), _CONNECT_SECONDS).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, RuntimeError, ValueError) as error:
        raise EdgewatchError(
            f"Cannot join the Ray cluster at {address}: {error}. Run this on a machine where `ray start` has been run."
        ) from None
