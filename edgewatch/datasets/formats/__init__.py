"""COCO, YOLO and Pascal VOC, in the forms that labelling tools read and write."""

from edgewatch.datasets.formats.labelled import LabelledImage, LabelSet
from edgewatch.datasets.formats.reading import find_labels, read_labels, read_predictions, unpacked
from edgewatch.datasets.formats.writing import coco_image_path, write_coco, write_yolo, yolo_image_path

__all__ = [
    "LabelSet",
    "LabelledImage",
    "coco_image_path",
    "find_labels",
    "read_labels",
    "read_predictions",
    "unpacked",
    "write_coco",
    "write_yolo",
    "yolo_image_path",
]
