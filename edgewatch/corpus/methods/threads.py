"""Matrix work spread over the cores."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import faiss
from threadpoolctl import threadpool_limits

ExploreJob = TypeVar("ExploreJob")
Result = TypeVar("Result")


def on_all_cores(work: Callable[[ExploreJob], Result], jobs: Iterable[ExploreJob]) -> list[Result]:
    """NumPy and FAISS each bring a thread pool, and the two fight when calls alternate, so both are held to one."""
    pool = ThreadPoolExecutor(faiss.omp_get_max_threads(), initializer=faiss.omp_set_num_threads, initargs=(1,))
    with threadpool_limits(1, user_api="blas"):
        try:
            return list(pool.map(work, jobs))
        finally:
            pool.shutdown(cancel_futures=True)


def blocks(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
