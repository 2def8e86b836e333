"""The second look's stage gives one camera's far findings their titles and priorities, and marks the weather."""

from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np
from astral import Observer
from pydantic import BaseModel

from edgewatch.config import Settings
from edgewatch.core.pictures import decode_image, fit_within
from edgewatch.core.types import WHOLE_FRAME, Box, Change, Frame, Item, Pixels, Sample, VerdictKind
from edgewatch.review.second_look.judgement import Judge, RegionJudgement
from edgewatch.review.second_look.precedents import Precedent, returns_with_the_sun, taught_weight
from edgewatch.review.second_look.titles import title, weather_title
from edgewatch.runtime.second_look import SecondLookModel
from edgewatch.storage.formats import Format

_KEY = "look/"
_MOST_PRECEDENTS = 300
_LOOKS_FOR_A_NAME = 3
_LOOK_AGAIN_AFTER = timedelta(seconds=10)
"""It doubles with each look at one item."""
_MUCH_FARTHER = 1.25
_SAME_LIGHT = 1.5
_LONGEST_SIDE = 1920


class StoredLook(BaseModel):
    time: datetime
    box: Box
    kind: str
    """Its vector as signed bytes, in Base64."""
    noun: str | None
    has_thing: bool
    verdict: VerdictKind | None
    weather: str | None
    change: Change | None
    novelty: float
    looks: int


LOOK = Format("second look", StoredLook)


@dataclass
class _Look:
    """The latest judgement of one item."""

    precedent: Precedent
    weather: str | None
    change: Change | None
    novelty: float
    looks: int


@dataclass
class _Question:
    """A frame that the model has been asked about."""

    item: Item
    """As it was last reported."""
    frame: Frame
    answer: Future[RegionJudgement | None]
    is_awaited: bool
    """It is the item's first look, and the item has not been listed without it."""


