"""How each family of detectors takes a picture and lays out its answer."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from edgewatch.core.geometry import to_fractions
from edgewatch.core.types import Floats, Size
from edgewatch.inference.coco import COCO_IDS
from edgewatch.inference.graphs.builder import BOXES, SCORES

Outputs = Mapping[str, NDArray[Any]]
Decoded = tuple[Floats, Floats]
"""(boxes, 4) as fractions of the model's input, and (boxes, classes)."""

CENTRE_TO_CORNERS = np.array([[1, 0, 1, 0], [0, 1, 0, 1], [-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5]], np.float32)
"""Multiply (x, y, width, height) by it."""


class LayoutMismatchError(Exception):
    """The message says what the layout expected."""


@dataclass(frozen=True)
class Layout:
    decode: Callable[[Outputs, int, Size], Decoded]
    """Takes one picture's outputs, the number of classes and the input size."""
    fit: Literal["centre", "corner", "stretch"]
    """Where the picture goes on a grey input of another shape, or `stretch` to fill it."""
    pixels: Literal["rgb 0-1", "rgb normalised", "bgr 0-255", "as they are"] = "rgb 0-1"
    same_object_iou: float = 0.7
    """Boxes that overlap more are one object. Dense models answer many times for each, and need a lower bar."""


def sigmoid(logits: NDArray[Any]) -> Floats:
    return np.exp(-np.logaddexp(0, -logits.astype(np.float32)))


def _expect(holds: object, what: str) -> None:
    if not holds:
        raise LayoutMismatchError(what)


def _only_table(outputs: Outputs, what: str) -> Floats:
    """Some YOLOv5 exports append their raw grids, which have five dimensions."""
    tables = [output for output in outputs.values() if output.ndim != 5]
    _expect(len(tables) == 1 and tables[0].ndim == 3, what)
    return tables[0][0].astype(np.float32)


