import numpy as np
import pytest

from edgewatch.corpus.methods import classifiers
from edgewatch.corpus.methods.classifiers import CLASSIFIERS, Labelled, assign_folds, fit_knn, out_of_fold
from tests.support.corpus import clusters


@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.parametrize("seen", [[2], [0, 2], [0, 1, 3]])
def test_each_classifier_learns_the_classes_it_sees_and_rules_out_the_rest(name, seen):
    training, test = (Labelled.of(*clusters(80, 4, seed=seed), 4) for seed in (0, 1))
    training, test = (rows[np.isin(rows.classes, seen)] for rows in (training, test))
    table = CLASSIFIERS[name](training)(test.vectors)
    assert (table.argmax(axis=1) == test.classes).mean() > 0.95
    assert table[:, seen].sum(axis=1) == pytest.approx(1)


def test_the_low_rank_kernel_follows_a_class_that_no_plane_divides(monkeypatch):
    monkeypatch.setattr(classifiers, "_EXACT_KERNEL_UP_TO", 10)
    points = np.random.default_rng(0).uniform(-1, 1, (800, 2))
    rows = Labelled.of(points, (points.prod(axis=1) > 0).astype(int), 2)
    table = classifiers.fit_kernel_svm(rows[:600])(points[600:])
    assert (table.argmax(axis=1) == rows.classes[600:]).mean() > 0.85


def test_the_fitted_temperature_makes_confidence_match_accuracy():
    training, test = (Labelled.of(*clusters(1500, spread=0.6, seed=seed), 3) for seed in (0, 1))
    table = classifiers.fit_linear_svm(training)(test.vectors)
    assert table.max(axis=1).mean() == pytest.approx((table.argmax(axis=1) == test.classes).mean(), abs=0.04)


def test_cross_validation_picks_more_neighbours_for_noisy_labels():
    vectors, truth = clusters(400, 2)
    noisy = Labelled.of(vectors, np.where(np.random.default_rng(0).random(400) < 0.25, 1 - truth, truth), 2)
    tuned, nearest = ((fit_knn(noisy, k)(vectors).argmax(axis=1) == truth).mean() for k in (None, 1))
    assert tuned > 0.9 > 0.8 > nearest


def test_folds_are_even_by_class():
    rows = Labelled.of(*clusters(120), 3)
    assert (np.bincount(assign_folds(rows, 4) * 3 + rows.classes) == 10).all()


def test_neither_a_row_nor_its_copy_gives_its_label_away():
    rng = np.random.default_rng(0)
    rows = Labelled.of(rng.normal(size=(200, 8)), rng.integers(4, size=200), 4)
    table = out_of_fold(lambda training: fit_knn(training, 1), rows + rows)
    assert (table[:200].argmax(axis=1) == rows.classes).mean() < 0.4
