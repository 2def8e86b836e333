"""COCO's JSON for boxes: data sets, and the flat list of results that detectors write."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, NotRequired, TypeVar

from pydantic import ConfigDict, FailFast, Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from edgewatch.core.geometry import to_pixels
from edgewatch.core.types import Box, Size
from edgewatch.datasets.formats.labelled import (
    ImageFolder,
    LabelledImage,
    LabelSet,
    boxes_of,
    check_box_count,
    class_names,
    read_limited,
)
from edgewatch.errors import EdgewatchError
from edgewatch.sources.images import read_image

T = TypeVar("T")
_SPLITS = r"(?:train|val|valid|validation|test)\d*"
_MOST_CONTAINERS = 20_000_000
_MOST_CROWDS = 100
_Pixel = Annotated[float, Field(ge=-1e6, le=1e6)]
_Side = Annotated[int, Field(ge=0, le=10**6)]


class _Image(TypedDict):
    id: str
    file_name: str
    width: NotRequired[_Side | None]
    height: NotRequired[_Side | None]
    date_captured: NotRequired[Any]


class _Annotation(TypedDict):
    image_id: str
    category_id: str
    bbox: tuple[_Pixel, _Pixel, _Pixel, _Pixel]
    score: NotRequired[Annotated[float, Field(ge=0, le=1)] | None]
    iscrowd: NotRequired[bool | None]
    attributes: NotRequired[Any]


class _Category(TypedDict):
    id: str
    name: str


class _DataSet(TypedDict):
    images: Annotated[list[_Image], FailFast()]
    annotations: Annotated[list[_Annotation], FailFast()]
    categories: Annotated[list[_Category], FailFast()]


_LENIENT = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)
_DATA_SETS = TypeAdapter(list[_DataSet], config=_LENIENT)
_RESULTS = TypeAdapter(Annotated[list[_Annotation], FailFast()], config=_LENIENT)


def load_json(path: Path) -> Any:
    data = read_limited(path)
    if data.count(b"[") + data.count(b"{") > _MOST_CONTAINERS:
        raise EdgewatchError(f"{path} has more than the limit of {_MOST_CONTAINERS:,} lists and objects.")
    try:
        return json.loads(data, object_hook=_without_outlines)
    except UnicodeDecodeError:
        raise EdgewatchError(f"{path} is not Unicode text. Save it as UTF-8.") from None
    except RecursionError:
        raise EdgewatchError(f"{path} is nested too deeply to be COCO.") from None
    except ValueError as error:
        raise EdgewatchError(f"{path} is not valid JSON: {error}.") from None


def _without_outlines(entry: dict[str, Any]) -> dict[str, Any]:
    """They are most of a large file, and are never used."""
    entry.pop("segmentation", None)
    return entry


def is_coco(content: Any) -> bool:
    return isinstance(content, dict) and "images" in content and "categories" in content


def read_coco(path: Path, content: Any) -> LabelSet:
    """Images lie beside the file or below it, or below the parent of a folder named `annotations`."""
    if not is_coco(content):
        raise EdgewatchError(f"{path} is not a COCO data set, which has `images`, `annotations` and `categories`.")
    [data] = _validated(_DATA_SETS, [content], path, skip=1)
    names = class_names((category["name"] for category in data["categories"]), path)
    categories = _by_id(zip((category["id"] for category in data["categories"]), names, strict=True), "category", path)
    classes, split, parent = tuple(dict.fromkeys(names)), _split_of(path), path.absolute().parent
    folder = ImageFolder(parent.parent if parent.name == "annotations" else parent)
    images = [
        LabelledImage(
            folder.find(image["file_name"], path, split),
            None,
            classes,
            split if split != "default" else None,
            (width, height) if (width := image.get("width")) and (height := image.get("height")) else None,
            _time_of(image.get("date_captured")),
            id=image["id"],
        )
        for image in data["images"]
    ]
    return _with_boxes(LabelSet(images, categories), data["annotations"], path)


def read_coco_results(path: Path, content: Any, labels: LabelSet) -> LabelSet:
    return _with_boxes(labels, _validated(_RESULTS, content, path), path)


def _validated(adapter: TypeAdapter[T], content: Any, path: Path, skip: int = 0) -> T:
    try:
        return adapter.validate_python(content)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in first["loc"][skip:])
        raise EdgewatchError(f"{path}: {place.lstrip('.')}: {first['msg']}.") from None


def _by_id(pairs: Iterable[tuple[Any, T]], kind: str, path: Path) -> dict[str, T]:
    found: dict[str, T] = {}
    for key, value in pairs:
        if found.setdefault(key, value) != value:
            raise EdgewatchError(f"{path}: more than one {kind} has the id {key}.")
    return found


def _with_boxes(labels: LabelSet, annotations: Sequence[_Annotation], path: Path) -> LabelSet:
    images = _by_id(((image.id, image) for image in labels.images), "image", path)
    if annotations and all(max(annotation["bbox"]) <= 1 for annotation in annotations):
        raise EdgewatchError(f"{path}: every box is smaller than a pixel. COCO's `bbox` is in pixels, not fractions.")
    by_image = defaultdict(list)
    for number, annotation in enumerate(annotations):
        if annotation["image_id"] not in images:
            raise EdgewatchError(f"{path}: annotations[{number}] is of image {annotation['image_id']}, not listed.")
        if annotation["category_id"] not in labels.categories:
            raise EdgewatchError(f"{path}: annotations[{number}] has category {annotation['category_id']}, not listed.")
        by_image[annotation["image_id"]].append(annotation)
    boxed = [_boxed(image, by_image[key], labels.categories, path) for key, image in images.items()]
    return LabelSet(boxed, labels.categories)


def _boxed(image: LabelledImage, own: list[_Annotation], categories: Mapping[str, str], path: Path) -> LabelledImage:
    check_box_count(len(own), where := f"{path}: {image.path.name}")
    size_wh = image.size_wh or (read_image(image.path).size_wh if own else (1, 1))
    rows, crowds = [], []
    for annotation in own:
        box, score = _as_fractions(annotation["bbox"], size_wh), annotation.get("score")
        # CVAT marks every object drawn as a mask as a crowd, and only its annotations have `attributes`.
        if annotation.get("iscrowd") and "attributes" not in annotation:
            crowds.append(box)
        else:
            rows.append((box, categories[annotation["category_id"]], 1.0 if score is None else score))
    if len(crowds) > _MOST_CROWDS:
        raise EdgewatchError(f"{where} has more than the limit of {_MOST_CROWDS} crowds an image.")
    return replace(image, boxes=boxes_of(rows, where), crowds=tuple(crowds))


def _as_fractions(xywh: Box, size_wh: Size) -> Box:
    (x, y, w, h), (width, height) = xywh, size_wh
    return x / width, y / height, (x + w) / width, (y + h) / height


def _split_of(path: Path) -> str | None:
    if match := re.fullmatch(r"instances_(.+)", path.stem) or re.search(rf"(?:^|[_.-])({_SPLITS})$", path.stem):
        return match[1]
    folder = path.absolute().parent.name
    return folder if re.fullmatch(_SPLITS, folder) else None


def _time_of(stated: Any) -> datetime | None:
    with suppress(TypeError, ValueError):
        return datetime.fromisoformat(re.sub(r"^(\d{4})[/.:](\d\d)[/.:]", r"\1-\2-", stated))
    return None


def coco_image_path(folder: Path, name: str, split: str | None) -> Path:
    return folder / "images" / (split or "default") / name


def write_coco(folder: Path, images: Sequence[LabelledImage], classes: Sequence[str]) -> None:
    """One file a split, in CVAT's layout. The images are already at their `coco_image_path`."""
    # CVAT reads category 0 as "no class".
    ids = {name: number for number, name in enumerate(classes, start=1)}
    (folder / "annotations").mkdir(parents=True, exist_ok=True)
    for split in dict.fromkeys(image.split for image in images):
        listed: list[dict[str, Any]] = []
        annotations: list[dict[str, Any]] = []
        for image in (image for image in images if image.split == split and image.boxes is not None):
            assert image.boxes is not None
            width, height = size_wh = image.size_wh or read_image(image.path).size_wh
            listed.append({"id": len(listed) + 1, "file_name": image.path.name, "width": width, "height": height})
            if image.time:
                listed[-1]["date_captured"] = image.time.isoformat()
            corners, scores = to_pixels(image.boxes.xyxy, size_wh).tolist(), image.boxes.confidence.tolist()
            for (left, top, right, bottom), label, score in zip(corners, image.boxes.labels, scores, strict=True):
                bbox = [round(value, 2) for value in (left, top, right - left, bottom - top)]
                annotations.append(
                    {"id": len(annotations) + 1, "image_id": len(listed), "category_id": ids[label], "bbox": bbox}
                    | {"area": round(bbox[2] * bbox[3], 2), "iscrowd": 0, "segmentation": []}
                    | ({"score": round(score, 4)} if score < 1 else {})
                )
        categories = [{"id": number, "name": name} for name, number in ids.items()]
        content = {"info": {}, "licenses": [], "images": listed, "annotations": annotations, "categories": categories}
        (folder / "annotations" / f"instances_{split or 'default'}.json").write_text(json.dumps(content))
