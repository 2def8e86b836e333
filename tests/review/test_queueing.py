from datetime import timedelta

from edgewatch.core.types import Sample, VerdictKind
from edgewatch.review.queueing import unqueued
from tests.support.learning import review
from tests.support.review import NOON, add_item


def test_frames_that_wait_or_were_checked_are_not_queued_again(store):
    add_item(store)
    review(store, days_ago=1)
    review(store, days_ago=2, kind=VerdictKind.SEEN)
    add_item(store, "another camera", days_ago=3)
    samples = [Sample(NOON - timedelta(days=days), None, "yard") for days in range(4)]
    with store.reading() as session:
        assert unqueued(session, "yard", samples) == samples[2:]
