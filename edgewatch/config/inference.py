"""Which models run, and on what."""

import re
from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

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
    """CPU threads for each model. Default: chosen from the number of cores."""
    full_precision: bool = False
    """Run the built-in models in 32-bit floats. Default: 8-bit integers on a CPU and 16-bit floats on a GPU."""
    detector_size: int = Field(800, ge=128, le=1600)
    """The shorter side, in pixels, at which the built-in detector sees a picture. Time grows with its square."""
    ray_address: str | None = None
    """The head of a Ray cluster, as `HOST:PORT`, for corpus embedding and replay. Default: this machine alone."""

    @field_validator("ray_address")
    @classmethod
    def _host_and_port(cls, address: str | None) -> str | None:
        if address and not re.fullmatch(r"([\w.-]+|\[[\w:]+\]):\d{1,5}", address):
            raise ValueError("write it as HOST:PORT, as `ray start --head` printed it, such as 10.0.0.5:6379")
        return address
