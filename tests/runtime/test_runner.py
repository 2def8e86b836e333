import asyncio
import threading
from contextlib import closing
from copy import copy
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select

from edgewatch.config import Settings
from edgewatch.core.types import Sample
from edgewatch.runtime.replay import feed
from edgewatch.runtime.runner import Runner
from edgewatch.runtime.site import Site
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.watching import DistanceRow
from edgewatch.storage.journal.journal import Journal
from tests.support.novelty import embedder
from tests.support.yard import picture

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


def in_site(folder, names, model, work):
    settings = Settings(data_dir=folder, timezone="UTC", cameras={name: {"source": ""} for name in names})
    with closing(Store(folder)) as store, closing(Journal(folder)) as journal:
        asyncio.run(work(Site(settings, store, journal, model, live=False)))
        with store.reading() as session:
            return list(session.scalars(select(DistanceRow.distance).order_by("time")))


def test_cameras_that_wait_for_a_gpu_share_its_next_batch(tmp_path):
    gpu, batches, free = copy(embedder()), [], threading.Event()

    def embed(images):
        batches.append(len(images))
        assert free.wait(60)
        return embedder().embed(images)

    async def watch(site):
        async with (runner := Runner(site)).running():
            cameras = [await runner.add_camera(name, camera) for name, camera in site.settings.cameras.items()]
            for camera in cameras:
                await camera.worker.process(Sample(NOON, picture(), "yard"))
            gpu.embed, changed = embed, Sample(NOON + timedelta(seconds=2), picture((0.5, 0.5, 0, 0)), "yard")
            scoring = asyncio.gather(*(camera.worker.process(changed) for camera in cameras))
            while sum(batches) + len(runner.embedding._waiting) < len(cameras):  # noqa: ASYNC110
                await asyncio.sleep(0.01)
            free.set()
            await scoring

    gpu.device = "cuda"
    in_site(tmp_path, "abcdef", gpu, watch)
    assert sum(batches) == 6 and len(batches) <= 2


def test_embedding_ahead_changes_no_distance_of_a_replay(tmp_path, monkeypatch):
    places = [0.1, 0.2, 0.3, 0.3, 0.3, 0.5, 0.6, 0.7, 0.7, 0.2, 0.4]
    samples = [Sample(NOON + timedelta(seconds=20 * n), picture((x, 0.5, 0, 0)), "yard") for n, x in enumerate(places)]

    def distances(folder):
        return in_site(tmp_path / folder, ["yard"], embedder(), lambda site: feed(site, "yard", iter(samples)))

    ahead = distances("ahead")
    monkeypatch.setattr("edgewatch.runtime.replay._embedded", lambda *_: None)
    assert len(set(ahead)) > 3 and ahead == pytest.approx(distances("in turn"), abs=1e-4)
