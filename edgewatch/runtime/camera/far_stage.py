"""The far stage turns what novelty has observed into findings."""

from collections.abc import Collection
from dataclasses import replace

from edgewatch.analysis.novelty.scorer import Observation
from edgewatch.analysis.tracking.tracker import Tracker
from edgewatch.core.types import Frame, Item, Reason
from edgewatch.review.ledger import Ledger
from edgewatch.runtime.camera.findings import Findings, finding_of
from edgewatch.runtime.camera.novelty import NoveltyStage


class FarStage:
    """It reads novelty's things, the tracker and the ledger, and changes none of them."""

    def __init__(self, camera: str, novelty: NoveltyStage, tracker: Tracker, ledger: Ledger) -> None:
        self._camera, self._novelty, self._tracker, self._ledger = camera, novelty, tracker, ledger

    @property
    def remembered(self) -> Collection[str]:
        """The ids of the things that novelty would know again."""
        return self._novelty.item_boxes.keys()

    def check(self, frame: Frame, seen: Observation) -> Findings:
        findings = Findings(ongoing={Reason.FAR: self._novelty.ongoing})
        for item in seen.items:
            track_ids = self._tracker.same_things([item.id])
            findings.items.append(replace(self._with_a_frame(item, frame), merit=item.novelty, track_ids=track_ids))
        for item_id in seen.absorbed:
            findings.absorbed.append(self._finding(item_id, frame))
        return findings

    def _with_a_frame(self, item: Item, frame: Frame) -> Item:
        """A thing that had found no place before a restart has lost its frames."""
        if item.ongoing and not item.frames and self._ledger.entry_of(item.id) is None:
            return replace(item, frames=self._finding(item.id, frame).frames)
        return item

    def _finding(self, item_id: str, frame: Frame) -> Item:
        boxes = self._novelty.item_boxes.get(item_id, [])
        return replace(finding_of(self._camera, Reason.FAR, frame, boxes), id=item_id)
