"""A camera's stored frames, with the detections made on them and the labels that people checked."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime

import numpy as np
from sqlalchemy import select

from edgewatch.core.types import Detections
from edgewatch.corpus.cache import digest
from edgewatch.corpus.inputs.entries import Boxes, Entries, Progress, read_file
from edgewatch.corpus.table import text_column
from edgewatch.errors import EdgewatchError
from edgewatch.sources.images import picture_from_bytes
from edgewatch.storage.database.cameras import get_camera
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.review import LabelRow
from edgewatch.storage.database.tables.watching import FrameRow


def read_camera(store: Store, camera: str, progress: Progress, on_skip: Callable[[str, str], None]) -> Entries:
    with store.reading() as session:
        get_camera(session, camera)
        own = FrameRow.camera == camera
        stored = session.scalars(select(FrameRow).where(own).order_by(FrameRow.time, FrameRow.id)).all()
        standing = select(LabelRow).join(FrameRow).where(own, LabelRow.withdrawn_at.is_(None)).order_by(LabelRow.time)
        labels = {label.frame_id: label for label in session.scalars(standing)}

    # One sample is stored again for each item that shows it. It is one row, with its label if any copy has one.
    samples: dict[tuple[datetime, str], FrameRow] = {}
    skipped = {}
    for frame in progress(stored, "Reading", len(stored)):
        try:
            picture_from_bytes(jpeg := read_file(frame.image, store.pictures), frame.image, side=1)
        except EdgewatchError as error:
            skipped[frame.image] = why = str(error).removeprefix(f"{frame.image} ")
            on_skip(frame.image, why)
            continue
        key = frame.time, digest(jpeg)
        if key not in samples or frame.id in labels:
            samples[key] = frame
    samples = dict(sorted(samples.items()))
    if not (frames := list(samples.values())):
        raise EdgewatchError(f"The camera {camera!r} has no stored frames yet.")

    boxes: Boxes = [Detections.from_rows(labels[frame.id].boxes) if frame.id in labels else None for frame in frames]
    at_a_time = Counter(frame.time for frame in frames)
    columns = {
        "frame": text_column(frame.id for frame in frames),
        "time": text_column(frame.time.isoformat() for frame in frames),
        "camera": text_column(camera for _ in frames),
        "light": text_column(frame.light or "" for frame in frames),
        "model": text_column(frame.model or "" for frame in frames),
        "novelty": np.array([frame.novelty for frame in frames], np.float32),
    }
    entries = Entries(
        f"camera {camera}",
        digest(*(f"{time} {content}" for time, content in samples)),
        columns,
        ["frame", "time"],
        pictures=[frame.image for frame in frames],
        # A sample's row may pass from one copy of its frame to another, but its time stays.
        keys=[frame.time.isoformat() if at_a_time[frame.time] == 1 else frame.id for frame in frames],
        digests=[content for _, content in samples],
        sizes_wh=[(frame.width, frame.height) for frame in frames],
        files=store.pictures,
        boxes=boxes if labels else None,
        checked={row: (labels[f.id].areas, labels[f.id].classes) for row, f in enumerate(frames) if f.id in labels},
        skipped=skipped,
    )
    if any(frame.detections is not None for frame in frames):
        entries.predicted_boxes = [
            None if frame.detections is None else entries.within_checked(row, Detections.from_rows(frame.detections))
            for row, frame in enumerate(frames)
        ]
    return entries
