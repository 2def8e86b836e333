from contextlib import closing, contextmanager

import pytest

from edgewatch.config import Settings
from edgewatch.integrations.service import Integrations
from edgewatch.storage.database.registry import rename_camera
from edgewatch.storage.database.tables.access import Role
from edgewatch.storage.encryption import KEY_FILE
from edgewatch.storage.journal.journal import Journal
from tests.support.broker import mosquitto
from tests.support.events import alert, raise_events
from tests.support.processes import free_port, wait_until
from tests.support.receivers import SECRET, hook_url, webhook
from tests.support.review import add_item, client_of


@contextmanager
def sending(store, client):
    """Runs the daemon's senders beside the client's app. Gives a function that raises events."""
    with closing(Journal(store.data_dir)) as journal:
        service = Integrations(Settings(data_dir=store.data_dir), store, journal, "http://pages")
        client.app.state.integrations = service
        service.start()
        try:
            yield service, lambda *events: raise_events(journal, service.router, *events)
        finally:
            service.stop(30)


def stored_bytes(store):
    return b"".join(path.read_bytes() for path in store.data_dir.rglob("*") if path.is_file())


def test_a_saved_target_is_used_at_once_follows_a_renamed_camera_and_never_shows_its_secrets(store, client):
    add_item(store, "yard")
    with webhook() as hook, sending(store, client) as (service, send):
        form = {"name": "Siren", "webhook": hook.url, "secret": SECRET, "cameras": ["yard"]}
        saved = client.post("/api/notifications", json=form).raise_for_status().json()
        assert client.post(f"/api/notifications/{saved['id']}/test").status_code == 200
        with store.writing() as session:
            rename_camera(session, "yard", "Back yard")
        wait_until(lambda: service.router.records(alert("Back yard")))
        send(alert("yard"), alert("Back yard"))
        assert [event["camera"] for event in wait_until(lambda: hook.events)] == ["Back yard"]

        edit = {"name": "Horn", "kinds": ["rule"], "revision": saved["revision"]}
        assert client.put(f"/api/notifications/{saved['id']}", json=edit).json()["name"] == "Horn"
        assert client.put(f"/api/notifications/{saved['id']}", json=edit | {"name": "Bell"}).status_code == 409
        assert client.post(f"/api/notifications/{saved['id']}/test").status_code == 200
        assert [message["type"] for message in hook.messages] == ["test", "events", "test"]
        for held in (client.get("/api/notifications").content, stored_bytes(store)):
            assert b"Horn" in held and b"s3cr3t" not in held and SECRET.encode() not in held
        client.delete(f"/api/notifications/{saved['id']}").raise_for_status()
        wait_until(lambda: not service.router.has_sinks)


def test_without_the_key_alerts_wait_until_the_address_is_entered_again(store, client):
    with webhook() as hook:
        form = {"name": "Siren", "webhook": hook.url, "secret": SECRET}
        path = f"/api/notifications/{client.post('/api/notifications', json=form).json()['id']}"
        (store.data_dir / KEY_FILE).unlink()
        with sending(store, client) as (_, send):
            send(alert())
            (shown,) = client.get("/api/notifications").json()
            assert "Enter it again" in shown["problem"] and shown["waiting"] == 1
            assert client.put(path, json={"name": "Siren", "revision": 1}).status_code == 400
            client.put(path, json=form | {"revision": 1}).raise_for_status()
            wait_until(lambda: hook.events)


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ({}, "either"),
        ({"url": "hunter2"}, "names no service"),
        ({"webhook": "ftp://hunter2", "secret": SECRET}, "whole address"),
        ({"webhook": hook_url(1), "secret": "hunter2"}, "16"),
        ({"webhook": hook_url(1), "secret": SECRET, "cameras": ["typo"]}, "no camera named typo"),
        ({"webhook": hook_url(1), "secret": SECRET, "kinds": []}, "at least one"),
        ({"webhook": hook_url(1), "secret": SECRET, "quiet_hours": "06:00-06:00"}, "never"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_saved(client, form, words):
    answer = client.post("/api/notifications", json={"name": "Phone"} | form)
    assert answer.is_client_error and words in answer.text and "hunter2" not in answer.text
    assert client.get("/api/notifications").json() == []


def test_what_the_config_sets_stays_the_configs_and_a_reviewer_sees_none_of_it(store):
    written = {
        "mqtt": {"host": "127.0.0.1"},
        "notifications": {"hook": {"webhook": hook_url(free_port()), "secret": SECRET}},
    }
    client, reviewer = client_of(store, **written), client_of(store, "rita", Role.REVIEWER, **written)
    (target,) = client.get("/api/notifications").json()
    assert target["revision"] is None and client.get("/api/broker").json()["revision"] is None
    assert client.delete(f"/api/notifications/{target['id']}").status_code == 409
    assert client.put("/api/broker", json={"host": "127.0.0.1"}).status_code == 409
    assert "cannot be reached" in client.post(f"/api/notifications/{target['id']}/test").json()["detail"]
    assert {reviewer.get(path).status_code for path in ("/api/notifications", "/api/broker")} == {403}


def test_the_broker_is_tested_set_changed_and_removed_while_running(store, client, tmp_path):
    with (
        mosquitto(tmp_path, login=("me", "hunter2")) as broker,
        broker.subscribed() as inbox,
        sending(store, client) as (service, send),
    ):
        assert "refused the login" in client.post("/api/broker/test", json=broker.settings | {"password": "x"}).text
        assert client.post("/api/broker/test", json=broker.settings).status_code == 200
        client.put("/api/broker", json=broker.settings).raise_for_status()
        wait_until(lambda: client.get("/api/broker").json()["connected"])
        assert b"hunter2" not in client.get("/api/broker").content + stored_bytes(store)

        edit = broker.settings | {"password": None, "revision": 1}
        assert "password again" in client.post("/api/broker/test", json=edit | {"port": free_port()}).text
        client.put("/api/broker", json=edit | {"topic_prefix": "site"}).raise_for_status()
        assert client.put("/api/broker", json=edit).status_code == 409
        inbox.wait_for_state("edgewatch/status", "offline")
        send(alert())
        inbox.wait_for("site/yard/alert/far")
        client.delete("/api/broker").raise_for_status()
        inbox.wait_for_state("site/status", "offline")
        assert client.get("/api/broker").json() is None and not service.router.has_sinks


def test_a_runner_that_starts_while_the_database_is_away_still_knows_its_targets(store, client, monkeypatch):
    client.post("/api/notifications", json={"name": "Siren", "webhook": hook_url(free_port()), "secret": SECRET})
    with closing(Journal(store.data_dir)) as journal:
        settings = Settings(data_dir=store.data_dir)
        Integrations(settings, store, journal, "")
        monkeypatch.setattr(store, "is_open", False)
        assert len(Integrations(settings, store, journal, "").router.records(alert())) == 1
