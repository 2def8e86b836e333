"""A set's pictures, one at a time or as a strip of thumbnails."""

from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Response

from edgewatch.core.pictures import encode_jpeg, fit_within
from edgewatch.core.types import Pixels
from edgewatch.corpus.inputs.entries import read_picture
from edgewatch.errors import EdgewatchError
from edgewatch.storage.errors import NotFoundError
from edgewatch.web.api.explore_shapes import NamedSet
from edgewatch.web.api.frames import JPEG
from edgewatch.web.context import Site
from edgewatch.web.explore_sets import OpenSet

router = APIRouter()

_CELL_WH, _GREY = (240, 192), 128
_DECODING_THREADS = 4


@router.get("/sets/{set_id}/rows/{row}/image", **JPEG)
def get_set_image(named: NamedSet, row: int, site: Site, size: Annotated[int, Query(ge=16, le=2048)] = 320) -> Response:
    """The row's picture, with its longer side at most `size`."""
    [place] = _places(named, [row])
    try:
        picture = read_picture(place, site.store.pictures, size)
    except EdgewatchError:
        raise NotFoundError("That picture has been moved, deleted or damaged since the set was read.") from None
    return _as_jpeg(named, picture.bgr(fit_within(picture.size_wh, size)))


@router.get("/sets/{set_id}/thumbnails", **JPEG)
def get_set_thumbnails(named: NamedSet, site: Site, rows: Annotated[list[int], Query(max_length=100)]) -> Response:
    """The rows' pictures, one below the other, each stretched to 240x192. One that cannot be read is grey."""

    def cell(place: str) -> Pixels:
        try:
            return read_picture(place, site.store.pictures, max(_CELL_WH)).bgr(_CELL_WH)
        except EdgewatchError:
            return np.full((*_CELL_WH[::-1], 3), _GREY, np.uint8)

    with ThreadPoolExecutor(_DECODING_THREADS) as pool:
        return _as_jpeg(named, np.vstack(list(pool.map(cell, _places(named, rows)))))


def _places(named: OpenSet, rows: list[int]) -> list[str]:
    named.check_rows(rows)
    if not (places := named.stored.pictures):
        raise NotFoundError("This set has only embeddings, and no pictures.")
    return [places[row] for row in rows]


def _as_jpeg(named: OpenSet, image: Pixels) -> Response:
    """Encoding it afresh means that nothing but pixels ever leaves."""
    # A camera's picture may be masked or erased at any time.
    caching = "no-store" if named.stored.manifest.key_fields[0] == "frame" else "private, max-age=600"
    return Response(encode_jpeg(image, quality=80), media_type="image/jpeg", headers={"Cache-Control": caching})
