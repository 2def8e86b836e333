import json
import shutil
import subprocess
from zoneinfo import ZoneInfo

import cv2
import pytest

from edgewatch.sources import read_samples
from tests.support.needs import EDGEWATCH, footage


def scan(*arguments):
    return subprocess.run([EDGEWATCH, "scan", *map(str, arguments)], capture_output=True, text=True, check=False)


def test_a_left_bag_is_far_with_a_region_on_it(tmp_path):
    clip = read_samples(str(footage("clips/left-bag.avi")), interval=1, timezone=ZoneInfo("UTC"))
    pictures = [sample.picture for sample in clip]
    for name, seconds in {"before": (3, 4, 6, 7), "later": (5, 24, 26, 28)}.items():
        (tmp_path / name).mkdir()
        for second in seconds:
            cv2.imwrite(str(tmp_path / name / f"2026-01-01_12-00-{second:02}.jpg"), pictures[second].bgr())
    (tmp_path / "later" / "2026-01-01_12-00-30.jpg").write_text("not a picture")

    result = scan(tmp_path / "later", "--reference", tmp_path / "before", "--out", tmp_path / "out.jsonl")
    ordinary, *with_bag = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())

    assert "12-00-30.jpg" in result.stderr
    assert ordinary.keys() == {"source", "time", "distance", "threshold", "novelty", "far", "regions"}
    assert (ordinary["far"], ordinary["regions"], len(with_bag)) == (False, [], 3)
    for row in with_bag:
        assert row["far"]
        assert row["novelty"] == pytest.approx(row["distance"] / row["threshold"])
        left, top, right, bottom = row["regions"][0]["xyxy"]
        assert left < 477 < right < left + 200
        assert top < 388 < bottom < top + 200


def test_one_picture_is_enough_of_a_reference(tmp_path):
    picture = shutil.copy(min(footage("car-park-empty").iterdir()), tmp_path)
    assert not json.loads(scan(picture, "--reference", tmp_path).stdout)["far"]


@pytest.mark.parametrize(
    ("reference", "complaint"),
    [("nowhere", "nowhere"), (".", "no "), ("rtsp://viewer:secret@127.0.0.1:1/live", "cannot be the reference")],
)
def test_a_bad_reference_is_named_and_an_earlier_result_is_kept(tmp_path, monkeypatch, reference, complaint):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out.jsonl").write_text("earlier")
    result = scan(footage("car-park-empty"), "--reference", reference, "--out", "out.jsonl")
    assert result.returncode == 1
    assert complaint in result.stderr
    assert "secret" not in result.stderr
    assert "Traceback" not in result.stderr
    assert (tmp_path / "out.jsonl").read_text() == "earlier"
