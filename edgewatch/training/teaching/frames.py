"""The frames that a person is shown while teaching. They are held in memory, and stored only with a label."""

import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import chain, zip_longest
from typing import NoReturn

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from edgewatch.core.masks import masked
from edgewatch.core.pictures import ArrayPicture, decode_image, encode_jpeg
from edgewatch.core.types import FAULTS, Frame, LiveCamera, Picture, Sample, Size
from edgewatch.review.labels import StoredPicture
from edgewatch.storage.database.cameras import effective_settings, get_camera
from edgewatch.storage.database.commands import Command
from edgewatch.storage.database.store import Store
from edgewatch.storage.database.tables.watching import REASON_BITS, CameraRow, CommandRow, FrameRow, ItemRow, ItemState
from edgewatch.storage.errors import ConflictError, NotFoundError
from edgewatch.training.teaching.cache import IdleCache

MOST_FRAMES = 50
_held = IdleCache(size=4 * MOST_FRAMES, seconds=2 * 3600)


@dataclass(frozen=True, eq=False)
class OfferedFrame:
    """A frame that is on offer for teaching."""

    id: str
    camera: str
    view_id: str
    time: datetime
    light: str | None
    size_wh: Size
    jpeg: bytes
    last_erasure: int
    """The camera's latest erasing command at the time. A later one may have erased this moment."""

    def picture(self, camera: CameraRow) -> Picture:
        """With the masks that the camera has now."""
        return masked(ArrayPicture(decode_image(self.jpeg)), effective_settings(camera).privacy_masks)


def offer_frames(store: Store, name: str, live: LiveCamera | None, count: int) -> list[OfferedFrame]:
    """The newest sample, then by turns a varied ordinary frame and a recent item's, where rare things are."""
    with store.reading() as session:
        camera, last_erasure = get_camera(session, name), _last_erasure(session, name)
        of_items = list(_recent_items(store, session, camera, count))
    newest, varied = (live.latest(), live.varied_frames(count)) if live else (None, [])
    offered: dict[str, OfferedFrame] = {}
    for frame in filter(None, [newest, *chain(*zip_longest(varied, of_items))]):
        frame_id = str(
            uuid.uuid5(uuid.NAMESPACE_OID, f"{camera.view_id} {last_erasure} {frame.sample.time.timestamp()}")
        )
        if len(offered) < count:
            with suppress(FileNotFoundError, ValueError):
                offered[frame_id] = _held.get(frame_id, partial(_offered, frame_id, camera, frame, last_erasure))
    if not offered:
        raise ConflictError(f"{name} has no pictures yet. Try again once it has been watched for a moment.")
    return list(offered.values())


def offered_frame(session: Session, frame_id: str) -> tuple[OfferedFrame, CameraRow]:
    frame: OfferedFrame = _held.get(frame_id, _gone)
    camera = get_camera(session, frame.camera)
    if (frame.view_id, frame.last_erasure) != (camera.view_id, _last_erasure(session, camera.name)):
        _gone()
    return frame, camera


def _gone() -> NoReturn:
    raise NotFoundError("These pictures are no longer held, as after a restart or an erasure. Start again.")


def _offered(frame_id: str, camera: CameraRow, frame: Frame, last_erasure: int) -> OfferedFrame:
    time, picture = frame.sample.time, frame.sample.picture
    jpeg = encode_jpeg(picture.bgr(), 95)
    return OfferedFrame(frame_id, camera.name, camera.view_id, time, frame.light, picture.size_wh, jpeg, last_erasure)


def _recent_items(store: Store, session: Session, camera: CameraRow, count: int) -> Iterator[Frame]:
    sound = ItemRow.reason_bits.bitwise_and(sum(REASON_BITS[fault] for fault in FAULTS)) == 0
    query = select(FrameRow).join(ItemRow).where(ItemRow.camera == camera.name, ItemRow.state != ItemState.WEATHER)
    query = query.where(sound, FrameRow.rank == 0, FrameRow.view_id == camera.view_id)
    for row in session.scalars(query.order_by(ItemRow.time.desc()).limit(count)):
        picture = StoredPicture(store.pictures, row.image, (row.width, row.height))
        yield Frame(Sample(row.time, picture, row.image), light=row.light)


def _last_erasure(session: Session, camera: str) -> int:
    erasures = select(func.max(CommandRow.id)).where(CommandRow.camera == camera, CommandRow.kind == Command.ERASE)
    return session.scalar(erasures) or 0
