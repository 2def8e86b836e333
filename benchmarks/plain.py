"""The baseline: one camera as a competent engineer would first watch it. It prints a line for each sample.

`python -m benchmarks.plain URL JOB`, where the job is `ingest`, `novelty` or `detection`.
"""

import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import onnxruntime
from safetensors.numpy import load

from benchmarks.cameras import INTERVAL
from edgewatch.inference.builtin import BUILT_INS, built_in_graph, read_weights
from edgewatch.inference.graphs.builder import IMAGE, subgraph
from edgewatch.inference.graphs.resnet import build_resnet

INGEST_WH, NOVELTY_WH, DETECTOR_WH = (640, 360), (448, 256), (672, 384)
_REFERENCE_FRAMES, _NEAREST_FRAMES = 192, 8


def samples(url: str) -> Iterator[np.ndarray]:
    capture, due = cv2.VideoCapture(url), None
    while capture.grab():
        if time.monotonic() >= (due := due or time.monotonic()):
            due += INTERVAL
            yield capture.retrieve()[1]


def model(graph: bytes, size_wh: tuple[int, int]) -> Callable[[np.ndarray], list[np.ndarray]]:
    # One thread, which is the cheapest in CPU time: the default pool spins while it waits.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    return lambda image: session.run(None, {IMAGE: cv2.resize(image, size_wh, interpolation=cv2.INTER_AREA)[None]})


class PatchSearch:
    """Each cell's distance to the nearest cell of the most alike reference frames."""

    def __init__(self) -> None:
        resnet = build_resnet(load(read_weights(BUILT_INS["resnet18"], None)))
        self._embed = model(subgraph(resnet, ["stage2", "stage3"]).SerializeToString(), NOVELTY_WH)
        # The search takes as long whatever the reference holds.
        cells = self._cells(np.zeros((2, 2, 3), np.uint8))
        self._reference = np.tile(cells, (_REFERENCE_FRAMES, 1, 1))
        self._means = self._reference.mean(axis=1)

    def __call__(self, image: np.ndarray) -> float:
        cells = self._cells(image)
        nearest = self._reference[np.argsort(self._means @ cells.mean(axis=0))[-_NEAREST_FRAMES:]]
        distances = 1 - (cells @ nearest.reshape(-1, cells.shape[1]).T).max(axis=1)
        return float(np.sort(distances)[-3:].mean())

    def _cells(self, image: np.ndarray) -> np.ndarray:
        [fine], [coarse] = self._embed(image)
        pooled = cv2.resize(fine, coarse.shape[1::-1], interpolation=cv2.INTER_AREA)
        cells = np.concatenate([pooled, coarse], axis=2).reshape(coarse[..., 0].size, -1)
        return cells / np.linalg.norm(cells, axis=1, keepdims=True)


def main(url: str, job: str) -> None:
    steps = [lambda image: cv2.resize(image, INGEST_WH, interpolation=cv2.INTER_AREA)]
    if job != "ingest":
        steps = [PatchSearch()]
    if job == "detection":
        steps.append(model(built_in_graph(BUILT_INS["detr-resnet-50"], None), DETECTOR_WH))

    def work(image: np.ndarray) -> None:
        for step in steps:
            step(image)
        print(flush=True)

    # Beside the reading, or the server would drop packets while a model runs.
    with ThreadPoolExecutor(1) as worker:
        for image in samples(url):
            worker.submit(work, image)


if __name__ == "__main__":
    main(*sys.argv[1:])
