"""The parts of Frigate's config.yml that matter here, in the forms that its releases have used."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from edgewatch.config.base import CommaSeparated
from edgewatch.config.frigate import FRIGATE_THRESHOLD
from edgewatch.config.loading import merged
from edgewatch.config.yaml_file import KeyPath, YamlFile, read_yaml, shown
from edgewatch.core.types import Size
from edgewatch.errors import EdgewatchError
from edgewatch.integrations.frigate.labels import ATTRIBUTES, STOCK_LABELS

_BUNDLED = ("/labelmap.txt", "/labelmap/", "/openvino-model/")
"""Where Frigate's image keeps its label maps."""
_INHERITED = ("detect", "motion", "objects")
_DETECTION_OFF_BY_DEFAULT_SINCE = (0, 16)


def _as_numbers(value: Any) -> Any:
    """`x,y,x,y`, or a list of `x,y`."""
    text = ",".join(map(str, value)) if isinstance(value, list) else value
    return re.findall(r"[^,\s]+", text.removeprefix("poly,")) if isinstance(text, str) else value


def _as_named_masks(value: Any) -> Any:
    """One outline, a list of them, or since 0.18 sections by name."""
    outlines = [value] if isinstance(value, str) else value
    if not isinstance(outlines, list):
        return value
    return {str(number): {"coordinates": outline} for number, outline in enumerate(outlines, 1) if outline}


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


class Area(BaseModel):
    """A zone or a mask."""

    enabled: bool = True
    coordinates: Annotated[list[Annotated[float, Field(allow_inf_nan=False)]], BeforeValidator(_as_numbers)] = []

    @property
    def in_pixels(self) -> bool:
        """As they were until 0.14. A point dragged just past the edge is still a fraction."""
        return any(number >= 2 for number in self.coordinates)

    def outline(self, detect_wh: Size) -> list[list[float]] | None:
        """In fractions of the frame. None if it is no polygon."""
        if len(self.coordinates) < 6 or len(self.coordinates) % 2:
            return None
        whole = detect_wh if self.in_pixels else (1, 1)
        fractions = [round(min(max(n / whole[at % 2], 0.0), 1.0), 4) for at, n in enumerate(self.coordinates)]
        return [fractions[at : at + 2] for at in range(0, len(fractions), 2)]


Masks = Annotated[dict[str, Area], BeforeValidator(_as_named_masks)]


class _Input(BaseModel):
    path: str
    roles: Annotated[list[str], CommaSeparated] = []


class _Ffmpeg(BaseModel):
    inputs: list[_Input] = Field(min_length=1)


class _Detect(BaseModel):
    enabled: bool
    width: int | None = Field(None, gt=0)
    height: int | None = Field(None, gt=0)


class _Motion(BaseModel):
    mask: Masks = {}


class _Filter(BaseModel):
    threshold: float = FRIGATE_THRESHOLD
    mask: Masks = {}


class _Objects(BaseModel):
    track: Annotated[list[str], CommaSeparated] = ["person"]
    filters: dict[str, _Filter] = {}
    mask: Masks = {}


class _Live(BaseModel):
    stream_name: str | None = None
    streams: dict[str, str] = {}


class FrigateCamera(BaseModel):
    """One camera, with the global settings that it inherits."""

    enabled: bool = True
    ffmpeg: _Ffmpeg
    detect: _Detect
    motion: _Motion = _Motion()
    objects: _Objects = _Objects()
    zones: dict[str, Area] = {}
    live: _Live = _Live()
    onvif: dict[str, Any] = {}

    @property
    def detect_wh(self) -> Size | None:
        """None where Frigate takes it from the stream."""
        return (self.detect.width, self.detect.height) if self.detect.width and self.detect.height else None

    @property
    def thresholds(self) -> dict[str, float]:
        filters = self.objects.filters
        return {label: min(max(filters.get(label, _Filter()).threshold, 0.01), 0.99) for label in self.objects.track}

    @property
    def object_masks(self) -> list[Area]:
        by_class = [mask for one in self.objects.filters.values() for mask in one.mask.values()]
        return [*self.objects.mask.values(), *by_class]


class _Rtsp(BaseModel):
    listen: str = ":8554"
    username: str = ""
    password: str = ""


class _Go2rtc(BaseModel):
    streams: dict[str, Annotated[list[Any], BeforeValidator(_as_list)]] = {}
    rtsp: _Rtsp = _Rtsp()


class FrigateBroker(BaseModel):
    """Frigate's `mqtt` section."""

    enabled: bool = True
    host: str = ""
    port: int = 1883
    topic_prefix: str = "frigate"
    user: str | None = None
    password: str | None = None
    tls_ca_certs: str | None = None
    tls_client_cert: str | None = None
    tls_client_key: str | None = None
    tls_insecure: bool = False


class _Ui(BaseModel):
    timezone: str | None = None


class _Model(BaseModel):
    path: str | None = None
    labelmap_path: str | None = None
    labelmap: dict[Any, str] = {}


class FrigateConfig(BaseModel):
    """Frigate's whole config."""

    cameras: dict[str, FrigateCamera]
    go2rtc: _Go2rtc = _Go2rtc()
    mqtt: FrigateBroker = FrigateBroker()
    ui: _Ui = _Ui()
    model: _Model = _Model()
    environment_vars: dict[str, str] = {}

    def can_report(self, label: str) -> bool:
        """A label map of the user's own is inside Frigate's container, so it is taken to hold what they track."""
        model = self.model
        is_own = (model.path or "").startswith("plus://") or not (model.labelmap_path or _BUNDLED[0]).startswith(
            _BUNDLED
        )
        return label not in ATTRIBUTES and (is_own or label in STOCK_LABELS or label in model.labelmap.values())


def read_frigate_config(path: Path) -> FrigateConfig:
    """With its enabled cameras only, each with the global settings that it inherits."""
    file = read_yaml(path)
    data = _without_empty(file.data)
    cameras = data.get("cameras")
    if not isinstance(cameras, dict) or not cameras:
        raise EdgewatchError(f"{path} has no `cameras`. Give Frigate's own config.yml.")
    version = tuple(map(int, re.findall(r"\d{1,4}", str(data.get("version", "")))[:2]))
    inherited = merged(
        {"detect": {"enabled": version < _DETECTION_OFF_BY_DEFAULT_SINCE}},
        {key: data[key] for key in _INHERITED if key in data},
    )
    try:
        cameras = {name: merged(inherited, camera) for name, camera in cameras.items()}
        config = FrigateConfig.model_validate(data | {"cameras": cameras})
    except ValidationError as error:
        mistake = error.errors()[0]
        raise EdgewatchError(_located(file, mistake["loc"], mistake["type"])) from None
    config.cameras = {name: camera for name, camera in config.cameras.items() if camera.enabled}
    if not config.cameras:
        raise EdgewatchError(f"Every camera in {path} has `enabled: false`.")
    return config


def _located(file: YamlFile, keys: KeyPath, kind: str) -> str:
    problem = "is missing" if kind == "missing" else "is not in a form that Frigate takes"
    return f"{file.path}, line {file.line_of(keys) or 1}: {'.'.join(map(shown, keys))} {problem}."


def _without_empty(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_empty(child) for key, child in value.items() if child is not None}
    return value
