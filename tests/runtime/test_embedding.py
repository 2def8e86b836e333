import asyncio

import numpy as np
import pytest

from edgewatch.runtime.embedding import EmbeddingQueue


class Echo:
    device = "cuda"

    def __init__(self):
        self.batches = []

    def embed(self, images):
        self.batches.append(numbers := [int(image.max()) for image in images])
        if 13 in numbers:
            raise RuntimeError("out of memory")
        return [{"number": number} for number in numbers]


def ask_at_once(*requests):
    """Each request is a picture's value, its side, and whether it is urgent."""

    async def main():
        queue = EmbeddingQueue(embedder, lambda stage, seconds: None)
        asking = [queue.embed(np.full((side, side, 3), n), urgent=urgent) for n, side, urgent in requests]
        answers = asyncio.gather(*asking, return_exceptions=True)
        while sum(map(len, embedder.batches)) < len(requests):
            await queue.run_batch()
        return await answers

    embedder = Echo()
    return asyncio.run(main()), embedder.batches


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
