"""Keeps a camera's strangeness fitted to its reference, a frame at a time, so that no sample waits for it all."""

import zlib
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from edgewatch.analysis.novelty.cells import EmbeddedSample
from edgewatch.analysis.novelty.scorer import NoveltyWatch
from edgewatch.analysis.novelty.strangeness import DECOY_FRAMES
from edgewatch.core.types import Picture
from edgewatch.runtime.camera.embedding import CameraEmbedder

_SAMPLES_A_FRAME = 8


class DecoyRounds:
    def __init__(self, camera: str, embedder: CameraEmbedder, watch: NoveltyWatch) -> None:
        self._embedder, self._watch = embedder, watch
        # Cameras that began together would all take their turn at the same sample.
        self._turn = zlib.crc32(camera.encode()) % _SAMPLES_A_FRAME
        self._frames_tried = 0
        self._decoys: list[NDArray[np.int8]] = []

    def advance(self, picture_of: Callable[[EmbeddedSample], Picture | None]) -> None:
        """Once for each sample."""
        state, number = self._watch.state, self._frames_tried
        is_due = len(state.entries) >= DECOY_FRAMES and state.strangeness.is_stale(state.age_seconds)
        if not is_due or state.samples % _SAMPLES_A_FRAME != self._turn:
            return
        if picture := picture_of(state.entries[number * len(state.entries) // DECOY_FRAMES].sample):
            self._decoys.append(self._embedder.decoy_cells(self._embedder.pixels(picture), seed=number))
        self._frames_tried = (number + 1) % DECOY_FRAMES
        if self._frames_tried == 0 and self._decoys:
            decoys, self._decoys = np.concatenate(self._decoys), []
            state.strangeness.fit(self._watch.reference.typical_cells(), decoys, state.age_seconds)
