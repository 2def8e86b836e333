"""OWL-ViT as a finder of typed words, with scores that mean the same for every word.

Its raw scores do not: a real cone can score as low as a forklift that is not there. What tells them apart is whether
the word describes the box better than the names of common things do, and whether that holds in a close-up.
"""

import threading
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edgewatch.config.inference import InferenceSettings
from edgewatch.core.geometry import box_areas, intersections, iou
from edgewatch.core.types import Box, Detections, Floats, Picture, Pixels
from edgewatch.errors import EdgewatchError
from edgewatch.inference.close_ups import MOST_CLOSE_UPS, CloseUps, gains_from_close_up
from edgewatch.inference.graphs.builder import BOXES, IMAGE
from edgewatch.inference.graphs.owlvit import EMBEDDINGS, LOGIT_SCALES, LOGIT_SHIFTS, PATCH, SIDE
from edgewatch.inference.joined import together
from edgewatch.inference.layouts import sigmoid
from edgewatch.inference.merging import suppress_duplicates
from edgewatch.inference.phrases import unreliability, word_problem
from edgewatch.inference.sessions import Session
from edgewatch.inference.synonyms import plain
from edgewatch.inference.text_encoder import TextEncoder
from edgewatch.inference.towers import IMAGE_TOWER, ModelStatus, towers
from edgewatch.inference.vocabulary import COMMON_THINGS

WORD_MODEL = "owlvit-base"
LOWEST_CONFIDENCE = 0.1

_PHRASINGS = ("{}", "a photo of a {}", "a photo of the small {}.")
_SAME_MEANING = 0.95
"""A common thing whose name is closer than this to the word is no rival of it."""
_SAME_OBJECT_IOU, _SAME_IN_CLOSE_UP_IOU = 0.4, 0.3
_LOWEST_LOGIT, _LOWEST_MARGIN = -4.0, -1.5
_MOST_TOKENS = 3
"""The tokenizer has one or two pieces for an English word, and more for a foreign or misspelt one."""


@dataclass(frozen=True)
class Calibration:
    """The weights that turn what is known of a box into the log-odds that it shows the word."""

    logit: float = 0.65
    margin: float = 1.3
    """For how far the logit is above that of the best rival."""
    behind_best: float = -0.7
    """For how far the logit is below that of the word's best box in the picture."""
    overlap: float = -0.8
    """For the share of it that lies in a better box, or the share of a better box that lies in it."""
    bias: float = 2.0


@dataclass(frozen=True, eq=False)
class PictureFeatures:
    """What the image tower made of a picture, for any word. There is one row a patch."""

    picture: Picture | None
    xyxy: Floats
    embeddings: Floats
    shifts: Floats
    scales: Floats

    def logits(self, vectors: Floats) -> Floats:
        return (self.embeddings @ vectors.T + self.shifts) * self.scales


@dataclass(frozen=True, eq=False)
class Query:
    word: str
    vector: Floats
    rivals: Floats | None
    """The vectors of the common things that the word does not mean. A query from a drawn box has none."""
    note: str | None = None
    """Why the word is unreliable."""

    def evidence(self, seen: PictureFeatures) -> Floats:
        """(patches, 2): the word's logit, and its margin over the best rival."""
        assert self.rivals is not None
        logits = seen.logits(self.vector[None])[:, 0]
        return np.c_[logits, logits - seen.logits(self.rivals).max(axis=1)]


