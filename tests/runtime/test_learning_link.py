from edgewatch.runtime.camera_loop import CameraLoop
from edgewatch.runtime.delivery import deliver
from edgewatch.runtime.learning_link import LearningLink
from tests.support.learning import review
from tests.support.yard import yards


def test_a_camera_draws_more_audits_only_while_evidence_of_drift_builds(tmp_path):
    with yards(tmp_path) as make:
        yard = make(look_for=["car"])
        deliver(yard.site.journal, yard.store)
        link = LearningLink(yard.site, {"yard": CameraLoop(yard.site, yard.worker, None, None, None)})

        def audits_of_the_next_day():
            link.tick()
            before = len(yard.items("audit"))
            yard.show(times=24, seconds=3600)
            return sum(item.state == "open" for item in yard.items("audit")[before:])

        yard.time = yard.time.replace(hour=23, minute=30)
        review(yard.store, 4, truth={})
        suspect = audits_of_the_next_day()
        review(yard.store, 8)
        assert (suspect, audits_of_the_next_day()) == (7, 2)
