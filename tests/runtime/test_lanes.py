import asyncio

import numpy as np
import pytest

from edgewatch.core.types import Frame
from edgewatch.inference.sessions import Session
from edgewatch.integrations.report import Tally
from edgewatch.runtime.camera.detecting import Detecting
from edgewatch.runtime.lanes import Lanes
from tests.support.vision import ONE_THREAD, graph_taking


def test_a_rule_never_waits_for_other_work_and_other_work_waits_for_rules():
    async def main():
        lanes, order = Lanes(), []

        async def work(lane, name):
            async with lane():
                order.append(name)
                await asyncio.sleep(0)

        async with lanes.slow():
            await work(lanes.fast, "beside the slow lane")
        async with lanes.fast():
            waiting = asyncio.gather(work(lanes.slow, "count"), work(lanes.fast, "rule"))
            await asyncio.sleep(0.05)
        await waiting
        return order

    assert asyncio.run(main()) == ["beside the slow lane", "rule", "count"]


@pytest.mark.parametrize(("patience", "expected"), [(30, ["rule"]), (0, ["rule", "count"])])
def test_a_rule_interrupts_other_work_unless_that_has_given_way_for_too_long(monkeypatch, patience, expected):
    monkeypatch.setattr("edgewatch.runtime.lanes._LONGEST_YIELD_SECONDS", patience)
    graph = graph_taking(("x", [2]))
    graph.output("y", graph.op("Mul", "x", 2.0))
    session, finished = Session("doubler", graph.model, ONE_THREAD), []

    async def work(name):
        await asyncio.to_thread(session.run, {"x": np.float32([1, 2])})
        finished.append(name)

    async def main():
        lanes, begun, rule_done = Lanes(), asyncio.Event(), asyncio.Event()

        async def count():
            async with lanes.slow():
                begun.set()
                await rule_done.wait()
                await work("count")

        counting = asyncio.create_task(count())
        await begun.wait()
        async with lanes.fast():
            await work("rule")
        rule_done.set()
        await counting

    asyncio.run(main())
    assert finished == expected


def test_an_interrupted_job_is_done_again_unless_a_newer_one_waits_and_then_its_kept_frames_are():
    detecting, first, second = Detecting(Tally()), Frame("first"), Frame("second")
    detecting.ask(first, None)
    detecting.put_back(detecting.take_newest())
    assert (detecting.newest.frame, detecting.running) == (first, None)
    detecting.complete_later(first)
    job = detecting.take_newest()
    detecting.ask(second, None)
    detecting.put_back(job)
    assert (detecting.newest.frame, [job.kept for job in detecting.kept]) == (second, [[first]])
