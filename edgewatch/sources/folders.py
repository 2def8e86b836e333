"""Finding the images and videos in a folder, and saying what else is there."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

IMAGE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".heic", ".heif", ".hif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".mpo", ".pbm"}
    | {".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"}
)
VIDEO_SUFFIXES = frozenset(
    {".264", ".265", ".3g2", ".3gp", ".asf", ".avi", ".dav", ".f4v", ".flv", ".h264", ".h265", ".hevc", ".m2ts"}
    | {".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts"}
    | {".vob", ".webm", ".wmv"}
)
_SYSTEM_NAMES = frozenset(
    {"@eaDir", "#recycle", "$RECYCLE.BIN", "__MACOSX", "System Volume Information", "Thumbs.db", "desktop.ini"}
)

OnSkip = Callable[[str, str], None]
"""Told the file or files, and why they were left out."""


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in _SYSTEM_NAMES


def find_files(folder: Path, suffixes: Collection[str], on_skip: OnSkip | None = None) -> list[Path]:
    """Files at any depth, also through links, in the order of their names: 9.jpg before 10.jpg.

    `on_skip` hears of each folder that cannot be listed, and once of each kind of file that is left out, with a count.
    """
    found, visited = [], set()
    counts: Counter[str] = Counter()
    examples: dict[str, Path] = {}

    def leave_out(path: Path, why: str) -> None:
        counts[why] += 1
        examples.setdefault(why, path)

    def unlisted(error: OSError) -> None:
        if on_skip:
            on_skip(str(error.filename), f"cannot be read: {error.strerror}.")

    root = folder.resolve()
    for parent, folders, names in os.walk(folder, onerror=unlisted, followlinks=True):
        real = Path(parent).resolve()
        is_loop = real != root and root.is_relative_to(real)
        is_second_name = real.is_relative_to(root) and real.relative_to(root) != Path(parent).relative_to(folder)
        if real in visited or is_loop or is_second_name:
            folders.clear()
            continue
        visited.add(real)
        for hidden in sorted(filter(is_hidden, folders)) if on_skip else ():
            for path in _files_below(Path(parent, hidden), suffixes):
                leave_out(path, "is in a hidden or system folder.")
        folders[:] = sorted(name for name in folders if not is_hidden(name))
        for path in (Path(parent, name) for name in sorted(names)):
            suffix = path.suffix.lower()
            if is_hidden(path.name):
                if suffix in suffixes and not path.name.startswith("._"):
                    leave_out(path, "is hidden, as its name begins with a dot.")
            elif suffix in suffixes:
                found.append(path)
            elif suffix in VIDEO_SUFFIXES:
                leave_out(path, "is a video, and only images are read here.")
            else:
                ending = "a number" if suffix[1:].isdigit() else suffix or "no file type"
                leave_out(path, f"ends in {ending}, which is no kind of image or video that can be read.")
    if on_skip:
        for why, count in counts.most_common():
            on_skip(one_of(examples[why], count), why)
    return sorted(found, key=lambda path: (re.sub(r"\d+", lambda number: number[0].zfill(20), str(path)), path))


def one_of(example: Path, count: int) -> str:
    """Name `count` files of one kind by an example."""
    return f"{example} and {count - 1} more like it" if count > 1 else str(example)


def _files_below(folder: Path, suffixes: Collection[str]) -> Iterator[Path]:
    for parent, _, names in os.walk(folder):
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith("._"))
        yield from (path for path in paths if path.suffix.lower() in suffixes)
