"""Reading COCO's JSON: data sets, and the flat list of results that detectors write."""

import json
import marshal
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, NotRequired, TypeVar

from pydantic import AfterValidator, ConfigDict, FailFast, Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from edgewatch.core.types import Box
from edgewatch.datasets.formats.geometry import (
    PixelGrid,
    around_points,
    around_rotated,
    around_segmentation,
    stated_grid,
)
from edgewatch.datasets.formats.labelled import (
    CocoEntry,
    ImageFolder,
    LabelledImage,
    LabelSet,
    ObjectRecord,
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
_FARTHEST_PIXEL = 1e6
_Pixel = Annotated[float, Field(ge=-_FARTHEST_PIXEL, le=_FARTHEST_PIXEL)]
_Side = Annotated[int, Field(ge=0, le=10**6)]
# Files made from a table of numbers write the id 7 as 7.0.
_Id = Annotated[str, AfterValidator(lambda text: text.removesuffix(".0"))]


class _Image(TypedDict):
    id: _Id
    file_name: str
    width: NotRequired[_Side | None]
    height: NotRequired[_Side | None]


class _Annotation(TypedDict):
    image_id: _Id
    category_id: _Id
    bbox: NotRequired[Annotated[list[_Pixel], Field(max_length=4)] | None]
    score: NotRequired[Annotated[float, Field(ge=0, le=1)] | None]
    iscrowd: NotRequired[bool | None]


class _Category(TypedDict):
    id: _Id
    name: str
    supercategory: NotRequired[Any]
    keypoints: NotRequired[Any]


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
        return json.loads(data, object_hook=_with_packed_outline)
    except UnicodeDecodeError:
        raise EdgewatchError(f"{path} is not Unicode text. Save it as UTF-8.") from None
    except RecursionError:
        raise EdgewatchError(f"{path} is nested too deeply to be COCO.") from None
    except ValueError as error:
        raise EdgewatchError(f"{path} is not valid JSON: {error}.") from None


def _with_packed_outline(entry: dict[str, Any]) -> dict[str, Any]:
    """Outlines are most of a large file and are seldom used. As `marshal` bytes they take a quarter of the memory."""
    if entry.get("segmentation"):
        entry["segmentation"] = marshal.dumps(entry["segmentation"])
    return entry


def is_coco(content: Any) -> bool:
    return isinstance(content, dict) and "images" in content and "categories" in content


def read_coco(path: Path, content: Any) -> LabelSet:
    """Images lie beside the file or below it, or below the parent of a folder named `annotations`."""
    if not is_coco(content):
        raise EdgewatchError(f"{path} is not a COCO data set, which has `images`, `annotations` and `categories`.")
    [data] = _validated(_DATA_SETS, [content], path, skip=1)
    header = {key: value for key, value in content.items() if key not in ("images", "annotations")}
    names = class_names((category["name"] for category in data["categories"]), path)
    categories = _by_id(zip((category["id"] for category in data["categories"]), names, strict=True), "category", path)
    ignored = _not_classes(data, header)
    of_objects = {key: name for key, name in categories.items() if key not in ignored}
    classes, split, parent = tuple(dict.fromkeys(of_objects.values())), _split_of(path), path.absolute().parent
    folder = ImageFolder(parent.parent if parent.name.lower() == "annotations" else parent)
    images = []
    for image, fields in zip(data["images"], content["images"], strict=True):
        file, width, height = folder.find(image["file_name"], path, split), image.get("width"), image.get("height")
        grid = stated_grid(file, (width, height)) if width and height else None
        images.append(
            LabelledImage(
                file,
                None,
                classes,
                split if split != "default" else None,
                grid.upright_wh if grid else None,
                _capture_time(fields, header),
                id=image["id"],
                entry=CocoEntry(fields, header, grid or PixelGrid((0, 0))),
            )
        )
    annotations = list(zip(data["annotations"], content["annotations"], strict=True))
    return LabelSet(_with_boxes(images, annotations, categories, ignored, path), of_objects)


def read_coco_results(path: Path, content: Any, labels: LabelSet) -> LabelSet:
    """A detector sees the images upright, and its results call them by the ids in `labels`."""
    annotations = list(zip(_validated(_RESULTS, content, path), content, strict=True))
    images = [replace(image, entry=None) for image in labels.images]
    return LabelSet(_with_boxes(images, annotations, labels.categories, set(), path), labels.categories)


def is_from(header: Mapping[str, Any], tool: str) -> bool:
    """Whether the file's `info` names that tool, which is given in lower case."""
    return tool in str(header.get("info")).lower()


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


def _not_classes(data: _DataSet, header: Mapping[str, Any]) -> set[str]:
    """The ids of categories that name no kind of object.

    Roboflow lists the project's name as the parent of its classes, and Label Studio files key points under `default`.
    """
    used = {annotation["category_id"] for annotation in data["annotations"]}
    children = [c for c in data["categories"] if str(c.get("supercategory") or "none").lower() != "none"]
    parents, child_ids = {str(c["supercategory"]) for c in children}, {c["id"] for c in children}
    ids = {c["id"] for c in data["categories"] if c["name"] in parents} - used - child_ids
    if is_from(header, "label studio") and len(data["categories"]) > 1:
        ids |= {c["id"] for c in data["categories"] if c["name"] == "default" and c.get("keypoints")}
    return ids


def _with_boxes(
    images: Sequence[LabelledImage],
    annotations: Sequence[tuple[_Annotation, dict[str, Any]]],
    categories: Mapping[str, str],
    ignored: set[str],
    path: Path,
) -> list[LabelledImage]:
    by_id = _by_id(((image.id, image) for image in images), "image", path)
    objects, crowds, others = (defaultdict[str, list[ObjectRecord]](list) for _ in range(3))
    farthest = 0.0
    for number, (annotation, fields) in enumerate(annotations):
        if (image_id := annotation["image_id"]) not in by_id:
            raise EdgewatchError(f"{path}: annotations[{number}] is of image {image_id}, not listed.")
        if (category_id := annotation["category_id"]) not in categories:
            raise EdgewatchError(f"{path}: annotations[{number}] has category {category_id}, not listed.")
        try:
            box, score = _box_in_pixels(annotation.get("bbox"), fields), annotation.get("score")
        except (ValueError, TypeError, LookupError, OverflowError):
            raise EdgewatchError(
                f"{path}: annotations[{number}].bbox is not four numbers, and no outline or key points stand in for it."
            ) from None
        # CVAT marks every object drawn as a mask as a crowd, and only its annotations have `attributes`.
        is_crowd = annotation.get("iscrowd") and "attributes" not in fields
        kind = others if category_id in ignored else crowds if is_crowd else objects
        kind[image_id].append(ObjectRecord(categories[category_id], box, 1.0 if score is None else score, fields))
        farthest = max(farthest, *box[:2], box[2] - box[0], box[3] - box[1])
    if 0 < farthest <= 1:
        raise EdgewatchError(f"{path}: every box is smaller than a pixel. COCO's `bbox` is in pixels, not fractions.")
    return [_boxed(image, objects[key], crowds[key], others[key], path) for key, image in by_id.items()]


def _box_in_pixels(bbox: Sequence[float] | None, fields: Mapping[str, Any]) -> Box:
    outline, box = fields.get("segmentation"), None
    if bbox and (any(bbox) or not outline):
        x, y, width, height = bbox
        box = x, y, x + width, y + height
        # CVAT gives a rotated rectangle as it was before it was turned. A mask's box is already the right one.
        if not outline and isinstance(attributes := fields.get("attributes"), dict) and attributes.get("rotation"):
            with suppress(ValueError, TypeError):
                box = around_rotated(box, float(attributes["rotation"]))
    elif outline:
        box = around_segmentation(marshal.loads(outline))
    if box is None:
        points = list(map(float, fields["keypoints"]))
        seen = zip(points[::3], points[1::3], points[2::3], strict=True)
        box = around_points([value for x, y, visibility in seen if visibility for value in (x, y)])
    if not all(abs(edge) <= 2 * _FARTHEST_PIXEL for edge in box):
        raise ValueError(box)
    return box


def grid_of(entry: CocoEntry, fields: Mapping[str, Any]) -> PixelGrid:
    """The pixels of one annotation of an image.

    Label Studio shows a photo upright but states its size as stored, and scales polygons, though not boxes, to that.
    """
    if entry.grid.orientation == 1 or not is_from(entry.header, "label studio"):
        return entry.grid
    return PixelGrid(entry.grid.size_wh if fields.get("segmentation") else entry.grid.upright_wh)


def _boxed(
    image: LabelledImage,
    objects: list[ObjectRecord],
    crowds: list[ObjectRecord],
    others: list[ObjectRecord],
    path: Path,
) -> LabelledImage:
    check_box_count(len(objects) + len(crowds), where := f"{path}: {image.path.name}")
    if len(crowds) > _MOST_CROWDS:
        raise EdgewatchError(f"{where} has more than the limit of {_MOST_CROWDS} crowds an image.")
    entry = image.entry or CocoEntry({}, {}, PixelGrid(image.size_wh or (0, 0)))
    if not image.size_wh and (objects or crowds):
        entry = replace(entry, grid=PixelGrid(read_image(image.path, side=1).size_wh))
    if entry.grid.orientation > 1 and not is_from(entry.header, "label studio"):
        entry = replace(entry, grid=entry.grid.holding([record.xyxy for record in objects]))

    def in_fractions(records: list[ObjectRecord]) -> list[ObjectRecord]:
        return [
            ObjectRecord(r.label, grid_of(entry, r.fields).to_fractions(r.xyxy), r.score, r.fields) for r in records
        ]

    boxed = image.with_records(objects := in_fractions(objects), where)
    flat = [record for record in objects if record not in boxed.records] if len(boxed.records) < len(objects) else []
    areas = tuple(record.xyxy for record in in_fractions(crowds))
    return replace(boxed, crowds=areas, entry=replace(entry, boxless=(*crowds, *others, *flat)))


def _split_of(path: Path) -> str | None:
    if match := re.fullmatch(r"(?:instances|person_keypoints)_(.+)", path.stem) or re.search(
        rf"(?:^|[_.-])({_SPLITS})$", path.stem
    ):
        return match[1]
    folder = path.absolute().parent.name
    return folder if re.fullmatch(_SPLITS, folder) else None


def _capture_time(image: Mapping[str, Any], header: Mapping[str, Any]) -> datetime | None:
    """Roboflow writes the time of the export there, which says nothing of the picture."""
    stated, info = image.get("date_captured"), header.get("info")
    if not stated or is_from(header, "roboflow") or re.search(r"\.rf\.\w{16}", str(image["file_name"])):
        return None
    if isinstance(info, dict) and stated == info.get("date_created"):
        return None
    with suppress(TypeError, ValueError):
        return datetime.fromisoformat(re.sub(r"^(\d{4})[/.:](\d\d)[/.:]", r"\1-\2-", stated))
    return None
