import pytest

from edgewatch.integrations.frigate.objects import ObjectEvent, TrackedObjects
from tests.support.frigate import event

WALK = [(10, event(box=(1, 0, 9, 9))), (14, event("update", box=(5, 0, 9, 9))), (20, event("end"))]


@pytest.mark.parametrize(
    ("heard", "time", "expected"),
    [
        ([], 10, []),
        (WALK, 9, []),
        (WALK, 9.8, [(1, True)]),
        (WALK, 11, [(1, False)]),
        (WALK, 14.2, [(5, True)]),
        (WALK, 20, []),
        ([(10, event("update", stationary=True))], 100, [(100, True)]),
        ([(10, event("update", stationary=True))], 400, []),
        ([(10, event(false_positive=True)), (11, event("end"))], 10, []),
    ],
)
def test_what_was_there_at_a_time(heard, time, expected):
    objects = TrackedObjects()
    for now, payload in heard:
        objects.hear(ObjectEvent.model_validate_json(payload), now)
    assert [(seen.report.box[0], seen.is_placed) for seen in objects.at(time)] == expected


def test_a_report_and_an_end_are_news_once():
    objects = TrackedObjects()
    for now, payload in WALK:
        objects.hear(ObjectEvent.model_validate_json(payload), now)
    spans = [(13, 15), (15, 19), (19, 21), (21, 23)]
    assert [objects.changed_between(*span) for span in spans] == [True, False, True, False]
