"""Fields that come from holding a model's answers against the labels."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from edgewatch.core.geometry import centres, in_any_box
from edgewatch.core.types import Detections, Floats
from edgewatch.corpus.corpus import Corpus
from edgewatch.corpus.inputs.entries import EDGES, PROPOSED_EDGES
from edgewatch.corpus.methods import uncertainty
from edgewatch.corpus.methods.confident import propose_labels
from edgewatch.corpus.table import Column, Table, is_missing, text_column
from edgewatch.datasets.arrays import Mask, Rows
from edgewatch.datasets.box_mistakes import BoxMistakes, find_box_mistakes
from edgewatch.errors import EdgewatchError

BOX_MISTAKES = ("missed", "spurious", "badly_placed", "wrong_class")
_MOST_CLASSES = 5000
_FEWEST_TO_LEARN, _FEWEST_BOXES_TO_LEARN = 5, 100
_LEAST_SUSPECT = 0.3
"""A box is offered for review from here. The list is ranked, and the person stops when it no longer pays."""
_SUSPECT_FIELDS = ("row", "mistake", "mistakenness", "label", "proposed_label")


@dataclass(frozen=True, eq=False)
class LabelCheck:
    """What a model's answers say of a set's labels."""

    fields: dict[str, Column]
    suspects: Table
    """One row a likely mistake, the likeliest first."""


@dataclass(frozen=True, eq=False)
class ClassLabels:
    """The labels of a set that has one class a sample, as numbers."""

    rows: Rows
    """Those that have a label."""
    numbers: Rows
    names: Column


def class_labels(corpus: Corpus, job: str) -> ClassLabels:
    labels = corpus.entries.columns.get("label")
    if labels is None or is_missing(labels).all():
        has = " This set's labels are boxes." if corpus.entries.boxes else ""
        raise EdgewatchError(f"{job} needs labels, one class an image: class sub-folders, or --labels FILE.csv.{has}")
    rows = np.flatnonzero(~is_missing(labels))
    names = sorted(set(labels[rows]))
    if len(names) > _MOST_CLASSES:
        raise EdgewatchError(f"The labels name {len(names)} classes; the limit is {_MOST_CLASSES}.")
    if len(names) < 2 and not corpus.entries.class_scores:
        raise EdgewatchError(f"{job} needs labels of at least two classes, and all are {names[0]!r}.")
    return ClassLabels(rows, np.searchsorted(text_column(names), labels[rows]), text_column(names))


def hardness_fields(corpus: Corpus) -> dict[str, Column]:
    if scores := corpus.entries.class_scores:
        return {"hardness": uncertainty.hardness(scores.probabilities).astype(np.float32)}
    if (boxes := corpus.entries.predicted_boxes) is None:
        raise EdgewatchError("hardness needs a model's predictions. Give them with --predictions FILE.")
    found = {row: image for row, image in enumerate(boxes) if image is not None}
    return {"hardness": spread(corpus, list(found), uncertainty.detection_hardness(list(found.values())))}


def judge(corpus: Corpus, job: str) -> LabelCheck:
    entries = corpus.entries
    if entries.boxes is not None or (entries.predicted_boxes is not None and "label" not in entries.columns):
        return _judge_boxes(corpus, job)
    labels, probabilities = _class_probabilities(corpus, job)
    proposals, predicted = propose_labels(probabilities, labels.numbers), probabilities.argmax(axis=1)
    relabelled = (proposals.classes != labels.numbers) & ~in_rare_class(corpus)[labels.rows]
    fields = {
        "mistakenness": uncertainty.mistakenness(probabilities, labels.numbers),
        "prediction": labels.names[predicted],
        "confidence": probabilities.max(axis=1),
        "loss": uncertainty.log_loss(probabilities, labels.numbers),
        "correct": predicted == labels.numbers,
        "proposed_label": np.where(relabelled, labels.names[proposals.classes], ""),
        "ambiguous": proposals.ambiguous,
    }
    fields = {name: spread(corpus, labels.rows, values) for name, values in fields.items()}
    better = np.where(is_missing(fields["proposed_label"]), fields["prediction"], fields["proposed_label"])
    doubted = (fields["correct"] == 0) & (fields["mistakenness"] >= 0.5) & ~in_rare_class(corpus)
    columns = np.arange(len(corpus)), np.full(len(corpus), "wrong_class", object), fields["mistakenness"]
    every = Table(dict(zip(_SUSPECT_FIELDS, (*columns, entries.columns["label"], better), strict=True)))
    return LabelCheck(fields, every.take(doubted | ~is_missing(fields["proposed_label"])).sort("mistakenness"))


def in_rare_class(corpus: Corpus) -> Mask:
    """Out of fold, such a class is never recognised, which says nothing against its labels."""
    _, numbers, sizes = np.unique(corpus.entries.columns["label"], return_inverse=True, return_counts=True)
    return (sizes[numbers] < _FEWEST_TO_LEARN) & (corpus.entries.class_scores is None)


def spread(corpus: Corpus, rows: Rows | list[int], values: Column) -> Column:
    """A column for the whole set from the values of some rows. Yes and no become 1 and 0."""
    blank, kind = {"O": ("", object), "f": (np.nan, np.float32)}.get(values.dtype.kind, (-1, np.intp))
    column = np.full(len(corpus), blank, kind)
    column[rows] = values
    return column


def _class_probabilities(corpus: Corpus, job: str) -> tuple[ClassLabels, Floats]:
    labels = class_labels(corpus, job)
    if (given := corpus.entries.class_scores) is None:
        from edgewatch.corpus.methods.classifiers import Labelled
        from edgewatch.corpus.methods.second_opinion import second_opinion

        return labels, second_opinion(Labelled.of(corpus.vectors[labels.rows], labels.numbers, len(labels.names)))
    if unknown := [name for name in labels.names if name not in given.classes]:
        raise EdgewatchError(
            f"The predictions have no class {unknown[0]!r}. They have: {', '.join(given.classes[:30])}."
        )
    numbers = np.array([given.classes.index(name) for name in labels.names])[labels.numbers]
    if not (both := ~np.isnan(given.probabilities[labels.rows, 0])).any():
        raise EdgewatchError(f"{job} needs samples that have both a label and a prediction, and none has.")
    rows = labels.rows[both]
    return ClassLabels(rows, numbers[both], text_column(given.classes)), given.probabilities[rows]


def _box_pairs(corpus: Corpus, job: str) -> tuple[list[int], list[Detections], list[Detections]]:
    """Predictions in a crowd, or of a class that the labels do not cover, cannot have been missed, and are left out."""
    labels, predictions = corpus.entries.boxes, corpus.entries.predicted_boxes
    if labels is None:
        raise EdgewatchError(f"{job} needs labels: checked frames, a COCO, YOLO or VOC folder, or --labels FILE.")
    if predictions is None:
        raise EdgewatchError(
            f"{job} needs a detector's predictions for the labelled boxes. Give them with --predictions FILE, "
            f"or have them made with --look-for '{','.join(corpus.entries.box_classes[:20])}'."
        )
    pairs = {
        r: (a, b) for r, (a, b) in enumerate(zip(labels, predictions, strict=True)) if a is not None and b is not None
    }
    if not pairs:
        raise EdgewatchError(f"{job} needs images that have both labels and predictions, and none has.")
    truths = [truth for truth, _ in pairs.values()]
    guesses = [
        guess[~in_any_box(centres(guess.xyxy), corpus.entries.crowds.get(row, ()))] for row, (_, guess) in pairs.items()
    ]
    known = set(corpus.entries.box_classes)
    if corpus.entries.files is None:  # A camera's predictions were cut down frame by frame as they were read.
        if any(map(len, guesses)) and known.isdisjoint(name for guess in guesses for name in guess.classes):
            raise EdgewatchError(f"The predictions have none of the labels' classes: {', '.join(sorted(known)[:30])}.")
        guesses = [guess[np.array([name in known for name in guess.labels], bool)] for guess in guesses]
    return list(pairs), truths, guesses


def _judge_boxes(corpus: Corpus, job: str) -> LabelCheck:
    from edgewatch.corpus.methods.slices import box_agreement

    rows, labels, predictions = _box_pairs(corpus, job)
    guesses, found = _second_opinion(corpus, rows, labels) or (predictions, find_box_mistakes(labels, predictions))
    fields = {name: np.array([getattr(image, name).max(initial=0) for image in found]) for name in BOX_MISTAKES}
    fields["mistakenness"] = np.array([image.mistakenness for image in found])
    fields["loss"] = 1 - box_agreement(labels, predictions)
    suspects = [line for image in zip(rows, labels, guesses, found, strict=True) for line in _box_suspects(*image)]
    table = Table.from_rows(suspects, [*_SUSPECT_FIELDS, "box", *EDGES, *PROPOSED_EDGES])
    return LabelCheck(
        {name: spread(corpus, rows, values) for name, values in fields.items()}, table.sort("mistakenness")
    )


def _second_opinion(
    corpus: Corpus, rows: list[int], labels: list[Detections]
) -> tuple[list[Detections], list[BoxMistakes]] | None:
    """For typed words and enough labels, boxes that are fitted to the set find more mistakes than the predictions."""
    entries, typed = corpus.entries, corpus.origin.detector.words if corpus.origin.detector else []
    words = [word for word in entries.box_classes if word in typed]
    # A camera's frame may have been checked only in part, so what it leaves unboxed teaches nothing.
    if entries.checked or sum(name in words for truth in labels for name in truth.labels) < _FEWEST_BOXES_TO_LEARN:
        return None
    from edgewatch.corpus.jobs.proposing import propose
    from edgewatch.corpus.methods.proposals import find_mistakes_by_proposals, score_out_of_fold

    proposals = [
        some[~in_any_box(centres(some.xyxy), entries.crowds.get(row, ()))]
        for row, some in zip(rows, propose(corpus, words, rows), strict=True)
    ]
    scored = score_out_of_fold(proposals, labels, words)
    return find_mistakes_by_proposals(labels, scored) if scored else None


def _box_suspects(row: int, truth: Detections, guess: Detections, found: BoxMistakes) -> Iterator[tuple[object, ...]]:
    """Each with the class and the edges that would mend it. A spurious box has neither."""
    if found.mistakenness < _LEAST_SUSPECT:
        return
    names, guessed = truth.labels, guess.labels
    for mistake in BOX_MISTAKES:
        scores = getattr(found, mistake)
        for box in np.flatnonzero(scores >= _LEAST_SUSPECT).tolist():
            if mistake == "missed":
                yield row, mistake, scores[box], guessed[box], guessed[box], -1, *guess.xyxy[box], *guess.xyxy[box]
                continue
            label, xyxy = "", np.full(4, np.nan)
            if mistake == "wrong_class":
                label, xyxy = guessed[found.paired[box]], truth.xyxy[box]
            elif mistake == "badly_placed":
                label, xyxy = names[box], guess.xyxy[found.paired[box]]
            yield row, mistake, scores[box], names[box], label, box, *truth.xyxy[box], *xyxy
