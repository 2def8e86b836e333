"""The demo's story, and what the real models make of it."""

import asyncio
import io
from contextlib import closing
from datetime import UTC, datetime
from itertools import takewhile
from zoneinfo import ZoneInfo

import av
import numpy as np
import pytest

from edgewatch.config import InferenceSettings, Settings
from edgewatch.integrations.digest.summary import summarise
from edgewatch.runtime.camera.second_look import SecondLookStage
from edgewatch.runtime.second_look import SecondLookModel, load_judge
from edgewatch.sources import SourceEnded
from edgewatch.sources.simulator import demo_source
from edgewatch.sources.simulator.demo import STORY_BEGINS
from edgewatch.sources.simulator.drawing import SIZE_WH
from edgewatch.storage.database.cameras import ensure_camera
from edgewatch.storage.database.distances import log_distances
from edgewatch.storage.database.store import Store
from tests.support.novelty import DAY, HOUR, WatchedCamera, box_of

TUESDAY = datetime(2026, 6, 2, 11, tzinfo=UTC)
PLOUGH_COMES = TUESDAY + 2 * DAY
ONE_THREAD = InferenceSettings(threads=1)


def sample_times(source, until):
    time = source.time
    while time <= until:
        yield time
        time += source.pace(time)[0]


def test_the_demo_tells_its_story_and_goes_on():
    source = demo_source(TUESDAY)
    for days, label in ((0, None), (2, "balloon"), (2, "snowplough"), (6, None), (365, "snowplough")):
        odd = set(source.scene.render(STORY_BEGINS + days * DAY + 12 * HOUR)[1].labels) - {"car", "person"}
        assert label in odd if label else not odd

    async def two_samples_then_the_end():
        samples = [await source.next_sample(), await source.next_sample()]
        await source.close()
        with pytest.raises(SourceEnded):
            await source.next_sample()
        return samples

    first, second = asyncio.run(two_samples_then_the_end())
    assert (first.time, second.time) == (TUESDAY, TUESDAY.replace(minute=30))
    assert source.simulated and "simulated" in first.source


def test_the_demos_clip_shows_the_plough_driving_in():
    clip = demo_source(TUESDAY).sample_at(PLOUGH_COMES).clip(-4, 0)([])
    with av.open(io.BytesIO(clip.mp4)) as video:
        first, *_, last = (frame.to_ndarray(format="bgr24").astype(int) for frame in video.decode())

    def leftmost_orange(image):
        blue, green, red = image.transpose(2, 0, 1)
        return np.percentile(np.nonzero((red > green + 50) & (green > blue + 50))[1], 10)

    assert clip.start_offset == pytest.approx(-4)
    assert leftmost_orange(last) > leftmost_orange(first) + 20


def test_the_plough_is_named_whichever_ordinary_picture_it_is_compared_with():
    park, judge, comes = demo_source().scene, load_judge(ONE_THREAD), STORY_BEGINS + 2 * DAY + 11 * HOUR
    image, box = park.render(comes)[0].bgr(), box_of(park, "snowplough", comes)
    usual = [park.render(comes - earlier)[0].bgr() for earlier in (2.5 * HOUR, DAY, 2 * DAY)]
    assert [judge.judge(image, other, [box], 1.2).noun for other in usual] == ["snowplough"] * 3


def test_only_the_story_is_listed_and_the_plough_is_found_as_it_comes(tmp_path):
    source, camera = demo_source(TUESDAY), WatchedCamera(tmp_path, size_wh=SIZE_WH)
    for time in sample_times(source, PLOUGH_COMES):
        camera.see(source.sample_at(time))
    second_look = SecondLookStage(SecondLookModel(ONE_THREAD, live=False), Settings(), {}, lambda: None)
    balloon, snow, plough = second_look.check(camera.items.values(), lambda: None)
    assert (balloon.time, balloon.is_weather) == (TUESDAY + DAY + 4 * HOUR, False)
    assert (snow.title, plough.title) == ("Snow", "Snowplough appeared")
    assert plough.before.time < plough.time == PLOUGH_COMES


def test_yesterday_is_played_at_once_and_no_played_day_counts_as_not_watched(tmp_path):
    source, midnight = demo_source(), datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    hurried = takewhile(lambda time: source.pace(time)[1] < 1, sample_times(source, midnight + DAY))
    assert max(hurried) > midnight

    rows = [
        {"camera": "park", "distance": 1, "threshold": 2, "time": time}
        for time in sample_times(demo_source(TUESDAY), TUESDAY + 6 * DAY)
    ]
    with closing(Store(tmp_path)) as store, store.writing() as session:
        ensure_camera(session, "park").file_keys = ["source"]
        session.flush()
        log_distances(session, rows)
        digests = [summarise(session, ZoneInfo("UTC"), (TUESDAY + days * DAY).date()) for days in range(6)]
    assert [(digest.watched_cameras, digest.blind_seconds) for digest in digests] == [(1, {})] * 6
