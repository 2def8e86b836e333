import numpy as np
import pytest

from edgewatch.core.types import Detections
from edgewatch.training.gate import GateReport, PairedAnswers, choose_frames, gate, judge
from edgewatch.training.scores import mark
from tests.support.examples import boxes, cars, example, scripted

PEOPLE = [("person", number) for number in range(16, 20)]


def trial(truth, live, candidate, held_out=True, light="day"):
    frame = example(*truth, classes=("car", "person"), light=light)
    return PairedAnswers(frame, mark(frame, boxes(*live), 0.5), mark(frame, boxes(*candidate), 0.5), held_out)


BETTER = [trial(cars(15), cars(5), cars(15))] * 2


@pytest.mark.parametrize(
    ("trials", "promote", "reason", "advice"),
    [
        ([], False, "No new checked frames", "Label frames on which the live version is wrong"),
        (BETTER, True, "0 mistakes against the live version's 20 on 2", None),
        ([trial([], cars(1), [])], True, "better", None),
        ([trial(cars(10), cars(9), cars(9))], False, "not clearly better", "Label frames on which"),
        ([trial(cars(10), cars(10), cars(4))], False, "clearly worse", "car: it is often missed"),
        ([trial(cars(2), cars(2), cars(9))], False, "clearly worse", "things that are mistaken for it"),
        ([*BETTER, trial(PEOPLE, PEOPLE, PEOPLE[:3])], True, "better", None),
        ([*BETTER, trial(PEOPLE, PEOPLE, [])], False, "worse on person", "show person"),
        ([*BETTER, trial(cars(5), cars(5), [], light="night")], False, "worse on night", "light: night"),
        ([*BETTER, trial(cars(5), cars(5), [], held_out=False)], False, "trained on", "contradict the earlier"),
        ([trial([("car", 19)], cars(10), [])], False, "agrees too little", "Label"),
    ],
)
def test_only_a_better_candidate_with_no_clearly_worse_slice_is_promoted(trials, promote, reason, advice):
    report = judge(trials, "by day")
    assert (report.promote, reason in report.reason) == (promote, True), report.reason
    assert advice in " ".join(report.advice) if advice else report.advice == []
    assert GateReport.model_validate_json(report.model_dump_json()) == report


@pytest.mark.parametrize(
    ("trials", "promote"),
    [([], True), ([trial(cars(10), cars(10), cars(9))], True), ([trial(cars(10), cars(10), cars(4))], False)],
)
def test_an_unverified_class_is_promoted_if_nothing_else_worsens(trials, promote):
    report = judge(trials, "by item", unverified=["plough"], new={"plough"})
    assert (report.promote, report.unverified) == (promote, ["plough"])


def test_a_ready_detector_is_judged_on_frames_that_are_new_to_the_live_version():
    old, new = example(*cars(9), seen_by_live=True), example(*cars(9), light="night")
    live, candidate = scripted({new: boxes(*cars(3))}), scripted({new: boxes(*cars(8))})
    report = gate([old, new], candidate, live)
    assert report.promote
    assert [(part.kind, part.name) for part in report.slices] == [
        ("overall", "all"),
        ("class", "car"),
        ("light", "night"),
    ]


def test_rare_classes_and_lights_are_among_the_frames_chosen():
    rare = [example(("van", 0), classes=["van"]), example(*cars(1), light="night")]
    assert set(rare) < set(choose_frames([example(*cars(1)) for _ in range(100)] + rare, 5))


def test_a_class_that_nobody_checked_does_not_cost_the_stock_detector_its_cars():
    frame, found = example(*cars(9)), boxes(*cars(9))
    also_like_trucks = Detections(found.xyxy, np.tile(np.float32([0.75, 0.93]), (9, 1)), ("car", "truck"))
    report = gate([frame], scripted({frame: found}), scripted({frame: also_like_trucks}))
    assert (report.promote, report.slices[0].live.mistakes) == (False, 0)