def _cells(size_wh: Size, strides: tuple[int, ...]) -> Floats:
    """(cells, 3): column, row and stride, grid by grid."""
    grids = [np.mgrid[: size_wh[1] // stride, : size_wh[0] // stride][::-1].reshape(2, -1).T for stride in strides]
    return np.vstack([np.c_[grid, np.full(len(grid), stride)] for grid, stride in zip(grids, strides, strict=True)])


def _yolox_cells(size_wh: Size, count: int) -> Floats | None:
    options = (_cells(size_wh, strides) for strides in ((8, 16, 32), (8, 16, 32, 64)))
    return next((cells for cells in options if len(cells) == count), None)


def _by_class(labels: NDArray[Any], confidence: Floats, classes: int) -> Floats:
    whole = labels.astype(np.intp)
    _expect(
        (whole == labels).all() and (whole >= 0).all() and (whole < classes).all(), f"class numbers below {classes}"
    )
    scores = np.zeros((len(labels), classes), np.float32)
    scores[np.arange(len(labels)), whole] = confidence
    return scores


def _yolov5(outputs: Outputs, classes: int, size_wh: Size) -> Decoded:
    what = f"one output (1, boxes, 5 + {classes} classes) with several boxes for each cell"
    rows = _only_table(outputs, what)
    _expect(rows.shape[1] == 5 + classes and len(rows) > len(_cells(size_wh, (8, 16, 32, 64))), what)
    return to_fractions(rows[:, :4] @ CENTRE_TO_CORNERS, size_wh), rows[:, 4:5] * rows[:, 5:]


def _yolov8(outputs: Outputs, classes: int, size_wh: Size) -> Decoded:
    what = f"one output (1, 4 + {classes} classes, boxes)"
    rows = _only_table(outputs, what).T
    _expect(rows.shape[1] == 4 + classes, what)
    return to_fractions(rows[:, :4] @ CENTRE_TO_CORNERS, size_wh), rows[:, 4:]


def _yolo_end_to_end(outputs: Outputs, classes: int, size_wh: Size) -> Decoded:
    what = "one output (1, boxes, 6) of corners in pixels, confidence and class"
    rows = _only_table(outputs, what)
    # Ultralytics' RT-DETR has this shape too, with boxes as fractions.
    _expect(rows.shape[1] == 6 and not 0 < np.abs(rows[:, :4]).max(initial=0) < 2, what)
    return to_fractions(rows[:, :4], size_wh), _by_class(rows[:, 5], rows[:, 4], classes)


def _yolox(outputs: Outputs, classes: int, size_wh: Size) -> Decoded:
    what = f"one output (1, boxes, 5 + {classes} classes) with one box for each cell"
    rows = _only_table(outputs, what)
    cells = _yolox_cells(size_wh, len(rows))
    if cells is None or rows.shape[1] != 5 + classes:
        raise LayoutMismatchError(what)
    # Offsets within a cell stay near 0. With --decode_in_inference they are pixels, and average half the width.
    if rows[:, 0].mean() < size_wh[0] / 4:
        rows[:, :4] = np.c_[rows[:, :2] + cells[:, :2], np.exp(rows[:, 2:4].clip(max=20))] * cells[:, 2:]
    return to_fractions(rows[:, :4] @ CENTRE_TO_CORNERS, size_wh), rows[:, 4:5] * rows[:, 5:]


def _named(outputs: Outputs, **widths: tuple[int, ...]) -> list[NDArray[Any]]:
    """The outputs of these names, if each is (1, boxes, *its width)."""
    what = "outputs " + ", ".join(f"{name} ({', '.join(map(str, (1, 'boxes', *w)))})" for name, w in widths.items())
    _expect(all(name in outputs and outputs[name].ndim >= 2 for name in widths), what)
    tables = [outputs[name][0] for name in widths]
    _expect([table.shape for table in tables] == [(len(tables[0]), *width) for width in widths.values()], what)
    return tables


def _rt_detr(outputs: Outputs, classes: int, size_wh: Size) -> Decoded:
    labels, boxes, confidence = _named(outputs, labels=(), boxes=(4,), scores=())
    return to_fractions(boxes, size_wh), _by_class(labels, confidence, classes)


def _rt_detr_transformers(outputs: Outputs, classes: int, size_wh: Size) -> Decoded:
    logits, boxes = _named(outputs, logits=(classes,), pred_boxes=(4,))
    return boxes @ CENTRE_TO_CORNERS, sigmoid(logits)


def _rf_detr(outputs: Outputs, classes: int, size_wh: Size) -> Decoded:
    """The published models have a slot for each of COCO's ids. Others have one for each class, and may add a spare."""
    slots = outputs["labels"].shape[-1] if "labels" in outputs else 0
    by_coco_id = (classes, slots) == (len(COCO_IDS), COCO_IDS[-1] + 1)
    boxes, logits = _named(outputs, dets=(4,), labels=(slots if by_coco_id or slots == classes else classes + 1,))
    return boxes @ CENTRE_TO_CORNERS, sigmoid(logits[:, COCO_IDS] if by_coco_id else logits[:, :classes])


def _edgewatch(outputs: Outputs, classes: int, size_wh: Size) -> Decoded:
    boxes, scores = _named(outputs, **{BOXES: (4,), SCORES: (classes,)})
    return boxes, scores


LAYOUTS = {
    "yolov5": Layout(_yolov5, "centre", same_object_iou=0.45),
    "yolov8": Layout(_yolov8, "centre"),
    "yolo-end-to-end": Layout(_yolo_end_to_end, "centre"),
    "yolox": Layout(_yolox, "corner", "bgr 0-255", same_object_iou=0.45),
    "rt-detr": Layout(_rt_detr, "stretch"),
    "rt-detr-transformers": Layout(_rt_detr_transformers, "stretch"),
    "rf-detr": Layout(_rf_detr, "stretch", "rgb normalised"),
    "edgewatch": Layout(_edgewatch, "stretch", "as they are"),
}


def decode(layout: str, outputs: Outputs, classes: int, size_wh: Size) -> Decoded:
    xyxy, scores = LAYOUTS[layout].decode(outputs, classes, size_wh)
    _expect(
        ((scores > -1e-3) & (scores < 1.001)).all() and np.isfinite(xyxy).all(), "finite boxes and scores from 0 to 1"
    )
    return xyxy.astype(np.float32), scores.clip(0, 1).astype(np.float32)


def fitting_layouts(outputs: Outputs, classes: int, size_wh: Size) -> Iterator[str]:
    for layout in LAYOUTS:
        with suppress(LayoutMismatchError):
            decode(layout, outputs, classes, size_wh)
            yield layout
