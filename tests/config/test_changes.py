import pytest

from edgewatch.config import Settings, load_settings
from edgewatch.config.changes import changed_keys, reloaded, summary
from edgewatch.errors import EdgewatchError

RUNNING = {"cameras": {"gate": {"source": "a"}, "yard": {"source": "b"}}, "mqtt": {"host": "one"}}


@pytest.mark.parametrize(
    ("change", "said", "waiting"),
    [
        ({}, "Nothing was changed.", []),
        (
            {"cameras": {"yard": {"source": "c"}, "hall": {"source": "a"}}},
            "Added hall. Changed yard. Removed gate.",
            [],
        ),
        ({"retention": {"max_age": "7d"}}, "Changed retention.max_age.", []),
        ({"mqtt": {"host": "one", "username": "x"}, "web": {"port": 1}}, "Nothing", ["mqtt.username", "web.port"]),
        ({"mqtt": None}, "Nothing", ["mqtt"]),
    ],
)
def test_a_reload_says_what_it_took_and_what_needs_a_restart(change, said, waiting):
    running, read = Settings(**RUNNING), Settings(**RUNNING | change)
    assert summary(running, reloaded(running, read)).startswith(said)
    assert list(changed_keys(reloaded(running, read), read)) == waiting


@pytest.mark.parametrize(
    ("text", "age", "size"),
    [
        ("", 90 * 86400, 10**10),
        ("max_age: 7d, max_disk: 1.5 GiB", 7 * 86400, 3 * 2**29),
        ("max_age: off", None, 10**10),
    ],
)
def test_retention_is_on_unless_turned_off(tmp_path, text, age, size):
    (config := tmp_path / "edgewatch.yaml").write_text(f"retention: {{{text}}}")
    limits = load_settings(config).retention
    assert (limits.max_age, limits.max_disk) == (age, size)


@pytest.mark.parametrize("text", ["max_age: 30", "max_age: 6m", "max_age: 0", "max_disk: 50", "max_disk: 0"])
def test_a_limit_that_would_delete_everything_is_refused(tmp_path, text):
    (config := tmp_path / "edgewatch.yaml").write_text(f"retention: {{{text}}}")
    with pytest.raises(EdgewatchError, match="with its unit"):
        load_settings(config)
