"""Running a detector over a set's pictures."""

import json
from collections.abc import Callable
from pathlib import Path

from edgewatch.core.types import Detections
from edgewatch.corpus.cache import file_stamp
from edgewatch.corpus.corpus import Corpus
from edgewatch.corpus.stored import DetectorChoice
from edgewatch.errors import EdgewatchError
from edgewatch.inference.detector import STOCK_DETECTOR, Detector, load_detector
from edgewatch.inference.synonyms import with_synonyms

CameraDetector = Callable[[str], Detector]
"""Loads a camera's live model, given the camera's name."""


def predict(corpus: Corpus, choice: DetectorChoice, camera_detector: CameraDetector | None = None) -> None:
    """Makes a detector's boxes the set's predictions. Each picture's are cached, so an interrupted run resumes."""
    corpus.need_pictures("A detector")
    entries, detector = corpus.entries, _load(corpus, choice, camera_detector)
    card = file_stamp(Path(choice.card)) if choice.card else ""
    models = "boxes 1", choice.model_dump_json(), card, detector.name, *detector.classes
    answers = corpus.detect_each(
        range(len(corpus)), models, "Detecting", lambda picture: json.dumps(detector.detect(picture).to_rows()).encode()
    )
    found = (Detections.from_rows(json.loads(answer)) for answer in answers)
    corpus.set_predictions([entries.within_checked(row, boxes) for row, boxes in enumerate(found)], choice)


def _load(corpus: Corpus, choice: DetectorChoice, camera_detector: CameraDetector | None) -> Detector:
    if bool(choice.words) + bool(choice.camera) + bool(choice.card) > 1:
        raise EdgewatchError("Choose one source of predictions: words, a camera's model or a model card.")
    if choice.words:
        from edgewatch.inference.words import detector_for_words

        return detector_for_words(corpus.settings.inference, choice.words)
    if not choice.camera:
        detector: Detector = load_detector(choice.card or STOCK_DETECTOR, corpus.settings.inference)
    elif camera_detector:
        detector = camera_detector(choice.camera)
    else:
        raise EdgewatchError("A camera's model needs `camera_detector`, a function that loads it.")
    # The labels may say `Person` or `lorry` where the detector says `person` or `truck`.
    return with_synonyms(detector, corpus.entries.box_classes)