class WordModel:
    """Thread-safe."""

    calibration = Calibration()

    def __init__(self, folder: Path, settings: InferenceSettings) -> None:
        self._text = TextEncoder(WORD_MODEL, folder.joinpath, settings, folder / "phrases")
        self._common_things = self._vectors(COMMON_THINGS, remember=True)
        self._image_tower = Session(WORD_MODEL, folder / IMAGE_TOWER, settings)

    def see(self, picture: Picture) -> PictureFeatures:
        scale = SIDE // PATCH / max(picture.size_wh)
        width, height = (PATCH * max(1, round(side * scale)) for side in picture.size_wh)
        return self._run(picture.bgr((width, height)), picture)

    def query(self, word: str) -> Query:
        return self.queries([word])[0]

    def queries(self, words: Sequence[str]) -> list[Query]:
        if problem := next(filter(None, map(word_problem, words)), None):
            raise EdgewatchError(problem)
        parts = [part for word in words for part in plain(word).split()]
        unknown = {part for part in parts if self._text.count_tokens(part) > _MOST_TOKENS}
        vectors = self._vectors([plain(word) for word in words], remember=False)
        differs = _unit(vectors) @ _unit(self._common_things).T < _SAME_MEANING
        return [
            Query(
                word,
                vector,
                self._common_things[rivals],
                unreliability(word, [p for p in plain(word).split() if p in unknown]),
            )
            for word, vector, rivals in zip(words, vectors, differs, strict=True)
        ]

    def query_like(self, seen: PictureFeatures, box: Box, name: str) -> Query:
        """A query for things like the one in `box`. Their confidence is a likeness, which ranks but is not calibrated."""
        overlap = iou(seen.xyxy, box)[:, 0]
        objectness = seen.logits(self._common_things).max(axis=1)
        patch = np.where(overlap >= 0.7 * overlap.max(), objectness, -np.inf).argmax()
        return Query(name, _unit(seen.embeddings[patch] - seen.embeddings.mean(axis=0)), None)

    def find(self, seen: PictureFeatures, *queries: Query) -> Detections:
        """Boxes from `LOWEST_CONFIDENCE` up, the most confident first. From 0.5 they count."""
        words = [query for query in queries if query.rivals is not None]
        found = [
            self._scored(query.word, *boxes) for query, boxes in zip(words, self.candidates(seen, words), strict=True)
        ]
        return together(*found, *(_look_alikes(seen, query) for query in queries if query.rivals is None))

    def candidates(self, seen: PictureFeatures, queries: Sequence[Query]) -> list[tuple[Floats, Floats]]:
        """For each word, its plausible boxes and their evidence, which for small ones is the mean of two looks."""
        found = [_candidates(seen, query) for query in queries]
        small = [
            (evidence[row] @ (self.calibration.logit, self.calibration.margin), number, row)
            for number, (xyxy, evidence) in enumerate(found)
            for row in np.flatnonzero(gains_from_close_up(xyxy, seen.picture.size_wh))
        ]
        chosen = [(number, row) for odds, number, row in sorted(small, reverse=True)[:MOST_CLOSE_UPS] if odds > -3.2]
        if not chosen:
            return found
        close_ups = CloseUps(seen.picture, np.array([found[number][0][row] for number, row in chosen]))
        close = self._run(close_ups.sheet, None)
        again = {number: queries[number].evidence(close) for number in {number for number, _ in chosen}}
        for cell, (number, row) in enumerate(chosen):
            (xyxy, evidence), boxes = found[number], close_ups.in_picture(close.xyxy, cell)
            same = iou(boxes, xyxy[row])[:, 0] >= _SAME_IN_CLOSE_UP_IOU
            patch = np.where(same, again[number][:, 0], -np.inf).argmax()
            if same[patch]:
                xyxy[row] = boxes[patch].clip(0, 1)
            evidence[row] = (evidence[row] + (again[number][patch] if same[patch] else (-6, -2))) / 2
        return found

    def _scored(self, word: str, xyxy: Floats, evidence: Floats) -> Detections:
        weights = self.calibration
        table = calibration_inputs(xyxy, evidence)
        odds = table @ (weights.logit, weights.margin, weights.behind_best, weights.overlap) + weights.bias
        return suppress_duplicates(
            Detections(xyxy, sigmoid(odds)[:, None], (word,)), LOWEST_CONFIDENCE, _SAME_OBJECT_IOU
        )

    def _run(self, image: Pixels, picture: Picture | None) -> PictureFeatures:
        outputs = {name: values[0] for name, values in self._image_tower.run({IMAGE: image[None]}).items()}
        xyxy = (outputs[BOXES] * SIDE / np.float32(image.shape[1::-1] * 2)).clip(0, 1)
        return PictureFeatures(picture, xyxy, outputs[EMBEDDINGS], outputs[LOGIT_SHIFTS], outputs[LOGIT_SCALES])

    def _vectors(self, names: Sequence[str], remember: bool) -> Floats:
        """The mean of each name's phrasings. It is not scaled to length 1, so its logit is the mean of theirs."""
        phrases = [phrasing.format(name) for name in names for phrasing in _PHRASINGS]
        return self._text.embed(phrases, remember).reshape(len(names), len(_PHRASINGS), -1).mean(axis=1)


def calibration_inputs(xyxy: Floats, evidence: Floats) -> Floats:
    """(boxes, 4), in the order of `Calibration`'s weights."""
    logits, areas = evidence[:, 0], np.maximum(box_areas(xyxy), 1e-9)
    shared = intersections(xyxy, xyxy) / np.minimum(areas[:, None], areas)
    overlap = (shared * (logits > logits[:, None])).max(axis=1, initial=0)
    return np.c_[evidence, logits.max(initial=-np.inf) - logits, overlap]


def _candidates(seen: PictureFeatures, query: Query) -> tuple[Floats, Floats]:
    evidence = query.evidence(seen)
    # The patches' numbers ride along as track ids.
    patches = Detections(seen.xyxy, sigmoid(evidence[:, :1]), (query.word,))
    best = suppress_duplicates(patches, float(sigmoid(np.float32(_LOWEST_LOGIT))), _SAME_OBJECT_IOU)
    rows = iou(best.xyxy, seen.xyxy).argmax(axis=1)
    rows = rows[evidence[rows, 1] >= _LOWEST_MARGIN]
    return seen.xyxy[rows], evidence[rows]


def _look_alikes(seen: PictureFeatures, query: Query) -> Detections:
    likeness = _unit(seen.embeddings - seen.embeddings.mean(axis=0)) @ query.vector
    return suppress_duplicates(Detections(seen.xyxy, likeness[:, None], (query.word,)), LOWEST_CONFIDENCE, 0.2)


def _unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


_in_use: weakref.WeakValueDictionary[InferenceSettings, WordModel] = weakref.WeakValueDictionary()
_loading = threading.Lock()


def word_model_status(settings: InferenceSettings) -> ModelStatus:
    """Returns at once, and starts the download if it is needed."""
    return towers(WORD_MODEL, settings).prepare_in_background()


def load_word_model(settings: InferenceSettings) -> WordModel:
    """The model that all its users in this process share, until the last lets go. It blocks during the download."""
    folder = towers(WORD_MODEL, settings).folder()
    with _loading:
        if (model := _in_use.get(settings)) is None:
            model = _in_use[settings] = WordModel(folder, settings)
        return model
