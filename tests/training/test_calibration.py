import numpy as np
import pytest
from scipy.special import expit

from edgewatch.training.calibration import Calibration, fit_calibration
from tests.support.examples import boxes, example


def test_no_answers_change_nothing():
    assert fit_calibration([]) == fit_calibration([(example(), boxes())]) == Calibration()


def test_it_recovers_how_often_boxes_are_right():
    rng, answers = np.random.default_rng(0), []
    for logits in rng.uniform(-2, 3, (150, 20)):
        right = np.flatnonzero(rng.random(20) < expit(1.8 * logits - 1)).tolist()
        answers.append(
            (example(*(("car", n) for n in right)), boxes(*(("car", n, s) for n, s in enumerate(expit(logits)))))
        )
    calibration = fit_calibration(answers)
    assert (calibration.slope, calibration.shift) == pytest.approx((1.8, -1), abs=0.15)
    assert calibration(boxes(("car", 0, 0.5))).confidence == pytest.approx([expit(calibration.shift)])
