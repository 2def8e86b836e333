"""A store that holds what a site gathers, at its usual size or at a multiple of that."""

import os
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np
from sqlalchemy import insert, select, update

from benchmarks import review_list
from benchmarks.cameras import OTHER_KINDS, CameraKind, camera_clip
from edgewatch.cameras.editing import add_camera
from edgewatch.config import Settings
from edgewatch.core.pictures import encode_jpeg, fit_within, resize
from edgewatch.core.types import new_id
from edgewatch.core.wall_clock import utc_now
from edgewatch.history.indexing import region_index
from edgewatch.storage.database.cameras import CameraStatus, get_camera
from edgewatch.storage.database.history import picture_key
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.history import PeriodRow, RegionRow
from edgewatch.storage.database.tables.media import MediaKind, MediaRow
from edgewatch.storage.database.tables.watching import CameraRow, DistanceRow, FrameRow, ItemRow
from edgewatch.storage.media.files import frame_key
from edgewatch.storage.vectors.regions import DIMENSIONS, packed
from tests.support import needs
from tests.support.review import detection

CAMERA, MASKED_CAMERA, DAY = "camera-7", "camera-8", "2026-01-20"
ITEMS, CAMERAS, DAYS, PICTURES, REGIONS_A_PICTURE = 10_000, 32, 36, 2_500, 4
_START = datetime(2026, 1, 1, tzinfo=UTC)
_COUNTS = [[zone, label, 450, 900, 4] for zone in ("", "gate") for label in ("car", "person")]


def fill(store: Store, scale: int) -> dict[str, str]:
    """Returns the id of an item with a clip, for the plain camera and for the masked one."""
    review_list.fill(store, ITEMS * scale, open_share=0.5)
    settings, status = Settings(data_dir=store.data_dir), CameraStatus(up=True, size_wh=(1920, 1080))
    with store.writing() as session:
        for number in range(CAMERAS * scale):
            add_camera(session, settings, f"camera-{number}", f"rtsp://127.0.0.1/{number}", {})
        tomorrow = utc_now() + timedelta(days=1)  # No runner renews the status, and it must not go stale.
        session.execute(update(CameraRow).values(status=status.model_dump(mode="json"), status_time=tomorrow))
        session.execute(update(FrameRow).values(detections=[detection("car", (0.1, 0.1, 0.2, 0.2))] * 5))
        session.execute(update(ItemRow).values(change="appeared"))
        get_camera(session, MASKED_CAMERA).edited = {"privacy_masks": [[[0, 0], [0.2, 0], [0.2, 0.2]]]}
    _add_history(store, scale)
    kind = CameraKind() if scale > 1 else OTHER_KINDS["360p H.264"]
    return {camera: _add_clip(store, camera, camera_clip(kind)) for camera in (CAMERA, MASKED_CAMERA)}


def _add_history(store: Store, scale: int) -> None:
    """One camera has the pictures and the counts. All have a distance every five minutes of the digest's day."""
    span, count, rng = timedelta(days=DAYS * scale), PICTURES * scale, np.random.default_rng(0)
    starts = np.arange(_START.timestamp(), (_START + span).timestamp(), 900).tolist()
    periods = [{"camera": CAMERA, "counts": _COUNTS, "stored_at": 0, "start": at, "end": at + 898} for at in starts]
    moments = [datetime.fromisoformat(f"{DAY}T00:01Z") + timedelta(minutes=5 * step) for step in range(-1, 289)]
    names = [f"camera-{number}" for number in range(CAMERAS * scale)]
    distances = [{"camera": name, "time": at, "distance": 0.2, "threshold": 0.3} for name in names for at in moments]
    picture = {"camera": CAMERA, "view_id": "", "kind": MediaKind.HISTORY, "indexed": True}
    picture["details"] = {"size_wh": [1920, 1080], "boxes": []}
    times = {picture_key(new_id()): _START + span * number / count for number in range(count)}
    _link_real_pictures(store, list(times))
    vectors = rng.standard_normal((count * REGIONS_A_PICTURE, DIMENSIONS), np.float32) / DIMENSIONS**0.5
    regions = [{"key": key, "xyxy": [0, 0, 0.3, 0.5], "vector": packed(v)} for key, v in zip(cycle(times), vectors)]
    media = [picture | {"key": key, "time": at, "until": at} for key, at in times.items()]
    with store.writing() as session:
        for table, rows in ((PeriodRow, periods), (DistanceRow, distances), (MediaRow, media), (RegionRow, regions)):
            session.connection().execute(insert(table), rows)
    while region_index(store).catch_up():
        pass
    region_index.cache_clear()


def _link_real_pictures(store: Store, keys: list[str]) -> None:
    files, real = store.data_dir / "files", sorted(needs.footage("building-site").glob("*.jpg"))[::12]
    images = (cv2.imread(str(path)) for path in real)
    jpegs = (encode_jpeg(resize(image, fit_within(image.shape[1::-1], 960)), 70) for image in images)
    originals = [files / store.files.put(f"originals/{number}.jpg", jpeg) for number, jpeg in enumerate(jpegs)]
    for number, key in enumerate(keys):
        (files / key).parent.mkdir(parents=True, exist_ok=True)
        os.link(originals[number * len(originals) // len(keys)], files / key)


def _add_clip(store: Store, camera: str, mp4: Path) -> str:
    key = store.files.put(frame_key(new_id(), "-clip", ".mp4"), mp4.read_bytes())
    with store.writing() as session:
        item = session.scalars(select(ItemRow).where(ItemRow.camera == camera, ItemRow.state == "open").limit(1)).one()
        times = {"time": item.time, "until": item.time + timedelta(seconds=12)}
        session.add(MediaRow(key=key, camera=camera, view_id="", kind=MediaKind.CLIP, item_id=item.id, **times))
    return item.id
