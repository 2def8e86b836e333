from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from edgewatch.corpus.methods.classifiers import Labelled, fit_knn
from edgewatch.corpus.methods.edits import propose_edits
from edgewatch.corpus.methods.improvement import Trial, compare_edits
from tests.support.corpus import clusters

FIT = partial(fit_knn, k=10)


def trial(seed):
    rows = Labelled.of(*clusters(300, seed=seed), 3)
    noisy = replace(rows, classes=np.where(np.arange(300) % 10 == 0, (rows.classes + 1) % 3, rows.classes))
    return Trial(noisy[:120], noisy[120:180], rows[180:], {"shift": lambda picked: [rows.vectors[picked] + 0.01]})


def test_copies_carry_the_cleaned_labels_of_only_the_weak_slice():
    one, slices = trial(0), np.arange(120) // 40
    edits = {edit.name: edit for edit in propose_edits(one.training, one.pool, FIT, one.twins, slices)}
    assert edits["relabel"].training.classes.tolist() == [0, 1, 2] * 40
    shifted, weak = edits["relabel, shift"].training[120:], slices == edits["relabel, shift"].weak_slice
    assert shifted.classes.tolist() == edits["relabel"].training.classes[weak].tolist()
    assert shifted.vectors == pytest.approx(one.training.vectors[weak] + 0.01)

    blends = edits["relabel, mixup"].training[120:]
    assert (blends.vectors[:40] == blends.vectors[40:]).all()
    assert blends.weights[:40] + blends.weights[40:] == pytest.approx(1)
    assert len(edits["collect, relabel"].training) == 180


def test_the_test_labels_change_the_scores_and_no_choice():
    honest = compare_edits(map(trial, range(3)), FIT)
    spoilt = compare_edits(
        (replace(t, test=replace(t.test, classes=t.test.classes * 0)) for t in map(trial, range(3))), FIT
    )
    assert [(r.edit, r.rows_changed, r.weak_slice) for r in honest] == [
        (r.edit, r.rows_changed, r.weak_slice) for r in spoilt
    ]
    assert min(r.accuracy for r in honest) > 0.9 > 0.4 > max(r.accuracy for r in spoilt)
    assert all(r.claim.invariance and r.claim.fails_when for r in honest[1:])
