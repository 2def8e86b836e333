from types import SimpleNamespace

from edgewatch.training.contest import Contest
from edgewatch.training.roles import Roles
from edgewatch.training.scores import score
from tests.support.examples import boxes, example, scripted

CHECKED = ("truck", "plough")


def test_the_candidate_is_judged_with_the_stock_detector_which_runs_once_a_frame():
    frame, calls = example(("truck", 0), ("plough", 1), classes=CHECKED), []
    trucks = boxes(("truck", 0), ("truck", 1))
    stock = SimpleNamespace(
        name="stock", classes=("truck",), confidence_threshold=0.7, detect=lambda _: calls.append(1) or trucks
    )
    contest = Contest(stock, stock, CHECKED, guarded=())
    contest.run_live([frame], lambda _: None)
    [trial] = contest.trials({frame: boxes(("plough", 1, 0.9))}, Roles(("plough",)))
    assert (score([trial.live]).mistakes, score([trial.candidate]).mistakes, len(calls)) == (2, 0, 1)


def test_a_class_that_only_a_registered_model_knows_would_be_lost():
    live, stock = scripted({}, "registered", ("truck", "plough", "forklift")), scripted({}, "stock", ("truck",))
    assert Contest(live, stock, CHECKED, guarded=()).lost_classes(Roles(("plough",))) == ["forklift"]
