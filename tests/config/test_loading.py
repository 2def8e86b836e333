import os
from datetime import time
from pathlib import Path

import pytest

from edgewatch.config import Settings, load_settings
from edgewatch.config.reference import with_current_tables
from edgewatch.config.schema import all_keys
from edgewatch.errors import EdgewatchError
from tests.support.needs import ROOT

YARD = "cameras:\n  yard:\n    source: rtsp://me:hunter2@host/a\n"
MQTT = "mqtt:\n  host: broker\n  username: me\n"


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("EDGEWATCH_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def load(tmp_path):
    def load(text, **flags):
        (path := tmp_path / "site.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
        return load_settings(path, **flags)

    return load


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "---\n", "cameras:\nmqtt:\nweb:\n  port:\n"])
def test_an_empty_file_gives_the_defaults(load, text):
    assert load(text) == Settings()


def test_flags_win_over_the_environment_which_wins_over_the_file(load, monkeypatch):
    monkeypatch.setenv("EDGEWATCH_WEB__PORT", "2")
    monkeypatch.setenv("EDGEWATCH_WEB__HOST", "::1")
    web = load("web: {port: 1, host: 0.0.0.0, public_url: 'http://a/b'}", web={"port": 3, "host": None}).web
    assert (web.port, web.host, web.public_url) == (3, "::1", "http://a/b")


def test_a_variable_completes_a_camera_whose_name_it_cannot_spell(load, monkeypatch):
    monkeypatch.setenv("EDGEWATCH_CAMERAS__FRONT_DOOR__SOURCE", "rtsp://host/a")
    monkeypatch.setenv("EDGEWATCH_MQTT__PASSWORD", "0123")
    settings = load("cameras:\n  Front door:\n    interval: 5m\n" + MQTT)
    ((name, camera),) = settings.cameras.items()
    assert (name, camera.source.get_secret_value(), camera.interval) == ("Front door", "rtsp://host/a", 300)
    assert settings.mqtt.password.get_secret_value() == "0123"


@pytest.mark.parametrize("variable", ["EDGEWATCH_MQTT__PASSWORD", "EDGEWATCH_FRIGATE__PASSWORD"])
def test_a_login_with_no_address_stops_only_a_command_that_alerts(monkeypatch, variable):
    monkeypatch.setenv(variable, "hunter2")
    assert load_settings() == Settings()
    with pytest.raises(EdgewatchError, match=variable.partition("__")[0]):
        load_settings(alerting=True)


@pytest.mark.parametrize("command", ["./train.sh '{labels}' {out}", "[./train.sh, '{labels}', '{out}']"])
def test_a_training_program_is_found_beside_the_file(load, tmp_path, command):
    text = f"learning:\n  command: {command}"
    assert load(text).learning.command == ["./train.sh", "{labels}", "{out}"]
    (tmp_path / "train.sh").touch()
    assert load(text).learning.command == [str(tmp_path / "train.sh"), "{labels}", "{out}"]


def test_variables_alone_can_name_the_broker(monkeypatch):
    monkeypatch.setenv("EDGEWATCH_MQTT__HOST", "broker")
    assert load_settings().mqtt.host == "broker"


@pytest.mark.parametrize("password", ["0123", "1e3", "12:30", "0x1F", "no", "1.50", "2024-01-01", "a#b", "pä$$"])
def test_a_password_stays_as_typed(load, password):
    assert load(f"{MQTT}  password: {password}").mqtt.password.get_secret_value() == password


