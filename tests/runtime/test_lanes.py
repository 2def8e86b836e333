import threading
from contextlib import closing
from queue import SimpleQueue

import numpy as np
import pytest

from edgewatch.core.types import Frame
from edgewatch.inference.sessions import RunInterruptedError, Session
from edgewatch.integrations.report import Tally
from edgewatch.runtime.camera.detecting import Detecting
from edgewatch.runtime.lanes import Lane, Lanes, Turn
from tests.support.vision import ONE_THREAD, graph_taking


class Bench:
    def __init__(self, lanes):
        self.lanes, self.said = lanes, SimpleQueue()

    def ask(self, name, lane, key=None, **more):
        return self.lanes.ask(key or name, Turn(lane, lambda: self.said.put(name)), **more)

    def occupy(self, lane, then=lambda: None):
        """Returns the event that lets its turn go on."""
        may_go_on = threading.Event()
        self.lanes.ask(lane, Turn(lane, lambda: (self.said.put("busy"), may_go_on.wait(60), then())))
        assert self.next(1) == ["busy"]
        return may_go_on

    def next(self, count):
        return [self.said.get(timeout=60) for _ in range(count)]


@pytest.fixture
def bench():
    with closing(Lanes()) as lanes:
        yield Bench(lanes)


@pytest.mark.parametrize("lane", [Lane.OTHERS, Lane.WORDS])
def test_a_rule_never_waits_for_other_work(bench, lane):
    other = bench.occupy(lane)
    bench.ask("rule", Lane.RULES)
    assert bench.next(1) == ["rule"]
    other.set()


def test_other_work_waits_for_rules(bench):
    rule = bench.occupy(Lane.RULES)
    bench.ask("count", Lane.OTHERS)
    bench.ask("rule", Lane.RULES)
    rule.set()
    assert bench.next(2) == ["rule", "count"]


def test_a_newer_sample_takes_the_place_of_its_cameras_waiting_one(bench):
    rule = bench.occupy(Lane.RULES)
    bench.ask("old", Lane.RULES, "yard")
    bench.ask("gate", Lane.RULES)
    assert bench.ask("new", Lane.RULES, "yard", only_in_place=True)
    assert not bench.ask("begun", Lane.RULES, Lane.RULES, only_in_place=True)
    rule.set()
    assert bench.next(2) == ["new", "gate"]


@pytest.mark.parametrize(("patience", "expected"), [(30, ["interrupted", "busy", "count"]), (0, ["count"])])
def test_a_rule_interrupts_other_work_unless_that_has_given_way_for_too_long(bench, monkeypatch, patience, expected):
    monkeypatch.setattr("edgewatch.runtime.lanes._LONGEST_YIELD_SECONDS", patience)
    graph = graph_taking(("x", [2]))
    graph.output("y", graph.op("Mul", "x", 2.0))
    session = Session("doubler", graph.model, ONE_THREAD)

    def count():
        try:
            session.run({"x": np.float32([1, 2])})
        except RunInterruptedError:
            bench.said.put("interrupted")
            raise
        bench.said.put("count")

    counting = bench.occupy(Lane.OTHERS, count)
    bench.ask("rule", Lane.RULES)
    assert bench.next(1) == ["rule"]
    counting.set()
    assert bench.next(len(expected)) == expected


def test_a_job_that_a_newer_one_replaces_is_still_done_for_its_kept_frames():
    detecting, first, second = Detecting(Tally()), Frame("first"), Frame("second")
    detecting.swap(object(), first)
    detecting.hand_over()
    detecting.complete_later(first)
    detecting.see(second, None, changed=True)
    assert detecting.hand_over().frame.sample == "second"
    assert [job.kept for job in detecting.kept] == [[first]]
