import json
import subprocess

import cv2
import pytest

from edgewatch.config import Settings
from edgewatch.storage.database.store import Store
from tests.support.learning import add_version, fixed_detector
from tests.support.needs import EDGEWATCH
from tests.support.vision import pattern


@pytest.fixture
def detect(tmp_path):
    (tmp_path / "frames").mkdir()
    cv2.imwrite(str(tmp_path / "frames" / "2026-03-01T10_00_00Z.png"), pattern())

    def run(*options):
        return subprocess.run([EDGEWATCH, "detect", "frames", *options], cwd=tmp_path, capture_output=True, text=True)

    return run


def test_the_stock_detector_gives_confident_boxes_in_pixels_and_no_noise(detect, tmp_path):
    done = detect("--out", "found.jsonl")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    row = json.loads((tmp_path / "found.jsonl").read_text())
    assert (row["model"], row["time"]) == ("detr-resnet-50", "2026-03-01T10:00:00+00:00")
    assert row["detections"][0]["xyxy"] == pytest.approx([48, 18, 132, 102], abs=4)
    assert min(found["confidence"] for found in row["detections"]) >= 0.7


def test_a_card_can_be_tried(detect, tmp_path):
    row = json.loads(detect("--detector", fixed_detector(tmp_path / "own", van=(0.25, 0.5, 0.5, 1))).stdout)
    assert [(found["label"], found["xyxy"]) for found in row["detections"]] == [("van", [56, 84, 112, 168])]


def test_a_cameras_live_version_sees_its_crop_and_answers_in_the_whole_frame(detect, tmp_path):
    add_version(Store.open(Settings(data_dir=tmp_path / "data")), "lot", car=(0, 0, 0.5, 0.5))
    (tmp_path / "site.yaml").write_text("cameras: {lot: {source: frames, crop: [0.5, 0.5, 1, 1]}}")
    row = json.loads(detect("--camera", "lot", "--data-dir", "data", "--config", "site.yaml").stdout)
    assert [(found["label"], found["xyxy"]) for found in row["detections"]] == [("car", [112, 84, 168, 126])]
    assert "lto" in detect("--camera", "lto", "--data-dir", "data").stderr
