"""Items to review, and a client of the web app that is logged in."""

from datetime import UTC, datetime, timedelta

import numpy as np
from fastapi.testclient import TestClient

from edgewatch.config import Settings
from edgewatch.core.pictures import encode_jpeg
from edgewatch.core.types import Reason, new_id
from edgewatch.storage.database import access
from edgewatch.storage.database.cameras import ensure_camera
from edgewatch.storage.database.tables.access import Role, UserRow
from edgewatch.storage.database.tables.watching import REASON_BITS, FrameRow, ItemRow
from edgewatch.storage.media.files import frame_key
from edgewatch.web.app import create_app

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
WIDTH, HEIGHT = 400, 200
JPEG = encode_jpeg(np.full((HEIGHT, WIDTH, 3), 128, np.uint8))


def detection(label, xyxy, confidence=0.9):
    return {"label": label, "xyxy": list(xyxy), "confidence": confidence, "scores": {label: confidence}}


def add_item(store, camera="yard", *, reasons=(Reason.FAR,), novelty=1.5, days_ago=0, frames=1, details=None, **frame):
    """Returns the item's id. `frame` sets columns of its frames, with `regions` as plain boxes."""
    time = NOON - timedelta(days=days_ago)
    regions = [{"xyxy": list(box), "novelty": novelty} for box in frame.pop("regions", [(0.1, 0.1, 0.3, 0.5)])]
    if frame.get("detections") is not None:
        frame = {"classes": ["car"], "cut": 0.5, "model": "stock"} | frame
    with store.writing() as session:
        view_id = ensure_camera(session, camera).view_id
        item = ItemRow(camera=camera, time=time, last_seen=time + timedelta(minutes=5), day=time.date())
        item.reason_bits, item.novelty = sum(REASON_BITS[reason] for reason in reasons), novelty
        item.details = details or {}
        for rank in range(frames):
            key = store.files.put(frame_key(frame_id := new_id()), JPEG)
            columns = {"width": WIDTH, "height": HEIGHT, "image": key, "regions": regions} | frame
            item.frames.append(FrameRow(id=frame_id, camera=camera, view_id=view_id, rank=rank, time=time, **columns))
        session.add(item)
    return item.id


def api_token(store, name="admin", role=Role.ADMIN):
    """Creates the user if needed. Send it as `Authorization: Bearer TOKEN`."""
    with store.writing() as session:
        return access.create_token(session, session.get(UserRow, name) or access.add_user(session, name, role), "tests")


def anonymous_client(store, **settings):
    return TestClient(create_app(store, Settings(data_dir=store.data_dir, **settings), {}))


def client_of(store, name="admin", role=Role.ADMIN, **options):
    client = anonymous_client(store, **options)
    client.headers["Authorization"] = f"Bearer {api_token(store, name, role)}"
    return client
