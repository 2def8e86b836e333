"""Adding, changing and removing cameras through the API and the command line."""

import base64
import json

import pytest
from typer.testing import CliRunner

from edgewatch.cli import cameras as commands
from edgewatch.config import Settings
from edgewatch.core.pictures import decode_image
from edgewatch.storage.database.registry import cameras_to_watch
from edgewatch.storage.database.tables.access import Role
from edgewatch.storage.encryption import KEY_FILE
from tests.support.http_camera import PASSWORD, http_camera
from tests.support.review import JPEG, add_item, client_of
from tests.support.streams import numbered_frames, write_clip

GATE = {"name": "gate", "source": "rtsp://127.0.0.1:9/a", "username": "admin", "password": "hunter2#"}
FRIGATE = """
go2rtc: {streams: {drive: "rtsp://u:{FRIGATE_OTHER}@127.0.0.1:9/drive"}}
cameras:
  drive:
    ffmpeg: {inputs: [{path: "rtsp://127.0.0.1:8554/drive", roles: [detect]}]}
    zones: {porch: {coordinates: "0.1,0.1,0.5,0.1,0.5,0.5"}}
  shed:
    ffmpeg: {inputs: [{path: "rtsp://u:{FRIGATE_PASSWORD}@127.0.0.1:9/shed", roles: [detect]}]}
"""


def watched(store, **settings):
    with store.reading() as session:
        return cameras_to_watch(session, Settings(data_dir=store.data_dir, **settings), "runner")


def test_a_password_is_stored_encrypted_never_shown_and_asked_for_again_without_the_key(store, client):
    added = client.post("/api/cameras", json=GATE | {"interval": 5})
    assert (added.json()["source"], added.json()["interval"]) == ("rtsp://***@127.0.0.1:9/a", 5)
    assert watched(store)["gate"].source.get_secret_value() == "rtsp://admin:hunter2%23@127.0.0.1:9/a"
    stored = b"".join(path.read_bytes() for path in store.data_dir.rglob("*") if path.is_file())
    assert b"hunter2" not in stored + added.content + client.get("/api/cameras").content

    (store.data_dir / KEY_FILE).unlink()
    assert client.get("/api/cameras/gate/status").json()["needs_source"]
    assert not client.patch("/api/cameras/gate/setup", json=GATE).json()["needs_source"]
    assert client_of(store, "bo", Role.REVIEWER).post("/api/cameras", json=GATE).status_code == 403


def test_a_typed_source_reads_no_file_outside_the_named_folders(store, tmp_path):
    (allowed := tmp_path / "footage").mkdir()
    (private := tmp_path / "private").mkdir()
    for folder in (allowed, private):
        (folder / "a.jpg").write_bytes(JPEG)
    (allowed / "link").symlink_to(private)
    write_clip(private / "a.ts", numbered_frames(20))
    (allowed / "list.m3u8").write_text(
        f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nfile://{private}/a.ts\n#EXT-X-ENDLIST"
    )
    client = client_of(store, source_folders=[allowed])
    assert client.post("/api/sources/try", json={"source": str(allowed / "a.jpg")}).json()["size_wh"] == [400, 200]
    assert client_of(store).post("/api/sources/try", json={"source": str(allowed)}).status_code == 400
    for source in (private, allowed / "link", allowed / "../private", allowed / "*/../../private", private / "none"):
        for route, name in (("sources/try", {}), ("cameras", {"name": "a"})):
            assert "source_folders" in client.post(f"/api/{route}", json={"source": str(source), **name}).text
    with http_camera(allowed) as server:
        for source in (f"file://{private}/a.jpg", f"http://{server.host}/open/list.m3u8"):
            assert client.post("/api/sources/try", json={"source": source}).status_code == 400


def test_a_masked_source_stays_masked_in_a_trial_and_under_a_second_name(store, client, tmp_path):
    add_item(store, "gate")
    with http_camera(tmp_path) as server:
        (tmp_path / "grey.jpg").write_bytes(JPEG)
        source = {"source": f"http://{server.host}/basic/grey.jpg", "username": "admin", "password": PASSWORD}
        client.post("/api/cameras", json=source | {"name": "gate"}).raise_for_status()
        client.patch("/api/cameras/gate/settings", json={"privacy_masks": [[[0, 0], [200, 0], [200, 200], [0, 200]]]})
        picture = decode_image(base64.b64decode(client.post("/api/sources/try", json=source).json()["jpeg"]))
        assert "refused the user name" in client.post("/api/sources/try", json=source | {"password": "x"}).text
    assert (picture[100, 100, 0], picture[100, 300, 0]) == pytest.approx((0, 128), abs=3)
    assert client.post("/api/cameras", json=source | {"name": "again"}).json()["edited"]["privacy_masks"]


