import asyncio
from contextlib import closing, nullcontext
from types import SimpleNamespace

import pytest

from edgewatch.config import CameraSettings, Settings
from edgewatch.errors import EdgewatchError
from edgewatch.runtime.camera.setup import CameraSetup
from edgewatch.runtime.camera.worker import CameraWorker
from edgewatch.runtime.camera_loop import CameraLoop
from edgewatch.runtime.site import Site
from edgewatch.storage.journal.journal import STALE_SNAPSHOTS, Journal
from tests.support.privacy import WINDOW

OPEN, MASKED = CameraSettings(source=""), CameraSettings(source="", privacy_masks=[WINDOW])


@pytest.fixture
def site(tmp_path):
    with closing(Journal(tmp_path)) as journal:
        yield Site(Settings(), None, journal, SimpleNamespace(novelty_maps=()), live=True)


def worker_of(site, camera):
    return CameraWorker(site, "yard", CameraSetup(camera), None, None, None)


@pytest.mark.parametrize(
    ("first", "then", "stopped", "passed"),
    [(OPEN, OPEN, False, [1, 2]), (OPEN, MASKED, False, [1]), (OPEN, OPEN, True, [1]), (MASKED, MASKED, False, [])],
)
def test_video_stops_for_a_viewer_who_was_watching_before_a_mask(site, first, then, stopped, passed):
    camera = CameraLoop(site, worker_of(site, first), first, None, None)
    taps, packets = [], []
    camera.source = SimpleNamespace(tap=lambda on_packet: nullcontext(taps.append(on_packet)))
    with camera.tap(packets.append):
        taps[0](1)
        camera.worker.ask(lambda pipeline: pipeline.configure(CameraSetup(then)))
        camera.is_stopped = stopped
        taps[0](2)
    assert packets == passed
    assert site.journal.waiting(STALE_SNAPSHOTS) == (first is MASKED)


def test_a_stopped_worker_takes_nothing_more(site):
    asyncio.run((worker := worker_of(site, OPEN)).stop())
    with pytest.raises(EdgewatchError, match="stopped"):
        worker.ask(lambda pipeline: pipeline.lose_picture("A thread that was still at work."))
