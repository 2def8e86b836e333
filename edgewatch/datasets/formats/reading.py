"""Telling which format a file or folder holds, and reading it."""

import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from edgewatch.datasets.formats.coco import is_coco, load_json, read_coco, read_coco_results
from edgewatch.datasets.formats.labelled import LabelledImage, LabelSet, passed_over, read_limited
from edgewatch.datasets.formats.voc import is_voc, read_voc
from edgewatch.datasets.formats.yolo import NAME_FILES, read_yolo, read_yolo_results, root_of
from edgewatch.errors import EdgewatchError
from edgewatch.sources.folders import IMAGE_SUFFIXES, find_files

MAX_ARCHIVE_FILES = 200_000
MAX_ARCHIVE_BYTES = 20 * 2**30
# A file that was cut short may end before its categories.
_COCO_WORDS = re.compile(rb'"categories"|"category_id"|"images"\s*:\s*\[\s*\{[^{}]*"file_name"')
_COCO_WITHOUT_BOXES = ("captions_", "panoptic_", "image_info_")
_YAML = (".yaml", ".yml")
_NAMES_SUFFIXES = (*_YAML, ".names", ".labels", ".txt")


def read_labels(path: Path) -> LabelSet:
    """A COCO file, the file that names a YOLO set's classes, or a folder that holds those or Pascal VOC files."""
    if path.is_dir():
        if labels := find_labels(path):
            return labels
        raise EdgewatchError(
            f"{path} holds neither a COCO .json file, nor YOLO's data.yaml, obj.names or classes.txt, "
            "nor Pascal VOC's .xml files."
        )
    if not path.exists():
        raise EdgewatchError(f"There is no file or folder {path}.")
    if path.suffix.lower() == ".xml":
        raise EdgewatchError(f"{path} is XML. For Pascal VOC, name the folder that holds the images and their files.")
    return _joined([read_yolo(path) if path.suffix.lower() in _NAMES_SUFFIXES else read_coco(path, load_json(path))])


def find_labels(folder: Path) -> LabelSet | None:
    """All the COCO files, or else all the YOLO sets, or else the Pascal VOC files, at any depth in a folder."""
    files = find_files(folder, {".json", ".xml", *_NAMES_SUFFIXES, *IMAGE_SUFFIXES})
    sets = _coco_sets(files) or _yolo_sets(files)
    if not sets and (voc := [path for path in files if path.suffix.lower() == ".xml" and is_voc(path)]):
        sets = [read_voc(folder, voc)]
    if not sets:
        return None
    labels, depth = _joined(sets), len(folder.resolve().parts)
    named = {image.path.parts[depth:] for image in labels.images}
    unnamed = [p for p in files if p.suffix.lower() in IMAGE_SUFFIXES and p.parts[len(folder.parts) :] not in named]
    labels.passed_over.extend(passed_over(unnamed, "image", "that no label file names"))
    return labels


def read_predictions(path: Path, labels: LabelSet) -> LabelSet:
    """A detector's boxes and scores: COCO results, a COCO data set with scores, or a folder of YOLO files."""
    if path.is_dir():
        return read_yolo_results(path, labels)
    content = load_json(path)
    return read_coco_results(path, content, labels) if isinstance(content, list) else read_coco(path, content)


@contextmanager
def unpacked(path: Path, scratch: Path | None = None) -> Iterator[Path]:
    """`path` itself or, for the .zip that labelling tools export, a temporary folder with its files."""
    if path.suffix.lower() != ".zip" or not path.is_file():
        yield path
        return
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        try:
            with zipfile.ZipFile(path) as archive:
                members = archive.infolist()
                if len(members) > MAX_ARCHIVE_FILES or sum(member.file_size for member in members) > MAX_ARCHIVE_BYTES:
                    limit = f"{MAX_ARCHIVE_FILES:,} files and {MAX_ARCHIVE_BYTES >> 30} GB"
                    raise EdgewatchError(f"{path.name} unpacks to more than the limit of {limit}.")
                for member in members:
                    member.filename = member.filename.replace("\\", "/")
                # This drops `..` and drive letters from names, and makes no links.
                archive.extractall(folder, members)
        except (zipfile.BadZipFile, zlib.error, RuntimeError, OSError, EOFError) as error:
            raise EdgewatchError(f"Cannot unpack {path.name}: {error}.") from None
        try:
            yield Path(folder)
        except EdgewatchError as error:
            raise EdgewatchError(str(error).replace(folder, path.name)) from None


def _coco_sets(files: Sequence[Path]) -> list[LabelSet]:
    def repeats_another(path: Path) -> bool:
        twin = path.with_name(path.name.replace("person_keypoints_", "instances_"))
        return twin != path and twin.exists()

    return [
        read_coco(path, content)
        for path in files
        if path.suffix.lower() == ".json"
        and not path.name.startswith(_COCO_WITHOUT_BOXES)
        and not repeats_another(path)
        # Other JSON files, sound or not, are none of our business.
        if _COCO_WORDS.search(read_limited(path).replace(b"\0", b"")) and is_coco(content := load_json(path))
    ]


def _yolo_sets(files: Sequence[Path]) -> list[LabelSet]:
    def names_classes(path: Path) -> bool:
        return path.suffix.lower() in _YAML and bool(re.search(rb"(?m)^names\s*:", read_limited(path)))

    candidates = sorted((path for path in files if path.name in NAME_FILES), key=lambda p: NAME_FILES.index(p.name))
    candidates = candidates or [path for path in files if names_classes(path)]
    label_folders = {path.parent for path in files if path.suffix.lower() == ".txt" and path.name not in NAME_FILES}
    by_root: dict[Path, Path] = {}
    for path in sorted(candidates, key=lambda path: len(root_of(path).parts)):
        root = root_of(path)
        # A set's own splits may repeat its classes.txt; a set inside it has a YAML file.
        if path.suffix != ".txt" or (
            not any(parent in by_root for parent in root.parents)
            and any(folder.resolve().is_relative_to(root) for folder in label_folders)
        ):
            by_root.setdefault(root, path)
    return [read_yolo(path, by_root) for path in by_root.values()]


def _joined(sets: Sequence[LabelSet]) -> LabelSet:
    """Two files, or two people in one file, may have labelled the same picture."""
    images: dict[Path, LabelledImage] = {}
    for image in (image for labels in sets for image in labels.images):
        images[image.path] = images[image.path].joined(image) if image.path in images else image
    categories = {key: name for labels in reversed(sets) for key, name in labels.categories.items()}
    notes = [note for labels in sets for note in labels.passed_over]
    return LabelSet(list(images.values()), sets[0].categories | categories, notes, sets[0].keypoint_shape)
