"""Gathering the boxes that the word model and the stock detector propose for a set's classes."""

import io
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from edgewatch.config import InferenceSettings
from edgewatch.core.geometry import box_areas, intersections, iou
from edgewatch.core.types import Detections, Floats, Picture
from edgewatch.corpus.corpus import Corpus
from edgewatch.corpus.methods.proposals import Proposals
from edgewatch.inference.detector import STOCK_DETECTOR, load_detector
from edgewatch.inference.joined import with_classes
from edgewatch.inference.synonyms import classes_meant
from edgewatch.inference.word_model import WORD_MODEL, Patches, Query, load_word_model

_PATCHES_A_WORD, _LOWEST_LOGIT = 12, -6.0
_LOWEST_STOCK_SCORE = 0.1
_EMBEDDING_DIMS = 128


def propose(corpus: Corpus, words: Sequence[str], rows: Sequence[int]) -> list[Proposals]:
    """The proposals for some rows. The models are loaded only for pictures whose proposals are not cached."""
    proposer = cache(lambda: _load_proposer(corpus.settings.inference, words))
    kind = "proposals 1", WORD_MODEL, STOCK_DETECTOR, *words
    found = corpus.detect_each(rows, kind, "Proposing boxes", lambda picture: _packed(proposer()(picture)))
    return [_unpacked(packed) for packed in found]


def proposals_of(patches: Patches, queries: Sequence[Query], stock: Detections) -> Proposals:
    """One picture's proposals, from what the two models made of it."""
    named = np.array([with_classes(stock, classes_meant(query.word)).scores.sum(axis=1) for query in queries])
    # The stock detector outlines a thing that it has no name for too, and calls a forklift a truck.
    unnamed = stock.confidence * (named.max(axis=0) < _LOWEST_STOCK_SCORE)
    by_word = [
        _for_word(number, patches, query, stock.xyxy, scores.clip(max=1) if classes_meant(query.word) else unnamed)
        for number, (query, scores) in enumerate(zip(queries, named, strict=True))
    ]
    return Proposals.joined(by_word)


def _for_word(number: int, patches: Patches, query: Query, stock_xyxy: Floats, stock_scores: Floats) -> Proposals:
    scored = patches.scored(query)
    best = np.argsort(-scored.logits)[:_PATCHES_A_WORD]
    best = best[scored.logits[best] > _LOWEST_LOGIT]
    of_stock = stock_xyxy[stock_scores > _LOWEST_STOCK_SCORE]
    # The word model's say on a stock box is that of a patch with a high score and much the same box.
    alike = (scored.logits + 4 * np.log(iou(of_stock, patches.xyxy) + 1e-6)).argmax(axis=1)
    xyxy, patch = np.vstack([patches.xyxy[best], of_stock]), np.concatenate([best, alike])

    logits, areas, with_stock = scored.logits[patch], box_areas(xyxy).clip(1e-6), iou(xyxy, stock_xyxy)
    evidence = {
        "word's logit": logits,
        "margin over rivals": scored.margins[patch],
        "behind the best patch": scored.logits.max() - logits,
        "fit to its patch": iou(xyxy, patches.xyxy[patch]).diagonal(),
        "is a stock box": np.arange(len(xyxy)) >= len(best),
        "stock score": (with_stock**2 * stock_scores).max(axis=1, initial=0),
        "stock sureness": (with_stock * -np.log(1.001 - stock_scores)).max(axis=1, initial=0),
        "log area": np.log(areas),
        "side": np.sqrt(areas),
        "inside a better box": (intersections(xyxy, xyxy) * (logits > logits[:, None])).max(axis=1, initial=0) / areas,
    }
    embeddings = patches.embeddings[patch] @ _projection(patches.embeddings.shape[1])
    columns = np.column_stack(list(evidence.values())).astype(np.float32)
    return Proposals(np.full(len(xyxy), number), xyxy, columns, embeddings.astype(np.float16))


@cache
def _projection(dims: int) -> Floats:
    """A random projection keeps enough for a linear model, in a quarter of the memory."""
    return np.linalg.qr(np.random.RandomState(0).standard_normal((dims, _EMBEDDING_DIMS)))[0].astype(np.float32)


def _load_proposer(settings: InferenceSettings, words: Sequence[str]) -> Callable[[Picture], Proposals]:
    model, stock = load_word_model(settings), load_detector(STOCK_DETECTOR, settings)
    queries = [model.query(word) for word in words]
    return lambda picture: proposals_of(model.see(picture).patches, queries, stock.detect(picture))


def _packed(proposals: Proposals) -> bytes:
    np.savez(file := io.BytesIO(), *vars(proposals).values())
    return file.getvalue()


def _unpacked(packed: bytes) -> Proposals:
    with np.load(io.BytesIO(packed)) as arrays:
        return Proposals(*arrays.values())
