"""A decoded video frame as a player shows it, scaled and converted in one pass."""

import math
import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import cv2
import numpy as np
from av import VideoFrame
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter
from numpy.typing import NDArray

from edgewatch.core.pictures import resize
from edgewatch.core.types import Pixels, Size
from edgewatch.sources.damage import bits_of
from edgewatch.sources.tones import HLG, PQ, grey_levels, tone_mapped

_UNSPECIFIED_COLORSPACE = 2
_HIGH_DEFINITION_SIDE = 1280
_MOST_SQUEEZED = 4


@lru_cache(maxsize=64)
def _scaler(*_conversion: object) -> tuple[VideoReformatter, threading.Lock]:
    """Setting a scaler up costs more than using it, so cameras of one size share one."""
    return VideoReformatter(), threading.Lock()


@dataclass(frozen=True)
class Display:
    """What a player does to the stored picture, in this order."""

    pixel_aspect: float = 1.0
    """A pixel's width over its height. Recorders store 16:9 in 960x1080 or 704x576."""
    mirrored: bool = False
    quarter_turns: int = 0
    """Anticlockwise."""

    @classmethod
    def of(cls, frame: VideoFrame, pixel_aspect: float) -> Self:
        pixel_aspect = pixel_aspect if 1 / _MOST_SQUEEZED <= pixel_aspect <= _MOST_SQUEEZED else 1.0
        if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
            return cls(pixel_aspect)
        a, b, _, c, d, *_ = np.frombuffer(bytes(matrix), np.int32).tolist()
        return cls(pixel_aspect, a * d < b * c, round(math.degrees(math.atan2(c, d)) / 90) % 4)

    def turned(self, size_wh: Size) -> Size:
        return (size_wh[1], size_wh[0]) if self.quarter_turns % 2 else size_wh


@dataclass(frozen=True, eq=False)
class VideoPicture:
    """A decoded frame that is converted only on demand."""

    frame: VideoFrame
    display: Display = Display()

    @property
    def size_wh(self) -> Size:
        return self.display.turned((round(self.frame.width * self.display.pixel_aspect), self.frame.height))

    @property
    def stamp(self) -> int:
        """When it is shown, in its stream's unit of time."""
        return self.frame.pts or 0

    def bgr(self, size_wh: Size | None = None) -> Pixels:
        return self._shown(size_wh or self.size_wh, "bgr24")

    def luma(self, size_wh: Size) -> Pixels:
        return self._shown(size_wh, "gray")

    def _shown(self, size_wh: Size, pixel_format: str) -> Pixels:
        frame, stored_wh = self.frame, self.display.turned(size_wh)
        if frame.interlaced_frame and 2 * stored_wh[1] > frame.height:
            # The two fields are two moments, which would show as a comb along whatever moves.
            field = self._in_8_bits((stored_wh[0], frame.height), pixel_format)[::2]
            image = resize(field, stored_wh)
        else:
            image = self._in_8_bits(stored_wh, pixel_format)
        image = image[:, ::-1] if self.display.mirrored else image
        return np.ascontiguousarray(np.rot90(image, self.display.quarter_turns), np.uint8)

    def _in_8_bits(self, size_wh: Size, pixel_format: str) -> NDArray[Any]:
        frame = self.frame
        if frame.color_trc in (PQ, HLG) and bits_of(frame) > 8:
            image = tone_mapped(self._scaled(size_wh, "rgb48le")[..., ::-1], frame.color_trc)
            return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if pixel_format == "gray" else image
        if frame.format.name in ("gray16le", "gray16be"):
            grey = resize(grey_levels(frame.to_ndarray()), size_wh)
            return grey if pixel_format == "gray" else cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
        return self._scaled(size_wh, pixel_format)

    def _scaled(self, size_wh: Size, pixel_format: str) -> NDArray[Any]:
        frame = self.frame
        # Players take an untagged HD stream as BT.709; swscale would take it as BT.601.
        untagged = frame.colorspace == _UNSPECIFIED_COLORSPACE and frame.color_range != ColorRange.JPEG
        colorspace = Colorspace.ITU709 if untagged and max(frame.width, frame.height) >= _HIGH_DEFINITION_SIDE else None
        scaler, lock = _scaler(
            frame.width, frame.height, frame.format.name, frame.colorspace, frame.color_range, size_wh, pixel_format
        )
        with lock:
            converted = scaler.reformat(
                frame,
                *size_wh,
                pixel_format,
                src_colorspace=colorspace,
                dst_colorspace=colorspace,
                src_color_range=frame.color_range,
                dst_color_range=ColorRange.JPEG,
                interpolation=Interpolation.AREA,
                threads=1,
            )
        return converted.to_ndarray()
