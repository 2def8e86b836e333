"""Scoring samples, each on its own, against a fixed reference."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from edgewatch.analysis.novelty.cells import EmbeddedSample, Grid
from edgewatch.analysis.novelty.conditions import Calendar
from edgewatch.analysis.novelty.gauge import watched_cells
from edgewatch.analysis.novelty.reference import Entry, Reference
from edgewatch.analysis.novelty.strangeness import DECOY_FRAMES
from edgewatch.analysis.novelty.threshold import fixed_gauge
from edgewatch.config import CameraSettings, Settings
from edgewatch.core.geometry import to_pixels
from edgewatch.core.types import Pixels, Sample, Score
from edgewatch.errors import EdgewatchError
from edgewatch.inference.embedder import Embedder
from edgewatch.runtime.camera.embedding import CameraEmbedder


class FixedReference:
    def __init__(
        self, samples: Iterable[Sample], camera: CameraSettings, settings: Settings, embedder: Embedder
    ) -> None:
        samples = iter(samples)
        if (first := next(samples, None)) is None:
            raise EdgewatchError("The reference holds no readable image or video.")
        self._embedder = CameraEmbedder.suited_to(first.picture, embedder, camera.crop)
        embedded = (self._embedder.embed(sample.time, sample.picture)[0] for sample in chain([first], samples))
        example = next(embedded)
        rows, columns, _ = example.cells.shape
        grid = Grid(rows, columns, camera.crop)
        self._watched = watched_cells(grid, camera.unwatched)
        if not self._watched.any():
            raise EdgewatchError("The ignored areas cover the whole picture.")
        self._reference = Reference([], Calendar(settings, camera.indoor), grid)
        backdrops, decoys = self._fill(chain([example], embedded)), None
        if len(backdrops) == DECOY_FRAMES:
            decoys = np.concatenate([self._embedder.decoy_cells(pixels, seed) for seed, pixels in enumerate(backdrops)])
            self._reference.strangeness.fit(self._reference.typical_cells(), decoys)
        self._gauge = fixed_gauge(self._reference, grid, self._watched, decoys)

    def score(self, sample: Sample) -> Score:
        embedded, vectors = self._embedder.embed(sample.time, sample.picture)
        neighbours = self._reference.neighbours(embedded, lambda _: True)
        assert neighbours is not None
        return self._gauge.score(neighbours.distances(embedded, vectors, self._watched))

    def _fill(self, samples: Iterable[EmbeddedSample]) -> list[Pixels]:
        """Gives a random few of the pictures, without holding the rest."""
        kept: dict[int, Pixels] = {}
        rng = np.random.default_rng(0)
        for number, sample in enumerate(samples):
            assert sample.picture is not None
            if (slot := number if number < DECOY_FRAMES else int(rng.integers(number + 1))) < DECOY_FRAMES:
                kept[slot] = self._embedder.pixels(sample.picture)
            sample.picture = None
            self._reference.add(Entry(sample))
        return list(kept.values())


def scan_row(sample: Sample, score: Score) -> dict[str, Any]:
    boxes = to_pixels([region.xyxy for region in score.regions], sample.picture.size_wh).round().astype(int).tolist()
    return {
        "source": sample.source,
        "time": sample.time.isoformat(),
        "distance": score.distance,
        "threshold": score.threshold,
        "novelty": score.novelty,
        "far": score.far,
        "regions": [
            {"xyxy": box, "novelty": round(region.novelty, 3)} for box, region in zip(boxes, score.regions, strict=True)
        ],
    }
