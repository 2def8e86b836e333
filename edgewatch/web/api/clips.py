"""An item's clip, with its camera's masks, in a form that the browser can play."""

import re
import threading
from collections import OrderedDict
from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Header, Query, Response

from edgewatch.core.geometry import Outline
from edgewatch.sources.mp4 import playable
from edgewatch.storage.database.media import item_media
from edgewatch.storage.database.tables.media import MediaKind
from edgewatch.storage.errors import NotFoundError
from edgewatch.web.context import Site

router = APIRouter(tags=["Frames"])

_RANGE = re.compile(r"bytes=(\d{0,15})-(\d{0,15})")
_KEPT_CLIPS = 3
_converted: OrderedDict[str, bytes] = OrderedDict()
"""A player asks for one clip in many pieces, and converting it takes seconds."""
_converting = threading.Lock()


@router.get("/items/{item_id}/clip", response_class=Response, responses={200: {"content": {"video/mp4": {}}}})
def get_clip(
    item_id: str,
    site: Site,
    h265: Annotated[bool, Query(description="The player takes H.265, so it need not be converted.")] = False,
    download: Annotated[bool, Query(description="Have a browser save it as a file.")] = False,
    wanted: Annotated[str, Header(alias="Range")] = "",
) -> Response:
    """The video from 10 s before the item began to 10 s after, as MP4. It answers range requests."""
    with site.store.reading() as session:
        row = item_media(session, [item_id]).get((item_id, MediaKind.CLIP))
    if row is None:
        raise NotFoundError("That item has no clip.")
    try:
        painted = row.details.get("masks", [])
        masks = [mask for mask in site.store.pictures.masks(row.key) if list(map(list, mask)) not in painted]
        mp4 = site.store.files.get(row.key)
        if masks or not h265:
            mp4 = _playable(row.key, mp4, masks)
    except (FileNotFoundError, ValueError):
        raise NotFoundError("That clip is not in the store.") from None
    # A browser's copy would outlive a new mask or an erasure.
    headers = {"Cache-Control": "no-store", "Accept-Ranges": "bytes"}
    if download:
        name = re.sub(r"[^\w-]", "_", row.camera, flags=re.ASCII)
        headers["Content-Disposition"] = f'attachment; filename="{name}-{row.time:%Y%m%dT%H%M%S}Z.mp4"'
    return _part(mp4, wanted, headers)


def _playable(key: str, mp4: bytes, masks: Sequence[Outline]) -> bytes:
    name = f"{key} {masks}"
    with _converting:
        if name not in _converted:
            if (converted := playable(mp4, masks)) is mp4:
                return mp4
            _converted[name] = converted
            if len(_converted) > _KEPT_CLIPS:
                _converted.popitem(last=False)
        return _converted[name]


def _part(mp4: bytes, wanted: str, headers: dict[str, str]) -> Response:
    """Safari plays nothing from a server that ignores ranges."""
    if not (match := _RANGE.fullmatch(wanted)) or not any(match.groups()):
        return Response(mp4, headers=headers, media_type="video/mp4")
    first, last = match.groups()
    start = int(first) if first else max(0, len(mp4) - int(last))
    end = min(int(last) + 1, len(mp4)) if first and last else len(mp4)
    if start >= end:
        return Response(status_code=416, headers=headers | {"Content-Range": f"bytes */{len(mp4)}"})
    return Response(
        mp4[start:end], 206, headers | {"Content-Range": f"bytes {start}-{end - 1}/{len(mp4)}"}, "video/mp4"
    )