class SecondLookStage:
    """Only the camera worker's thread calls it, and it never waits for a live model."""

    def __init__(
        self, model: SecondLookModel, settings: Settings, state: Mapping[str, str], wake: Callable[[], object]
    ) -> None:
        """`wake` is called from another thread whenever `ready` has something to give."""
        self._model, self._wake, place = model, wake, settings.location
        self._place = Observer(place.latitude, place.longitude) if place else None
        self._looks = {key.removeprefix(_KEY): _loaded(text) for key, text in state.items() if key.startswith(_KEY)}
        self._questions: dict[str, _Question] = {}
        self._changed: set[str] = set()
        self._indoor = False

    def check(self, items: Iterable[Item], ordinary: Callable[[], bytes | None], *, indoor: bool = False) -> list[Item]:
        """Ask about the findings that are worth a look. Return them as described so far, with those that are `ready`.

        `ordinary` gives the JPEG of the ordinary frame that is nearest to the latest sample.
        """
        self._indoor, described = indoor, {}
        for item in items:
            if question := self._questions.get(item.id):
                question.item = item = replace(item, frames=item.frames or question.item.frames)
            elif frame := self._frame_to_look_at(item):
                self._ask(item, frame, frame.ordinary_jpeg or ordinary())
            described[item.id] = self._described(item)
        return list((described | {item.id: item for item in self.ready()}).values())

    def ready(self) -> list[Item]:
        """Return the findings whose answer has come."""
        items = []
        for question in [question for question in self._questions.values() if question.answer.done()]:
            del self._questions[question.item.id]
            if not question.answer.cancelled() and (judgement := question.answer.result()):
                self._remember(question, judgement)
            if question.is_awaited:
                self._model.was_late = False
            items.append(self._described(question.item))
        return items

    def is_awaited(self, item_id: str) -> bool:
        """Say whether this finding's first answer is still to come, and worth waiting for."""
        return item_id in self._questions and self._questions[item_id].is_awaited

    def stop_awaiting(self, item_id: str) -> None:
        """Note that the finding is being listed, with or without its answer."""
        if self.is_awaited(item_id):
            self._questions[item_id].is_awaited, self._model.was_late = False, True

    def apply_verdict(self, item_id: str, kind: VerdictKind | None) -> None:
        """None withdraws the verdict. Seen teaches nothing."""
        if look := self._looks.get(item_id):
            look.precedent.verdict = None if kind is VerdictKind.SEEN else kind
            self._changed.add(item_id)

    def forget(self, item_ids: Iterable[str]) -> None:
        for item_id in item_ids:
            self._questions.pop(item_id, None)
            if self._looks.pop(item_id, None):
                self._changed.add(item_id)

    def take_changes(self) -> dict[str, str | None]:
        """The camera's state that has changed since the last call, with None for what is gone."""
        changed, self._changed = self._changed, set()
        return {_KEY + item_id: _dumped(look) if (look := self._looks.get(item_id)) else None for item_id in changed}

    def _frame_to_look_at(self, item: Item) -> Frame | None:
        """Weather is looked at again as it changes, since a thing may come to stand in it."""
        if (look := self._looks.get(item.id)) is None:
            return next(iter(item.frames), None)
        if not (unseen := [frame for frame in item.frames if frame.sample.time > look.precedent.time]):
            return None
        if not look.weather:
            is_worth_it = look.precedent.noun is None and look.looks < _LOOKS_FOR_A_NAME
            return unseen[0] if is_worth_it and unseen[0] is item.frames[0] else None
        is_due = unseen[0].sample.time - look.precedent.time >= _LOOK_AGAIN_AFTER * 2 ** min(look.looks - 1, 6)
        return unseen[0] if is_due or item.novelty > _MUCH_FARTHER * look.novelty else None

    def _ask(self, item: Item, frame: Frame, ordinary_jpeg: bytes | None) -> None:
        if ordinary_jpeg is None:
            return
        earlier = self._looks.get(item.id)
        boxes, is_listed = _boxes(frame), earlier is not None and not earlier.weather

        def look(judge: Judge) -> RegionJudgement:
            image, other = _pixels(frame.sample), decode_image(ordinary_jpeg)
            # Once a thing has been gone for a while, the nearest ordinary frame lacks it too.
            if item.change is Change.REMOVED and item.before:
                before = _pixels(item.before)
                other = before if 1 / _SAME_LIGHT < (before.mean() + 1) / (image.mean() + 1) < _SAME_LIGHT else other
            if is_listed:
                return judge.name(image, other, boxes[0], item.change)
            return judge.judge(image, other, boxes, item.novelty, item.change)

        if (answer := self._model.ask(look)) is None:
            return
        self._questions[item.id] = _Question(item, frame, answer, is_awaited=earlier is None)
        if not answer.done():
            answer.add_done_callback(lambda _: self._wake())

    def _remember(self, question: _Question, judgement: RegionJudgement) -> None:
        item, frame = question.item, question.frame
        before = self._looks.pop(item.id, None)
        precedent = Precedent(frame.sample.time, _boxes(frame)[0], judgement.kind, judgement.noun, judgement.has_thing)
        weather, earlier = judgement.weather, [look.precedent for look in self._looks.values()]
        may_be_sun = not self._indoor and item.change is not Change.MOTION and len(frame.regions) <= 1
        if may_be_sun and not weather and returns_with_the_sun(precedent, earlier, self._place):
            weather = "recurring"
        if before:
            precedent.verdict, weather = before.precedent.verdict, before.weather and weather
        self._looks[item.id] = _Look(
            precedent, weather, judgement.change, item.novelty, before.looks + 1 if before else 1
        )
        self._changed.add(item.id)
        if len(self._looks) > _MOST_PRECEDENTS:
            others = {key: look.precedent for key, look in self._looks.items() if key != item.id}
            self.forget([min(others, key=lambda key: (others[key].verdict is not None, others[key].time))])

    def _described(self, item: Item) -> Item:
        lasted = item.last_seen - item.time
        if (look := self._looks.get(item.id)) is None:
            return replace(item, title=title(item.change, None, lasted), priority=item.novelty, merit=item.novelty)
        change, noun = item.change, look.precedent.noun
        if noun and {change, look.change} <= {Change.APPEARED, Change.REMOVED, None}:
            change = look.change
        elif Change.REMOVED in (change, look.change):
            noun = None
        if change is Change.MOTION:
            look.weather = None
        earlier = (other.precedent for other in self._looks.values() if other is not look)
        priority = item.novelty * taught_weight(look.precedent, earlier)
        text = weather_title(look.weather) if look.weather else title(change, noun, lasted)
        return replace(
            item, title=text, change=change, priority=priority, merit=priority, is_weather=bool(look.weather)
        )


def _pixels(sample: Sample) -> Pixels:
    return sample.picture.bgr(fit_within(sample.picture.size_wh, _LONGEST_SIDE))


def _boxes(frame: Frame) -> list[Box]:
    return [region.xyxy for region in sorted(frame.regions, key=lambda region: -region.novelty)] or [WHOLE_FRAME]


def _dumped(look: _Look) -> str:
    vector = look.precedent.kind
    kind = b64encode((vector * (127 / max(1e-6, np.abs(vector).max()))).round().astype(np.int8).tobytes()).decode()
    return LOOK.dumps(StoredLook.model_validate(vars(look) | vars(look.precedent) | {"kind": kind}))


def _loaded(text: str) -> _Look:
    stored = LOOK.loads(text)
    vector = np.frombuffer(b64decode(stored.kind), np.int8).astype(np.float32)
    kind = vector / max(1.0, float(np.linalg.norm(vector)))
    precedent = Precedent(stored.time, stored.box, kind, stored.noun, stored.has_thing, stored.verdict)
    return _Look(precedent, stored.weather, stored.change, stored.novelty, stored.looks)
