import threading
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from edgewatch.config import Settings
from edgewatch.core.pictures import ArrayPicture, encode_jpeg
from edgewatch.core.types import Change, Frame, Item, Reason, Region, Sample, VerdictKind
from edgewatch.errors import EdgewatchError
from edgewatch.inference.towers import ModelStatus
from edgewatch.review.ledger import Ledger
from edgewatch.review.second_look.judgement import RegionJudgement
from edgewatch.runtime import second_look
from edgewatch.runtime.camera import far_hold
from edgewatch.runtime.camera import second_look as staging
from edgewatch.runtime.camera.second_look import SecondLookStage

NOON, IMAGE = datetime(2024, 6, 3, 12, tzinfo=UTC), np.zeros((48, 64, 3), np.uint8)
BAG = RegionJudgement(None, "bag", Change.APPEARED, True, np.eye(8)[0])
FLARE = RegionJudgement("flare", None, None, False, np.eye(8)[1])
UNSURE = replace(FLARE, weather=None)


class Camera:
    """A stage whose model gives `answer` once `go` is set."""

    def __init__(self, monkeypatch, live):
        self.answer, self.status, self.asked, self.state = BAG, ModelStatus(True), 0, {}
        self.go, self.woken = threading.Event(), threading.Event()
        self.go.set()
        monkeypatch.setattr(second_look, "load_judge", lambda _: self)
        monkeypatch.setattr(second_look, "siglip_status", lambda _: self.status)
        self.model = second_look.SecondLookModel(Settings().inference, live=live)
        self.start()

    def start(self):
        self.stage = SecondLookStage(self.model, Settings(), self.state, self.woken.set)
        self.hold = far_hold.FarHold(self.stage, Ledger([], UTC, live=True), self.woken.set)

    def judge(self, *_):
        self.asked += 1
        assert self.go.wait(30)
        if isinstance(self.answer, Exception):
            raise self.answer
        return self.answer

    name = judge

    def restart(self):
        self.state = {key: text for key, text in (self.state | self.stage.take_changes()).items() if text}
        self.start()

    def sees(self, name="a", minutes=0, began=None, indoor=False):
        time = NOON + timedelta(minutes=minutes)
        frame = Frame(Sample(time, ArrayPicture(IMAGE), ""), regions=(Region((0.1, 0.1, 0.4, 0.4), 1.2),))
        item = Item("yard", began or time, time, {Reason.FAR}, 1.2, [frame], change=Change.APPEARED, id=name)
        return self.hold.passing(self.stage.check([item], lambda: encode_jpeg(IMAGE), indoor=indoor), detecting=False)

    def next_news(self):
        assert self.woken.wait(30)
        self.woken.clear()
        return self.hold.passing(self.stage.ready(), detecting=False)


@pytest.fixture
def live(monkeypatch):
    camera = Camera(monkeypatch, live=True)
    yield camera
    camera.go.set()
    camera.model.close()


@pytest.fixture
def replayed(monkeypatch):
    return Camera(monkeypatch, live=False)


def test_a_new_item_is_held_until_its_answer_comes_and_the_worker_does_not_wait(live):
    live.go.clear()
    assert live.sees() == live.sees(minutes=4, began=NOON) == []
    live.go.set()
    assert [item.title for item in live.next_news()] == ["Bag left for 4 min"]
    assert live.model.problem is None


def test_a_late_answer_lists_the_item_first_and_names_it_afterwards(live, monkeypatch):
    monkeypatch.setattr(far_hold, "DEADLINE_SECONDS", 0.05)
    live.go.clear()
    assert [item.title for item in live.sees() or live.next_news()] == ["Something appeared"]
    assert "too busy" in live.model.problem
    live.woken.clear()
    live.go.set()
    assert [item.title for item in live.next_news()] == ["Bag appeared"]


def test_while_the_model_is_missing_items_are_listed_and_the_reason_is_given(live):
    live.status = ModelStatus(False, "It is being downloaded.")
    assert [(item.title, item.priority) for item in live.sees()] == [("Something appeared", 1.2)]
    assert live.model.problem.startswith("It is being downloaded.")


def test_a_failure_lists_the_item(replayed):
    replayed.answer = EdgewatchError("The disk is full.")
    assert [item.is_weather for item in replayed.sees()] == [False]
    assert "disk is full" in replayed.model.problem


def test_weather_is_listed_once_a_thing_stands_in_it_and_never_the_other_way(replayed):
    found = []
    for minutes, replayed.answer in enumerate([FLARE, FLARE, replace(BAG, noun=None), FLARE, FLARE]):
        found += [item.is_weather for item in replayed.sees(minutes=minutes)]
    assert found == [True, True, False, False, False]
    assert replayed.asked == 3


def test_verdicts_teach_the_priority_across_a_restart_until_withdrawn_or_erased(replayed):
    for name in "abc":
        replayed.sees(name)
        replayed.stage.apply_verdict(name, VerdictKind.NOTHING)
    replayed.restart()
    assert replayed.sees("d")[0].priority < 1
    replayed.stage.apply_verdict("a", None)
    replayed.stage.apply_verdict("d", VerdictKind.SEEN)
    replayed.stage.forget(["b"])
    replayed.restart()
    assert replayed.sees("e")[0].priority == 1.2
    assert "look/b" not in replayed.state


@pytest.mark.parametrize("indoor", [False, True])
def test_what_recurs_under_one_sun_becomes_weather_outdoors(replayed, indoor):
    replayed.answer = UNSURE
    found = [replayed.sees(str(day), 1440 * day, indoor=indoor)[0].is_weather for day in range(3)]
    assert found == [False, False, not indoor]


def test_the_memory_is_bounded_and_keeps_what_was_judged(replayed, monkeypatch):
    monkeypatch.setattr(staging, "_MOST_PRECEDENTS", 3)
    for number in range(6):
        replayed.sees(str(number), number)
        replayed.stage.apply_verdict("0", VerdictKind.RULE)
    replayed.restart()
    assert sorted(replayed.state) == ["look/0", "look/4", "look/5"]
