"""The review queries, through the API, on both databases."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from edgewatch.core.types import Reason, VerdictKind
from edgewatch.review.verdicts import give_verdict
from edgewatch.storage.database.review import get_item, is_held
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables import Base
from edgewatch.storage.database.tables.watching import DistanceRow
from tests.support.postgres import postgres
from tests.support.review import NOON, add_item, client_of, detection


@pytest.fixture(scope="module")
def new_database():
    with postgres() as make:
        yield make


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, tmp_path):
    url = request.getfixturevalue("new_database")() if request.param == "postgresql" else None
    with closing(Store(tmp_path, url)) as opened:
        yield opened


def listed(client, **query):
    return [item["id"] for item in client.get("/api/items", params=query).raise_for_status().json()["items"]]


def test_the_migration_makes_the_declared_tables(store):
    with store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_the_list_is_by_day_then_novelty_and_filters(store):
    client = client_of(store)
    assert client.get("/api/items").json() == {"items": [], "total": 0, "next": None}
    old = add_item(store, novelty=9, days_ago=1)
    mild = add_item(store, "gate", novelty=0.5, reasons=[Reason.DOUBT, Reason.AUDIT])
    strong = add_item(store, novelty=3, reasons=[Reason.FAR, Reason.DOUBT])
    accepted, reviewed = add_item(store, novelty=2), add_item(store, novelty=1.1)
    with store.writing() as session:
        give_verdict(session, accepted, VerdictKind.NORMAL, None)
        give_verdict(session, reviewed, VerdictKind.NORMAL, "ada")

    assert listed(client) == [strong, mild, old]
    assert listed(client, camera="yard") == [strong, old]
    assert listed(client, reason="doubt") == [strong, mild]
    assert listed(client, camera="gate", reason="far") == []
    assert listed(client, day="2026-03-01") == [old]
    assert listed(client, state="reviewed") == [accepted, reviewed]
    assert listed(client, accepted=True) == [accepted]
    assert {camera["name"]: camera["open_items"] for camera in client.get("/api/cameras").json()} == {
        "yard": 2,
        "gate": 1,
    }


def test_paging_misses_nothing_while_items_are_reviewed(store):
    client = client_of(store)
    for number in range(7):
        add_item(store, frames=0, novelty=1 + number % 2 / 3, days_ago=number % 3)
    everything, seen, query = listed(client), [], {}
    while query.get("after", True):
        page = client.get("/api/items", params={"limit": 2, **query}).json()
        seen += [item["id"] for item in page["items"]]
        client.post(f"/api/items/{seen[-1]}/verdict", json={"kind": "nothing"}).raise_for_status()
        query = {"after": page["next"]}
    assert seen == everything and len(seen) == 7


def test_of_reviewers_who_answer_at_once_exactly_one_wins(store):
    item_id = add_item(store, detections=[])
    clients = [client_of(store, name) for name in ("ada", "bo", "cy", "di")]

    def correct(number):
        boxes = [{"label": f"class {number}", "xyxy": [1, 1, 9, 9]}]
        return clients[number].post(f"/api/items/{item_id}/verdict", json={"kind": "corrected", "boxes": boxes})

    with ThreadPoolExecutor(4) as pool:
        statuses = [answer.status_code for answer in pool.map(correct, range(4))]
    assert sorted(statuses) == [201, 409, 409, 409]
    item = clients[0].get(f"/api/items/{item_id}").json()
    assert item["look_for"] == [box["label"] for box in item["frames"][0]["label"]["boxes"]]
    assert item["look_for"] == [f"class {statuses.index(201)}"]


def test_a_rule_verdict_and_its_undo(store):
    client, item_id = client_of(store), add_item(store)
    body = {"kind": "rule", "rule": {"name": "Crew", "label": "person"}, "example": [40, 20, 80, 90]}
    verdict = client.post(f"/api/items/{item_id}/verdict", json=body).raise_for_status().json()
    assert [rule["example"] for rule in client.get("/api/rules").json()] == [[40, 20, 80, 90]]
    client.post(f"/api/verdicts/{verdict['id']}/undo").raise_for_status()
    assert (client.get("/api/rules").json(), listed(client)) == ([], [item_id])


def test_an_items_frames_are_held_for_whoever_draws_on_them(store):
    client, held, other = client_of(store), add_item(store, frames=2), add_item(store)
    for _ in range(2):
        client.post(f"/api/items/{held}/hold").raise_for_status()
    with store.reading() as session:
        frames = get_item(session, held).frames + get_item(session, other).frames
        assert [is_held(session, frame) for frame in frames] == [True, True, False]


def test_similar_items_flag_the_same_place_and_no_other(store):
    here, there = (0.1, 0.1, 0.3, 0.5), (0.6, 0.6, 0.8, 0.8)
    item_id, alike = add_item(store, regions=[here]), add_item(store, regions=[(0.12, 0.1, 0.33, 0.5)])
    for different in ({"regions": [there]}, {"regions": [here, there]}, {"camera": "gate"}, {"reasons": [Reason.RULE]}):
        add_item(store, **different)
    assert [item["id"] for item in client_of(store).get(f"/api/items/{item_id}/similar").json()] == [alike]


def test_labelling_can_start_from_the_last_checked_frame(store):
    client = client_of(store)
    frame_id = client.get(f"/api/items/{add_item(store, width=800, height=400)}").json()["frame_id"]
    assert client.get(f"/api/frames/{frame_id}/last-checked").status_code == 404
    for kind in ("right", "nothing"):
        item_id = add_item(store, detections=[detection("car", (0.5, 0.5, 0.75, 1))])
        client.post(f"/api/items/{item_id}/verdict", json={"kind": kind}).raise_for_status()
    boxes = client.get(f"/api/frames/{frame_id}/last-checked").json()["boxes"]
    assert boxes == [{"label": "car", "xyxy": [400, 200, 600, 400]}]


def test_distance_history_is_bounded_and_keeps_peaks(store):
    add_item(store)
    client = client_of(store)
    assert client.get("/api/cameras/yard/distances").json() == []
    with store.writing() as session:
        for minute in range(2000):
            time, distance = NOON - timedelta(minutes=minute), {700: 9.0, 1900: 20.0}.get(minute, 0.1)
            session.add(DistanceRow(camera="yard", time=time, distance=distance, threshold=0.5))
    points = client.get("/api/cameras/yard/distances?hours=24").json()
    assert 300 < len(points) < 400
    assert max(point["distance"] for point in points) == 9
    assert [point["time"] for point in points] == sorted(point["time"] for point in points)


def test_users_can_be_added_and_removed_but_for_the_last_admin(store):
    client = client_of(store)
    assert client.delete("/api/users/admin").status_code == 409
    client.post("/api/users", json={"name": "a/b", "role": "admin"}).raise_for_status()
    assert client.delete("/api/users/admin").status_code == 204
    assert client.get("/api/items").status_code == 401
