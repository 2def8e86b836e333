"""Whether a far region shows weather or a thing, which thing, and whether it came or went."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import softmax

from edgewatch.core.pictures import resize
from edgewatch.core.types import Box, Change, Floats, Pixels
from edgewatch.review.second_look.crops import close_up, hardest_outline, new_edges, pixels_in, square_around
from edgewatch.review.second_look.vocabulary import CONCEPT_OF_PHRASE, CONCEPTS, Meaning, phrases_of

Embed = Callable[[Sequence[Pixels]], Floats]
"""Gives a unit vector for each BGR picture."""

MOST_REGIONS = 2
"""Each takes up to four runs of the model."""

_THINGS, _WEATHER = phrases_of(Meaning.THING, Meaning.UNNAMED), phrases_of(Meaning.WEATHER)
_HAZARDS = phrases_of(Meaning.HAZARD)
_ANOTHER_THING = 0.08
"""The distance between two crops, times how surely one of them shows a thing."""
_HARD_OUTLINE = 1.2
"""Clouds, fog and most shadows have softer edges than this."""
_LIGHTS_OFF, _SNOW = 0.4, 1.3
"""Shares of the ordinary frame's brightness."""
_CLEAR_GAIN = 4.0
"""In log-odds. Two ordinary pictures of one place seldom differ by more for any phrase."""
_CLEAR_LEAD = 0.5
_POSSIBLE, _PLAUSIBLE, _LIKELY, _VERY_LIKELY = 0.04, 0.3, 0.4, 0.8
_SAME_THINGS = (0.1, 0.15)
"""For the region and its close-up, which is picked for differing most."""
_LEVELS_OF_NOISE = 6
_WIDESPREAD, _BARELY_FAR = 1 / 3, 1.5
_COARSE = (64, 48)


@dataclass(frozen=True, eq=False)
class RegionJudgement:
    """What the second look makes of an item's main frame."""

    weather: str | None
    """The kind of weather or light that explains all of it, or None if it must be listed."""
    noun: str | None
    change: Change | None
    has_thing: bool
    """There is a sign of a thing or a hazard, and not only a lack of weather."""
    kind: Floats
    """The direction in which the picture changed, as a unit vector. Things of one kind point the same way."""


@dataclass(frozen=True, eq=False)
class _View:
    """One crop of the frame and of the ordinary frame, as the model sees them."""

    difference: Floats
    now: Floats
    """The log-odds of each phrase."""
    usual: Floats

    @property
    def distance(self) -> float:
        """One minus the cosine."""
        return float(self.difference @ self.difference) / 2

    @property
    def direction(self) -> Floats:
        return self.difference / max(1e-6, float(np.linalg.norm(self.difference)))

    @property
    def gain(self) -> Floats:
        return self.now - self.usual

    @property
    def shows_a_thing(self) -> bool:
        """The pictures differ, and one of them is of a thing rather than of a place or the sky."""
        thing = max(softmax(self.now)[_THINGS].sum(), softmax(self.usual)[_THINGS].sum())
        return bool(self.distance * thing > _ANOTHER_THING)

    @property
    def shows_a_hazard(self) -> bool:
        return bool((softmax(self.now) - softmax(self.usual))[_HAZARDS].sum() > _LIKELY)

    @property
    def hints_at_a_hazard(self) -> bool:
        """Smoke and snow lose to cloud and fog on their looks alone, but they gain more."""
        has_gained = self.gain[_HAZARDS].max() > max(_CLEAR_GAIN, self.gain[_WEATHER].max() + _CLEAR_LEAD)
        return bool(has_gained and softmax(self.now)[_HAZARDS].sum() > _POSSIBLE)

    def reversed(self) -> "_View":
        return _View(-self.difference, self.usual, self.now)


@dataclass(frozen=True, eq=False)
class _Region:
    """All that was measured of one far region."""

    views: list[_View]
    """The whole region, then perhaps a close-up."""
    is_widespread: bool
    """The whole frame differs from the ordinary one, not much less than the region does."""
    outline: float
    """How strong its hardest new edges are."""
    gained_edges: float
    lost_edges: float
    brightness: float
    """Its median, as a share of the ordinary frame's."""

    @property
    def view(self) -> _View:
        return self.views[0]

    @property
    def has_thing(self) -> bool:
        # Under lamps, snow fits "glare" far better than its own name. But it gains most, and it brightens the ground.
        may_be_snow = CONCEPTS[CONCEPT_OF_PHRASE[self.view.gain.argmax()]].name == "snow" and self.brightness > _SNOW
        is_shown = any(view.shows_a_thing or view.shows_a_hazard for view in self.views)
        return is_shown or may_be_snow or self.view.hints_at_a_hazard