def test_what_the_config_file_sets_stays_the_files(store):
    add_item(store)
    cameras = {"yard": {"source": "rtsp://127.0.0.1:9/yard", "interval": 3}}
    client = client_of(store, cameras=cameras)
    for change in ({"interval": 1}, {"name": "other"}, {"source": GATE["source"]}):
        assert "config file" in client.patch("/api/cameras/yard/setup", json=change).json()["detail"]
    assert client.post("/api/cameras/yard/remove", json={"keep_data": True}).status_code == 409
    assert client.post("/api/cameras", json=GATE | {"name": "yard"}).status_code == 409
    changed = client.patch("/api/cameras/yard/setup", json={"items_per_day": 4, "crop": [0, 0, 200, 100]}).json()
    assert (changed["config_keys"], changed["crop"]) == (["interval", "source"], [0, 0, 200, 100])
    yard = watched(store, cameras=cameras)["yard"]
    assert (yard.interval, yard.items_per_day, yard.crop) == (3, 4, (0, 0, 0.5, 0.5))


def test_two_admins_do_not_overwrite_each_others_settings(client):
    read = {"revisions": client.post("/api/cameras", json=GATE).json()["revisions"]}
    statuses = [
        client.patch("/api/cameras/gate/setup", json=read | change).status_code
        for change in ({"interval": 5}, {"indoor": True}, {"interval": 9}, GATE, GATE)
    ]
    assert statuses == [200, 200, 412, 200, 412]
    place = client.get("/api/location").json() | {"location": {"latitude": 51.5, "longitude": 0}}
    assert [client.put("/api/location", json=place).status_code for _ in range(2)] == [200, 412]


@pytest.mark.parametrize("keep_data", [True, False])
def test_removing_keeps_or_erases_the_data(store, client, keep_data):
    item_id = add_item(store, "gate")
    client.post("/api/cameras", json=GATE).raise_for_status()
    client.post("/api/cameras/gate/remove", json={"keep_data": keep_data}).raise_for_status()
    assert client.get("/api/cameras").json() == [] and not watched(store)
    assert client.get(f"/api/items/{item_id}").is_success == keep_data
    assert client.post("/api/cameras", json=GATE).json()["open_items"] == keep_data


def test_frigates_cameras_are_offered_without_this_servers_variables(store, client, monkeypatch):
    monkeypatch.setenv("FRIGATE_PASSWORD", "the-servers-own")
    file = {"config": FRIGATE, "host": "127.0.0.1"}
    drive, shed = client.post("/api/sources/frigate", json=file).json()
    assert (shed["offer"], shed["about"]) == (None, "It needs the value of FRIGATE_PASSWORD.")
    answer = client.post("/api/sources/frigate", json=file | {"variables": {"FRIGATE_PASSWORD": "typed"}})
    assert "typed" not in answer.text
    for offer in (drive, answer.json()[1]):
        client.post("/api/cameras", json={"name": offer["name"], "offer": offer["offer"]}).raise_for_status()
    sources = [camera.source.get_secret_value() for camera in watched(store).values()]
    assert sorted(sources) == ["rtsp://127.0.0.1:8554/drive", "rtsp://u:typed@127.0.0.1:9/shed"]
    assert list(client.get("/api/cameras/drive/status").json()["edited"]["zones"]) == ["porch"]
    broken = client.post("/api/sources/frigate", json=file | {"config": "cameras:\n\ta: b"}).json()["detail"]
    assert broken.startswith("Frigate's config, line 2")


def test_the_command_line_adds_changes_renames_pauses_and_removes(store):
    def run(*words, typed=None):
        result = CliRunner().invoke(commands.app, [*words, "--data-dir", str(store.data_dir)], input=typed)
        assert result.exit_code == 0, result.exception
        return result.stdout

    run("add", "gate", GATE["source"], "--username", "admin", "--no-check", typed="hunter2\n")
    run("change", "gate", "--interval", "5", "--crop", "0,0,0.5,1", "--indoor")
    run("rename", "gate", "drive")
    drive = watched(store)["drive"]
    assert (drive.interval, drive.crop, drive.indoor) == (5, (0, 0, 0.5, 1), True)
    run("pause", "drive")
    assert json.loads(run("list", "--json")) == [
        {"name": "drive", "paused": True, "source": "rtsp://***@127.0.0.1:9/a"}
    ]
    assert not watched(store)
    run("resume", "drive")
    assert watched(store)
    run("remove", "drive", "--erase-data")
    assert run("list") == "No cameras yet.\n"
