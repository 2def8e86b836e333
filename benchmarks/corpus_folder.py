"""Embedding a folder of 1080p JPEGs: `python -m benchmarks corpus_folder`.

The peer is FiftyOne once `benchmarks.corpus` has installed it, and until then the plain loop.
"""

import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks import corpus_peers
from benchmarks.corpus_peer_jobs import timed
from benchmarks.table import Row
from edgewatch.config import Settings
from edgewatch.corpus.api import open_corpus
from edgewatch.datasets.arrays import unit_rows
from edgewatch.inference.embedder import load_embedder
from edgewatch.sources.images import find_images
from tests.support import needs

IMAGES = 96
SIZES_WH = {"dinov2-small": (294, 168), "resnet18": (304, 160)}
"""What edgewatch scales a 16:9 picture to. The peer gets the same."""


def write_folder(folder: Path) -> None:
    """Real frames, with a sensor's noise, at the quality of a camera's snapshots."""
    noise = np.random.default_rng(0).normal(0, 2, (1080, 1920, 1)).astype(np.int16)
    for number, path in enumerate(islice(find_images(needs.footage("building-site")), 0, 5 * IMAGES, 5)):
        frame = (cv2.resize(cv2.imread(str(path)), (1920, 1080), interpolation=cv2.INTER_CUBIC) + noise).clip(0, 255)
        cv2.imwrite(str(folder / f"{number:03}.jpg"), frame.astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 90])


def ours(folder: Path, name: str) -> tuple[Any, Any]:
    """From the folder's name to cached vectors, with an empty cache. As for the peer, loading the model is left out."""
    with tempfile.TemporaryDirectory() as data_dir:
        corpus, reading = timed(lambda: open_corpus(folder, embedder=name, settings=Settings(data_dir=data_dir)))
        blank = corpus.encoder.prepare(corpus.picture(0))
        assert blank.shape[1::-1] == SIZES_WH[name]
        corpus.encoder.encode([blank])
        vectors, embedding = timed(lambda: corpus.vectors)
    return vectors, reading + embedding


def plain_loop(folder: Path) -> dict[str, Any]:
    answer = {}
    for name, size_wh in SIZES_WH.items():
        embedder = load_embedder(Settings().inference, name)

        def vector(path: Path, embedder=embedder, size_wh=size_wh) -> Any:
            return embedder.vectors([cv2.resize(cv2.imread(str(path)), size_wh, interpolation=cv2.INTER_AREA)])[0]

        vector(folder / "000.jpg")
        answer[name], answer[f"{name} seconds"] = timed(lambda run=vector: list(map(run, find_images(folder))))
    return answer


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        write_folder(folder := Path(scratch))
        if corpus_peers.installed():
            with corpus_peers.fiftyone_database() as environment:
                given = {"folder": scratch, "names": list(SIZES_WH), "sizes_wh": list(SIZES_WH.values())}
                peer, theirs = "FiftyOne", corpus_peers.run_peer("fiftyone_embeddings", environment, **given)
        else:
            peer, theirs = "the plain loop", plain_loop(folder)
        for name in SIZES_WH:
            (vectors, seconds), their_seconds = ours(folder, name), theirs[f"{name} seconds"]
            (wall, cpu), agreement = their_seconds / seconds, (vectors * unit_rows(theirs[name])).sum(axis=1).mean()
            yield Row(
                f"Embedding 1080p JPEGs with {name}, beside {peer}",
                f"{wall:.1f}x ({IMAGES / seconds[0]:.0f} and {IMAGES / their_seconds[0]:.0f} a second), "
                f"{cpu:.1f}x less CPU, cosine {agreement:.3f}",
                "2x",
                bool(wall >= 2),
            )
