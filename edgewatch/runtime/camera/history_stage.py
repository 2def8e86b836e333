"""The history stage passes each sample on to history, once its boxes have come or the next sample has."""

from collections.abc import Callable

from edgewatch.core.types import Sample
from edgewatch.history.keeping import HistoryKeeper
from edgewatch.runtime.camera.answers import Answer
from edgewatch.runtime.camera.findings import Findings


class HistoryStage:
    """It holds the newest sample while the detector looks at it."""

    def __init__(self, camera: str) -> None:
        self._keeper = HistoryKeeper(camera)
        self._waiting: tuple[Sample, bool] | None = None

    def hold(self, sample: Sample, *, changed: bool) -> None:
        self._waiting = sample, changed

    def release(self, recent_answer: Callable[[], Answer | None], *, keep_pictures: bool) -> Findings:
        """Return the records of the sample that is waiting, if one is."""
        if self._waiting is None:
            return Findings()
        (sample, changed), answer, self._waiting = self._waiting, recent_answer(), None
        counts, boxes = (answer.counts, answer.confident) if answer else (None, None)
        return Findings(
            writes=self._keeper.observe(
                sample, changed=changed, keep_pictures=keep_pictures, counts=counts, detections=boxes
            )
        )

    def flush(self) -> Findings:
        return Findings(writes=self._keeper.flush())
