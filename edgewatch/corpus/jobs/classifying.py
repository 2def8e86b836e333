"""Classifiers trained on a set's embeddings, and how well they do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgewatch.corpus.corpus import Corpus
from edgewatch.corpus.jobs.judging import class_labels
from edgewatch.corpus.methods.classifiers import CLASSIFIERS, Fit, Labelled, out_of_fold
from edgewatch.corpus.methods.evaluation import Evaluation, evaluate
from edgewatch.corpus.table import Table
from edgewatch.datasets.arrays import Mask, Rows
from edgewatch.errors import EdgewatchError

SUMMARY = ("classifier", "accuracy", "expected_accuracy", "precision", "recall", "ap")


@dataclass(frozen=True, eq=False)
class ClassifierReport:
    """How one classifier did on a set."""

    classifier: str
    classes: list[str]
    scored_on: str
    evaluation: Evaluation

    def summary(self) -> tuple[str | float, ...]:
        """As `SUMMARY` names them. The last three are means over the classes that have rows."""
        result = self.evaluation
        seen = ~np.isnan(result.recall)
        means = (np.nan_to_num(of[seen]).mean() for of in (result.precision, result.recall, result.average_precision))
        return self.classifier, result.accuracy, result.expected_accuracy, *means


def classify(corpus: Corpus, classifiers: Sequence[str] = tuple(CLASSIFIERS)) -> list[ClassifierReport]:
    """Scored on the test split if the set has one, and otherwise out of fold."""
    fits = {name: classifier_named(name) for name in classifiers}
    labels = class_labels(corpus, "A classifier")
    rows, test = (
        Labelled.of(corpus.vectors[labels.rows], labels.numbers, len(labels.names)),
        held_out(corpus, labels.rows),
    )
    reports = []
    for name, fit in corpus.progress(fits.items(), "Training", len(fits)):
        if test.any():
            scored_on = f"{test.sum()} held-out rows"
            evaluation = evaluate(fit(rows[~test])(rows.vectors[test]), rows.classes[test])
        else:
            scored_on, evaluation = f"{len(rows)} rows, out of fold", evaluate(out_of_fold(fit, rows), rows.classes)
        reports.append(ClassifierReport(name, labels.names.tolist(), scored_on, evaluation))
    return reports


def by_class(reports: Sequence[ClassifierReport]) -> Table:
    """A row for each classifier and true class. The columns `as NAME` are the confusion matrix."""
    rows = [
        (*report.summary()[:3], name, of.precision[n], of.recall[n], of.average_precision[n], *of.confusion[n])
        for report, of in ((report, report.evaluation) for report in reports)
        for n, name in enumerate(report.classes)
    ]
    return Table.from_rows(rows, [*SUMMARY[:3], "class", *SUMMARY[3:], *(f"as {name}" for name in reports[0].classes)])


def classifier_named(name: str) -> Fit:
    if name not in CLASSIFIERS:
        raise EdgewatchError(f"There is no classifier {name!r}. Choose from: {', '.join(CLASSIFIERS)}.")
    return CLASSIFIERS[name]


def held_out(corpus: Corpus, rows: Rows) -> Mask:
    """Which of `rows` are in the test split or, failing that, the validation split. None is, if all are."""
    test = in_split(corpus, rows, "test")
    test = test if test.any() else in_split(corpus, rows, "val")
    return test & ~test.all()


def in_split(corpus: Corpus, rows: Rows, prefix: str) -> Mask:
    splits = corpus.entries.columns.get("split", np.full(len(corpus), ""))[rows]
    return np.array([split.lower().startswith(prefix) for split in splits], bool)
