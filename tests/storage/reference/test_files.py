import os
import shutil

import pytest

from edgewatch.core.types import Sample
from tests.support.faults import disk_full
from tests.support.novelty import MINUTE, WatchedCamera
from tests.support.review import NOON
from tests.support.yard import picture


def watch(folder, minutes):
    camera = WatchedCamera(folder, size_wh=(128, 64))
    return camera, [camera.see(Sample(NOON + minute * MINUTE, picture(), "yard")) for minute in minutes]


def test_a_full_disk_keeps_no_whole_pictures_in_memory_and_loses_no_sample(tmp_path):
    camera, _ = watch(tmp_path, [0])
    with disk_full(os.getpid()):
        for minute in range(1, 6):
            camera.see(Sample(NOON + minute * MINUTE, picture(), "yard"))
        assert all(
            entry.sample.picture is None and camera.stage.jpeg_of(entry.sample) for entry in camera.stage.entries
        )
        with pytest.raises(OSError, match="too large"):
            camera.stage.save()
    camera.stage.save()
    assert watch(tmp_path, [])[0].stage.reference_size == camera.stage.reference_size > 3


def test_a_camera_that_has_lost_its_frames_is_young_again(tmp_path):
    assert not watch(tmp_path, range(20))[1][-1].learning
    shutil.rmtree(tmp_path / "reference" / "frames")
    (tmp_path / "reference" / "cells.bin").unlink()
    assert watch(tmp_path, [21])[1][0].learning
