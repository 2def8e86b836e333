from contextlib import closing

import pytest

from edgewatch.config import Settings
from edgewatch.config.frigate import FrigateSettings
from edgewatch.errors import EdgewatchError
from edgewatch.integrations.frigate.timeline import TimelinePoster, check_timeline
from edgewatch.integrations.router import Router
from edgewatch.storage.journal.journal import Journal
from tests.support.events import alert, raise_events
from tests.support.frigate import frigate_api
from tests.support.processes import wait_until


def test_an_alert_waits_out_a_restart_and_logs_in(tmp_path, monkeypatch):
    monkeypatch.setattr(TimelinePoster, "longest_back_off", 0.01)
    with frigate_api(login=("admin", "hunter2")) as api, closing(Journal(tmp_path)) as journal:
        api.starting = 2
        frigate = {"timeline_url": f"{api.url}/", "username": "admin", "password": "hunter2"}
        renamed = {"source": "", "frigate_events": {"camera": "yard", "thresholds": {"person": 0.7}}}
        poster = TimelinePoster(Settings(frigate=frigate, cameras={"Back yard": renamed}, mqtt={"host": "x"}), journal)
        night = alert("Back yard", kind="rule", details={"rule": "Night"})
        raise_events(journal, Router([poster]), alert("Back yard", item=None), alert("not/there"), night)
        poster.start()
        wait_until(lambda: not poster.waiting)
        poster.stop()
        poster.join()
    ((path, body),) = api.created
    assert path == "/api/events/yard/edgewatch/create"
    assert (body["sub_label"], body["draw"]) == ("Night", {"boxes": [{"box": [0.25, 0.25, 0.5, 0.25]}]})


@pytest.mark.parametrize(
    ("login", "role", "words"),
    [
        ({}, "admin", "needs an admin's login"),
        ({"username": "admin", "password": "hunter3"}, "admin", "needs an admin's login"),
        ({"username": "admin", "password": "hunter2"}, "viewer", "only from an admin"),
    ],
)
def test_a_login_that_cannot_post_is_named(login, role, words):
    with frigate_api(login=("admin", "hunter2")) as api, pytest.raises(EdgewatchError, match=words):
        api.role = role
        check_timeline(FrigateSettings(timeline_url=api.url, **login))


@pytest.mark.parametrize(
    ("version", "labels", "words"),
    [
        ("0.17.0-abcdef", ["edgewatch"], "each post under Alerts"),
        ("0.18.0-abcdef", None, "review.detections.labels to [car, dog, edgewatch] for yard"),
        ("0.18.0-abcdef", ["dog"], "to [dog, edgewatch] for yard"),
        ("1.0.0", ["dog", "edgewatch"], "under Detections"),
    ],
)
def test_the_check_says_where_frigate_files_posts_and_how_to_change_that(version, labels, words):
    with frigate_api() as api:
        api.version, api.detection_labels, api.tracked = version, labels, {"yard": ["dog", "car"]}
        assert words in check_timeline(FrigateSettings(timeline_url=api.url))
