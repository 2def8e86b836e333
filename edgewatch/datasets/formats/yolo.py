"""Reading YOLO's text files, in the layouts of Ultralytics, Darknet, CVAT, Roboflow and Label Studio."""

import json
import math
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import yaml

from edgewatch.datasets.formats.geometry import PixelGrid, around_points
from edgewatch.datasets.formats.labelled import (
    MAX_CLASSES,
    SPLIT,
    ImageFolder,
    LabelledImage,
    LabelSet,
    ObjectRecord,
    check_box_count,
    class_names,
    passed_over,
    read_limited,
    read_lines,
)
from edgewatch.errors import EdgewatchError
from edgewatch.sources.folders import find_files
from edgewatch.sources.images import read_image

NAME_FILES = ("data.yaml", "dataset.yaml", "data.yml", "dataset.yml", "obj.names", "_darknet.labels", "classes.txt")
"""The files that name the classes, most telling first."""
_MAX_YAML_BYTES = 2**20
_DOTA_FOLDER = "labelTxt"
_NOT_LABELS = re.compile(rf"{SPLIT.pattern}|classes|labels|(readme|licen[cs]e).*", re.IGNORECASE)


def read_yolo(names_file: Path, other_sets: Collection[Path] = ()) -> LabelSet:
    """Every image below the folder of `names_file`, but for those in the folders of `other_sets`.

    An image's split is the list that names it, or else its folder.
    """
    folder = ImageFolder(root_of(names_file))
    description = _read_yaml(names_file) if names_file.suffix.lower() in (".yaml", ".yml") else {}
    categories, keypoint_shape = _read_categories(names_file, description), _keypoint_shape(names_file, description)
    classes = tuple(dict.fromkeys(categories.values()))
    inner = [root for root in other_sets if folder.root in root.parents]
    texts = {path for path in find_files(folder.root, {".txt"}) if not any(map(path.is_relative_to, inner))}
    listed = {
        folder.find(line, listing, match[1]): match[1]
        for listing in sorted(folder.root.glob("*.txt"))
        if (match := SPLIT.fullmatch(listing.stem))
        for line in map(str.strip, read_lines(folder.confined(listing)))
        if line
    }
    # Roboflow's Darknet export names the classes in each split's folder.
    own_split = [folder.root.name] if names_file.name == "_darknet.labels" else []
    by_stem, images = {(*path.parts[len(folder.root.parts) : -1], path.stem): path for path in texts}, []
    for path in (path for path in folder.images if not any(map(path.is_relative_to, inner))):
        folders = path.parts[len(folder.root.parts) : -1]
        named = (match[1] for part in (*folders, *own_split) if (match := SPLIT.fullmatch(part)))
        image = LabelledImage(folder.confined(path), None, classes, listed.get(path) or next(named, None))
        if labels := next(filter(None, (by_stem.get((*place, path.stem)) for place in _label_folders(folders))), None):
            image = _with_boxes(image, folder.confined(labels), categories, keypoint_shape)
            texts.discard(labels)
        images.append(image)
    if not any(image.boxes is not None for image in images):
        raise EdgewatchError(f"{folder.root} holds no image with a YOLO label file of the same name.")
    orphans = sorted(path for path in texts if not _NOT_LABELS.fullmatch(path.stem))
    return LabelSet(
        images, categories, passed_over(orphans, "label file", "with no image of that name"), keypoint_shape
    )


def root_of(names_file: Path) -> Path:
    """The folder of the set whose classes this file names. labelImg keeps the file among the labels."""
    parent = names_file.absolute().parent
    return (parent.parent if parent.name == "labels" else parent).resolve()


def read_yolo_results(folder: Path, labels: LabelSet) -> LabelSet:
    """One text file an image, as `yolo predict save_txt save_conf` writes them: none means that nothing was found."""
    files = {path.stem: path for path in folder.rglob("*.txt")}
    stems = {image.path.stem for image in labels.images}
    if len(stems) < len(labels.images):
        raise EdgewatchError(f"Some images share a name, so the files in {folder} cannot be matched to them.")
    if not files.keys() & stems:
        raise EdgewatchError(f"{folder} holds no .txt file that is named like one of the images.")
    # Class numbers count from 0 even where the labels came as COCO.
    by_number = labels.categories if "0" in labels.categories else dict(enumerate(labels.categories.values()))
    categories = {str(number): name for number, name in by_number.items()}
    images = [
        _with_boxes(image, files[image.path.stem], categories, labels.keypoint_shape)
        if image.path.stem in files
        else image.with_records([], "")
        for image in labels.images
    ]
    orphans = sorted(path for stem, path in files.items() if stem not in stems and not _NOT_LABELS.fullmatch(stem))
    return LabelSet(images, labels.categories, passed_over(orphans, "prediction file", "with no image of that name"))


def _read_categories(path: Path, description: Mapping[str, Any]) -> dict[str, str]:
    names = description.get("names") or "".join(islice(read_lines(path), 2 * MAX_CLASSES)).rstrip().splitlines()
    by_number = names if isinstance(names, dict) else dict(enumerate(names))
    # Label Studio lets a project choose its class numbers, and gives them only in notes.json.
    with suppress(EdgewatchError, ValueError, LookupError, TypeError, RecursionError):
        notes = json.loads(read_limited(path.with_name("notes.json"), _MAX_YAML_BYTES))["categories"]
        if [category["name"] for category in notes] == list(by_number.values()):
            by_number = {category["id"]: category["name"] for category in notes}
    return dict(zip(map(str, by_number), class_names(by_number.values(), path), strict=True))


