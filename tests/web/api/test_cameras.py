from urllib.parse import quote

import pytest

from edgewatch.core.wall_clock import utc_now
from edgewatch.storage.database.cameras import effective_settings, get_camera
from edgewatch.storage.database.tables.watching import CommandRow
from tests.support.review import add_item

NAME = 'gate/1 #<b>"?'
CAMERA = f"/api/cameras/{quote(NAME, safe='')}"
BAY = [[0, 0], [200, 0], [200, 100]]


@pytest.fixture(autouse=True)
def camera(store):
    add_item(store, NAME)
    with store.writing() as session:
        fence = {"name": "Fence", "label": "person", "zone": "fence"}
        configured = {"look_for": ["person"], "zones": {"fence": [[0, 0], [1, 0], [1, 1]]}, "rules": [fence]}
        get_camera(session, NAME).configured = configured


def stored(store):
    with store.reading() as session:
        return get_camera(session, NAME)


def test_edits_add_to_the_config_and_reach_the_runner(store, client):
    client.patch(f"{CAMERA}/settings", json={"zones": {"bay": BAY}, "ignore": [BAY]}).raise_for_status()
    camera = client.patch(f"{CAMERA}/settings", json={"look_for": [" car ", "car"]}).json()
    assert camera["look_for"] == ["person", "car"]
    assert camera["edited"].items() >= {"look_for": ["car"], "zones": {"bay": BAY}, "ignore": [BAY]}.items()
    assert effective_settings(stored(store)).zones["bay"] == [(0, 0), (0.5, 0), (0.5, 0.5)]
    assert stored(store).revision == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"zones": {}}, "'Bay' uses the zone 'bay'"),
        ({"look_for": []}, "'Bay' looks for 'car'"),
        ({"zones": {"bay": BAY, "fence": BAY}}, "in the config file"),
        ({"ignore": [[[500, 0], [600, 0], [600, 50]]]}, "covers none"),
    ],
)
def test_an_edit_that_would_blind_a_rule_or_be_lost_is_refused(store, client, change, message):
    client.patch(f"{CAMERA}/settings", json={"zones": {"bay": BAY}})
    client.post(f"{CAMERA}/rules", json={"name": "Bay", "label": "car", "zone": "bay"}).raise_for_status()
    before = stored(store).edited
    assert message in client.patch(f"{CAMERA}/settings", json=change).json()["detail"]
    assert stored(store).edited == before


def test_a_rule_is_made_changed_snoozed_and_deleted(store, client):
    assert client.post(f"{CAMERA}/rules", json={"name": "Fence", "label": "car"}).status_code == 409
    assert "needs a class" in client.post(f"{CAMERA}/rules", json={"name": "Vague"}).text
    terms = {"name": "Night", "label": "car", "zone": BAY, "hours": {"start": "22:00:00", "end": "06:00:00"}}
    rule = client.post(f"{CAMERA}/rules", json=terms).json()
    assert terms.items() <= rule["terms"].items()
    assert [(other["terms"]["name"], other["id"]) for other in client.get("/api/rules").json()] == [
        ("Night", rule["id"]),
        ("Fence", None),
    ]

    def change(**changes):
        revision = stored(store).revision
        changed = client.patch(f"/api/rules/{rule['id']}", json=changes).raise_for_status().json()
        assert stored(store).revision > revision
        return changed

    assert change(terms=rule["terms"] | {"count": 3})["terms"] == rule["terms"] | {"count": 3}
    assert change(snooze_for=3600)["snoozed_until"] and change(enabled=False)["snoozed_until"]
    assert change(snooze_for=0).items() >= {"snoozed_until": None, "enabled": False}.items()
    assert client.delete(f"/api/rules/{rule['id']}").status_code == 204
    assert client.get(f"/api/rules/{rule['id']}").status_code == 404


def test_a_request_needs_a_runner_and_its_answer_is_in_pixels(store, client):
    assert "edgewatch run" in client.post(f"{CAMERA}/teach").json()["detail"]
    with store.writing() as session:
        get_camera(session, NAME).status_time = utc_now()
    frame_id = client.get("/api/items").json()["items"][0]["frame_id"]
    asked = client.post(f"/api/frames/{frame_id}/look-alikes", json={"xyxy": [0, 0, 100, 100]}).json()
    assert not client.get(f"/api/commands/{asked['id']}").json()["done"]
    with store.writing() as session:
        command = session.get(CommandRow, asked["id"])
        assert command.payload == {"frame_id": frame_id, "xyxy": [0, 0, 0.25, 0.5]}
        command.done_at, command.result = utc_now(), {"boxes": [[0.5, 0.5, 0.75, 1]]}
    assert client.get(f"/api/commands/{asked['id']}").json()["result"] == {"boxes": [[200, 100, 300, 200]]}
