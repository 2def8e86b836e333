"""A picture over a decoded video frame, which scales and converts colour in one pass."""

import threading
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from av import VideoFrame
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

from edgewatch.core.types import Pixels, Size

_UNSPECIFIED_COLORSPACE = 2
_HIGH_DEFINITION_WIDTH = 1280


@lru_cache(maxsize=64)
def _scaler(*_conversion: object) -> tuple[VideoReformatter, threading.Lock]:
    """Setting a scaler up costs more than using it, so cameras of one size share one."""
    return VideoReformatter(), threading.Lock()


@dataclass(frozen=True, eq=False)
class VideoPicture:
    frame: VideoFrame
    rotation: int = 0
    """Degrees anticlockwise that make it upright."""

    @property
    def size_wh(self) -> Size:
        return self._turned((self.frame.width, self.frame.height))

    @property
    def stamp(self) -> int:
        """When it is shown, in its stream's unit of time."""
        return self.frame.pts or 0

    def bgr(self, size_wh: Size | None = None) -> Pixels:
        return self._convert(size_wh or self.size_wh, "bgr24")

    def luma(self, size_wh: Size) -> Pixels:
        return self._convert(size_wh, "gray")

    @property
    def _quarter_turns(self) -> int:
        return round(self.rotation / 90) % 4

    def _turned(self, size_wh: Size) -> Size:
        return (size_wh[1], size_wh[0]) if self._quarter_turns % 2 else size_wh

    def _convert(self, size_wh: Size, pixel_format: str) -> Pixels:
        frame = self.frame
        width, height = self._turned(size_wh)
        # Players take an untagged HD stream as BT.709; swscale would take it as BT.601.
        untagged = frame.colorspace == _UNSPECIFIED_COLORSPACE and frame.color_range != ColorRange.JPEG
        colorspace = Colorspace.ITU709 if untagged and frame.width >= _HIGH_DEFINITION_WIDTH else None
        scaler, lock = _scaler(
            frame.width, frame.height, frame.format.name, frame.colorspace, frame.color_range, size_wh, pixel_format
        )
        with lock:
            converted = scaler.reformat(
                frame,
                width,
                height,
                pixel_format,
                src_colorspace=colorspace,
                dst_colorspace=colorspace,
                dst_color_range=ColorRange.JPEG,
                interpolation=Interpolation.AREA,
                threads=1,
            )
        return np.ascontiguousarray(np.rot90(converted.to_ndarray(), self._quarter_turns), np.uint8)
