"""Reading Pascal VOC's XML files, as labelImg, CVAT, Roboflow and Label Studio write them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from edgewatch.core.types import Box
from edgewatch.datasets.formats.geometry import PixelGrid, around_points, around_rotated, stated_grid
from edgewatch.datasets.formats.labelled import (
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
from edgewatch.sources.images import read_image

_MAX_XML_BYTES = 8 * 2**20
_FLAGS = ("difficult", "truncated", "occluded")


def is_voc(path: Path) -> bool:
    """Whether an XML file is about one image's objects. Cameras and editors leave other kinds beside their pictures."""
    with path.open("rb") as file:
        start = file.read(1000).replace(b"\0", b"")
    return b"<annotation>" in start or b"<annotation " in start


def read_voc(root: Path, files: Sequence[Path]) -> LabelSet:
    """One file an image. A split is a list in `ImageSets/Main`, or else a folder."""
    folder, by_stem, images, orphans = ImageFolder(root), defaultdict(list), [], []
    for path in folder.images:
        by_stem[path.stem].append(path)
    listed = {
        (listing.parents[2], Path(line.strip()).name): match[1]
        for listing in sorted(folder.root.rglob("ImageSets/Main/*.txt"))
        if (match := SPLIT.fullmatch(listing.stem))
        for line in read_lines(folder.confined(listing))
    }
    for file in (folder.confined(folder.root / file.relative_to(root)) for file in files):
        try:
            tree = ElementTree.fromstring(read_limited(file, _MAX_XML_BYTES))
        except (ElementTree.ParseError, ValueError, LookupError) as error:
            raise EdgewatchError(f"{file} is not valid XML: {error}.") from None
        # Files are often renamed in pairs, which leaves the old name in the XML.
        stated = Path((tree.findtext("filename") or "").strip().replace("\\", "/")).stem
        if not (candidates := by_stem.get(file.stem) or by_stem.get(stated)):
            orphans.append(file)
            continue
        path = folder.confined(_nearest(candidates, file))
        in_lists = (listed.get((parent, file.stem)) for parent in file.parents)
        in_folders = (match[1] for part in path.parts[len(folder.root.parts) : -1] if (match := SPLIT.fullmatch(part)))
        split = next(filter(None, in_lists), None) or next(in_folders, None)
        images.append(_with_boxes(LabelledImage(path, None, (), split), tree, file))
    if not images:
        raise EdgewatchError(f"{root} holds no image with a Pascal VOC file of the same name.")
    classes = class_names(sorted({name for image in images if image.boxes for name in image.boxes.classes}), root)
    return LabelSet(
        [replace(image, classes=classes) for image in images],
        {str(number): name for number, name in enumerate(classes)},
        passed_over(orphans, "label file", "with no image of that name"),
    )


def _nearest(images: Sequence[Path], file: Path) -> Path:
    """Of the images that share a label file's name, the one that shares the most folders with it."""

    def nearness(image: Path) -> tuple[int, bool]:
        return len(set(image.parts[:-1]) & set(file.parts[:-1])), not image.parent.name.startswith("Segmentation")

    first, *others = sorted(images, key=nearness, reverse=True)
    if others and nearness(others[0]) == nearness(first):
        raise EdgewatchError(f"{file} could be of {first} or {others[0]}.")
    return first


def _with_boxes(image: LabelledImage, tree: Element, file: Path) -> LabelledImage:
    check_box_count(len(objects := tree.findall("object")), str(file))
    try:
        width, height = (round(_number(tree, f"size/{side}", "0")) for side in ("width", "height"))
        attributes = [_attributes(element) for element in objects]
        boxes = [_box_in_pixels(element, own) for element, own in zip(objects, attributes, strict=True)]
    except ValueError as error:
        raise EdgewatchError(f"{file}: {error}.") from None
    if min(width, height) > 0:
        grid = stated_grid(image.path, (width, height)).holding(boxes)
    else:
        grid = PixelGrid(read_image(image.path, side=1).size_wh)
    names = class_names((element.findtext("name") or "" for element in objects), file)
    records = [
        ObjectRecord(name, grid.to_fractions(box), fields={"attributes": own} if own else {})
        for name, box, own in zip(names, boxes, attributes, strict=True)
    ]
    return replace(image, size_wh=grid.upright_wh).with_records(records, str(file))


def _attributes(element: Element) -> dict[str, object]:
    flags = {name: text.strip().lower() in ("1", "true") for name in _FLAGS if (text := element.findtext(name))}
    pose = {"pose": text} if (text := element.findtext("pose")) and text != "Unspecified" else {}
    own = {row.findtext("name", ""): row.findtext("value", "") for row in element.findall("attributes/attribute")}
    return {**flags, **pose, **own}


def _box_in_pixels(element: Element, attributes: dict[str, object]) -> Box:
    """The edges are taken as written. VOC itself counts from 1, but most tools that write it count from 0."""
    box = around_points([_number(element, f"bndbox/{edge}") for edge in ("xmin", "ymin", "xmax", "ymax")])
    # CVAT's angle goes with the box that it turned, and so is not passed on.
    degrees = float(str(attributes.pop("rotation", 0) or 0))
    return around_rotated(box, degrees) if degrees else box


def _number(element: Element, name: str, default: str = "") -> float:
    text = element.findtext(name) or default
    try:
        if math.isfinite(value := float(text.replace(",", "."))):
            return value
    except ValueError:
        pass
    raise ValueError(f"{name} should be a number, and is {text[:60]!r}")
