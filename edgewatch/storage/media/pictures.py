"""The one way to read a stored picture, which paints its camera's privacy masks."""

import io
from collections.abc import Callable
from contextlib import AbstractContextManager

import numpy as np
from PIL import Image
from sqlalchemy import select
from sqlalchemy.orm import Session

from edgewatch.core.geometry import Outline
from edgewatch.core.masks import masked
from edgewatch.core.pictures import ArrayPicture, decode_image, encode_jpeg, fit_within
from edgewatch.core.types import Picture
from edgewatch.storage.database.masks import stored_masks
from edgewatch.storage.database.tables.media import MediaRow
from edgewatch.storage.database.tables.watching import CameraRow
from edgewatch.storage.media.files import Files

_FULL_SIZE_QUALITY, _SCALED_QUALITY = 95, 80


class Pictures:
    """A store's pictures by key, with the masks that their camera has now.

    The files stay as they were taken, so a mask that was drawn by mistake destroys no label. Every method raises
    `FileNotFoundError` for a picture that is gone, and one that decodes it raises `ValueError` if it is damaged.
    """

    def __init__(self, files: Files, reading: Callable[[], AbstractContextManager[Session]]) -> None:
        self._files, self._reading = files, reading

    def masks(self, key: str) -> list[Outline]:
        """The outlines that are painted on this picture or clip."""
        query = select(CameraRow.configured, CameraRow.edited, MediaRow.view_id).join_from(MediaRow, CameraRow)
        with self._reading() as session:
            row = session.execute(query.where(MediaRow.key == key)).first()
        if row is None:
            raise FileNotFoundError(key)
        return stored_masks(*row)

    def picture(self, key: str, least_side: int | None = None) -> Picture:
        """The decoded picture. With `least_side` it may come smaller, down to that longer side, which is faster."""
        if (masks := self.masks(key)) or not least_side:
            return self._painted(key, masks)
        try:
            image = Image.open(io.BytesIO(self._files.get(key)), formats=["JPEG"])
            image.draft("RGB", fit_within(image.size, least_side))
            return ArrayPicture(np.ascontiguousarray(np.asarray(image.convert("RGB"))[..., ::-1]))
        except FileNotFoundError:
            raise
        except OSError as error:
            raise ValueError(error) from None

    def get(self, key: str, longest_side: int | None = None) -> bytes:
        """The picture as a JPEG, by default at the size that it was stored in."""
        if longest_side:
            picture = self.picture(key, longest_side)
            return encode_jpeg(picture.bgr(fit_within(picture.size_wh, longest_side)), _SCALED_QUALITY)
        if masks := self.masks(key):
            return encode_jpeg(self._painted(key, masks).bgr(), _FULL_SIZE_QUALITY)
        return self._files.get(key)

    def _painted(self, key: str, masks: list[Outline]) -> Picture:
        return masked(ArrayPicture(decode_image(self._files.get(key))), masks)
