"""Which models run, and on what."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from edgewatch.config.base import Section

Device = Literal["auto", "tensorrt", "cuda", "openvino", "coreml", "cpu"]


class InferenceSettings(Section):
    device: Device = "auto"
    """Where models run. `auto` takes the fastest that starts; a named device that cannot start is an error."""
    embedder: str = "resnet18"
    """`resnet18`, `dinov2-small`, or the path of a model card."""
    models_dir: Path | None = None
    """A folder written by `edgewatch models pull`. With it, nothing contacts the hub."""
    threads: int | None = Field(None, ge=1, le=256)
    """CPU threads for one model run. Default: chosen from the number of cores."""
    detector_size: int = Field(800, ge=128, le=1600)
    """The shorter side, in pixels, at which the built-in detector sees a picture. Time grows with its square."""
