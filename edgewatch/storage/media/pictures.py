"""The one way to read a stored picture, which paints its camera's privacy masks."""

import io
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import partial

import cv2
import numpy as np
from PIL import Image
from sqlalchemy import select
from sqlalchemy.orm import Session

from edgewatch.core.geometry import Outline
from edgewatch.core.masks import masked
from edgewatch.core.pictures import ArrayPicture, decode_image, encode_jpeg, fit_within
from edgewatch.core.types import Picture
from edgewatch.storage.database.batching import batches
from edgewatch.storage.database.masks import stored_masks
from edgewatch.storage.database.tables.media import MediaRow
from edgewatch.storage.database.tables.watching import CameraRow
from edgewatch.storage.media.files import Files

_FULL_SIZE_QUALITY, _SCALED_QUALITY = 95, 80
_MASK_SETTINGS = select(MediaRow.key, CameraRow.configured, CameraRow.edited, MediaRow.view_id).join_from(
    MediaRow, CameraRow
)


class Pictures:
    """A store's pictures by key, with the masks that their camera has now.

    The files stay as they were taken, so a mask that was drawn by mistake destroys no label. Every method raises
    `FileNotFoundError` for a picture that is gone, and one that decodes it raises `ValueError` if it is damaged.
    """

    def __init__(self, files: Files, reading: Callable[[], AbstractContextManager[Session]]) -> None:
        self._files, self._reading = files, reading

    def masks(self, key: str) -> list[Outline]:
        """The outlines that are painted on this picture or clip."""
        with self._reading() as session:
            row = session.execute(_MASK_SETTINGS.where(MediaRow.key == key)).first()
        if row is None:
            raise FileNotFoundError(key)
        return stored_masks(row.configured, row.edited, row.view_id)

    def picture(self, key: str, least_side: int | None = None) -> Picture:
        """The decoded picture. With `least_side` it may come smaller, down to that longer side, which is faster."""
        return self._decoded(key, self.masks(key), least_side)

    def loaders(self, keys: Iterable[str], least_side: int) -> dict[str, Callable[[], Picture]]:
        """For each key that is still stored, a function that does as `picture`. The masks are read now, for all."""
        loaders: dict[str, Callable[[], Picture]] = {}
        with self._reading() as session:
            for some in batches(keys):
                for key, configured, edited, view_id in session.execute(_MASK_SETTINGS.where(MediaRow.key.in_(some))):
                    loaders[key] = partial(self._decoded, key, stored_masks(configured, edited, view_id), least_side)
        return loaders

    def get(self, key: str, longest_side: int | None = None) -> bytes:
        """The picture as a JPEG, by default at the size that it was stored in."""
        if longest_side:
            picture = self.picture(key, longest_side)
            return encode_jpeg(picture.bgr(fit_within(picture.size_wh, longest_side)), _SCALED_QUALITY)
        if masks := self.masks(key):
            return encode_jpeg(self._painted(key, masks).bgr(), _FULL_SIZE_QUALITY)
        return self._files.get(key)

    def _decoded(self, key: str, masks: list[Outline], least_side: int | None) -> Picture:
        if masks or not least_side:
            return self._painted(key, masks)
        try:
            image = Image.open(io.BytesIO(self._files.get(key)), formats=["JPEG"])
            image.draft("RGB", fit_within(image.size, least_side))
            return ArrayPicture(np.asarray(cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR), np.uint8))
        except FileNotFoundError:
            raise
        except OSError as error:
            raise ValueError(error) from None

    def _painted(self, key: str, masks: list[Outline]) -> Picture:
        return masked(ArrayPicture(decode_image(self._files.get(key))), masks)
