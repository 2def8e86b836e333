"""What masks, retention, erasing, backup and restore cost: `python -m benchmarks.upkeep`."""

import os
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import av
import numpy as np
from sqlalchemy import insert, literal, select, update

from benchmarks.review_list import fill
from edgewatch.config import Settings
from edgewatch.config.retention import RetentionSettings
from edgewatch.core.geometry import box_outline
from edgewatch.core.masks import masked
from edgewatch.core.wall_clock import utc_now
from edgewatch.sources.video_picture import VideoPicture
from edgewatch.storage import erasing
from edgewatch.storage.backup.create import back_up
from edgewatch.storage.backup.restore import restore
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.media import MediaRow
from edgewatch.storage.database.tables.watching import FrameRow, ItemRow
from edgewatch.storage.retention import apply_retention

COUNTS = (1000, 10_000)
FILE_BYTES = 10_000
SAMPLES = 20


def cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def measure(folder: Path, count: int) -> dict[str, float]:
    with closing(Store(folder / "data")) as store:
        fill(store, count, open_share=0.1)
        with store.writing() as session:
            session.execute(update(FrameRow).values(image="frames/" + FrameRow.id + ".jpg"))
            columns = FrameRow.image, FrameRow.camera, FrameRow.view_id, FrameRow.time, FrameRow.time, literal("frame")
            names = ["key", "camera", "view_id", "time", "until", "kind"]
            session.execute(insert(MediaRow).from_select(names, select(*columns)))
            keys, item_id = session.scalars(select(FrameRow.image)).all(), session.scalars(select(ItemRow.id)).first()
        assert item_id
        # Not through the store, which would wait for the disk after each one.
        (store.data_dir / "files" / "frames").mkdir(parents=True)
        for key in keys:
            (store.data_dir / "files" / key).write_bytes(os.urandom(FILE_BYTES))
        now, limits, archive = utc_now(), RetentionSettings(), folder / "backup.zip"
        jobs: dict[str, Callable[[], object]] = {
            "Backup": lambda: back_up(store, archive),
            "Restore": lambda: restore(Settings(data_dir=folder / "restored"), archive),
            "Erasing an item": lambda: erasing.begin(store, erasing.of_item(store, item_id), None),
            "Retention, with nothing to delete": lambda: apply_retention(store, limits, now),
            "Retention, deleting nine in ten": lambda: apply_retention(store, limits, now + timedelta(days=1000)),
        }
        return {name: cpu_seconds(job) for name, job in jobs.items()}


def sample_milliseconds(boxes: list[tuple[float, ...]]) -> float:
    """From a decoded 1080p frame to the change test's input and the embedder's."""
    image = np.random.default_rng(0).integers(0, 255, (1080, 1920, 3), np.uint8)
    frame, masks = av.VideoFrame.from_ndarray(image, "bgr24").reformat(format="yuv420p"), list(map(box_outline, boxes))

    def prepare() -> None:
        picture = masked(VideoPicture(frame), masks)
        picture.luma((640, 352))
        picture.bgr((640, 352))

    prepare()
    return 1000 * min(cpu_seconds(prepare) for _ in range(SAMPLES))


def main() -> None:
    columns = []
    for count in COUNTS:
        with tempfile.TemporaryDirectory() as folder:
            columns.append(measure(Path(folder), count))
    print("| CPU seconds |", " | ".join(f"{count:,} items" for count in COUNTS), "|\n|---|---|---|")
    for name in columns[0]:
        print(f"| {name} |", " | ".join(f"{column[name]:.2f}" for column in columns), "|")
    plain, with_mask = sample_milliseconds([]), sample_milliseconds([(0.1, 0.1, 0.4, 0.5)])
    print(f"\nPreparing a 1080p sample takes {plain:.0f} ms of CPU, and {with_mask:.0f} ms with a privacy mask.")


if __name__ == "__main__":
    main()
