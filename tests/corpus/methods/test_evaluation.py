import numpy as np
import pytest

from edgewatch.corpus.methods.evaluation import evaluate


def test_figures_worked_out_by_hand():
    table = np.array([[0.9, 0.1, 0], [0.3, 0.7, 0], [0.4, 0.6, 0], [0.2, 0.8, 0]])
    result = evaluate(table, np.array([0, 0, 1, 1]))
    assert (result.accuracy, result.expected_accuracy) == pytest.approx((0.75, 0.65))
    assert result.precision == pytest.approx([1, 2 / 3, np.nan], nan_ok=True)
    assert result.recall == pytest.approx([0.5, 1, np.nan], nan_ok=True)
    assert result.average_precision == pytest.approx([5 / 6, 5 / 6, np.nan], nan_ok=True)
    assert result.confusion.tolist() == [[1, 1, 0], [0, 2, 0], [0, 0, 0]]
