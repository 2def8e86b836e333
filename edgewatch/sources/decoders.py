"""FFmpeg's decoders for one stream: on the CPU, or on a GPU for as long as that works."""

import logging
from functools import partial
from typing import Any, cast

import av
from av import Codec, VideoCodecContext, VideoFrame, VideoStream
from av.codec.hwaccel import HWAccel

from edgewatch.errors import EdgewatchError
from edgewatch.sources.damage import frame_alone
from edgewatch.sources.images import MAX_PIXELS

logger = logging.getLogger(__name__)

_LARGE_PIXELS, _FINE_BITS_A_PIXEL = 2_000_000, 0.5
_FROM_THE_CONTAINER = ("extradata", "width", "height", "color_range", "colorspace", "color_trc", "color_primaries")


class Decoders:
    """Makes the decoder that suits each packet of one stream."""

    def __init__(self, stream: VideoStream, hardware: str | None = None, name: str = "") -> None:
        if stream.codec_context is None:
            raise EdgewatchError("its video is in a format that cannot be decoded")
        if stream.width * stream.height > MAX_PIXELS:
            raise EdgewatchError(f"its pictures have more than the limit of {MAX_PIXELS // 10**6} million pixels")
        self.of_container = _configured(stream.codec_context)
        """The only one that is told of the container's rotation."""
        self._declared_aspect, self._may_be_turned = stream.sample_aspect_ratio, stream.container.format.name != "rtsp"
        self.pixel_aspect = 1.0
        """It is known once `first_picture` has given one."""
        parameters = {name: getattr(self.of_container, name) for name in _FROM_THE_CONTAINER}
        self.create = partial(_created, self.of_container.codec, parameters)
        """Makes a new decoder, from any thread, also after the container is closed."""
        self._hardware, self._name = hardware, name
        self._on_device: dict[str, VideoCodecContext] = {}
        self.pixels = 0
        """Of the latest picture."""

    def first_picture(self, packet: "av.Packet[Any]") -> VideoFrame | None:
        """The container's decoder keeps a picture's memory for good, so RTSP, which turns nothing, spares it."""
        context = self.of_container if self._may_be_turned else self.create()
        frame = frame_alone(context, packet)
        self.pixel_aspect = float(self._declared_aspect or context.sample_aspect_ratio or 1)
        return frame

    @property
    def uses_hardware(self) -> bool:
        return self._hardware is not None

    def for_key_frame(self, size: int) -> VideoCodecContext:
        """Deblocking takes a twelfth of the time, and hardly alters a large picture that was given many bytes."""
        is_fine = self.pixels >= _LARGE_PIXELS and 8 * size >= _FINE_BITS_A_PIXEL * self.pixels
        return self._from_device("key frame") or self.on_cpu(deblocking=not is_fine)

    def for_run(self) -> VideoCodecContext:
        return self._from_device("run") or self.on_cpu()

    def on_cpu(self, *, deblocking: bool = True) -> VideoCodecContext:
        """Always a new one, which costs little, holds no memory between samples and no trace of an earlier picture."""
        context = self.create()
        context.options |= {} if deblocking else {"skip_loop_filter": "all"}
        return context

    def give_up_hardware(self, why: str) -> None:
        logger.warning("%s: decoding on the CPU, because %s %s.", self._name, self._hardware, why)
        self._hardware, self._on_device = None, {}

    def _from_device(self, use: str) -> VideoCodecContext | None:
        """These are kept, because opening a device is slow."""
        if self._hardware and use not in self._on_device:
            # Without the primary context, each CUDA decoder would take hundreds of MB of the GPU's memory.
            options: dict[str, object] = {"primary_ctx": "1"} if self._hardware == "cuda" else {}
            try:
                self._on_device[use] = self.create(HWAccel(self._hardware, None, False, options))
            except av.FFmpegError as error:
                self.give_up_hardware(f"cannot be opened: {error.strerror}")
            else:
                if not self._on_device[use].is_hwaccel:
                    self.give_up_hardware(f"is not built into this FFmpeg for {self.of_container.name}")
        if context := self._on_device.get(use):
            context.flush_buffers()
        return context


def _created(codec: Codec, parameters: dict[str, object], device: HWAccel | None = None) -> VideoCodecContext:
    context = cast(VideoCodecContext, av.CodecContext.create(codec, "r", device))
    for name, value in parameters.items():
        setattr(context, name, value)
    return _configured(context)


def _configured(context: VideoCodecContext) -> VideoCodecContext:
    context.thread_count = 1  # Cameras are the unit of parallel work, and frame threads delay each picture.
    context.options = {"max_pixels": str(MAX_PIXELS)} | ({"err_detect": "explode"} if context.name == "mjpeg" else {})
    return context
