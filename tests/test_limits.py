"""Files past each stated limit are refused by name, without the memory that reading them whole would take."""

import io
import json
import re
import resource
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from edgewatch.config.loading import load_settings
from edgewatch.datasets.formats import read_labels, unpacked
from edgewatch.errors import EdgewatchError
from tests.support.corpus import opened, texture_folder

BOX = {"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4]}
DOUBLING = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@contextmanager
def memory_cap(megabytes=300):
    """Allocating more than this, on top of what the process holds, raises MemoryError."""
    held = int(re.search(r"VmData:\s+(\d+)", Path("/proc/self/status").read_text())[1]) << 10
    before = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (held + (megabytes << 20), before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


def coco(annotations):
    images, categories = [{"id": 1, "file_name": "a.png"}], [{"id": 1, "name": "car"}]
    return json.dumps({"images": images, "categories": categories, "annotations": annotations})


FILES = {
    "config: size": ("site.yaml", None, "larger than 1,000,000 bytes"),
    "config: aliases": ("site.yaml", lambda: DOUBLING, "expands to over"),
    "config: nesting": ("site.yaml", lambda: "a: " + "[" * 900_000, "levels deep"),
    "coco: size": ("labels.json", None, "limit of 512 MB"),
    "coco: nesting": ("labels.json", lambda: '{"a":' * 5_000_000, "nested too deeply"),
    "coco: lists": ("labels.json", lambda: "[" + "[]," * 20_000_000, "20,000,000 lists"),
    "coco: mistakes": ("labels.json", lambda: coco([0] * 3_000_000), r"annotations\[0\]"),
    "coco: boxes": ("labels.json", lambda: coco([BOX] * 50_000), "5000 boxes"),
    "coco: crowds": ("labels.json", lambda: coco([BOX | {"iscrowd": 1}] * 101), "100 crowds"),
    "yolo: size": ("data.yaml", None, "limit of 1 MB"),
    "yolo: aliases": ("data.yaml", lambda: DOUBLING + "names: *a59", "class number 0"),
    "yolo: nesting": ("data.yaml", lambda: "names:\n" + "- " * 400_000, "nested too deeply"),
    "yolo: classes": ("classes.txt", lambda: "ab\n" * 20_000_000, "5000 classes"),
    "yolo: boxes": ("a.txt", lambda: "0 .5 .5 .1 .1\n" * 4_000_000, "5000 boxes"),
    "yolo: corners": ("a.txt", lambda: "0" + " .5" * 20_000_000, "line 1: longer than"),
    "csv: size": ("labels.csv", None, "limit of 512 MB"),
    "csv: lines": ("labels.csv", lambda: "row,label\n" + "0,a\n" * 10_000_000, "5,000,000 lines"),
    "csv: cells": ("labels.csv", lambda: "row," + ",".join(map(str, range(9000))) + "\n0" * 50_000, "000 cells"),
    "csv: boxes": ("labels.csv", lambda: "row,label,x1,y1,x2,y2\n" + "0,car,1,2,3,4\n" * 5001, "5000 boxes"),
}


@pytest.mark.parametrize(("name", "text", "words"), FILES.values(), ids=FILES)
def test_a_file_past_a_limit(name, text, words, tmp_path):
    folder = texture_folder(tmp_path, ["a.png"])
    (folder / "classes.txt").write_text("car")
    with (path := folder / name).open("w") as file:
        file.write(text()) if text else file.truncate(2**32)
    readers = {
        "site.yaml": lambda: load_settings(path),
        "a.txt": lambda: read_labels(folder),
        "labels.csv": lambda: opened(folder, tmp_path / "data", labels=path),
    }
    with memory_cap(), pytest.raises(EdgewatchError, match=words):
        readers.get(name, lambda: read_labels(path))()
    path.unlink()


def test_an_archive_that_claims_too_much_is_not_unpacked(tmp_path):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("a.png", b"")
        archive.infolist()[0].file_size = 21 * 2**30
    (path := tmp_path / "labels.zip").write_bytes(data.getvalue())
    with memory_cap(), pytest.raises(EdgewatchError, match="20 GB"), unpacked(path):
        pass