class Judge:
    """Judges far regions with a text-image model."""

    def __init__(self, embed: Embed, phrases: Floats) -> None:
        """`phrases` has a row for each of `PHRASES`, scaled so that a picture's vector turns them into log-odds."""
        self._embed, self._phrases = embed, phrases

    def judge(
        self, image: Pixels, ordinary: Pixels, boxes: Sequence[Box], novelty: float, change: Change | None = None
    ) -> RegionJudgement:
        """`boxes` are the item's regions, the farthest first. `change` is what novelty took it for."""
        if change is Change.MOTION:  # A still picture cannot tell what is unusual in it.
            return self.name(image, ordinary, boxes[0], change)
        ordinary = resize(ordinary, image.shape[1::-1])
        regions, weathers = [], []
        for box in boxes[:MOST_REGIONS]:
            regions.append(self._region(image, ordinary, box, change))
            weathers.append(_weather_in(regions[-1], novelty))
            if weathers[-1] is None:
                break
        # A region that the model has no time for must at least show no new outline.
        rest = ((pixels_in(image, box), pixels_in(ordinary, box)) for box in boxes[MOST_REGIONS:])
        is_weather = all(weathers) and all(
            hardest_outline(now, new_edges(now, usual)) <= _HARD_OUTLINE for now, usual in rest
        )
        region = regions[0 if is_weather else -1]
        if is_weather:
            return RegionJudgement(weathers[0], None, change, False, region.view.direction)
        change, noun = _named(region, change)
        return RegionJudgement(None, noun, change, region.has_thing, region.view.direction)

    def name(self, image: Pixels, other: Pixels, box: Box, change: Change | None) -> RegionJudgement:
        """Only names the thing, for an item that is listed whatever this shows. It takes two runs of the model."""
        region = self._region(image, resize(other, image.shape[1::-1]), box, change, closely=False)
        change, noun = _named(region, change)
        return RegionJudgement(None, noun, change, True, region.view.direction)

    def _region(
        self, image: Pixels, ordinary: Pixels, box: Box, change: Change | None, *, closely: bool = True
    ) -> _Region:
        now, usual = pixels_in(image, box), pixels_in(ordinary, box)
        gained, lost = new_edges(now, usual), new_edges(usual, now)
        views = []
        closer = close_up(box, image, lost if change is Change.REMOVED else gained)
        for crop in filter(None, (square_around(box, image), closer if closely else None)):
            first, second = self._embed([pixels_in(image, crop), pixels_in(ordinary, crop)])
            views.append(_View(first - second, self._phrases @ first, self._phrases @ second))
        brightness = float((np.median(now) + _LEVELS_OF_NOISE) / (np.median(usual) + _LEVELS_OF_NOISE))
        coarse = np.asarray(cv2.absdiff(resize(image, _COARSE), resize(ordinary, _COARSE)), np.uint8)
        is_widespread = coarse.mean() > max(_LEVELS_OF_NOISE, _WIDESPREAD * pixels_in(coarse, box).mean())
        outline = hardest_outline(now, gained)
        return _Region(views, is_widespread, outline, float(gained.mean()), float(lost.mean()), brightness)


def _weather_in(region: _Region, novelty: float) -> str | None:
    """Any sign of something else lists the region, and so does the lack of a sign of weather."""
    is_switched = not _LIGHTS_OFF < region.brightness < 1 / _LIGHTS_OFF
    if region.has_thing or region.outline > _HARD_OUTLINE or is_switched:
        return None
    shares = softmax(region.view.now) * _WEATHER
    # Wet paving fits "rain" on any day, so a mere fit counts only if something else says that the light changed.
    has_changed = region.is_widespread or region.view.gain[_WEATHER].max() > _CLEAR_GAIN
    if shares.sum() > (_LIKELY if has_changed else _VERY_LIKELY):
        return CONCEPTS[np.bincount(CONCEPT_OF_PHRASE, shares).argmax()].name
    is_alike = all(view.distance < most for view, most in zip(region.views, _SAME_THINGS, strict=False))
    return "light" if is_alike and region.is_widespread and novelty < _BARELY_FAR else None


def _named(region: _Region, change: Change | None) -> tuple[Change | None, str | None]:
    """What came or went. Novelty's word stands, unless the name and the outlines both say the opposite."""
    came, went = _noun(region.view), _noun(region.view.reversed())
    if change in (Change.MOTION, Change.SCENE):
        return change, came
    if came and not went and region.gained_edges > region.lost_edges:
        return Change.APPEARED, came
    is_bare = softmax(region.view.now)[_THINGS].sum() < _LIKELY  # Else it may only be hidden behind something.
    if went and is_bare and region.lost_edges > region.gained_edges:
        return Change.REMOVED, went
    return change, went if change is Change.REMOVED else came


def _noun(view: _View) -> str | None:
    """A name must fit the region, and fit it far better than it fits the ordinary frame.

    Fire and smoke are never named, since flares and clouds fit those words too.
    """
    shares = np.bincount(CONCEPT_OF_PHRASE, softmax(view.now + view.gain) * (view.gain > _CLEAR_GAIN))
    best = CONCEPTS[shares.argmax()]
    fits = softmax(view.now)[shares.argmax() == CONCEPT_OF_PHRASE].sum() > _PLAUSIBLE
    if not fits or (best.meaning is not Meaning.THING and best.name != "snow"):
        return None
    if shares.max() > _VERY_LIKELY:
        return best.name
    kin = shares[[concept.family == best.family for concept in CONCEPTS]].sum()
    return best.family if kin > _VERY_LIKELY else None
