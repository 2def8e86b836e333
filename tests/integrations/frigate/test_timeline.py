from contextlib import closing

import pytest

from edgewatch.config.frigate import FrigateSettings
from edgewatch.errors import EdgewatchError
from edgewatch.integrations.frigate import timeline
from tests.support.frigate import frigate_api
from tests.support.processes import wait_until

ALERT = {"camera": "yard", "item": "1", "rule": "Night", "regions": [[160, 90, 480, 180]], "size_wh": (640, 360)}


def test_an_alert_waits_out_a_restart_and_logs_in(monkeypatch):
    monkeypatch.setattr(timeline, "_RETRY_SECONDS", 0.01)
    with frigate_api(login=("admin", "hunter2")) as api:
        api.starting = 2
        poster = timeline.Timeline(FrigateSettings(timeline_url=f"{api.url}/", username="admin", password="hunter2"))
        poster.start()
        for alert in ({"camera": "yard", "rule": "has no item"}, ALERT | {"camera": "not/there"}, ALERT):
            poster.post(alert)
        ((path, body),) = wait_until(lambda: api.created)
    assert path == "/api/events/yard/edgewatch/create"
    assert (body["sub_label"], body["draw"]) == ("Night", {"boxes": [{"box": [0.25, 0.25, 0.5, 0.25]}]})


@pytest.mark.parametrize("login", [{}, {"username": "admin", "password": "hunter3"}])
def test_a_refused_login_is_named(login):
    with (
        frigate_api(login=("admin", "hunter2")) as api,
        closing(timeline.FrigateApi(FrigateSettings(timeline_url=api.url, **login))) as client,
        pytest.raises(EdgewatchError, match="needs an admin's login"),
    ):
        client.create_event(ALERT)
