"""Writing COCO and YOLO. What was read with a box is repeated, but for a class or edges that have changed."""

import json
import marshal
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from edgewatch.core.geometry import box_outline
from edgewatch.core.types import Box
from edgewatch.datasets.formats.coco import grid_of
from edgewatch.datasets.formats.geometry import PixelGrid
from edgewatch.datasets.formats.labelled import CocoEntry, LabelledImage, ObjectRecord
from edgewatch.sources.images import read_image

LabelFiles = dict[Path, str]
"""Text by the path that it is to have."""
_UNMOVED = 1e-6
_UNPLACED = (0.0, 0.0, 0.0, 0.0)


def coco_image_path(folder: Path, name: str, split: str | None) -> Path:
    return folder / "images" / (split or "default") / name


def yolo_image_path(folder: Path, name: str, split: str | None) -> Path:
    return folder / (split or "train") / "images" / name


def write_coco(folder: Path, images: Sequence[LabelledImage], classes: Sequence[str]) -> None:
    """The images are already at their `coco_image_path`."""
    _write(coco_files(folder, images, classes))


def write_yolo(folder: Path, images: Sequence[LabelledImage], classes: Sequence[str]) -> None:
    """The images are already at their `yolo_image_path`."""
    _write(yolo_files(folder, images, classes))


def coco_files(folder: Path, images: Sequence[LabelledImage], classes: Sequence[str]) -> LabelFiles:
    """One file a split, in CVAT's layout."""
    by_split = defaultdict(list)
    for image in images:
        by_split[image.split or "default"].append(image)
    return {
        folder / "annotations" / f"instances_{split}.json": coco_text(own, classes, coco_image_path(folder, "", split))
        for split, own in by_split.items()
    }


def coco_text(images: Sequence[LabelledImage], classes: Sequence[str], image_folder: Path) -> str:
    """One COCO file of the labelled `images`, which lie in or below `image_folder`."""
    headers = [image.entry.header for image in images if image.entry]
    commonest = Counter(map(id, headers)).most_common(1)
    file = _CocoFile(next((header for header in headers if id(header) == commonest[0][0]), {}), classes)
    labelled = [image for image in images if image.boxes is not None]
    listed = [file.image(image, "/".join(image.path.parts[len(image_folder.parts) :])) for image in labelled]
    _number(listed)
    annotations = [
        annotation | {"image_id": own["id"]}
        for image, own in zip(labelled, listed, strict=True)
        for annotation in file.annotations(image, own)
    ]
    _number(annotations)
    return json.dumps(file.header | {"images": listed, "annotations": annotations}, default=marshal.loads)


class _CocoFile:
    """Makes the entries of a COCO file, and adds to its header the categories and licences that they need."""

    def __init__(self, header: dict[str, Any], classes: Sequence[str]) -> None:
        self._first_header = header
        self.header: dict[str, Any] = {"info": {}} | header
        self.header |= {key: list(header.get(key) or ()) for key in ("licenses", "categories")}
        # Roboflow's parent category may have the name of a class, and comes before it.
        self._ids = {str(category["name"]): category["id"] for category in self.header["categories"]}
        for name in classes:
            self._category_id(name)

    def image(self, image: LabelledImage, name: str) -> dict[str, Any]:
        fields = (image.entry.fields if image.entry else {}) | {"file_name": name}
        if not (fields.get("width") and fields.get("height")):
            fields["width"], fields["height"] = image.size_wh or read_image(image.path, side=1).size_wh
        if image.time:
            fields.setdefault("date_captured", image.time.isoformat())
        if image.entry and image.entry.header is not self._first_header:
            for licence in image.entry.header.get("licenses") or ():
                if isinstance(licence, dict) and licence.get("id") == image.entry.fields.get("license", ""):
                    fields["license"] = self._licence_id(licence)
        return fields

    def annotations(self, image: LabelledImage, listed: dict[str, Any]) -> Iterator[dict[str, Any]]:
        entry = image.entry
        if not (entry and all(entry.grid.size_wh)):
            entry = CocoEntry({}, self._first_header, PixelGrid((int(listed["width"]), int(listed["height"]))))
        for xyxy, label, score, record in _objects(image):
            fields = dict(record.fields)
            if entry.header is not self._first_header or label != record.label or "category_id" not in fields:
                fields["category_id"] = self._category_id(label)
            grid, stated = grid_of(entry, fields), fields.get("bbox") or ()
            if _has_moved(xyxy, record) or not any(map(float, stated)):
                left, top, right, bottom = grid.to_pixels(xyxy)
                fields["bbox"] = [round(value, 2) for value in (left, top, right - left, bottom - top)]
                if not fields.get("segmentation"):
                    fields.pop("area", None)
                    if isinstance(attributes := fields.get("attributes"), dict) and attributes.get("rotation"):
                        fields["attributes"] = attributes | {"rotation": 0.0}
            else:
                fields["bbox"] = [float(value) if isinstance(value, str) else value for value in stated]
            if record.outline:
                outline = np.reshape(_fitted_outline(xyxy, record), (-1, 2)) * grid.size_wh
                fields["segmentation"] = [outline.round(2).ravel().tolist()]
            needed = {"area": round(fields["bbox"][2] * fields["bbox"][3], 2), "iscrowd": 0, "segmentation": []}
            yield needed | ({"score": round(score, 4)} if score < 1 else {}) | fields
        for record in entry.boxless:
            yield record.fields | {"category_id": self._category_id(record.label)}

    def _category_id(self, name: str) -> Any:
        if name not in self._ids:
            # CVAT reads category 0 as "no class".
            self._ids[name] = next(_free_ids(self.header["categories"]))
            self.header["categories"].append({"id": self._ids[name], "name": name})
        return self._ids[name]

    def _licence_id(self, licence: dict[str, Any]) -> Any:
        known = [other for other in self.header["licenses"] if isinstance(other, dict)]
        if same := [other for other in known if other | {"id": 0} == licence | {"id": 0}]:
            return same[0].get("id")
        self.header["licenses"].append(licence | {"id": next(_free_ids(known))})
        return self.header["licenses"][-1]["id"]


