"""Scoring samples, each on its own, against a fixed reference."""

from collections.abc import Iterable
from itertools import chain
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from edgewatch.analysis.motion.usual import COLUMNS
from edgewatch.analysis.novelty.cells import EmbeddedSample, Grid
from edgewatch.analysis.novelty.parameters import DEFAULTS, NoveltyParameters
from edgewatch.analysis.novelty.reference import Entry
from edgewatch.analysis.novelty.scorer import Scorer
from edgewatch.analysis.novelty.state import NoveltyState
from edgewatch.config import CameraSettings, Settings
from edgewatch.core.geometry import to_pixels
from edgewatch.core.types import Sample, Score
from edgewatch.errors import EdgewatchError
from edgewatch.inference.embedder import Embedder
from edgewatch.runtime.camera.embedding import CameraEmbedder


class FixedReference:
    """The daemon's scorer, given ordinary footage to learn from and then kept as it is."""

    def __init__(
        self,
        samples: Iterable[Sample],
        camera: CameraSettings,
        settings: Settings,
        embedder: Embedder,
        parameters: NoveltyParameters = DEFAULTS,
    ) -> None:
        samples = iter(samples)
        if (first := next(samples, None)) is None:
            raise EdgewatchError("The reference holds no readable image or video.")
        self._embedder = CameraEmbedder.suited_to(first.picture, embedder, camera.crop)
        example = self._embedder.embed(first.time, first.picture)
        rows, columns, _ = example[0].cells.shape
        scorer = self._scorer = Scorer(camera, settings, Grid(rows, columns, camera.crop), NoveltyState(), parameters)
        if not scorer.watched.any():
            raise EdgewatchError("The ignored areas cover the whole picture.")
        movers_of = WeakKeyDictionary[EmbeddedSample, NDArray[np.float64]]()
        for sample in chain([first], samples):
            embedded, vectors = example if sample is first else self._embedder.embed(sample.time, sample.picture)
            embedded.picture = None
            if movers := self._embedder.movers(sample, parameters.motion):
                measured = scorer.measure(embedded, vectors, movers, scorer.not_close_to(sample.time))
                scorer.learn_motion(measured)
                movers_of[embedded] = measured.movers
            scorer.reference.add(Entry(embedded))
            scorer.grow_older(sample.time)
        scorer.calibrate(np.concatenate([np.empty((0, COLUMNS)), *movers_of.values()]))

    def score(self, sample: Sample) -> Score:
        movers = self._embedder.movers(sample, self._scorer.parameters.motion)
        measured = self._scorer.measure(*self._embedder.embed(sample.time, sample.picture), movers)
        return measured.gauge.score(measured.distances)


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
