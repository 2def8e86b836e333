from datetime import timedelta

import pytest

from edgewatch.core.types import Reason, VerdictKind
from edgewatch.core.wall_clock import utc_now
from edgewatch.review.corrections import fixed_classes, rate_history
from edgewatch.review.verdicts import Check, give_verdict, undo_verdict
from edgewatch.storage.database.cameras import ensure_camera
from edgewatch.training.drift import correction_rate
from tests.support.learning import CAR, PERSON, add_version, boxes_of, review
from tests.support.review import add_item, detection

TINY = (0.5, 0.5, 0.505, 0.51)


def moved(box, by):
    return tuple(edge + by for edge in box)


def rate_of(store, settings, days_later=0):
    with store.reading() as session:
        return correction_rate(session, store.pictures, settings, "yard", utc_now() + timedelta(days=days_later))


@pytest.mark.parametrize(
    ("answer", "truth", "fixed"),
    [
        ({}, {}, set()),
        ({"car": CAR}, {"car": moved(CAR, 0.01)}, set()),
        ({"car": TINY}, {"car": moved(TINY, 0.003)}, set()),
        ({"car": TINY}, {"car": moved(TINY, 0.01)}, {"car"}),
        ({"car": CAR}, {"car": moved(CAR, 0.1)}, {"car"}),
        ({"car": CAR}, {"van": CAR}, {"car", "van"}),
        ({"car": CAR}, {}, {"car"}),
        ({"car": CAR}, {"car": CAR, "person": PERSON}, {"person"}),
    ],
)
def test_what_counts_as_a_fix(answer, truth, fixed):
    assert fixed_classes(boxes_of(**answer), boxes_of(**truth), (1000, 500)) == fixed


def test_the_rate_is_unknown_for_a_stated_reason_and_never_zero(store, settings):
    with store.writing() as session:
        ensure_camera(session, "yard")
    assert "No detector" in rate_of(store, settings).why_unknown
    review(store, kind=VerdictKind.NORMAL, reason=Reason.FAR)
    review(store, truth={}, reason=Reason.COVERED)
    review(store, truth={"car": CAR}, detections=None)
    assert "Nobody has recently" in rate_of(store, settings).why_unknown
    review(store, truth={}, reason=Reason.TEACH)
    assert "a person picked" in rate_of(store, settings).why_unknown
    review(store)
    assert rate_of(store, settings).overall.count == 1
    assert rate_of(store, settings, days_later=15).overall is None


def test_the_rate_by_reason_and_of_audits(store, settings):
    review(store, 3)
    review(store, truth={})
    review(store, reason=Reason.FAR)
    review(store, truth={"car": moved(CAR, 0.005)}, reason=Reason.FAR)
    review(store, kind=VerdictKind.NOTHING, reason=Reason.FAR, regions=[PERSON])
    review(store, kind=VerdictKind.NOTHING, reason=Reason.RULE, regions=[CAR])
    review(store, kind=VerdictKind.NOTHING, reason=Reason.DOUBT, regions=[CAR], detections=[detection("car", CAR, 0.4)])
    rate = rate_of(store, settings)
    shares = {reason: (share.value, share.count) for reason, share in rate.by_reason.items()}
    assert shares == {"audit": (0.25, 4), "far": (0, 3), "rule": (1, 1), "doubt": (0, 1)}
    assert rate.audits == rate.by_reason["audit"]


def test_the_rate_is_the_plain_share(store, settings):
    review(store, reason=Reason.DOUBT)
    assert str(rate_of(store, settings).overall) == "0 of 1 (0%)"
    review(store, 25, reason=Reason.DOUBT)
    review(store, 14, reason=Reason.DOUBT, truth={})
    review(store, kind=VerdictKind.SEEN)
    assert str(rate_of(store, settings).overall) == "14 of 40 (35%)"


def test_marking_a_part_with_no_box_changed_is_no_correction(store, settings):
    review(store)
    found = [detection("car", CAR), detection("car", PERSON)]
    item_id = add_item(store, reasons=[Reason.AUDIT], detections=found)
    with store.writing() as session:
        check = Check(boxes=[{"label": "car", "xyxy": box["xyxy"]} for box in found], areas=[(0, 0, 0.5, 1)])
        give_verdict(session, item_id, VerdictKind.CORRECTED, "ada", checks=[check])
    assert str(rate_of(store, settings).overall) == "0 of 2 (0%)"


def test_each_version_has_its_own_rate_and_an_undone_verdict_counts_for_none(store, settings):
    review(store, 2, truth={})
    version = add_version(store)
    review(store, truth={})
    assert rate_of(store, settings).overall is None
    review(store, model=version.id)
    undone = review(store, truth={}, model=version.id)
    with store.writing() as session:
        undo_verdict(session, undone.id, "ada")
        points = rate_history(session, store.pictures, "yard", utc_now() - timedelta(days=1), timedelta(days=14))
    assert (rate_of(store, settings).audits.value, rate_of(store, settings).audits.count) == (0, 1)
    assert [(p.version, p.audits.value, p.audits.count) for p in points] == [(0, 1, 1), (0, 1, 2), (0, 1, 3), (1, 0, 1)]