def _free_ids(entries: Iterable[dict[str, Any]]) -> Iterator[int]:
    return count(1 + max((int(key) for entry in entries if (key := str(entry.get("id"))).isdecimal()), default=0))


def _number(entries: list[dict[str, Any]]) -> None:
    """Gives an id to each entry that has none, or has one that an entry from another file has taken."""
    free, taken = _free_ids(entries), {"None"}
    for entry in entries:
        if str(entry.get("id")) in taken:
            entry["id"] = next(free)
        taken.add(str(entry["id"]))


def yolo_files(
    folder: Path, images: Sequence[LabelledImage], classes: Sequence[str], keypoint_shape: tuple[int, int] | None = None
) -> LabelFiles:
    """Ultralytics' layouts. The images are in `images/SPLIT`, or in `SPLIT/images`, which Label Studio also reads."""
    numbers = {name: number for number, name in enumerate(classes)}
    # Ultralytics takes a file's lines as all boxes, all outlines or all poses, so a new box is padded to match.
    padding = ["0"] * (keypoint_shape[0] * keypoint_shape[1]) if keypoint_shape else []
    files, image_folders = {}, {}
    for image in images:
        image_folders[image.split or "train"] = outer, inner = image.path.parts[-3], image.path.parts[-2]
        if image.boxes is not None:
            as_outlines = any(record and record.outline for record in image.records)
            lines = [
                " ".join([str(numbers[label]), *_yolo_numbers(xyxy, score, record, as_outlines, padding)]) + "\n"
                for xyxy, label, score, record in _objects(image)
            ]
            place = f"labels/{inner}" if outer == "images" else f"{outer}/labels"
            files[folder / f"{place}/{image.path.stem}.txt"] = "".join(lines)
    description: dict[str, Any] = {}
    for split, (outer, inner) in image_folders.items():
        if outer != "images":
            files[folder / split / "classes.txt"] = "".join(f"{name}\n" for name in classes)
        key = next((key for key in ("train", "val", "test") if split.lower().startswith(key)), split)
        description[split if key in description else key] = f"{outer}/{inner}"
    description |= {"names": dict(enumerate(classes))} | ({"kpt_shape": list(keypoint_shape)} if keypoint_shape else {})
    return files | {folder / "data.yaml": yaml.safe_dump(description, allow_unicode=True, sort_keys=False)}


def _yolo_numbers(xyxy: Box, score: float, record: ObjectRecord, as_outline: bool, padding: list[str]) -> list[str]:
    read, (left, top, right, bottom) = record.line.split()[1:], xyxy
    if read and not _has_moved(xyxy, record):
        return read
    if record.outline or (as_outline and not read):
        numbers = _fitted_outline(xyxy, record) if record.outline else np.ravel(box_outline(xyxy)).tolist()
    else:
        numbers = [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top]
    rest = read[len(numbers) :] if read else padding + [f"{score:.4f}"] * (score < 1)
    return [*(f"{number:.6f}" for number in numbers), *rest]


def _objects(image: LabelledImage) -> Iterator[tuple[Box, str, float, ObjectRecord]]:
    """Each box, with its class, its score and what it was read from."""
    assert image.boxes is not None
    boxes = zip_longest(image.boxes.xyxy.tolist(), image.boxes.labels, image.boxes.confidence.tolist(), image.records)
    return ((xyxy, label, score, record or ObjectRecord(label, _UNPLACED)) for xyxy, label, score, record in boxes)


def _has_moved(xyxy: Box, record: ObjectRecord) -> bool:
    if math.dist(xyxy, record.xyxy) <= _UNMOVED:
        return False
    # A box that reached out of its image was cut to it on reading.
    return any(abs(now - min(max(read, 0), 1)) > _UNMOVED for now, read in zip(xyxy, record.xyxy, strict=True))


def _fitted_outline(xyxy: Box, record: ObjectRecord) -> list[float]:
    """A YOLO outline is its object's only box, so it follows that box."""
    if not _has_moved(xyxy, record):
        return list(record.outline)
    before, after = np.reshape(record.xyxy, (2, 2)), np.reshape(xyxy, (2, 2))
    within = (np.reshape(record.outline, (-1, 2)) - before[0]) / (before[1] - before[0])
    return (after[0] + within * (after[1] - after[0])).ravel().tolist()


def _write(files: LabelFiles) -> None:
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