def _read_yaml(path: Path) -> dict[str, Any]:
    try:
        # Everything stays text, so that classes named `no` or `007` keep their names.
        content = yaml.load(read_limited(path, _MAX_YAML_BYTES), yaml.BaseLoader)
    except RecursionError:
        raise EdgewatchError(f"{path} is nested too deeply to be a data set's YAML file.") from None
    except yaml.YAMLError as error:
        raise EdgewatchError(f"{path} is not valid YAML: {error}") from None
    if not (isinstance(content, dict) and isinstance(content.get("names"), list | dict) and content["names"]):
        raise EdgewatchError(f"{path} has no `names`, the list of classes.")
    return content


def _keypoint_shape(path: Path, description: Mapping[str, Any]) -> tuple[int, int] | None:
    if not (shape := description.get("kpt_shape")):
        return None
    try:
        points, numbers = map(int, shape)
    except (TypeError, ValueError):
        raise EdgewatchError(f"{path}: `kpt_shape` must be two numbers, such as [17, 3].") from None
    return points, numbers


def _label_folders(folders: Sequence[str]) -> list[Sequence[str]]:
    """Where the label file of an image in `folders` may be, the likeliest place first."""
    places = [folders, ["labels", *folders]]
    if "images" in folders:
        last = max(index for index, folder in enumerate(folders) if folder == "images")
        places[:0] = ([*folders[:last], name, *folders[last + 1 :]] for name in ("labels", _DOTA_FOLDER))
    return places


def _with_boxes(
    image: LabelledImage, path: Path, categories: Mapping[str, str], keypoint_shape: tuple[int, int] | None
) -> LabelledImage:
    grid = PixelGrid(read_image(image.path, side=1).size_wh) if path.parent.name == _DOTA_FOLDER else None
    records = []
    for number, line in enumerate(map(str.strip, read_lines(path)), start=1):
        if line and not line.startswith("#"):
            try:
                records.append(
                    _parse_dota(line, categories, grid) if grid else _parse_line(line, categories, keypoint_shape)
                )
            except ValueError as error:
                raise EdgewatchError(f"{path}, line {number}: {error}.") from None
            check_box_count(len(records), str(path))
    return image.with_records(records, str(path))


def _parse_line(line: str, categories: Mapping[str, str], keypoint_shape: tuple[int, int] | None) -> ObjectRecord:
    """A class; then a centre and size with perhaps key points, or an outline's corners; then perhaps a score."""
    words = [word.rstrip(",").replace(",", ".") for word in line.split()]
    try:
        class_number, *values = map(float, words)
    except ValueError:
        values = []
    if len(values) < 4 or not all(map(math.isfinite, values)):
        raise ValueError(f"expected `class x y width height` as numbers between spaces, found {line[:60]!r}")
    if (name := categories.get(f"{class_number:g}")) is None:
        raise ValueError(f"class {class_number:g} is not one of the {len(categories)} named, which count from 0")
    if keypoints := _keypoint_values(values, keypoint_shape):
        del values[4 : 4 + keypoints]
    # CVAT and Ultralytics end a tracked object's line with its number.
    if words[-1].isdecimal() and (len(values) == 5 or (len(values) == 6 and values[-1] > 1)):
        values.pop()
    score = values.pop() if len(values) % 2 else 1.0
    if max(values) > 1.5:
        raise ValueError("positions must be fractions of the image, from 0 to 1, not pixels")
    if score > 1:
        raise ValueError(f"the last number, {score:g}, is no confidence. Give a rotated box as its four corners")
    if len(values) > 4:
        return ObjectRecord(name, around_points(values), score, line=" ".join(words), outline=values)
    x, y, width, height = values
    return ObjectRecord(
        name, (x - width / 2, y - height / 2, x + width / 2, y + height / 2), score, line=" ".join(words)
    )


def _keypoint_values(values: Sequence[float], shape: tuple[int, int] | None) -> int:
    """How many of the numbers after a box are key points. Label Studio states no shape, but writes visibilities."""
    extra = values[4:]
    if shape:
        if len(extra) > 1 and not 0 <= len(extra) - math.prod(shape) <= 1:
            raise ValueError(f"`kpt_shape` asks for a box and {math.prod(shape)} numbers, and it has {len(extra)}")
        return math.prod(shape) if len(extra) > 1 else 0
    visibilities = set(extra[2::3])
    is_pose = len(extra) % 3 == 0 and visibilities <= {0, 1, 2} and (2 in visibilities or not any(extra))
    return len(extra) if is_pose else 0


def _parse_dota(line: str, categories: Mapping[str, str], grid: PixelGrid) -> ObjectRecord:
    """Roboflow's oriented boxes for YOLOv5: four corners in pixels, the class's name and a difficulty."""
    words = line.split()
    name = {name.replace(" ", "-"): name for name in categories.values()}.get("-".join(words[8:-1]))
    if name is None or not all(re.fullmatch(r"-?\d+(\.\d*)?(e-\d+)?", word) for word in words[:8]):
        raise ValueError(f"expected four corners in pixels, one of the classes and a difficulty, found {line[:60]!r}")
    outline = [float(word) / grid.size_wh[place % 2] for place, word in enumerate(words[:8])]
    return ObjectRecord(name, around_points(outline), outline=outline)
