from contextlib import closing

import pytest
from sqlalchemy import select

from edgewatch.config import RuleSettings
from edgewatch.core.types import VerdictKind
from edgewatch.errors import EdgewatchError
from edgewatch.review.verdicts import Check, give_verdict, undo_verdict
from edgewatch.storage.database.cameras import effective_settings, get_camera
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.review import LabelRow, VerdictRow
from edgewatch.storage.database.tables.watching import CommandRow, FrameRow, ItemRow, RuleRow
from edgewatch.storage.errors import ConflictError
from tests.support.review import add_item, detection

WHOLE, FLAGGED, PARKED, UNSURE = [0, 0, 1, 1], [0.1, 0.1, 0.3, 0.5], [0.6, 0.6, 0.8, 0.8], [0.4, 0.1, 0.5, 0.2]
FOUND = [detection("car", PARKED), detection("car", UNSURE, 0.3)]
PLOUGH = {"label": "plough", "xyxy": FLAGGED}


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path)) as opened:
        yield opened


def give(store, item_id, kind, user="ada", **options):
    with store.writing() as session:
        return give_verdict(session, item_id, VerdictKind(kind), user, **options)


def undo(store, verdict):
    with store.writing() as session:
        return undo_verdict(session, verdict.id, "bo")


def rows(store, table):
    with store.reading() as session:
        return list(session.scalars(select(table)))


def labels(store):
    return [(label.boxes, label.classes, label.areas) for label in rows(store, LabelRow) if not label.withdrawn_at]


def look_for(store):
    with store.reading() as session:
        return effective_settings(get_camera(session, "yard")).look_for


CAR = {"label": "car", "xyxy": PARKED}
CASES = {
    "normal": ("normal", {}, []),
    "seen": ("seen", {}, []),
    "right keeps only confident boxes": ("right", {}, [([CAR], ["car"], [WHOLE])]),
    "right before the boxes came": ("right", {"checks": [Check(boxes=[], classes=[])]}, []),
    "nothing": ("nothing", {}, [([], ["car"], [FLAGGED])]),
    "corrected": ("corrected", {"checks": [Check(boxes=[PLOUGH])]}, [([PLOUGH], ["car", "plough"], [WHOLE])]),
    "corrected in part": (
        "corrected",
        {"checks": [Check(boxes=[PLOUGH], classes=[], areas=[FLAGGED])]},
        [([PLOUGH], ["plough"], [FLAGGED])],
    ),
    "boxes outside the part were not checked": (
        "corrected",
        {"checks": [Check(boxes=[PLOUGH, CAR], areas=[FLAGGED])]},
        [([PLOUGH], ["car", "plough"], [FLAGGED])],
    ),
    "a class in another case": (
        "corrected",
        {"checks": [Check(boxes=[CAR | {"label": "CAR"}], classes=["Car"])]},
        [([CAR], ["car"], [WHOLE])],
    ),
    "rule on a drawn box": (
        "rule",
        {"rule": RuleSettings(name="r", label="plough"), "example": FLAGGED},
        [([PLOUGH], ["plough"], [FLAGGED])],
    ),
    "rule on the model's box": ("rule", {"rule": RuleSettings(name="r", label="car")}, [([CAR], ["car"], [PARKED])]),
    "rule with no tight box": ("rule", {"rule": RuleSettings(name="r", label="car", zone=FLAGGED)}, []),
    "rule by appearance": ("rule", {"rule": RuleSettings(name="r")}, []),
}


@pytest.mark.parametrize(("kind", "options", "expected"), CASES.values(), ids=CASES)
def test_each_verdict_labels_what_was_checked_and_undoes_whole(store, kind, options, expected):
    verdict = give(store, add_item(store, detections=FOUND), kind, **options)
    assert labels(store) == expected
    assert rows(store, ItemRow)[0].state == "reviewed"
    assert len(rows(store, RuleRow)) == (kind == "rule")

    undone = undo(store, verdict)
    assert (undone.user, undone.undone_by) == ("ada", "bo") and undone.undone_at >= undone.time
    assert (labels(store), rows(store, RuleRow), look_for(store)) == ([], [], [])
    assert rows(store, ItemRow)[0].state == "open"
    told = [(command.kind, command.payload) for command in rows(store, CommandRow) if command.kind != "try_rule"]
    assert told == [("verdict", {"verdict_id": verdict.id}), ("undo", {"verdict_id": verdict.id})]


