"""`scan` and `detect` with `--camera`, whose masks may be in the config or drawn in the pages."""

import json
from contextlib import closing

import cv2
import pytest
from typer.testing import CliRunner

from edgewatch.cli import app
from edgewatch.core.geometry import box_outline
from edgewatch.inference import rows
from edgewatch.storage.database.cameras import ensure_camera
from edgewatch.storage.database.store import Store
from tests.support.learning import CAR, fixed_detector
from tests.support.privacy import WINDOW, scene


@pytest.fixture(params=["config", "pages"])
def run(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, secret in {"plain/1.png": False, "mixed/1.png": False, "mixed/2.png": True}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        cv2.imwrite(name, scene(secret=secret))
    masks = {request.param: {"privacy_masks": [box_outline(WINDOW)]}}
    camera = {"source": "mixed", "detector": str(fixed_detector(tmp_path / "model", car=CAR)), "look_for": ["car"]}
    site = {"cameras": {"yard": camera | masks.get("config", {})}, "inference": {"threads": 1}}
    (tmp_path / "site.yaml").write_text(json.dumps(site))
    with closing(Store(tmp_path / "data")) as store, store.writing() as session:
        ensure_camera(session, "yard").edited = masks.get("pages", {})

    def invoke(*words):
        options = ["--camera", "yard", "--config", "site.yaml", "--data-dir", "data", "--out", "out.jsonl"]
        CliRunner().invoke(app, [*words, *options], catch_exceptions=False)
        return [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]

    return invoke


def test_scan_cannot_tell_what_is_behind_a_mask(run):
    without, with_secret = run("scan", "mixed", "--reference", "plain")
    assert without["distance"] == with_secret["distance"]


def test_the_detector_is_shown_black(run, monkeypatch):
    monkeypatch.setattr(rows, "detection_row", lambda sample, *_: int(sample.picture.bgr()[32:64, 32:96].max()))
    assert run("detect", "mixed") == [0, 0]
