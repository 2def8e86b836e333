import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from edgewatch.errors import EdgewatchError
from edgewatch.runtime.embedding import EmbeddingQueue
from tests.support.processes import wait_until


class Echo:
    device = "cuda"

    def __init__(self):
        self.batches, self.is_free = [], threading.Event()

    def embed(self, images):
        self.batches.append(numbers := [int(image.max()) for image in images])
        assert self.is_free.wait(60)
        if 13 in numbers:
            raise RuntimeError("out of memory")
        return [{"number": number} for number in numbers]


def ask_at_once(*requests):
    """Each request is a picture's value, its side, and whether it is urgent."""
    queue = EmbeddingQueue(embedder := Echo(), lambda stage, seconds: None)
    with ThreadPoolExecutor(8) as cameras:
        cameras.submit(queue.embed, np.zeros((1, 1, 3)), urgent=False)
        wait_until(lambda: embedder.batches, "the embedder to be busy")
        answers = []
        for number, side, urgent in requests:
            answers.append(cameras.submit(queue.embed, np.full((side, side, 3), number), urgent=urgent))
            wait_until(lambda: len(queue._waiting) == len(answers), "the request")
        embedder.is_free.set()
    return [answer.exception() or answer.result() for answer in answers], embedder.batches[1:]


@pytest.mark.parametrize(
    ("requests", "expected"),
    [
        ([(1, 8, False), (2, 4, False), (3, 8, False)], [[1, 3], [2]]),
        ([(1, 8, False), (2, 4, False), (3, 2, True)], [[3], [1], [2]]),
    ],
)
def test_cameras_of_one_size_share_a_batch_in_order_of_asking_with_rules_first(requests, expected):
    assert ask_at_once(*requests) == ([{"number": n} for n, _, _ in requests], expected)


def test_a_batch_that_fails_fails_only_its_own_cameras():
    (failed, served), _ = ask_at_once((13, 8, False), (2, 4, False))
    assert isinstance(failed, RuntimeError) and served == {"number": 2}


def test_closing_refuses_those_that_wait_and_lets_the_running_batch_end():
    queue, image = EmbeddingQueue(embedder := Echo(), lambda stage, seconds: None), np.ones((1, 1, 3))
    with ThreadPoolExecutor(2) as cameras:
        running = cameras.submit(queue.embed, image, urgent=False)
        wait_until(lambda: embedder.batches, "the embedder to be busy")
        waiting = cameras.submit(queue.embed, image, urgent=False)
        wait_until(lambda: queue._waiting, "the request")
        queue.close()
        assert isinstance(waiting.exception(60), EdgewatchError)
        embedder.is_free.set()
    assert running.result() == {"number": 1}
    with pytest.raises(EdgewatchError, match="stopping"):
        queue.embed(image, urgent=False)


def test_a_cpu_embeds_one_picture_on_each_of_its_threads():
    embedder = Echo()
    embedder.device = "cpu"
    queue = EmbeddingQueue(embedder, lambda stage, seconds: None, threads=2)
    with ThreadPoolExecutor(4) as cameras:
        answers = [cameras.submit(queue.embed, np.full((2, 2, 3), number), urgent=False) for number in range(4)]
        wait_until(lambda: len(embedder.batches) == len(queue._waiting) == 2, "two to run and two to wait")
        embedder.is_free.set()
    assert [answer.result() for answer in answers] == [{"number": number} for number in range(4)]
    assert sorted(embedder.batches) == [[0], [1], [2], [3]]


def test_a_picture_is_freed_without_a_search_for_garbage():
    queue, image = EmbeddingQueue(embedder := Echo(), lambda stage, seconds: None), np.ones((1, 1, 3))
    embedder.is_free.set()
    watched = weakref.ref(image)
    gc.disable()
    try:
        queue.embed(image, urgent=False)
        del image
        assert watched() is None
    finally:
        gc.enable()
