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


def test_a_reload_of_a_file_that_has_lost_its_cameras_is_refused():
    with pytest.raises(EdgewatchError, match="half written"):
        reloaded(Settings(**RUNNING), Settings())


WINDOW, DOOR = [0, 0, 0.25, 0.25], [0.5, 0.5, 1, 1]


@pytest.mark.parametrize(
    ("readings", "masks", "needs_a_restart"),
    [
        ([{"yard": {}}], 2, True),
        ([{"yard": {"privacy_masks": [WINDOW]}}], 2, True),
        ([{"garden": {}}], 2, True),
        ([{"hall": {"source": "b"}}, {"yard": {}}], 2, True),
        ([{"yard": {"privacy_masks": [WINDOW, DOOR, [0, 0.5, 0.2, 1]]}}], 3, False),
        ([{"yard": {"privacy_masks": []}}], 0, False),
    ],
)
def test_a_config_that_may_be_half_written_takes_no_mask_away(readings, masks, needs_a_restart):
    running = first = Settings(cameras={"yard": {"source": "a", "privacy_masks": [WINDOW, DOOR]}})
    for cameras in readings:
        read = Settings(cameras={name: {"source": "a", **camera} for name, camera in cameras.items()})
        running = reloaded(running, read, first.cameras.items())
    ((name, camera),) = running.cameras.items()
    assert len(camera.privacy_masks) == masks
    assert list(changed_keys(running, read)) == [f"cameras.{name}.privacy_masks"] * needs_a_restart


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
