"""YOLO's text files, in the layouts of Ultralytics, Darknet and Label Studio."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import yaml

from edgewatch.core.types import Box, Detections
from edgewatch.datasets.formats.labelled import (
    MAX_CLASSES,
    ImageFolder,
    LabelledImage,
    LabelSet,
    boxes_of,
    check_box_count,
    class_names,
    read_limited,
    read_lines,
)
from edgewatch.errors import EdgewatchError

NAME_FILES = ("data.yaml", "dataset.yaml", "data.yml", "dataset.yml", "obj.names", "classes.txt")
"""The files that name the classes, most telling first."""
_SPLIT = re.compile(r"(?:obj_)?((?:train|val|valid|validation|test)\d*)(?:_data)?", re.IGNORECASE)
_MAX_YAML_BYTES = 2**20


def read_yolo(names_file: Path) -> LabelSet:
    """Every image below the folder of `names_file`. Its split is the list that names it, or else its folder."""
    parent = names_file.absolute().parent
    # labelImg keeps classes.txt among the labels.
    folder = ImageFolder(parent.parent if parent.name == "labels" else parent)
    categories = _read_categories(names_file)
    classes = tuple(dict.fromkeys(categories.values()))
    listed = {
        folder.find(line, listing, match[1]): match[1]
        for listing in sorted(folder.root.glob("*.txt"))
        if (match := _SPLIT.fullmatch(listing.stem))
        for line in map(str.strip, read_lines(folder.confined(listing)))
        if line
    }
    images = []
    for path in folder.images:
        parts = path.relative_to(folder.root).parts
        split = listed.get(path) or next((match[1] for part in parts[:-1] if (match := _SPLIT.fullmatch(part))), None)
        labels = _label_file(folder.root, parts)
        boxes = _read_boxes(folder.confined(labels), categories) if labels else None
        images.append(LabelledImage(folder.confined(path), boxes, classes, split))
    if not any(image.boxes is not None for image in images):
        raise EdgewatchError(f"{folder.root} holds no image with a YOLO label file of the same name.")
    return LabelSet(images, categories)


def read_yolo_results(folder: Path, labels: LabelSet) -> LabelSet:
    """One text file an image, as `yolo predict save_txt save_conf` writes them: none means that nothing was found."""
    files = {path.stem: path for path in folder.rglob("*.txt")}
    stems = [image.path.stem for image in labels.images]
    if len(set(stems)) < len(stems):
        raise EdgewatchError(f"Some images share a name, so the files in {folder} cannot be matched to them.")
    if not files.keys() & stems:
        raise EdgewatchError(f"{folder} holds no .txt file that is named like one of the images.")
    # Class numbers count from 0 even where the labels came as COCO.
    by_number = labels.categories if "0" in labels.categories else dict(enumerate(labels.categories.values()))
    categories = {str(number): name for number, name in by_number.items()}
    found = [_read_boxes(files[stem], categories) if stem in files else Detections.empty() for stem in stems]
    images = [replace(image, boxes=boxes) for image, boxes in zip(labels.images, found, strict=True)]
    return LabelSet(images, labels.categories)


def _read_categories(path: Path) -> dict[str, str]:
    if path.suffix.lower() in (".yaml", ".yml"):
        names = _names_in_yaml(path)
    else:
        names = "".join(islice(read_lines(path), 2 * MAX_CLASSES)).rstrip().splitlines()
    by_number = names if isinstance(names, dict) else dict(enumerate(names))
    return dict(zip(map(str, by_number), class_names(by_number.values(), path), strict=True))


def _names_in_yaml(path: Path) -> list[Any] | dict[str, Any]:
    try:
        # Everything stays text, so that classes named `no` or `007` keep their names.
        content = yaml.load(read_limited(path, _MAX_YAML_BYTES), yaml.BaseLoader)
    except RecursionError:
        raise EdgewatchError(f"{path} is nested too deeply to be a data set's YAML file.") from None
    except yaml.YAMLError as error:
        raise EdgewatchError(f"{path} is not valid YAML: {error}") from None
    names = content.get("names") if isinstance(content, dict) else None
    if not isinstance(names, list | dict):
        raise EdgewatchError(f"{path} has no `names`, the list of classes.")
    return names


def _label_file(root: Path, image_parts: Sequence[str]) -> Path | None:
    *folders, name = image_parts
    places = [folders, ["labels", *folders]]
    if "images" in folders:
        last = max(index for index, folder in enumerate(folders) if folder == "images")
        places.insert(0, [*folders[:last], "labels", *folders[last + 1 :]])
    paths = (root.joinpath(*place, name).with_suffix(suffix) for place in places for suffix in (".txt", ".TXT"))
    return next((path for path in paths if path.is_file()), None)


def _read_boxes(path: Path, categories: Mapping[str, str]) -> Detections:
    rows = []
    for number, line in enumerate(read_lines(path), start=1):
        if line.strip() and not line.lstrip().startswith("#"):
            try:
                rows.append(_parse_row(line, categories))
            except ValueError as error:
                raise EdgewatchError(f"{path}, line {number}: {error}.") from None
            check_box_count(len(rows), str(path))
    return boxes_of(rows, str(path))


def _parse_row(line: str, categories: Mapping[str, str]) -> tuple[Box, str, float]:
    """A class, then a centre and size or the corners of an outline, then perhaps a score."""
    try:
        class_number, *values = (float(word.rstrip(",").replace(",", ".")) for word in line.split())
    except ValueError:
        values = []
    if len(values) < 4 or not all(map(math.isfinite, values)):
        raise ValueError(f"expected `class x y width height` as numbers between spaces, found {line[:60].strip()!r}")
    if (name := categories.get(f"{class_number:g}")) is None:
        raise ValueError(f"class {class_number:g} is not one of the {len(categories)} named, which count from 0")
    score = values.pop() if len(values) % 2 else 1.0
    if max(values) > 1.5:
        raise ValueError("positions must be fractions of the image, from 0 to 1, not pixels")
    if len(values) > 4:
        return (min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])), name, score
    x, y, width, height = values
    return (x - width / 2, y - height / 2, x + width / 2, y + height / 2), name, score


def yolo_image_path(folder: Path, name: str, split: str | None) -> Path:
    return folder / (split or "train") / "images" / name


def write_yolo(folder: Path, images: Sequence[LabelledImage], classes: Sequence[str]) -> None:
    """Ultralytics' layout, in which each split is also a Label Studio folder. Images are at `yolo_image_path`."""
    numbers = {name: number for number, name in enumerate(classes)}
    splits = list(dict.fromkeys(image.split or "train" for image in images))
    for split in splits:
        (folder / split / "labels").mkdir(parents=True, exist_ok=True)
        (folder / split / "classes.txt").write_text("".join(f"{name}\n" for name in classes), encoding="utf-8")
    for image in images:
        if image.boxes is not None:
            lines = [
                f"{numbers[label]} {(left + right) / 2:.6f} {(top + bottom) / 2:.6f} {right - left:.6f} "
                + f"{bottom - top:.6f}{f' {score:.4f}' if score < 1 else ''}\n"
                for (left, top, right, bottom), label, score in zip(
                    image.boxes.xyxy.tolist(), image.boxes.labels, image.boxes.confidence.tolist(), strict=True
                )
            ]
            (image.path.parents[1] / "labels" / f"{image.path.stem}.txt").write_text("".join(lines))
    content = {split: f"{split}/images" for split in splits} | {"names": dict(enumerate(classes))}
    (folder / "data.yaml").write_text(yaml.safe_dump(content, allow_unicode=True, sort_keys=False), encoding="utf-8")
