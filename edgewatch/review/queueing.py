"""Every frame that a person or a job picks for review is queued here, outside the day's budget."""

from collections.abc import Sequence
from datetime import tzinfo

from sqlalchemy import select
from sqlalchemy.orm import Session

from edgewatch.core.types import Reason, Sample
from edgewatch.core.wall_clock import utc_now
from edgewatch.storage.database.cameras import CameraStatus, get_camera
from edgewatch.storage.database.tables.review import LabelRow
from edgewatch.storage.database.tables.watching import REASON_BITS, FrameRow, ItemRow, ItemState


def queue_frame(
    session: Session, frame: FrameRow, timezone: tzinfo, message: str, *, title: str | None = None, **details: str
) -> ItemRow:
    """Add a `teach` item with this new frame. With a `label_id`, review starts from that label and replaces it."""
    # The camera's own clock puts it at the top of that camera's list.
    now = CameraStatus(**get_camera(session, frame.camera).status).sample_time or utc_now()
    item = ItemRow(camera=frame.camera, time=now, last_seen=now, day=now.astimezone(timezone).date())
    item.reason_bits, item.novelty = REASON_BITS[Reason.TEACH], frame.novelty or 0.0
    item.frames, item.title, item.details = [frame], title, {"message": message, **details}
    session.add(item)
    session.flush()
    return item


def unqueued(session: Session, camera: str, samples: Sequence[Sample]) -> list[Sample]:
    """Return the samples that neither wait in review, nor were reviewed for teaching, nor have a label."""
    picked = ItemRow.reason_bits.bitwise_and(REASON_BITS[Reason.TEACH]) != 0
    query = (
        select(FrameRow.time)
        .outerjoin(ItemRow, FrameRow.item_id == ItemRow.id)
        .outerjoin(LabelRow, (LabelRow.frame_id == FrameRow.id) & LabelRow.withdrawn_at.is_(None))
        .where(FrameRow.camera == camera, FrameRow.time.in_([sample.time for sample in samples]))
        .where((ItemRow.state == ItemState.OPEN) | picked | LabelRow.id.is_not(None))
    )
    taken = set(session.scalars(query))
    return [sample for sample in samples if sample.time not in taken]
