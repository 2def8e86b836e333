"""History: the timeline, changes in an area, counts over time, and search."""

import io
import time
from datetime import datetime
from functools import lru_cache
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from edgewatch.config.inference import InferenceSettings
from edgewatch.core.types import Size
from edgewatch.errors import EdgewatchError
from edgewatch.history import questions, search
from edgewatch.history.changes import AreaChange, area_changes
from edgewatch.history.counts import Count, Step, counts_over_time, write_csv
from edgewatch.history.indexing import IndexProgress, index_progress, interest
from edgewatch.history.timeline import CameraTimeline, timeline
from edgewatch.inference.text_image import TextImageModel, load_siglip, siglip_status
from edgewatch.storage.database.cameras import effective_settings, get_camera
from edgewatch.storage.database.history import picture_key
from edgewatch.storage.errors import ConflictError
from edgewatch.storage.vectors.regions import RegionFilter
from edgewatch.web.api.frames import JPEG, LongestSide, picture_response
from edgewatch.web.api.shapes import Shape
from edgewatch.web.context import Site

router = APIRouter(prefix="/history", tags=["History"])

_Time = Annotated[str | None, Query(description="A day or a time, by default in the site's time zone. It is included.")]
_BOX = Query(description="`left,top,right,bottom`, in pixels of the camera's present `size_wh`.")
_PATIENCE_SECONDS = 5
# Holding the model keeps it loaded from one search to the next.
_model = lru_cache(maxsize=1)(load_siglip)


def _ready_model(settings: InferenceSettings) -> TextImageModel:
    """A model that is on the disk needs a moment after a start. One that is being downloaded is not waited for."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (status := siglip_status(settings)).ready:
        if status.failed or time.monotonic() > deadline:
            raise ConflictError(f"Search cannot be used yet. {status.message}")
        time.sleep(0.05)
    return _model(settings)


def _times(site: Site, since: _Time = None, until: _Time = None) -> tuple[datetime | None, datetime | None]:
    return questions.time_range(since, until, site.settings.timezone)


Times = Annotated[tuple[datetime | None, datetime | None], Depends(_times)]


class CameraHistory(Shape):
    keeps_pictures: bool
    size_wh: Size
    timeline: CameraTimeline
    index: IndexProgress


class SearchResults(Shape):
    visits: list[search.Visit]
    """The best match first. There are always some, however poorly they match."""
    index: IndexProgress


@router.get("/timeline")
def get_timeline(camera: str, times: Times, site: Site) -> CameraHistory:
    """A camera's kept pictures, items, faults and gaps."""
    interest.show()
    with site.store.reading() as session:
        return CameraHistory(
            keeps_pictures=effective_settings(get_camera(session, camera)).history,
            size_wh=questions.picture_size(session, camera),
            timeline=timeline(session, camera, *times),
            index=index_progress(session, camera),
        )


@router.get("/pictures/{picture_id}", **JPEG)
def get_history_picture(picture_id: str, site: Site, size: LongestSide = None) -> Response:
    """A picture of the timeline."""
    return picture_response(site, picture_key(picture_id), size)


@router.get("/changes")
def list_area_changes(
    camera: str, box: Annotated[str, _BOX], times: Times, site: Site, limit: Annotated[int, Query(ge=1, le=50)] = 10
) -> list[AreaChange]:
    """The moments at which an area changed, the strongest first."""
    with site.store.reading() as session:
        xyxy = questions.typed_box(box, questions.picture_size(session, camera))
    return area_changes(site.store, camera, xyxy, *times, count=limit)


@router.get("/counts")
def list_counts(camera: str, times: Times, site: Site, by: Step = "hour") -> list[Count]:
    """How many of each class were in each zone, by the hour or the day. Unknown is null, never 0."""
    with site.store.reading() as session:
        return counts_over_time(session, get_camera(session, camera).name, site.settings.timezone, by, *times)


@router.get("/counts.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def download_counts(camera: str, times: Times, site: Site, by: Step = "hour") -> Response:
    """The same counts for a spreadsheet. Unknown is an empty cell."""
    write_csv(list_counts(camera, times, site, by), text := io.StringIO())
    headers = {"Content-Disposition": 'attachment; filename="counts.csv"'}
    return Response(text.getvalue().encode("utf-8-sig"), media_type="text/csv", headers=headers)


@router.post("/search/prepare", status_code=204)
def prepare_search(site: Site) -> None:
    """Loads the text model and the index, so that a search within the next two minutes need not wait for them."""
    interest.show()
    if siglip_status(settings := site.settings.inference).ready:
        search.search(site.store, search.words_vector(_model(settings), "anything"), RegionFilter(), 1)


@router.get("/search")
def search_history(
    times: Times,
    site: Site,
    words: str | None = None,
    like: Annotated[str | None, Query(description="The id of a history picture or a frame, with `box`.")] = None,
    box: Annotated[str | None, _BOX] = None,
    camera: str | None = None,
    label: Annotated[str | None, Query(description="Only what the detector gave this class.")] = None,
    limit: Annotated[int, Query(ge=1, le=search.MOST_VISITS)] = 24,
) -> SearchResults:
    """Finds things in history by words or by a boxed example, on one camera or on all."""
    if bool(words) == bool(like and box):
        raise EdgewatchError("Give either `words`, or `like` and `box`.")
    interest.show()
    with site.store.reading() as session:
        progress = index_progress(session, camera and get_camera(session, camera).name)
    model = _ready_model(site.settings.inference)
    if like and box:
        query = search.example_vector(model, *questions.boxed_example(site.store, like, box))
    else:
        query = search.words_vector(model, words or "")
    return SearchResults(
        visits=search.search(site.store, query, RegionFilter(camera, *times, label), limit), index=progress
    )