@pytest.mark.parametrize("hours", ["{start: 22:00, end: 6:00}", "22:00-06:00", "22:00 - 6:00"])
def test_hours_and_names_are_not_what_yaml_would_guess(load, hours):
    rule = f"{{name: 1, label: person, weekdays: [Saturday, sun], hours: {hours}}}"
    camera = load(f"cameras:\n  on:\n    source: x\n    look_for: car, bus\n    rules: [{rule}]").cameras["on"]
    assert (camera.rules[0].hours.start, camera.rules[0].hours.end) == (time(22), time(6))
    assert (camera.rules[0].weekdays, camera.look_for) == (["sat", "sun"], ["car", "bus", "person"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(load, encoding):
    assert load(YARD.replace("\n", "\r\n").encode(encoding)) == load(YARD)


def test_paths_are_relative_to_the_file(load, tmp_path):
    settings = load("data_dir: data\ncameras: {a: {source: clips, detector: cards/a.yaml}, b: {source: /clips}}")
    a, b = settings.cameras.values()
    assert (settings.data_dir, a.detector) == (tmp_path / "data", str(tmp_path / "cards/a.yaml"))
    assert [a.source.get_secret_value(), b.source.get_secret_value()] == [str(tmp_path / "clips"), "/clips"]
    assert b.detector == "detr-resnet-50"
    assert load("data_dir: data", data_dir=Path("here")).data_dir == Path("here")


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (YARD + "    lookfor: [car]", 4, "cameras.yard.lookfor: unknown key; did you mean `look_for`?"),
        (YARD.replace("source", "url"), 3, "did you mean `source`?"),
        (YARD + "items_per_day: 3", 4, "belongs under cameras.NAME"),
        ("cameras:\n  yard:\n    interval: 2", 2, "cameras.yard.source: is missing"),
        ("cameras:\n  yard: rtsp://me:hunter2@host", 2, "cameras.yard: expected a section"),
        ("cameras:\n  - rtsp://me:hunter2@host", 1, "cameras: expected a section"),
        ("cameras:\n  rtsp://me:hunter2@host:\n    interval: 2", 2, "is missing"),
        (YARD + "    interval: 2,5", 4, "such as 500ms"),
        (YARD + "    interval: 0", 4, "greater than or equal to 0.04"),
        (YARD + "    zones:\n      gate: [300, 180, 500, 300]", 5, "divide pixels"),
        (YARD + "    rules:\n      - {name: a, label: car, zone: [0, 0, 640, 1]}", 5, "divide pixels"),
        (YARD + "    rules:\n      - {name: a, label: car, zone: gate}", 2, "names the zone `gate`"),
        (YARD + "    rules:\n      - {name: a}", 2, "needs a `label`"),
        (YARD + "    rules:\n      - {name: a, label: car, hours: 25:00-3:00}", 5, "such as 06:30"),
        (YARD + "  yard:\n    source: x", 4, "`yard` is already set on line 2"),
        ("cameras:\n\tyard:", 2, "a tab"),
        ("cameras:\n\xa0\xa0yard:", 2, "no-break space"),
        (MQTT + "  password:\xa0hunter2", 4, "no-break space"),
        ("timezone: Mars/Olympus", 1, "unknown time zone"),
        ("inference: {device: gpu}", 1, "'cuda'"),
        ("mqtt: {host: 'mqtt://me:hunter2@broker:1883'}", 1, "only the name or address"),
        ("mqtt: {host: broker, password:hunter2}", 1, "unknown key"),
        (MQTT + "  password:hunter2\n  tls: true", 4, "a space after the colon"),
        *[(f"{MQTT}  password: {sign}hunter2\n", 4, "quotes") for sign in "!&*@%`[{'\""],
        (MQTT + '  password: "hunter2\\q"', 4, "backslash"),
        ("hunter2", 1, "`key: value`"),
        ("a: " + "[" * 5000, 1, "levels deep"),
        ("a: &a [*a]", 1, "levels"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_mistake_names_its_place_and_fix_but_no_secret(load, text, line, words):
    with pytest.raises(EdgewatchError) as caught:
        load(text)
    message = str(caught.value)
    assert f"site.yaml, line {line}: " in message and words in message
    assert "hunter2" not in message and "\n" not in message


def test_files_past_the_limits_are_refused(load, tmp_path):
    doubling = "a0: &a0 [x, x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9))
    for text, words in [("#" * 1_000_001, "larger than"), (doubling, "expands to"), (b"a: \xe4\n", "UTF-8")]:
        with pytest.raises(EdgewatchError, match=words):
            load(text)
    with pytest.raises(EdgewatchError, match="No such file"):
        load_settings(tmp_path / "absent.yaml")


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("EDGEWATCH_MQTT_HOST", "hunter2", "did you mean EDGEWATCH_MQTT__HOST"),
        ("EDGEWATCH_DATADIR", "hunter2", "did you mean EDGEWATCH_DATA_DIR"),
        ("EDGEWATCH_WEB__PORT", "hunter2", "variable EDGEWATCH_WEB__PORT: web.port: expected a whole number"),
        ("EDGEWATCH_CAMERAS", "hunter2", "JSON"),
    ],
)
def test_a_mistake_in_a_variable_names_it(monkeypatch, name, value, words):
    monkeypatch.setenv(name, value)
    with pytest.raises(EdgewatchError, match=words) as caught:
        load_settings()
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("example", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda path: path.name)
def test_the_examples_load(example):
    assert load_settings(example).cameras


def test_the_reference_page_is_current_and_complete():
    page = (ROOT / "docs" / "reference" / "configuration.md").read_text("utf-8")
    assert page == with_current_tables(page), (
        "run: python -m edgewatch.config.reference docs/reference/configuration.md"
    )
    assert [keys for keys, field in all_keys() if not field.description] == []


def test_a_name_may_hold_any_text_on_one_line(load):
    assert list(load("cameras: {'Tür\u00a0👩\u200d🔧 /+#': {source: x}}").cameras) == ["Tür\u00a0👩\u200d🔧 /+#"]
    with pytest.raises(EdgewatchError, match="line breaks"):
        load('cameras: {"a\\nb": {source: x}}')
