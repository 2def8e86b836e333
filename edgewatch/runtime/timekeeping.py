"""Keeping the time across a start with no clock, and saying what the clock does."""

import logging
from datetime import datetime
from time import monotonic

from edgewatch.core import wall_clock
from edgewatch.runtime.camera.status import CLOCK_NOT_SET
from edgewatch.storage.journal.journal import NO_CAMERA, Changes, Journal

logger = logging.getLogger(__name__)

_KEY = "time"
_SAVE_SECONDS = 60
_STEP_SECONDS = 60


class Timekeeper:
    def __init__(self, journal: Journal) -> None:
        self._journal, self._saved_at, self._was_set = journal, -float(_SAVE_SECONDS), True
        if known := journal.state(NO_CAMERA).get(_KEY):
            wall_clock.resume_from(datetime.fromisoformat(known))
        self._offset = wall_clock.utc_now().timestamp() - monotonic()

    def tick(self) -> None:
        now, is_set = wall_clock.utc_now(), wall_clock.is_set()
        before, self._offset = self._offset, now.timestamp() - monotonic()
        if self._was_set and not is_set:
            logger.error("%s Until then the time goes on from %s.", CLOCK_NOT_SET, now.isoformat(timespec="seconds"))
        elif is_set and not self._was_set:
            logger.info("The clock is set.")
        elif abs(step := self._offset - before) > _STEP_SECONDS:
            logger.warning("The clock has stepped %s by %.0f s.", "forward" if step > 0 else "back", abs(step))
        self._was_set = is_set
        if monotonic() - self._saved_at >= _SAVE_SECONDS:
            self._journal.commit({NO_CAMERA: Changes(state={_KEY: now.isoformat()})})
            self._saved_at = monotonic()
