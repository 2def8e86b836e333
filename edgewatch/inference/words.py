"""Detectors for typed words."""

from collections.abc import Mapping, Sequence

import numpy as np

from edgewatch.config.inference import InferenceSettings
from edgewatch.core.types import Detections, Picture
from edgewatch.errors import EdgewatchError
from edgewatch.inference.detector import STOCK_DETECTOR, Detector, SharedPass, load_detector
from edgewatch.inference.joined import narrowed, on_scale, together
from edgewatch.inference.phrases import MOST_WORDS, too_many_words, word_problem
from edgewatch.inference.synonyms import classes_meant, with_synonyms
from edgewatch.inference.word_model import WORD_MODEL, load_word_model, word_model_status

__all__ = ["WordDetector", "detector_for_words", "refused_words", "word_detector", "word_model_status"]


class WordDetector:
    """The word model as one camera uses it. Its classes are the words as typed, less those that are refused."""

    name, confidence_threshold = WORD_MODEL, 0.5

    def __init__(self, settings: InferenceSettings, words: Sequence[str], thresholds: Mapping[str, float]) -> None:
        refused = refused_words(words)
        self.classes = tuple(word for word in dict.fromkeys(words) if word not in refused)
        self._model = load_word_model(settings) if self.classes else None
        self._queries = [self._model.query(word) for word in self.classes] if self._model else []
        self._thresholds = [thresholds.get(word, self.confidence_threshold) for word in self.classes]
        self.notes = refused | {query.word: query.note for query in self._queries if query.note}
        """A sentence for each word that is refused or unreliable."""

    def detect(self, picture: Picture, shared: SharedPass | None = None) -> Detections:
        if not self._model:
            return Detections.empty()
        found = self._model.find(self._model.see(picture), *self._queries)
        by_word = (
            on_scale(narrowed(found, [word], threshold), threshold, self.confidence_threshold)
            for word, threshold in zip(self.classes, np.clip(self._thresholds, 0.01, 0.99).tolist(), strict=True)
        )
        return together(*by_word)


def word_detector(
    settings: InferenceSettings, words: Sequence[str], thresholds: Mapping[str, float] | None = None
) -> WordDetector:
    """Blocks during the download. `thresholds` holds the confidence from which a word counts, where that is not 0.5."""
    return WordDetector(settings, words, thresholds or {})


def refused_words(words: Sequence[str]) -> dict[str, str]:
    """Those of `words` that the word detector does not take, each with the reason. It needs no model."""
    refused = {word: problem for word in words if (problem := word_problem(word))}
    taken = [word for word in dict.fromkeys(words) if word not in refused]
    return refused | {word: too_many_words(word) for word in taken[MOST_WORDS:]}


class CombinedDetector:
    """A first detector for the words that it knows, and the word detector for the rest."""

    def __init__(self, first: Detector | None, words: WordDetector, classes: Sequence[str]) -> None:
        self._parts: list[Detector] = [part for part in (first, words) if part and set(part.classes) & set(classes)]
        self.name, self.confidence_threshold = (
            " + ".join(part.name for part in self._parts),
            self._parts[0].confidence_threshold,
        )
        self.classes, self.notes = tuple(classes), words.notes

    def detect(self, picture: Picture, shared: SharedPass | None = None) -> Detections:
        found = together(
            *(
                on_scale(part.detect(picture, shared), part.confidence_threshold, self.confidence_threshold)
                for part in self._parts
            )
        )
        return narrowed(found, self.classes, self.confidence_threshold)


def detector_for_words(
    settings: InferenceSettings,
    words: Sequence[str],
    first: Detector | None = None,
    thresholds: Mapping[str, float] | None = None,
) -> CombinedDetector:
    """One detector for exactly `words`, all of which it must take. `first` stands in for the stock detector."""
    words = list(dict.fromkeys(words)) or [""]
    others = [word for word in words if not (classes_meant(word, first.classes) if first else classes_meant(word))]
    if refused := refused_words(others):
        raise EdgewatchError(next(iter(refused.values())))
    if first is None and others != words:
        first = load_detector(STOCK_DETECTOR, settings)
    return CombinedDetector(first and with_synonyms(first, words), word_detector(settings, others, thresholds), words)
