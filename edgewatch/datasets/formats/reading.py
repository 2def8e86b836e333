"""Telling which format a file or folder holds, and reading it."""

import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edgewatch.core.types import Detections
from edgewatch.datasets.formats.coco import is_coco, load_json, read_coco, read_coco_results
from edgewatch.datasets.formats.labelled import LabelSet, read_limited
from edgewatch.datasets.formats.yolo import NAME_FILES, read_yolo, read_yolo_results
from edgewatch.errors import EdgewatchError

MAX_ARCHIVE_FILES = 200_000
MAX_ARCHIVE_BYTES = 20 * 2**30
# A file that was cut short may end before its categories.
_COCO_WORDS = re.compile(rb'"categories"|"category_id"|"images"\s*:\s*\[\s*\{[^{}]*"file_name"')
_DEPTHS = ("", "*/", "*/*/")


def read_labels(path: Path) -> LabelSet:
    """A COCO file, the file that names a YOLO set's classes, or a folder that holds either."""
    if path.is_dir():
        if labels := find_labels(path):
            return labels
        raise EdgewatchError(f"{path} holds neither a COCO .json file nor YOLO's data.yaml, obj.names or classes.txt.")
    if not path.exists():
        raise EdgewatchError(f"There is no file or folder {path}.")
    if path.suffix.lower() in (".yaml", ".yml", ".names", ".txt"):
        return read_yolo(path)
    return read_coco(path, load_json(path))


def find_labels(folder: Path) -> LabelSet | None:
    """All the COCO files, or else all the YOLO sets, in a folder and two levels below it."""
    sets = [
        read_coco(path, content)
        for path in _near_top(folder, "*.json")
        # Other JSON files, sound or not, are none of our business.
        if not path.name.startswith(("captions_", "person_keypoints_", "panoptic_"))
        and _COCO_WORDS.search(read_limited(path).replace(b"\0", b""))
        and is_coco(content := load_json(path))
    ]
    if not sets:
        by_folder: dict[Path, Path] = {}
        for path in (path for depth in _DEPTHS for name in NAME_FILES for path in _visible(folder, depth + name)):
            # A set's own splits may repeat its classes.txt; a set inside it has a YAML file.
            if path.suffix != ".txt" or not any(parent in by_folder for parent in path.parents):
                by_folder.setdefault(path.parent, path)
        sets = [read_yolo(path) for path in by_folder.values() if path.suffix != ".txt" or _has_label_files(path)]
    # The deepest set that holds an image is the one that speaks for it.
    images = {image.path: image for labels in sets for image in labels.images}
    return LabelSet(list(images.values()), sets[0].categories) if sets else None


def read_predictions(path: Path, labels: LabelSet) -> dict[Path, Detections]:
    """A detector's boxes and scores by image: COCO results, a COCO data set with scores, or a folder of YOLO files."""
    if path.is_dir():
        found = read_yolo_results(path, labels)
    elif isinstance(content := load_json(path), list):
        found = read_coco_results(path, content, labels)
    else:
        found = read_coco(path, content)
    return {image.path: image.boxes for image in found.images if image.boxes is not None}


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


def _has_label_files(names_file: Path) -> bool:
    return any(path != names_file for path in names_file.parent.rglob("*.txt"))


def _near_top(folder: Path, pattern: str) -> list[Path]:
    return [path for depth in _DEPTHS for path in _visible(folder, depth + pattern)]


def _visible(folder: Path, pattern: str) -> list[Path]:
    paths = sorted(path for path in folder.glob(pattern) if path.is_file())
    return [path for path in paths if not any(part.startswith(".") for part in path.relative_to(folder).parts)]
