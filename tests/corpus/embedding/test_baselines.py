import numpy as np
import pytest

from edgewatch.corpus.api import classify
from edgewatch.corpus.corpus import BASELINES
from tests.support.corpus import digit_folder, opened, write_image


@pytest.mark.parametrize("embedder", BASELINES)
def test_each_baseline_tells_digits_apart(embedder, tmp_path):
    [report] = classify(opened(digit_folder(tmp_path / "set", each=12), tmp_path / "data", embedder=embedder), ["knn"])
    assert report.evaluation.accuracy > 0.85


@pytest.mark.parametrize("embedder", BASELINES)
def test_a_blank_image_has_a_vector(embedder, tmp_path):
    blank = write_image(tmp_path / "black.png", np.zeros((1, 1), np.uint8))
    assert np.linalg.norm(opened(blank, tmp_path / "data", embedder=embedder).vectors) == pytest.approx(1)
