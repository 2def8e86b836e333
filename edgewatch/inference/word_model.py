"""Finds typed words: OWL-ViT proposes boxes and looks closer at the small ones, and SigLIP gives a second opinion."""

import threading
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy.special import log_softmax, logsumexp

from edgewatch.config.inference import InferenceSettings
from edgewatch.core.geometry import box_areas, iou
from edgewatch.core.types import Detections, Floats, Picture, Pixels
from edgewatch.errors import EdgewatchError
from edgewatch.inference.close_ups import MOST_CLOSE_UPS, CloseUps, gains_from_close_up, surroundings
from edgewatch.inference.graphs.builder import BOXES, IMAGE
from edgewatch.inference.graphs.owlvit import EMBEDDINGS, LOGIT_SCALES, LOGIT_SHIFTS, PATCH, SIDE
from edgewatch.inference.joined import together
from edgewatch.inference.merging import suppress_duplicates
from edgewatch.inference.phrases import in_other_colours, is_kind_of, singular, unreliability, word_problem
from edgewatch.inference.sessions import Session
from edgewatch.inference.text_encoder import TextEncoder
from edgewatch.inference.text_image import LOGIT_SCALE, load_siglip, siglip_status
from edgewatch.inference.towers import IMAGE_TOWER, ModelStatus, towers
from edgewatch.inference.vocabulary import COMMON_THINGS
from edgewatch.inference.word_scores import Candidates

WORD_MODEL = "owlvit-base"
LOWEST_CONFIDENCE = 0.1

_PHRASINGS = ("{}", "a photo of a {}", "a photo of the small {}.")
_SAME_MEANING = 0.95
"""From this cosine in SigLIP, a common thing is another name for the word, as `pushchair` is for `pram`."""
_SAME_OBJECT_IOU, _SAME_IN_CLOSE_UP_IOU = 0.4, 0.3
_LOWEST_LOGIT, _LOWEST_MARGIN, _LOWEST_HOPE = -4.0, -1.5, -1.5
_GONE_LOGIT, _GONE_MARGIN = -6.0, -2.0
"""What a close-up says of a box that it does not find again."""


@dataclass(frozen=True, eq=False)
class Patches:
    """What the image tower gives for each patch of an image, whatever the word."""

    xyxy: Floats
    embeddings: Floats
    shifts: Floats
    scales: Floats

    def scored(self, query: "Query") -> Candidates:
        logits = (self.embeddings @ query.vectors.T + self.shifts) * self.scales
        own, rivals = logits[:, : query.names].max(axis=1), logits[:, query.names :].max(axis=1)
        return Candidates(self.xyxy, own, own - rivals)


@dataclass(frozen=True, eq=False)
class PictureFeatures:
    picture: Picture
    patches: Patches


@dataclass(frozen=True, eq=False)
class Query:
    word: str
    names: int
    vectors: Floats
    siglip_vectors: Floats
    """Each model's vectors: first those of the word's `names`, and then those of its rivals."""
    note: str | None
    """Why the word is unreliable."""


