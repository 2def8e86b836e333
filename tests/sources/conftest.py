import asyncio
from contextlib import suppress
from zoneinfo import ZoneInfo

import pytest

from edgewatch.config import CameraSettings
from edgewatch.sources import SourceError, open_camera
from tests.support.streams import mediamtx


class Camera:
    """A source, driven from a test that is not asynchronous."""

    def __init__(self, runner, source):
        self.run, self.source = runner.run, source

    def take(self, count):
        return [self.run(asyncio.wait_for(self.source.next_sample(), 60)) for _ in range(count)]

    def recover(self):
        """A sample, after any time-outs that a loaded machine causes."""
        for _ in range(10):
            with suppress(SourceError):
                return self.take(1)
        return self.take(1)

    def failure(self):
        """The next error, after any samples that were already on their way."""
        with pytest.raises(SourceError) as caught:
            self.take(20)
        return caught.value


@pytest.fixture
def watch():
    with asyncio.Runner() as runner:
        cameras = []

        def start(source, interval=0.2, timeout=10, data_dir=None, **settings):
            camera = CameraSettings(source=str(source), **settings).model_copy(update={"interval": interval})
            cameras.append(Camera(runner, open_camera(camera, ZoneInfo("UTC"), data_dir, timeout)))
            return cameras[-1]

        yield start
        for camera in cameras:
            runner.run(camera.source.close())


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with mediamtx(tmp_path_factory.mktemp("mediamtx")) as started:
        yield started