def test_a_weather_item_takes_a_verdict_with_a_note_and_goes_back_on_undo(store):
    item_id = add_item(store)
    with store.writing() as session:
        session.get(ItemRow, item_id).state = "weather"
    verdict = give(store, item_id, "seen", note="Wiped the glass")
    assert (rows(store, ItemRow)[0].state, rows(store, VerdictRow)[0].note) == ("reviewed", "Wiped the glass")
    undo(store, verdict)
    assert rows(store, ItemRow)[0].state == "weather"


def test_right_with_no_detector_labels_nothing(store):
    give(store, add_item(store), "right")
    assert labels(store) == []


def test_a_rule_turns_its_class_on_and_is_tried(store):
    verdict = give(store, add_item(store), "rule", rule=RuleSettings(name="Crew", label="person"))
    assert look_for(store) == ["person"]
    assert rows(store, RuleRow)[0].example_xyxy == FLAGGED
    assert [c.payload for c in rows(store, CommandRow) if c.kind == "try_rule"] == [{"rule_id": verdict.rule_id}]


def test_undo_keeps_a_class_that_another_label_uses(store):
    first, _ = (give(store, add_item(store), "corrected", checks=[Check(boxes=[PLOUGH])]) for _ in range(2))
    undo(store, first)
    assert look_for(store) == ["plough"]


def test_a_second_verdict_needs_an_undo_and_an_undo_works_once(store):
    item_id = add_item(store)
    first = give(store, item_id, "normal", user=None)
    with pytest.raises(ConflictError, match="edgewatch has already reviewed"):
        give(store, item_id, "nothing")
    undo(store, first)
    give(store, item_id, "nothing")
    with pytest.raises(ConflictError, match="bo has already undone"):
        undo(store, first)
    assert rows(store, ItemRow)[0].state == "reviewed"


def test_a_recheck_replaces_the_suspect_label_until_undone(store):
    give(store, add_item(store, detections=FOUND), "right")
    before = labels(store)
    recheck = add_item(store, details={"label_id": rows(store, LabelRow)[0].id})
    verdict = give(store, recheck, "corrected", checks=[Check(boxes=[])])
    assert labels(store) == [([], ["car"], [WHOLE])]
    undo(store, verdict)
    assert labels(store) == before


def test_a_correction_can_check_several_frames(store):
    item_id = add_item(store, frames=3)
    chosen = [frame.id for frame in rows(store, FrameRow)][1:]
    verdict = give(store, item_id, "corrected", checks=[Check(frame_id, [PLOUGH]) for frame_id in chosen])
    assert verdict.frame_id == chosen[0]
    assert sorted(label.frame_id for label in rows(store, LabelRow)) == sorted(chosen)


@pytest.mark.parametrize(
    ("frames", "kind", "options", "message"),
    [
        (0, "corrected", {"checks": [Check(boxes=[])]}, "no frame"),
        (1, "corrected", {}, "needs `boxes`"),
        (1, "corrected", {"checks": [Check(boxes=[])] * 2}, "only once"),
        (1, "normal", {"checks": [Check(boxes=[PLOUGH])]}, "takes no boxes"),
        (1, "right", {"checks": [Check("another")]}, "not one of this item's"),
        (1, "rule", {}, "needs a rule"),
        (1, "rule", {"rule": RuleSettings(name="r", label="car", zone="gate")}, "no zone named 'gate'"),
    ],
)
def test_a_refused_verdict_leaves_nothing_behind(store, frames, kind, options, message):
    with pytest.raises(EdgewatchError, match=message):
        give(store, add_item(store, frames=frames), kind, **options)
    assert rows(store, VerdictRow) == rows(store, CommandRow) == []
