"""Which threads a sample passes through, seen by a profiler in the real runner."""

import asyncio
import sys
import threading
from contextlib import contextmanager
from itertools import groupby

from edgewatch.core.types import Frame, Sample
from edgewatch.runtime.camera.detecting import Job
from edgewatch.runtime.runner import Runner
from edgewatch.sources.threaded import ThreadedSource
from tests.support.processes import wait_until
from tests.support.yard import Scripted, picture, yards


@contextmanager
def threads_that_handle(sample):
    """Give, in order, each thread and function that has taken or returned the sample."""
    calls = {}

    def holds(value):
        if isinstance(value, Job | Frame):
            return any(map(holds, vars(value).values()))
        return value is sample

    def profile(frame, event, result):
        code = frame.f_code
        if event == "call":
            values = [frame.f_locals.get(name) for name in code.co_varnames[: code.co_argcount]]
        else:
            values = [result] if event == "return" else []
        if any(map(holds, values)):
            calls.setdefault((threading.current_thread(), code), None)

    threading.setprofile(profile)
    sys.setprofile(profile)
    try:
        yield calls
    finally:
        sys.setprofile(None)
        threading.setprofile(None)


def test_a_sample_changes_threads_four_times_on_its_way_to_a_rule_s_alert(tmp_path, monkeypatch):
    box, is_ready = (0.125, 0.5, 0.25, 0.75), threading.Event()
    monkeypatch.setattr("edgewatch.runtime.detector_loader.load_live_detector", lambda *_, **__: Scripted(sees=[box]))

    def read(link):
        is_ready.wait(30)
        yield sample
        link.stopped.wait(30)

    async def watch():
        async with (runner := Runner(yard.site)).running():
            source = ThreadedSource("yard", read, 2, live=True)
            camera = await runner.add_camera("yard", yard.site.settings.cameras["yard"], source)
            async with asyncio.timeout(30):
                await camera.loader.settled.wait()
                is_ready.set()
                await asyncio.to_thread(wait_until, yard.events, "the alert")
            return [thread for thread, _ in calls]

    with yards(tmp_path) as make:
        yard = make(rules=[{"name": "gate", "label": "person"}])
        with threads_that_handle(sample := Sample(yard.time, picture(box), "yard")) as calls:
            threads = [thread for thread, _ in groupby(asyncio.run(watch()))]
    reader, loop, worker, lane, last = threads
    assert len({reader, loop, worker, lane}) == 4 and loop is threading.current_thread() and last is worker
