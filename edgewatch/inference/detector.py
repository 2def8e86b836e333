"""Detectors: a picture in, boxes with every class's score out."""

import ast
import threading
import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import onnx
from numpy.typing import NDArray

from edgewatch.config.inference import InferenceSettings
from edgewatch.core.geometry import into_crop
from edgewatch.core.pictures import ArrayPicture
from edgewatch.core.types import WHOLE_FRAME, Box, Detections, FeatureMaps, Picture, Pixels, Size
from edgewatch.errors import EdgewatchError
from edgewatch.inference.builtin import BUILT_INS, built_in_graph
from edgewatch.inference.cards import DetectorCard, Teaching, read_card, read_graph
from edgewatch.inference.coco import COCO_CLASSES
from edgewatch.inference.graphs.builder import BOXES, IMAGE, IMAGENET_MEAN, IMAGENET_STD, SCORES, subgraph
from edgewatch.inference.layouts import LAYOUTS, LayoutMismatchError, Outputs, decode, fitting_layouts
from edgewatch.inference.merging import suppress_duplicates, vote
from edgewatch.inference.sessions import Session, describe_shapes

STOCK_DETECTOR = "detr-resnet-50"
FLOOR_OF_THRESHOLD = 1 / 3
"""Boxes are given down to this share of the confidence threshold, for doubt to work with."""

_GREY = 114
_SIZES_INPUT = "orig_target_sizes"
_NUMPY_TYPES = {"tensor(float16)": np.float16, "tensor(int32)": np.int32, "tensor(int64)": np.int64}


@dataclass(frozen=True, eq=False)
class SharedPass:
    """Novelty's pass over the same picture."""

    embedder_checksum: str
    input_size: Size
    maps: FeatureMaps


class Detector(Protocol):
    """Thread-safe."""

    @property
    def name(self) -> str: ...

    @property
    def classes(self) -> tuple[str, ...]: ...

    @property
    def confidence_threshold(self) -> float:
        """The confidence from which a box counts."""

    def detect(self, picture: Picture, shared: SharedPass | None = None) -> Detections:
        """Boxes as fractions of `picture`, the most confident first."""


