"""The clip stage gives each newly listed item the video from just before it began until just after."""

import logging
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from datetime import datetime, timedelta

from edgewatch.config import CameraSettings
from edgewatch.core.geometry import Outline
from edgewatch.core.types import Clip, PendingClip, Reason, Sample
from edgewatch.review.ledger import Ledger
from edgewatch.storage.database.tables.media import MediaKind
from edgewatch.storage.database.writes import media_record
from edgewatch.storage.journal.journal import Record

logger = logging.getLogger(__name__)

_AROUND_SECONDS = 10.0
_MOST_PENDING = 4
_STOP_SECONDS = 0.5
_EVENTS = frozenset({Reason.FAR, Reason.RULE})
_TAMPERING = frozenset({Reason.COVERED, Reason.MOVED})

_writer = ThreadPoolExecutor(1, "clips")
"""One for all cameras, so that clips never take more than one core."""


@dataclass
class _Pending:
    """A clip that is still arriving, or is being written."""

    sample_time: datetime
    end: datetime
    clip: PendingClip
    masks: Sequence[Outline]
    """Those that the camera has had at any time during it."""
    written: Future[Clip | None] | None = None


class ClipStage:
    """It reads the ledger and changes nothing in it. Only the camera worker's thread calls it."""

    def __init__(self, camera: str, ledger: Ledger, *, live: bool) -> None:
        self._camera, self._ledger, self._live = camera, ledger, live
        self._listed = self._listed_now()
        self._pending: dict[str, _Pending] = {}

    def follow(
        self,
        sample: Sample | None,
        now: datetime,
        camera: CameraSettings,
        masks: Sequence[Outline],
        *,
        stopping: bool = False,
    ) -> list[Record]:
        """Begin the clips of items that are new, and return the records of those that are finished."""
        if sample and sample.clip:
            before, self._listed = self._listed, self._listed_now()
            for item_id in self._listed - before if camera.clips else ():
                self._begin(item_id, sample, masks)
        records = []
        for item_id, pending in list(self._pending.items()):
            if pending.written is None:
                pending.masks = [*pending.masks, *(mask for mask in masks if mask not in pending.masks)]
            if pending.written is None and (stopping or now >= pending.end or not self._live):
                pending.written = _writer.submit(pending.clip, pending.masks)
            if pending.written and (stopping or not self._live):
                wait([pending.written], _STOP_SECONDS if self._live else None)
            if pending.written and pending.written.done():
                records += self._records(item_id, self._pending.pop(item_id), pending.written)
        return records

    def _listed_now(self) -> set[str]:
        return {key for key, entry in self._ledger.entries.items() if not (entry.is_weather or entry.displaced)}

    def _begin(self, item_id: str, sample: Sample, masks: Sequence[Outline]) -> None:
        entry = self._ledger.entries[item_id]
        # While a camera is being turned, nobody knows where its masks belong.
        wanted = _EVENTS if masks else _EVENTS | _TAMPERING
        if sample.clip is None or wanted.isdisjoint(entry.findings) or len(self._pending) >= _MOST_PENDING:
            return
        began = min(0.0, (entry.time - sample.time).total_seconds())
        if self._live and began < -_AROUND_SECONDS:
            began = 0.0  # Its beginning has left the buffer, as with a rule that waits for minutes.
        start, end = began - _AROUND_SECONDS, began + _AROUND_SECONDS
        until = sample.time + timedelta(seconds=end)
        self._pending[item_id] = _Pending(sample.time, until, sample.clip(start, end), masks)

    def _records(self, item_id: str, pending: _Pending, written: Future[Clip | None]) -> list[Record]:
        if error := written.exception():  # The item stands without its clip.
            logger.warning("%s: a clip could not be written: %s", self._camera, error)
            return []
        if (clip := written.result()) is None:
            return []
        start, end = (pending.sample_time + timedelta(seconds=at) for at in (clip.start_offset, clip.end_offset))
        masks = [[list(corner) for corner in outline] for outline in pending.masks]
        return [media_record(self._camera, item_id, MediaKind.CLIP, clip.mp4, start, end, masks=masks)]
