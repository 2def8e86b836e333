import pytest

from edgewatch.errors import EdgewatchError
from edgewatch.integrations.frigate.config_file import read_frigate_config

CAMERA = "cameras:\n  yard:\n    ffmpeg: {inputs: [{path: 'rtsp://cam.example/sub', roles: [detect]}]}\n"
TRIANGLE = [[0, 0], [0.5, 0], [0.5, 1]]


def read(folder, text):
    (folder / "config.yml").write_text(text)
    return read_frigate_config(folder / "config.yml")


@pytest.mark.parametrize(
    ("mask", "count"),
    [
        ("", 0),
        ("''", 0),
        ("0,0,0.5,0,0.5,1", 1),
        ("0,0,0.5,-0.001,0.5,1.002", 1),
        ("0,0,320,0,320,360", 1),
        ("poly,0,0,320,0,320,360", 1),
        ("['0,0,320,0,320,360', '0, 0, 0.5, 0, 0.5, 1']", 2),
        ("{clock: {friendly_name: Clock, enabled: true, coordinates: '0,0,0.5,0,0.5,1'}}", 1),
        ("{clock: {coordinates: ['0,0', '320,0', '320,360']}}", 1),
    ],
)
def test_older_and_newer_masks_give_the_same_outline(tmp_path, mask, count):
    camera = read(tmp_path, f"{CAMERA}    motion:\n      mask: {mask}\n").cameras["yard"]
    assert [area.outline((640, 360)) for area in camera.motion.mask.values()] == [TRIANGLE] * count


def test_a_camera_inherits_what_it_does_not_set(tmp_path):
    shared = "detect: {width: 640, height: 360}\nobjects: {track: [dog], filters: {car: {threshold: 0.8}}}\n"
    own = "    objects: {track: [person, car]}\n  gate: {enabled: false, ffmpeg: {inputs: [{path: x}]}}\n"
    config = read(tmp_path, shared + CAMERA + own)
    assert list(config.cameras) == ["yard"]
    assert config.cameras["yard"].thresholds == {"person": 0.7, "car": 0.8}
    assert config.cameras["yard"].detect_wh == (640, 360)


@pytest.mark.parametrize(
    ("lines", "is_on"),
    [
        ("", True),
        ("version: 0.15-1", True),
        ("version: 0.16-0", False),
        ("version: 0.17-0\ndetect: {enabled: True}", True),
    ],
)
def test_detection_is_on_as_in_that_release(tmp_path, lines, is_on):
    assert read(tmp_path, CAMERA + lines).cameras["yard"].detect.enabled is is_on


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "has no `cameras`"),
        ("cameras:\n  yard:\n    source: rtsp://me:hunter2@cam.example\n", "line 2: cameras.yard.ffmpeg is missing"),
        (f"{CAMERA}    zones: {{a: {{coordinates: hunter2}}}}\n", "line 4: cameras.yard.zones.a.coordinates"),
        (f"{CAMERA}    enabled: false\n", "Every camera"),
    ],
)
def test_a_mistake_is_located_and_not_repeated(tmp_path, text, words):
    with pytest.raises(EdgewatchError, match=words) as caught:
        read(tmp_path, text)
    assert "hunter2" not in str(caught.value)
