from contextlib import closing, nullcontext
from types import SimpleNamespace

import pytest

from edgewatch.config import CameraSettings, Settings
from edgewatch.errors import EdgewatchError
from edgewatch.runtime.camera.briefing import Briefing
from edgewatch.runtime.camera.worker import CameraPipeline
from edgewatch.runtime.camera_loop import CameraLoop
from edgewatch.runtime.site import Site
from edgewatch.storage.journal.journal import STALE_SNAPSHOTS, Journal
from tests.support.privacy import WINDOW

OPEN, MASKED = CameraSettings(source=""), CameraSettings(source="", privacy_masks=[WINDOW])


@pytest.fixture
def site(tmp_path):
    with closing(Journal(tmp_path)) as journal:
        yield Site(Settings(), None, journal, None, live=True)


@pytest.mark.parametrize(
    ("first", "then", "stopped", "passed"),
    [(OPEN, OPEN, False, [1, 2]), (OPEN, MASKED, False, [1]), (OPEN, OPEN, True, [1]), (MASKED, MASKED, False, [])],
)
def test_video_stops_for_a_viewer_who_was_watching_before_a_mask(site, first, then, stopped, passed):
    camera = CameraLoop(CameraPipeline(site, "yard", Briefing(first)), first, None, None, None)
    taps, packets = [], []
    camera.source = SimpleNamespace(tap=lambda on_packet: nullcontext(taps.append(on_packet)))
    with camera.tap(packets.append):
        taps[0](1)
        camera.pipeline.brief(Briefing(then))
        camera.is_stopped = stopped
        taps[0](2)
    assert packets == passed
    assert site.journal.waiting(STALE_SNAPSHOTS) == (first is MASKED)


def test_a_retired_pipeline_writes_nothing_more(site):
    pipeline = CameraPipeline(site, "yard", Briefing(OPEN))
    pipeline.retire()
    with pytest.raises(EdgewatchError, match="stopped"):
        pipeline.lose_picture("A thread that was still at work.")
