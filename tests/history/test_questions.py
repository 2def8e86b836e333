"""The timeline, changes and search through the API and the command line, under masks, erasing and backup."""

import json
from contextlib import closing
from datetime import datetime

import pytest
from typer.testing import CliRunner

from edgewatch.cli import app
from edgewatch.config import Settings
from edgewatch.core.types import Reason
from edgewatch.history import changes
from edgewatch.inference.towers import ModelStatus
from edgewatch.storage.backup.create import back_up
from edgewatch.storage.backup.restore import restore
from edgewatch.storage.database.cameras import get_camera
from edgewatch.storage.database.store import Store
from tests.support.history import BALL, at, index_all, keep_a_visit, use_red_model
from tests.support.review import add_item, anonymous_client, client_of

BOX = ",".join(map(str, BALL))


@pytest.fixture
def ask(store, monkeypatch):
    use_red_model(monkeypatch)
    keep_a_visit(store, [*range(10), 20, 21], counts=lambda hours: {"": {"ball": int(4 <= hours < 7)}})
    client = client_of(store)
    return lambda what, **query: client.get(f"/api/history/{what}", params=query).raise_for_status().json()


def hours(time):
    return (datetime.fromisoformat(time) - at(0)).total_seconds() / 3600


def red_hours(visits):
    return sorted({hours(match["time"]) for visit in visits for match in visit["matches"] if match["score"] > 0.1})


def test_the_timeline_marks_items_faults_and_gaps(store, ask):
    far, covered, _ = (add_item(store, reasons=[reason]) for reason in (Reason.FAR, Reason.COVERED, Reason.AUDIT))
    line = ask("timeline", camera="yard")["timeline"]
    assert [hours(picture["time"]) for picture in line["pictures"]] == [*range(10), 20, 21]
    assert [[mark["item_id"] for mark in line[kind]] for kind in ("items", "faults")] == [[far], [covered]]
    assert [list(map(hours, gap)) for gap in line["gaps"]] == [[9, 20]]
    assert len(ask("timeline", camera="yard", since="2026-03-03")["timeline"]["pictures"]) == 2


@pytest.mark.parametrize("most_pictures", [800, 6])
def test_an_area_changes_when_a_thing_comes_and_goes_and_not_with_the_light(ask, monkeypatch, most_pictures):
    monkeypatch.setattr(changes, "_MOST_PICTURES", most_pictures)
    found = ask("changes", camera="yard", box=BOX)
    assert sorted((hours(one["before"]["time"]), hours(one["after"]["time"])) for one in found) == [(3, 4), (6, 7)]
    assert ask("changes", camera="yard", box="10,10,90,90") == []


def test_search_finds_a_thing_of_one_percent_of_the_frame_and_says_how_far_it_has_got(store, ask):
    assert ask("search", words="ball") == {"visits": [], "index": {"pictures": 12, "waiting": 12}}
    index_all(store)
    best = ask("search", words="ball")["visits"][0]
    left, top, right, bottom = best["matches"][0]["xyxy"]
    assert hours(best["since"]) <= 4 <= hours(best["until"]) and left < 240 < right < left + 100 and top < 150 < bottom
    assert 4 in red_hours(ask("search", like=best["matches"][0]["picture_id"], box=BOX)["visits"][:1])
    assert not red_hours(ask("search", words="ball", since=at(8).isoformat())["visits"])
    assert ask("search", words="ball", label="car")["visits"] == []


def test_nothing_shows_an_erased_time(store, ask):
    index_all(store)
    gone = ask("timeline", camera="yard")["timeline"]["pictures"][4]["picture_id"]
    times = {"since": at(3.5).isoformat(), "until": at(6.5).isoformat()}
    assert (client := client_of(store)).post("/api/cameras/yard/erase", json=times).json()["history_pictures"] == 3
    assert [hours(p["time"]) for p in ask("timeline", camera="yard")["timeline"]["pictures"]][3:5] == [3, 7]
    assert not red_hours(ask("search", words="ball")["visits"]) and not ask("changes", camera="yard", box=BOX)
    assert [count["peak"] for count in ask("counts", camera="yard")][3:8] == [0, None, None, None, 0]
    assert client.get(f"/api/history/pictures/{gone}").status_code == 404 and len(store.files.sizes()) == 9


def test_a_new_mask_hides_a_thing_from_search_at_once_and_after_indexing_again(store, ask):
    index_all(store)
    assert red_hours(ask("search", words="ball")["visits"])
    with store.writing() as session:
        get_camera(session, "yard").edited = {"privacy_masks": [[[0.6, 0.5], [0.9, 0.5], [0.9, 0.8], [0.6, 0.8]]]}
    assert not red_hours(ask("search", words="ball")["visits"]) and not ask("changes", camera="yard", box=BOX)
    index_all(store)
    found = ask("search", words="ball")
    assert found["visits"] and not red_hours(found["visits"]) and found["index"]["waiting"] == 0


def test_a_backup_holds_history_and_the_command_line_answers_from_it(store, ask, tmp_path):
    index_all(store)
    restore(Settings(data_dir=(folder := tmp_path / "back")), back_up(store, tmp_path).path)

    def run(*words):
        done = CliRunner().invoke(app, ["history", *words, "--data-dir", str(folder)], catch_exceptions=False)
        return done.stdout

    assert 4 in red_hours(json.loads(run("search", "ball", "--no-wait", "--json")))
    assert len(run("changes", "--camera", "yard", "--box", BOX).splitlines()) == 3
    assert " gap" in run("timeline", "--camera", "yard")
    with closing(Store(folder)) as back:
        assert back.files.sizes() == store.files.sizes()


@pytest.mark.parametrize(
    ("address", "why"),
    [
        ("changes?camera=yard&box=1,2,3", "left,top,right,bottom"),
        ("changes?camera=yard&box=0.1,0.1,0.5,0.5", "in pixels"),
        ("changes?camera=yard&box=nan,0,9,9", "covers none"),
        ("timeline?camera=yrad", "no camera named"),
        ("counts?camera=yard&since=monday", "not a time"),
        ("counts.csv?camera=yard&since=2026-02-02&until=2026-01-01", "ends before"),
        ("search", "Give either"),
        ("search?like=unknown&box=0,0,9,9", "not in the store"),
    ],
)
def test_a_bad_question_is_told_why_and_none_is_answered_without_a_login(store, monkeypatch, address, why):
    use_red_model(monkeypatch), keep_a_visit(store, [0])
    assert why in client_of(store).get(f"/api/history/{address}").json()["detail"]
    assert anonymous_client(store).get(f"/api/history/{address}").status_code == 401


def test_the_first_search_waits_a_moment_for_the_model_but_not_for_a_failed_one(store, ask, monkeypatch):
    statuses = iter([ModelStatus(False), ModelStatus(True), ModelStatus(False, "No network.", failed=True)])
    monkeypatch.setattr("edgewatch.web.api.history.siglip_status", lambda settings: next(statuses))
    assert ask("search", words="ball")["index"]["pictures"] == 12
    assert "No network." in client_of(store).get("/api/history/search?words=ball").json()["detail"]