class CardDetector:
    """An ONNX file, read as its card says."""

    def __init__(
        self, name: str, graph: bytes | onnx.ModelProto, card: DetectorCard, settings: InferenceSettings
    ) -> None:
        self.name, self.card, self.confidence_threshold = name, card, card.cut
        self._layout, self._settings = LAYOUTS[card.layout], settings
        self._session = Session(name, graph, settings)
        self.device = self._session.device
        self.classes = card.classes or self._exported_classes()
        self._picture_input = self._find_picture_input()

    def input_size(self, source_wh: Size) -> Size:
        shape = self._picture_input.shape
        height, width = shape[1:3] if self._layout.pixels == "as they are" else shape[2:]
        fixed = isinstance(width, int) and isinstance(height, int)
        return self.card.input_size or ((width, height) if fixed else (640, 640))

    def detect(self, picture: Picture, shared: SharedPass | None = None) -> Detections:
        size_wh = self.input_size(picture.size_wh)
        image, area = self._fit(picture, size_wh)
        answers = self._decode(self._session.run(self._inputs(image)), size_wh)
        in_picture = Detections(into_crop(answers.xyxy, area), answers.scores, self.classes)
        return suppress_duplicates(
            in_picture, self.confidence_threshold * FLOOR_OF_THRESHOLD, self._layout.same_object_iou
        )

    def _decode(self, outputs: Outputs, size_wh: Size) -> Detections:
        try:
            return Detections(*decode(self.card.layout, outputs, len(self.classes), size_wh), self.classes)
        except LayoutMismatchError as expected:
            hint = "".join(
                f" That fits layout: {name}." for name in fitting_layouts(outputs, len(self.classes), size_wh)
            )
            raise EdgewatchError(
                f"{self.name} does not fit its card. With {len(self.classes)} classes, the layout {self.card.layout} "
                f"has {expected}. For a {size_wh[0]}x{size_wh[1]} picture the model gave {describe_shapes(outputs)}."
                f"{hint}"
            ) from None

    def _fit(self, picture: Picture, size_wh: Size) -> tuple[Pixels, Box]:
        """The model's input, and the part of it that the picture fills."""
        if self._layout.fit == "stretch":
            return picture.bgr(size_wh), WHOLE_FRAME
        full_width, full_height = size_wh
        scale = min(full_width / picture.size_wh[0], full_height / picture.size_wh[1])
        width, height = (max(1, round(side * scale)) for side in picture.size_wh)
        x, y = ((full_width - width) // 2, (full_height - height) // 2) if self._layout.fit == "centre" else (0, 0)
        image = np.full((full_height, full_width, 3), _GREY, np.uint8)
        image[y : y + height, x : x + width] = picture.bgr((width, height))
        return image, (x / full_width, y / full_height, (x + width) / full_width, (y + height) / full_height)

    def _inputs(self, image: Pixels) -> dict[str, NDArray[Any]]:
        if self._layout.pixels == "as they are":
            return {self._picture_input.name: image[None]}
        planes: NDArray[Any] = image.transpose(2, 0, 1)[None].astype(np.float32, order="C")
        if self._layout.pixels.startswith("rgb"):
            planes = planes[:, ::-1] / 255
        if self._layout.pixels == "rgb normalised":
            mean, std = np.array([IMAGENET_MEAN, IMAGENET_STD], np.float32)[..., None, None]
            planes = (planes - mean) / std
        values = {self._picture_input.name: planes, _SIZES_INPUT: np.array([[image.shape[1], image.shape[0]]])}
        return {
            needed.name: values[needed.name].astype(_NUMPY_TYPES.get(needed.type, np.float32), copy=False)
            for needed in self._session.inputs
        }

    def _find_picture_input(self) -> Any:
        inputs = [needed for needed in self._session.inputs if needed.name != _SIZES_INPUT]
        axis, wanted = (3, "height, width, 3") if self._layout.pixels == "as they are" else (1, "3, height, width")
        if [(len(needed.shape), needed.shape[axis : axis + 1]) for needed in inputs] != [(4, [3])]:
            raise EdgewatchError(
                f"{self.name} does not fit its card. The layout {self.card.layout} takes one picture, (1, {wanted}). "
                f"The model takes {describe_shapes({needed.name: needed for needed in self._session.inputs})}."
            )
        return inputs[0]

    def _exported_classes(self) -> tuple[str, ...]:
        try:
            names = ast.literal_eval(self._session.metadata["names"])
            return DetectorCard(layout=self.card.layout, classes=names).classes
        except (KeyError, SyntaxError, ValueError):
            raise EdgewatchError(
                f"{self.name} does not name its classes. List them in its card as `classes`, or for `models register` "
                "with --class."
            ) from None


class _Detr(CardDetector):
    def input_size(self, source_wh: Size) -> Size:
        """The publisher's rule at `detector_size`: that shorter side, unless the longer would pass 5/3 of it."""
        side = self._settings.detector_size
        scale = min(side / min(source_wh), side * 1333 / 800 / max(source_wh))
        # Its answers shift with a single pixel of size, so the rounding is the publisher's too.
        short, long = max(1, round(min(source_wh) * scale)), int(max(source_wh) * scale + 1e-9)
        return (long, short) if source_wh[0] > source_wh[1] else (short, long)


class TaughtDetector(CardDetector):
    """A backbone and a head in one file. Given a matching pass, it runs the head alone."""

    def __init__(
        self, name: str, graph: bytes, card: DetectorCard, teaching: Teaching, settings: InferenceSettings
    ) -> None:
        model = onnx.load_from_string(graph)
        super().__init__(name, model, card, settings)
        self._teaching = teaching
        head = subgraph(model, [BOXES, SCORES], teaching.maps)
        self._head = Session(name, head.SerializeToString(), settings)

    def detect(self, picture: Picture, shared: SharedPass | None = None) -> Detections:
        size_wh = self.input_size(picture.size_wh)
        if (
            shared
            and (shared.embedder_checksum, shared.input_size) == (self._teaching.embedder_checksum, size_wh)
            and set(self._teaching.maps) <= set(shared.maps)
        ):
            outputs = self._head.run({name: shared.maps[name][None] for name in self._teaching.maps})
        else:
            outputs = self._session.run({IMAGE: picture.bgr(size_wh)[None]})
        return vote(
            self._decode(outputs, size_wh),
            self.confidence_threshold * FLOOR_OF_THRESHOLD,
            self._teaching.same_object_iou,
        )


def open_detector(name: str, graph: bytes, card: DetectorCard, settings: InferenceSettings) -> CardDetector:
    """Loads an ONNX file and tries it on a picture, so that one that does not fit its card is refused now."""
    detector = (
        TaughtDetector(name, graph, card, card.teaching, settings)
        if card.teaching
        else CardDetector(name, graph, card, settings)
    )
    detector.detect(ArrayPicture(np.random.default_rng(0).integers(256, size=(36, 64, 3), dtype=np.uint8)))
    return detector


_in_use: weakref.WeakValueDictionary[InferenceSettings, CardDetector] = weakref.WeakValueDictionary()
_loading = threading.Lock()


def load_detector(name_or_card: str, settings: InferenceSettings) -> CardDetector:
    """The built-in detector, which all its users share, or the one that a card describes."""
    if name_or_card != STOCK_DETECTOR:
        card = read_card(Path(name_or_card), DetectorCard)
        return open_detector(Path(name_or_card).stem, read_graph(card), card, settings)
    with _loading:
        if (detector := _in_use.get(settings)) is None:
            graph = onnx.load_from_string(built_in_graph(BUILT_INS[STOCK_DETECTOR], settings.models_dir))
            card = DetectorCard(layout="edgewatch", classes=COCO_CLASSES, cut=0.7)
            detector = _in_use[settings] = _Detr(STOCK_DETECTOR, graph, card, settings)
        return detector
