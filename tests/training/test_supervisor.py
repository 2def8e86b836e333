from edgewatch.review.verdicts import undo_verdict
from edgewatch.training.supervisor import LearningSupervisor
from tests.support.learning import add_version, review


def test_rates_follow_verdicts_undos_and_versions_of_its_own_cameras(store, settings):
    supervisor = LearningSupervisor(store, settings, ["yard"])
    assert supervisor.tick().rates == {}
    review(store, 11)
    assert supervisor.tick().rates["yard"].overall is None
    review(store)
    review(store, camera="another runner's")
    assert {name: rate.audits.value for name, rate in supervisor.tick().rates.items()} == {"yard": 0}
    wrong = review(store, truth={})
    assert supervisor.tick().rates["yard"].audits.value == 1 / 13
    with store.writing() as session:
        undo_verdict(session, wrong.id, "ada")
    assert supervisor.tick().rates["yard"].audits.value == 0
    add_version(store)
    report = supervisor.tick()
    assert (report.rates["yard"].overall, report.versions) == (None, {"yard": 1})


def test_an_event_is_given_again_after_a_crash_but_not_once_published(store, settings):
    add_version(store)
    [event] = LearningSupervisor(store, settings, ["yard"]).tick().events
    restarted = LearningSupervisor(store, settings, ["yard"])
    assert (event.kind, event.version) == ("promoted", 1)
    assert [restarted.tick().events for _ in range(2)] == [[event], []]
