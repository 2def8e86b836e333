"""Plurals and plain synonyms of a detector's classes, answered by that detector under the user's own word."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from edgewatch.core.types import Detections, Picture
from edgewatch.inference.coco import COCO_CLASSES
from edgewatch.inference.detector import FLOOR_OF_THRESHOLD, Detector, SharedPass

_SYNONYMS = {
    "person": "human, human being, pedestrian, someone, somebody, anyone, anybody",
    "bicycle": "bike, cycle, pushbike, push bike",
    "car": "automobile, auto, motorcar, motor car",
    "motorcycle": "motorbike, motor bike, motor cycle",
    "airplane": "aeroplane, plane, aircraft",
    "bus": "coach",
    "truck": "lorry, hgv",
    "boat": "ship, vessel",
    "traffic light": "traffic signal, stoplight",
    "fire hydrant": "hydrant",
    "cat": "kitten",
    "dog": "puppy",
    "horse": "pony",
    "cow": "cattle",
    "backpack": "rucksack, back pack",
    "handbag": "purse, hand bag",
    "tie": "necktie",
    "suitcase": "luggage",
    "skis": "ski",
    "sports ball": "ball",
    "tennis racket": "tennis racquet",
    "cup": "mug",
    "donut": "doughnut",
    "couch": "sofa, settee",
    "potted plant": "pot plant, houseplant",
    "dining table": "table",
    "tv": "television",
    "remote": "remote control",
    "mouse": "computer mouse",
    "cell phone": "phone, cellphone, mobile phone, smartphone",
    "refrigerator": "fridge",
    "hair drier": "hair dryer, hairdryer",
}
_GROUPS = {
    "vehicle": ("car", "truck", "bus", "motorcycle"),
    "animal": ("bird", "cat", "dog", "horse", "sheep", "cow", "elephant", "bear", "zebra", "giraffe"),
    "bag": ("backpack", "handbag", "suitcase"),
}
_MEANINGS = {word: (name,) for name, words in _SYNONYMS.items() for word in words.split(", ")} | _GROUPS
_IRREGULAR = {"people": "person", "knives": "knife", "busses": "bus"}
_PLURAL_ENDINGS = ((r"s$", ""), (r"(?<=[sxzho])es$", ""), (r"ies$", "y"))


def plain(word: str) -> str:
    """The word in lower case, with single spaces and no article: `A  Traffic_Cone` is `traffic cone`."""
    spaced = " ".join(re.split(r"[\s_-]+", unicodedata.normalize("NFKC", word).casefold())).strip(" .\"'")
    return re.sub(r"^(an?|the) ", "", spaced)


def classes_meant(word: str, classes: Sequence[str] = COCO_CLASSES) -> tuple[str, ...]:
    """Those of `classes` that the word stands for, which is none if it is a word for something else."""
    if word in classes:
        return (word,)
    word, spelt = plain(word), {plain(name): name for name in classes}
    forms = [word, _IRREGULAR.get(word, word), *(re.sub(ending, stem, word) for ending, stem in _PLURAL_ENDINGS)]
    for meaning in [*((form,) for form in forms), *(_MEANINGS.get(form, ()) for form in forms)]:
        if meant := tuple(spelt[name] for name in meaning if name in spelt):
            return meant
    return ()


class Synonyms:
    """Renames classes to the `words` that mean them. Where two words mean one class, each gets the box."""

    def __init__(self, classes: Sequence[str], words: Sequence[str]) -> None:
        # A box has one label, so words that share a class go in different layers.
        self._layers: list[dict[str, tuple[str, ...]]] = [{}]
        for word in sorted(dict.fromkeys(words), key=lambda word: word not in classes):
            if meant := classes_meant(word, classes):
                free = [layer for layer in self._layers if set(meant).isdisjoint(sum(layer.values(), ()))]
                if free:
                    free[0][word] = meant
                else:
                    self._layers.append({word: meant})
        renamed = {name for layer in self._layers for meant in layer.values() for name in meant}
        self._layers[0] |= {name: (name,) for name in classes if name not in renamed}
        self.classes = tuple(word for layer in self._layers for word in layer)

    def rename(self, found: Detections, floor: float) -> Detections:
        """Boxes whose words all score under `floor` are left out."""
        scores = np.zeros((len(self._layers), len(found), len(self.classes)), np.float32)
        for table, layer in zip(scores, self._layers, strict=True):
            for word, meant in layer.items():
                columns = [found.classes.index(name) for name in meant if name in found.classes]
                table[:, self.classes.index(word)] = found.scores[:, columns].sum(axis=1).clip(max=1)
        ids = found.track_ids and (*found.track_ids, *[None] * len(found) * (len(self._layers) - 1))
        boxes = np.tile(found.xyxy, (len(self._layers), 1))
        renamed = Detections(boxes, scores.reshape(len(boxes), len(self.classes)), self.classes, ids)
        renamed = renamed[renamed.confidence >= floor]
        return renamed[np.argsort(-renamed.confidence, kind="stable")]


class _SynonymDetector:
    def __init__(self, detector: Detector, synonyms: Synonyms) -> None:
        self.name, self.confidence_threshold, self.classes = (
            detector.name,
            detector.confidence_threshold,
            synonyms.classes,
        )
        self._detector, self._synonyms = detector, synonyms

    def detect(self, picture: Picture, shared: SharedPass | None = None) -> Detections:
        return self._synonyms.rename(
            self._detector.detect(picture, shared), self.confidence_threshold * FLOOR_OF_THRESHOLD
        )


def with_synonyms(detector: Detector, words: Sequence[str]) -> Detector:
    """The detector, with each of `words` that means one of its classes as a class of its own."""
    synonyms = Synonyms(detector.classes, words)
    return detector if set(synonyms.classes) == set(detector.classes) else _SynonymDetector(detector, synonyms)
