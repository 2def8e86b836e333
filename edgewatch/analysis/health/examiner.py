"""Examining each of a camera's samples against the reference frames that are the fairest to compare it with."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import lru_cache

import cv2
import numpy as np

from edgewatch.analysis.health.diagnosis import HEALTHY, UNSURE, Diagnosis, diagnose, highlight, is_blank, resembles
from edgewatch.analysis.health.freezing import FreezeTest, Pulse
from edgewatch.analysis.health.look import GRID, SIZE, Look, Usual
from edgewatch.analysis.health.parameters import COMPARISON
from edgewatch.analysis.novelty.cells import EmbeddedSample, Mask
from edgewatch.analysis.novelty.change import ChangeTest
from edgewatch.analysis.novelty.conditions import COMPARABLE, Calendar
from edgewatch.analysis.novelty.reference import ANOTHER_DAY, Entry
from edgewatch.config import CameraSettings, Settings
from edgewatch.core.geometry import Outline, covered_cells
from edgewatch.core.pictures import ArrayPicture, cropped
from edgewatch.core.types import Picture, Pixels, Reason, Sample

_CACHED = 16
_NEARLY_COMPARABLE = 2 * COMPARABLE


class Examiner:
    def __init__(
        self, camera: CameraSettings, settings: Settings, pulse: Pulse, load: Callable[[EmbeddedSample], Picture | None]
    ) -> None:
        self.freezing = FreezeTest(pulse, camera.frozen_after)
        self.nearest: EmbeddedSample | None = None
        """The reference's sample that looks most like the last one."""
        self._camera, self._calendar, self._load = camera, Calendar(settings, camera.indoor), load
        self._watched = _watched_cells(camera.unwatched)
        self._watched_pixels = np.kron(self._watched, np.ones((SIZE[1] // GRID[1], SIZE[0] // GRID[0]), bool))
        self._look_of = lru_cache(_CACHED)(self._read_look)
        self._usual_of = lru_cache(2)(lambda looks: Usual(list(looks), self._watched))
        self._change, self._last = ChangeTest(), HEALTHY
        self._chosen: tuple[datetime, Usual] | None = None
        self._lately: list[tuple[datetime, Look]] = []
        """Two healthy pictures, at least `COMPARISON.just_before` apart."""

    def examine(self, sample: Sample, entries: Sequence[Entry], suspected: Reason | None) -> Diagnosis:
        """`suspected` is the fault that the samples just before had."""
        time, luma = sample.time, sample.picture.luma(SIZE)
        if self.freezing.is_stuck(time, luma[self._watched_pixels], was_frozen=suspected is Reason.FROZEN):
            return Diagnosis(Reason.FROZEN)
        if len(entries) < COMPARISON.fewest_frames:
            return UNSURE
        if self._change.changed(time, luma, self._watched):
            self._change.remember(time, luma)
            look, (width, height) = Look(luma), sample.picture.size_wh
            is_healthy = not suspected and self._is_as_just_before(time, look, height / width)
            self._last = HEALTHY if is_healthy else self._compare(time, look, height / width, entries, suspected)
            if not self._last.fault and not (self._lately and abs(time - self._lately[-1][0]) < COMPARISON.just_before):
                self._lately = [*self._lately[-1:], (time, look)]
        return self._last

    def look_again(self) -> None:
        """An unchanged picture now means something else."""
        self._change, self._chosen = ChangeTest(), None

    def _is_as_just_before(self, time: datetime, look: Look, aspect: float) -> bool:
        """Healthy by the frames chosen last. A busy scene would choose others for each sample, and read them all."""
        if self._chosen is None or abs(time - self._chosen[0]) >= COMPARISON.choice_lasts:
            return False
        return diagnose(look, self._chosen[1], aspect) == HEALTHY

    def _compare(
        self, time: datetime, look: Look, aspect: float, entries: Sequence[Entry], suspected: Reason | None
    ) -> Diagnosis:
        gaps = self._calendar.gaps(time, [entry.sample.time for entry in entries])
        limit = max(_NEARLY_COMPARABLE, np.sort(gaps)[: COMPARISON.candidate_frames][-1])
        nearest = self._by_likeness(look.luma, [e for e, gap in zip(entries, gaps, strict=True) if gap <= limit])
        self.nearest = nearest[0].sample
        looks = [other for entry in nearest[: COMPARISON.compared_frames] if (other := self._look_of(entry.sample))]
        if len(looks) < COMPARISON.fewest_frames:
            return UNSURE
        usual = self._usual_of(frozenset(looks))
        found = diagnose(look, usual, aspect, suspected)
        self._chosen = (time, usual) if found == HEALTHY else None
        if found == UNSURE and suspected in (Reason.COVERED, Reason.DARK) and is_blank(look, self._watched):
            # A night in which nothing can be seen anyway does not uncover a lens.
            found = Diagnosis(suspected)
        if found.fault is None:
            return found
        if found.fault is Reason.MOVED and self._camera.ptz:
            return HEALTHY
        accepted = [self._look_of(entry.sample) for entry in nearest[: COMPARISON.compared_frames] if entry.accepted]
        if any(other and resembles(look, other, self._watched, aspect) for other in accepted):
            return HEALTHY
        if suspected or found.move:
            return found
        comparable = [entry for entry, gap in zip(entries, gaps, strict=True) if gap <= COMPARABLE]
        return UNSURE if self._is_light_or_weather(time, look, aspect, found, looks, comparable) else found

    def _is_light_or_weather(
        self, time: datetime, look: Look, aspect: float, found: Diagnosis, looks: list[Look], comparable: list[Entry]
    ) -> bool:
        if not comparable:
            return True
        floor = COMPARISON.brightness_floor_levels
        known = any(abs(entry.sample.time - time) >= ANOTHER_DAY for entry in comparable)
        if found.fault is Reason.DARK:
            level = COMPARISON.same_brightness_ratio * (highlight(look.brightness) + floor)
            as_dark = [other for other in looks if highlight(other.brightness) + floor < level]
            if any(not known or is_blank(other, self._watched) for other in as_dark):
                return True
        if found.fault in (Reason.MOVED, Reason.BLURRED):
            # The first night looks like no day, and infrared is softer than daylight.
            ratios = (look.brightness.mean() + floor) / (np.array([other.brightness.mean() for other in looks]) + floor)
            return not known and np.abs(np.log(ratios)).min() > np.log(COMPARISON.same_brightness_ratio)
        # Dusk, fog and snow come gradually, so the picture of a minute ago already had most of it.
        then, earlier = self._lately[0] if self._lately else (time, None)
        if earlier is None or abs(time - then) > COMPARISON.gradual_within:
            return False
        return resembles(look, earlier, self._watched, aspect)

    def _by_likeness(self, luma: Pixels, entries: list[Entry]) -> list[Entry]:
        colours = np.stack([entry.sample.colours for entry in entries])
        greys = np.asarray(cv2.cvtColor(np.concatenate(colours), cv2.COLOR_BGR2GRAY)).reshape(colours.shape[:3])
        _, rows, columns, _ = colours.shape
        own = cropped(ArrayPicture(luma), self._camera.crop).bgr((columns, rows))
        distances = np.abs(greys.astype(np.int16) - own).mean(axis=(1, 2))
        return [entries[index] for index in np.argsort(distances, kind="stable")]

    def _read_look(self, kept: EmbeddedSample) -> Look | None:
        picture = self._load(kept)
        return Look(picture.luma(SIZE)) if picture else None


def _watched_cells(unwatched: Sequence[Outline]) -> Mask:
    """Not even a sliver of a clock may be in them, or its ticking would pass for life."""
    columns, rows = GRID
    watched = ~covered_cells(unwatched, (3 * rows, 3 * columns)).reshape(rows, 3, columns, 3).any(axis=(1, 3))
    return np.asarray(watched if watched.any() else ~watched)