class WordModel:
    """Thread-safe."""

    def __init__(self, folder: Path, settings: InferenceSettings) -> None:
        self._text = TextEncoder(WORD_MODEL, folder.joinpath, settings, folder / "phrases")
        self._siglip = load_siglip(settings)
        self._common_things = self._vectors(COMMON_THINGS, remember=True)
        self._image_tower = Session(WORD_MODEL, folder / IMAGE_TOWER, settings)

    def see(self, picture: Picture) -> PictureFeatures:
        scale = SIDE // PATCH / max(picture.size_wh)
        width, height = (PATCH * max(1, round(side * scale)) for side in picture.size_wh)
        return PictureFeatures(picture, self._run(picture.bgr((width, height))))

    def query(self, word: str) -> Query:
        if problem := word_problem(word):
            raise EdgewatchError(problem)
        name = singular(word)
        own, common = self._vectors([name, *in_other_colours(name)], remember=False), self._common_things
        broader = np.array([is_kind_of(name, thing) for thing in COMMON_THINGS])
        same = (common[1] @ own[1][0] >= _SAME_MEANING) | [is_kind_of(thing, name) for thing in COMMON_THINGS]
        if broader.any():
            same[:] = False
        vectors, siglip_vectors = (
            np.vstack([typed[:1], things[same], typed[1:], things[~same & ~broader]])
            for typed, things in zip(own, common, strict=True)
        )
        note = unreliability(word, self._text.count_tokens, agreement=float(np.linalg.norm(vectors[0])))
        return Query(word, 1 + int(same.sum()), vectors, siglip_vectors, note)

    def find(self, seen: PictureFeatures, *queries: Query) -> Detections:
        """Boxes from `LOWEST_CONFIDENCE` up, the most confident first. From 0.5 they count."""
        candidates = {query: _plausible(seen.patches.scored(query)) for query in queries}
        self._look_closer(seen.picture, candidates)
        found = []
        for query, boxes in candidates.items():
            confidence = boxes.confidence(seen.picture.size_wh, partial(self._second_opinion, seen.picture, query))
            scored = Detections(boxes.xyxy, confidence[:, None], (query.word,))
            found.append(suppress_duplicates(scored, LOWEST_CONFIDENCE, _SAME_OBJECT_IOU))
        return together(*found)

    def _look_closer(self, picture: Picture, candidates: dict[Query, Candidates]) -> None:
        """The likeliest small boxes get the tighter outline that a close-up gives, and the mean of both scores."""
        small = [
            (hopes[row], query, row)
            for query, boxes in candidates.items()
            for hopes in [boxes.hopes(picture.size_wh)]
            for row in np.flatnonzero(gains_from_close_up(boxes.xyxy, picture.size_wh) & (hopes > _LOWEST_HOPE))
        ]
        chosen = [(query, row) for _, query, row in sorted(small, key=lambda box: -box[0])[:MOST_CLOSE_UPS]]
        if not chosen:
            return
        close_ups = CloseUps(picture, np.array([candidates[query].xyxy[row] for query, row in chosen]))
        patches = self._run(close_ups.sheet)
        close = {query: patches.scored(query) for query in {query for query, _ in chosen}}
        for cell, (query, row) in enumerate(chosen):
            first, again, xyxy = candidates[query], close[query], close_ups.in_picture(patches.xyxy, cell)
            logit, margin = _GONE_LOGIT, _GONE_MARGIN
            if (same := iou(xyxy, first.xyxy[row])[:, 0] >= _SAME_IN_CLOSE_UP_IOU).any():
                patch = np.where(same, again.logits, -np.inf).argmax()
                first.xyxy[row], logit, margin = xyxy[patch], again.logits[patch], again.margins[patch]
            first.logits[row], first.margins[row] = (first.logits[row] + logit) / 2, (first.margins[row] + margin) / 2

    def _second_opinion(self, picture: Picture, query: Query, box: Floats) -> float:
        [vector] = self._siglip.embed_pictures([surroundings(picture, box)])
        return float(logsumexp(log_softmax(LOGIT_SCALE * (query.siglip_vectors @ vector))[: query.names]))

    def _run(self, image: Pixels) -> Patches:
        outputs = {name: values[0] for name, values in self._image_tower.run({IMAGE: image[None]}).items()}
        xyxy = (outputs[BOXES] * SIDE / np.array(image.shape[1::-1] * 2, np.float32)).clip(0, 1)
        return Patches(xyxy, outputs[EMBEDDINGS], outputs[LOGIT_SHIFTS], outputs[LOGIT_SCALES])

    def _vectors(self, names: Sequence[str], remember: bool) -> tuple[Floats, Floats]:
        """OWL-ViT's and SigLIP's. The mean of a name's phrasings is not scaled, so its logit is the mean of theirs."""
        phrased = self._text.embed([phrasing.format(name) for name in names for phrasing in _PHRASINGS], remember)
        captions = self._siglip.embed_phrases([f"a photo of a {name}." for name in names], remember)
        return phrased.reshape(len(names), len(_PHRASINGS), -1).mean(axis=1), captions


def _plausible(patches: Candidates) -> Candidates:
    """The best patch of each object, unless a rival clearly wins it."""
    order = np.argsort(-patches.logits)
    waiting, kept = order[((patches.logits >= _LOWEST_LOGIT) & (box_areas(patches.xyxy) > 0))[order]], []
    while len(waiting):
        best, waiting = waiting[0], waiting[1:]
        if patches.margins[best] >= _LOWEST_MARGIN:
            kept.append(best)
        waiting = waiting[iou(patches.xyxy[best], patches.xyxy[waiting])[0] < _SAME_OBJECT_IOU]
    return Candidates(patches.xyxy[kept], patches.logits[kept], patches.margins[kept])


_in_use: weakref.WeakValueDictionary[InferenceSettings, WordModel] = weakref.WeakValueDictionary()
_loading = threading.Lock()


def word_model_status(settings: InferenceSettings) -> ModelStatus:
    """Returns at once, and starts the downloads that are needed, one after the other."""
    status = towers(WORD_MODEL, settings).prepare_in_background()
    return siglip_status(settings) if status.ready else status


def load_word_model(settings: InferenceSettings) -> WordModel:
    """The model that all its users in this process share, until the last lets go. It blocks during the download."""
    folder = towers(WORD_MODEL, settings).folder()
    with _loading:
        if (model := _in_use.get(settings)) is None:
            model = _in_use[settings] = WordModel(folder, settings)
        return model
