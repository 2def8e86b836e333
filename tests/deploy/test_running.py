"""One daemon as it is deployed: under systemd's protocol, scraped by Prometheus, beside Frigate and Home Assistant."""

import json
import re
import socket
import tempfile
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import pytest

from edgewatch.core.pictures import encode_jpeg
from tests.support import needs
from tests.support.broker import mosquitto
from tests.support.daemon import daemon
from tests.support.frigate import event, frigate_api, publish
from tests.support.home_assistant import states
from tests.support.processes import free_port, running, wait_until
from tests.support.receivers import SECRET, webhook
from tests.support.streams import mediamtx, numbered_frame, write_clip

DEPLOY = needs.ROOT / "deploy"
YARD = {
    "interval": 0.3,
    "look_for": ["car", "face"],
    "rules": [{"name": "Visitor", "label": "person", "zone": [0, 0, 0.5, 1]}],
    "frigate_events": {"size": [1280, 720], "thresholds": {"person": 0.7, "car": 0.5, "face": 0.7}},
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with ExitStack() as stack:
        enter = stack.enter_context
        broker, api = enter(mosquitto(folder, login=("me", "hunter2"))), enter(frigate_api())
        inbox, hook = enter(broker.subscribed()), enter(webhook())
        still = write_clip(folder / "still.mp4", [numbered_frame(0)] * 10, gop=2)
        url = enter(enter(mediamtx(folder)).publish(still))
        (folder / "ftp").mkdir()
        (folder / "ftp/1.jpg").write_bytes(encode_jpeg(numbered_frame(1)))
        (folder / "credentials").mkdir()
        (folder / "credentials/edgewatch_MQTT__PASSWORD").write_text("hunter2\n")
        systemd = enter(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        systemd.bind(f"{enter(tempfile.TemporaryDirectory())}/notify")  # A socket's path must be short.
        systemd.settimeout(60)
        environment = enter(pytest.MonkeyPatch.context())
        environment.setenv("NOTIFY_SOCKET", systemd.getsockname())
        environment.setenv("WATCHDOG_USEC", "120000000")
        environment.setenv("CREDENTIALS_DIRECTORY", str(folder / "credentials"))
        publish(broker, "frigate/available", "online", retain=True)
        settings = {
            "cameras": {"yard": YARD | {"source": url}, "gate": {"source": "ftp", "follow": True}},
            "mqtt": {"host": "127.0.0.1", "port": broker.port, "username": "me", "home_assistant": True},
            "frigate": {"timeline_url": api.url},
            "notifications": {"hook": {"webhook": hook.url, "secret": SECRET}},
        }
        started = enter(daemon(folder, settings))

        def shows(name, state):
            started.wait_for(lambda: states(inbox, "edgewatch yard").get(name) == state, f"{name} to be {state}", 60)

        yield SimpleNamespace(
            daemon=started, broker=broker, inbox=inbox, api=api, hook=hook, systemd=systemd, shows=shows
        )


def test_systemd_hears_that_it_is_ready_and_alive(site):
    assert site.systemd.recv(1000).startswith(b"STATUS=Not ready")
    wait_until(lambda: b"READY=1" in site.systemd.recv(1000))
    assert site.systemd.recv(1000).endswith(b"\nWATCHDOG=1")


def test_a_followed_folder_gives_samples(site):
    site.daemon.wait_for(lambda: site.daemon.metric("samples_total", camera="gate"), "a sample")
    (site.daemon.config.parent / "ftp/2.jpg").write_bytes(encode_jpeg(numbered_frame(2)))
    site.daemon.wait_for(lambda: site.daemon.metric("samples_total", camera="gate") == 2, "a second sample")


def test_frigates_person_fires_a_rule_that_reaches_home_assistant_and_the_timeline(site):
    site.shows("Person count", "0")
    publish(site.broker, "frigate/yard/detect/state", "ON", retain=True)
    for payload in ("not JSON", event(camera="other"), event(box=(128, 180, 320, 540), score=0.95)):
        publish(site.broker, "frigate/events", payload)
    (alert,) = site.inbox.wait_for("edgewatch/yard/alert/rule")
    assert alert["regions"] == [[32, 48, 80, 144]]
    site.shows("Visitor", "ON")
    shown = states(site.inbox, "edgewatch yard")
    assert (shown["Alert"]["event_type"], shown["Alert"]["url"], shown["Health"]) == ("rule", alert["url"], "ok")
    assert shown["Last flagged"].startswith(b"\xff\xd8")
    ((_, body),) = wait_until(lambda: site.api.created)
    assert body["draw"]["boxes"][0]["box"] == pytest.approx([0.1, 0.25, 0.15, 0.5])
    assert wait_until(lambda: [one for one in site.hook.events if one["id"] == alert["id"]])[0]["picture"]
    publish(site.broker, "frigate/events", event("end"))
    site.shows("Visitor", "OFF")


def test_an_object_near_its_own_threshold_is_counted_and_reviewed(site):
    site.shows("Car count", "0")
    site.shows("Face count", "unknown")
    for name, left, score in (("sure", 700, 0.9), ("unsure", 1000, 0.52)):
        car = event(id=name, label="car", box=(left, 360, left + 200, 540), score=score, stationary=True)
        publish(site.broker, "frigate/events", car)
    site.shows("Car count", "2")
    (item,) = site.daemon.wait_for(lambda: site.daemon.items(reason="doubt"), "a doubt")
    frame = site.daemon.api.get(f"/api/items/{item['id']}").json()["frames"][0]
    assert [region["xyxy"] for region in frame["regions"]] == [pytest.approx([250, 96, 300, 144], abs=0.1)]

    verdict = {"kind": "rule", "rule": {"name": "Parked", "label": "car"}}
    site.daemon.api.post(f"/api/items/{item['id']}/verdict", json=verdict).raise_for_status()
    (trial,) = site.daemon.wait_for(
        lambda: [rule["trial"] for rule in site.daemon.api.get("/api/rules").json() if rule["trial"]], "the rule's try"
    )
    assert trial["would_fire"], trial


@pytest.mark.parametrize(
    ("topic", "off", "on"),
    [
        ("yard/detect/state", "OFF", "ON"),
        ("yard/enabled/state", "OFF", "ON"),
        ("yard/status/detect", "offline", "online"),
        ("available", "offline", "online"),
    ],
)
def test_frigates_silence_is_not_an_empty_yard(site, topic, off, on):
    site.shows("Person count", "0")
    publish(site.broker, f"frigate/{topic}", off)
    site.shows("Person count", "unknown")
    publish(site.broker, f"frigate/{topic}", on)
    site.shows("Person count", "0")


def test_prometheus_scrapes_it_and_every_query_names_a_real_metric(site, tmp_path):
    config = (DEPLOY / "prometheus/prometheus.yml").read_text().replace("15s", "200ms")
    config = config.replace("edgewatch:8600", site.daemon.url.removeprefix("http://"))
    (tmp_path / "prometheus.yml").write_text(config.replace("alerts.yml", str(DEPLOY / "prometheus/alerts.yml")))
    token = site.daemon.api.post("/api/tokens", json={"name": "Prometheus", "metrics_only": True}).json()["token"]
    (tmp_path / "edgewatch.token").write_text(f"{token}\n")
    port = free_port()
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address=127.0.0.1:{port}"]
    with (
        running([needs.program("prometheus"), *flags], port=port, cwd=tmp_path),
        httpx.Client(base_url=f"http://127.0.0.1:{port}/api/v1", trust_env=False, timeout=60) as prometheus,
    ):

        def get(path, **params):
            return prometheus.get(path, params=params).raise_for_status().json()["data"]

        wait_until(
            lambda: prometheus.get("rules").is_success and get("query", query="count_over_time(up[1m]) > 2")["result"]
        )
        real = {"up"} | {name + "_bucket" * (kind[0]["type"] == "histogram") for name, kind in get("metadata").items()}
        panels = json.loads((DEPLOY / "grafana/edgewatch.json").read_text())["panels"]
        queries = [target["expr"] for panel in panels for target in panel["targets"]]
        queries = [query.replace("$camera", ".*").replace("$__rate_interval", "1m") for query in queries]
        rules = [rule["query"] for rule in get("rules")["groups"][0]["rules"]]
        for query in (*queries, *rules):
            names = set(re.findall(r"\b(?:edgewatch_\w+|process_\w+|up)\b", query))
            assert names and names <= real, query
        empty = [query for query in queries if not get("query", query=query)["result"]]
    assert [query for query in empty if "correction_ratio" not in query and "queued_total" not in query] == []
