"""Live view: the newest sample as a still, what is known of it, and video over WebRTC."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from time import monotonic
from typing import Annotated

from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from edgewatch.config.base import Polygon
from edgewatch.core.masks import masked
from edgewatch.core.types import LiveCamera, Size
from edgewatch.storage.database.camera_edits import newest_frame
from edgewatch.storage.database.cameras import effective_settings, get_camera
from edgewatch.storage.errors import ConflictError, NotFoundError
from edgewatch.training.versions import camera_settings
from edgewatch.web.api.frames import JPEG, LongestSide, picture_response, scaled_jpeg
from edgewatch.web.api.shapes import Detection, Heat, Shape, box_in_pixels, detections_in_pixels
from edgewatch.web.context import Bearer, Context, Site, logged_in

_STALE_AFTER_INTERVALS = 3
_STALE_AFTER_SECONDS = 6


@asynccontextmanager
async def _close_viewers(app: FastAPI) -> AsyncIterator[None]:
    yield
    if viewers := getattr(app.state, "viewers", None):
        await viewers.close()


router = APIRouter(tags=["Live view"], lifespan=_close_viewers)


class LiveSample(Shape):
    time: datetime
    age: float
    """Seconds since it was received."""
    stale: bool
    size_wh: Size
    novelty: float | None
    far: bool
    heat: Heat | None
    detections: list[Detection] | None
    """Null where no detector ran."""


class Description(Shape):
    sdp: Annotated[str, Field(max_length=50_000)]


@router.get("/cameras/{name:path}/live")
def get_live_sample(name: str, site: Site) -> LiveSample:
    """Boxes and heat of the newest sample, to draw over the picture."""
    frame = _live_camera(site, name).latest()
    if frame is None:
        raise NotFoundError(f"{name} has not given a picture yet.")
    with site.store.reading() as session:
        interval = effective_settings(get_camera(session, name)).interval
    age, size_wh, score = monotonic() - frame.sample.received, frame.sample.picture.size_wh, frame.score
    rows = None if frame.detections is None else frame.detections.to_rows()
    return LiveSample(
        time=frame.sample.time,
        age=round(age, 2),
        stale=age > max(_STALE_AFTER_SECONDS, _STALE_AFTER_INTERVALS * interval),
        size_wh=size_wh,
        novelty=score and score.novelty,
        far=bool(score and score.far),
        heat=score and Heat(area=box_in_pixels(score.area, size_wh), cells=score.heat.astype(float).round(2).tolist()),
        detections=None if rows is None else detections_in_pixels(rows, frame.confidence_threshold, size_wh),
    )


@router.get("/cameras/{name:path}/picture", **JPEG)
def get_picture(name: str, site: Site, size: LongestSide = None) -> Response:
    """The newest sample or, where this server does not watch the camera, its newest stored frame."""
    camera = site.live.get(name)
    if frame := camera.latest() if camera else None:
        # The sample may be older than a mask.
        return Response(scaled_jpeg(masked(frame.sample.picture, _masks(site, name)), size), media_type="image/jpeg")
    with site.store.reading() as session:
        stored = newest_frame(session, get_camera(session, name))
    return picture_response(site, stored.image if stored else None, size)


@router.post("/cameras/{name:path}/webrtc")
async def watch_video(name: str, offer: Description, site: Site, request: Request, bearer: Bearer) -> Description:
    """Answers a WebRTC offer for one H.264 track. The connection closes if the stream cannot be passed through."""
    camera = _live_camera(site, name)
    if await run_in_threadpool(_masks, site, name):
        raise ConflictError(f"{name} has privacy masks, which its video cannot carry. Its live view shows stills.")

    def still_logged_in() -> bool:
        try:
            return bool(logged_in(request, site, bearer))
        except HTTPException:
            return False

    if not hasattr(request.app.state, "viewers"):
        await run_in_threadpool(_prepare_viewers, request.app)
    answer = await request.app.state.viewers.answer(camera, offer.sdp, lambda: run_in_threadpool(still_logged_in))
    return Description(sdp=answer)


def _prepare_viewers(app: FastAPI) -> None:
    # aiortc takes time and memory to import, which a box that nobody watches should not pay.
    from edgewatch.web.viewers import Viewers

    app.state.viewers = getattr(app.state, "viewers", Viewers())


def _masks(site: Context, name: str) -> list[Polygon]:
    with site.store.reading() as session, suppress(NotFoundError):
        return camera_settings(session, site.settings, name).privacy_masks
    # A new camera is watched a moment before the store knows it, and applies its own masks.
    return []


def _live_camera(site: Context, name: str) -> LiveCamera:
    if camera := site.live.get(name):
        return camera
    raise NotFoundError(f"This server is not watching {name}, so it cannot show it live.")
