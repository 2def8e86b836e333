"""Model cards: the YAML files that say how to feed an ONNX model and read its outputs."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import onnx
import yaml
from pydantic import AfterValidator, BeforeValidator, Field, ValidationError

from edgewatch.config.base import Name, Section
from edgewatch.config.yaml_file import read_yaml
from edgewatch.errors import EdgewatchError
from edgewatch.inference.builtin import BUILT_INS
from edgewatch.inference.coco import COCO_CLASSES
from edgewatch.inference.graphs.builder import IMAGENET_MEAN, IMAGENET_STD

TAUGHT_THRESHOLD = 0.5
"""A taught model's scores are calibrated, so from here a box is more likely right than wrong."""


def _class_list(value: Any) -> Any:
    """Ultralytics numbers its names: `{0: person, 1: bicycle}`."""
    if isinstance(value, dict) and sorted(map(int, value)) == list(range(len(value))):
        return [value[number] for number in sorted(value, key=int)]
    return COCO_CLASSES if value == "coco" else value


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{repeated[0]} is listed twice")
    return names


Side = Annotated[int, Field(ge=1, le=8192)]
Deviation = Annotated[float, Field(gt=0)]
Classes = Annotated[tuple[Name, ...], BeforeValidator(_class_list), AfterValidator(_distinct)]


class Card(Section):
    version: int = Field(1, ge=1, le=1)
    """Of this file format."""
    model: Path = Path("model.onnx")
    """The ONNX file, relative to the card."""
    input_size: tuple[Side, Side] | None = None
    """Width and height. Default: the file's own, where it is fixed."""


class EmbedderCard(Card):
    kind: Literal["embedder"] = "embedder"
    layout: Literal["channels-first", "channels-last", "tokens", "edgewatch"] = "channels-first"
    """How the maps are shaped. `edgewatch` also takes uint8 BGR pictures as they are."""
    maps: tuple[str, ...] = Field(min_length=1)
    """The outputs that novelty and training use, finest first."""
    novelty_maps: tuple[str, ...] = ()
    """The outputs that novelty uses, where those are not `maps`."""
    vector: str | None = None
    """The output that describes the whole image. Default: the mean of the last map."""
    pixels: int = Field(640 * 360, ge=32 * 32, le=4096 * 4096)
    """The area to which pictures are scaled."""
    size_multiple: Side = 32
    """Input sides are multiples of it. For `tokens` it is the patch size."""
    rgb: bool = True
    mean: tuple[float, float, float] = IMAGENET_MEAN
    std: tuple[Deviation, Deviation, Deviation] = IMAGENET_STD
    """The model is fed (value / 255 - mean) / std."""

    @property
    def all_maps(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.novelty_maps, *self.maps)))


class Teaching(Section):
    """What a model that edgewatch trained records about itself."""

    embedder_checksum: str
    maps: tuple[str, ...]
    same_object_iou: float = Field(0.4, gt=0, lt=1)
    """Boxes that overlap more are one object."""
    also_stock: tuple[str, ...] = ()
    """Classes with too few examples to be taken from the stock detector."""


class DetectorCard(Card):
    kind: Literal["detector"] = "detector"
    layout: Literal[
        "yolov5", "yolov8", "yolo-end-to-end", "yolox", "rt-detr", "rt-detr-transformers", "rf-detr", "edgewatch"
    ]
    classes: Classes = ()
    """In the model's order, or `coco`. Default: the names that Ultralytics' exporters write into the file."""
    cut: float = Field(0.5, gt=0, lt=1)
    """The confidence from which a box counts."""
    teaching: Teaching | None = None


AnyCard = TypeVar("AnyCard", EmbedderCard, DetectorCard)


def read_card(path: Path, kind: type[AnyCard]) -> AnyCard:
    """The card, with `model` resolved."""
    job = kind.model_fields["kind"].default
    path = path.expanduser()
    if not path.is_file():
        names = ", ".join(model.name for model in BUILT_INS.values() if model.job == job)
        raise EdgewatchError(f"'{path}' is neither a built-in {job} ({names}) nor a model card's file.")
    if path.suffix.lower() == ".onnx":
        raise EdgewatchError(f"{path} is a model, not its card. Name a YAML file like those in edgewatch's models/.")
    try:
        card = kind.model_validate(read_yaml(path).data)
    except ValidationError as error:
        problems = (f"\n  {'.'.join(map(str, e['loc'])) or 'the file'}: {e['msg']}" for e in error.errors())
        raise EdgewatchError(f"{path} is not a valid {job} card:{''.join(problems)}") from None
    return card.model_copy(update={"model": path.parent / card.model.expanduser()})


def card_text(card: Card) -> str:
    """What `read_card` reads."""
    return yaml.safe_dump(card.model_dump(mode="json", exclude_none=True), sort_keys=False, allow_unicode=True)


def read_graph(card: Card) -> bytes:
    """The card's ONNX file, together with any weights that lie in files beside it."""
    try:
        return onnx.load(card.model, format="protobuf").SerializeToString()
    except OSError as error:
        raise EdgewatchError(f"Cannot read the model {card.model}: {error.strerror}.") from None
    except Exception as error:  # onnx and protobuf each have errors of their own.
        raise EdgewatchError(f"{card.model} is not an ONNX model of at most 2 GB: {error}") from None
