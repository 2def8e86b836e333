import pytest

from edgewatch.training.gate import PairedAnswers, compare
from edgewatch.training.roles import Roles, assign_roles, hand_back
from edgewatch.training.scores import mark
from tests.support.examples import boxes, cars, example

STOCK = ("person", "car")


@pytest.mark.parametrize(
    ("items", "roles"),
    [
        ([], Roles(())),
        ([cars(9)], Roles(())),
        ([[("plough", 0)]], Roles(("plough",))),
        ([cars(20), cars(19)], Roles(("car",), also_stock=("car",))),
        ([cars(10), cars(11), [*cars(12), ("person", 19)]], Roles(("car",))),
    ],
)
def test_a_class_with_too_few_examples_stays_with_the_stock_detector(items, roles):
    examples = [example(*rows, day=day, classes=(*STOCK, "plough")) for day, rows in enumerate(items)]
    assert assign_roles(examples, STOCK)[0] == roles


@pytest.mark.parametrize(
    ("own", "live", "found", "kept"),
    [
        (("car", "plough"), Roles(()), 9, Roles(("car", "plough"))),
        (("car", "plough"), Roles(()), 7, Roles(("plough",))),
        (("car", "plough"), Roles(("car",), ("car",)), 7, Roles(("car", "plough"), ("car",))),
        (("car", "plough"), Roles(("car",)), 7, Roles(("car", "plough"))),
        (("car",), Roles(()), 7, Roles(("car",))),
    ],
)
def test_a_class_that_loses_to_the_stock_detector_is_handed_back(own, live, found, kept):
    frame = example(*cars(10))
    slices = compare([PairedAnswers(frame, mark(frame, boxes(*cars(8)), 0.5), mark(frame, boxes(*cars(found)), 0.5))])
    assert hand_back(Roles(own), live, slices, STOCK)[0] == kept
