import csv
import errno
import json
import os
import shutil
import zipfile

import numpy as np
import pytest
import yaml
from PIL import Image

from edgewatch.corpus.api import export_set
from edgewatch.corpus.curation import suspects
from edgewatch.corpus.curation.decisions import Decision, NamedBox, SampleEdit
from edgewatch.corpus.curation.exporting import curated_set
from edgewatch.datasets.formats import read_labels
from edgewatch.errors import EdgewatchError
from tests.support.corpus import CAR, digit_folder, opened, texture, texture_folder, write_image


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def accept_all(corpus, *checks):
    curated = curated_set(corpus)
    for check in checks:
        for decision in list(suspects.proposals(curated, check)):
            curated.decide(lambda decision=decision: decision, "ada")


def decide(corpus, rows, **change):
    curated = curated_set(corpus)
    curated.decide(lambda: Decision(edits=[SampleEdit(samples=curated.keys(rows), **change)]))


def set_boxes(corpus, row, *boxes):
    curated = curated_set(corpus)
    curated.decide(lambda: suspects.replace_boxes(curated, row, [NamedBox(label=n, xyxy=xyxy) for n, xyxy in boxes]))


def test_coco_changes_only_what_was_decided_and_logs_that(corpus, tmp_path):
    source = contents(tmp_path / "set")
    accept_all(corpus, "labels", "duplicates")
    plan = export_set(corpus, tmp_path / "out")
    before = json.loads(source["train/_annotations.coco.json"])
    after = json.loads((tmp_path / "out/annotations/instances_train.json").read_text())
    old, new = ({row["id"]: row for row in file.pop("annotations")} for file in (before, after))
    assert after == before | {"images": before["images"][:-1]}
    added = new.pop(max(new))
    assert (added["image_id"], added["category_id"], added["bbox"]) == (102, 3, CAR)
    mended = old | {1000: old[1000] | {"category_id": 3}, 1010: old[1010] | {"bbox": CAR}}
    assert new == {key: row for key, row in mended.items() if key not in (1031, 1200, 1201)}

    log = list(csv.DictReader((tmp_path / "out/changes.csv").open()))
    assert (len(log), plan.changes, plan.splits) == (6, 6, {"train": 20, "val": 2})
    line = next(line for line in log if line["sample"] == "train/0.png")
    assert [line["before"], line["after"][:3], line["user"]] == ["bus at 8.0, 6.0, 28.0, 22.0", "car", "ada"]
    assert contents(tmp_path / "set") == source
    assert (tmp_path / "out/images/train/0.png").read_bytes() == source["train/0.png"]


def test_images_that_meet_in_one_file_keep_their_classes_and_licences_and_get_free_ids(tmp_path):
    for seed, (split, name, licence) in enumerate((("train", "car", "CC0"), ("valid", "bus", "MIT"))):
        write_image(tmp_path / "set" / split / "a.png", texture(seed))
        content = {
            "licenses": [{"id": 1, "name": licence}],
            "categories": [{"id": 1, "name": name}],
            "images": [{"id": 0, "file_name": "a.png", "license": 1}],
            "annotations": [{"id": 0, "image_id": 0, "category_id": 1, "bbox": ["8", 6, 20, 16]}],
        }
        (tmp_path / "set" / split / "labels.json").write_text(json.dumps(content))
    decide(corpus := opened(tmp_path / "set", tmp_path / "data"), [1], split="train")
    export_set(corpus, tmp_path / "out")
    out = json.loads((tmp_path / "out/annotations/instances_train.json").read_text())
    by_id = {kind: {row["id"]: row for row in rows} for kind, rows in out.items() if kind != "info"}
    assert [
        (
            image["file_name"],
            by_id["licenses"][image["license"]]["name"],
            by_id["categories"][row["category_id"]]["name"],
        )
        for row in by_id["annotations"].values()
        if (image := by_id["images"][row["image_id"]]) and row["bbox"] == CAR
    ] == [("a.png", "CC0", "car"), ("a-2.png", "MIT", "bus")]


def test_a_box_that_is_moved_on_a_turned_photo_reads_back_where_it_was_put(tmp_path):
    (exif := Image.Exif())[0x0112] = 6
    (tmp_path / "set").mkdir()
    Image.new("RGB", (200, 100)).save(tmp_path / "set" / "a.jpg", exif=exif)
    rotated = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [20, 10, 40, 30], "attributes": {"rotation": 20}}
    images = [{"id": 1, "file_name": "a.jpg", "width": 200, "height": 100}]
    content = {"images": images, "annotations": [rotated], "categories": [{"id": 1, "name": "car"}]}
    (tmp_path / "set" / "a.json").write_text(json.dumps(content))
    set_boxes(corpus := opened(tmp_path / "set", tmp_path / "data"), 0, ("car", moved := (0.5, 0.1, 0.8, 0.4)))
    export_set(corpus, tmp_path / "out")
    np.testing.assert_allclose(read_labels(tmp_path / "out").images[0].boxes.xyxy, [moved], atol=1e-4)


@pytest.mark.parametrize(
    ("more", "line", "moved", "added"),
    [
        ("", "0 0.123456789 0.5 0.2 0.2", "0.25 0.5 0.3 0.2", "0.8 0.8 0.2 0.2"),
        ("kpt_shape: [1, 3]", "0 0.2 0.5 0.2 0.2 0.2 0.45 2", "0.25 0.5 0.3 0.2 0.2 0.45 2", "0.8 0.8 0.2 0.2 0 0 0"),
        ("", "0 0.1 0.4 0.3 0.4 0.2 0.6", "0.1 0.4 0.4 0.4 0.25 0.6", "0.7 0.7 0.9 0.7 0.9 0.9 0.7 0.9"),
    ],
)
def test_yolo_keeps_its_lines_outlines_and_key_points(tmp_path, more, line, moved, added):
    folder = texture_folder(tmp_path / "set", ["valid/a.png", "valid/b.png", "valid/unlabelled.png"])
    (folder / "data.yaml").write_text(f"names: [car, bus]\n{more}")
    for name in "ab":
        (folder / "valid" / f"{name}.txt").write_text(f"{line}\n")
    corpus = opened(folder, tmp_path / "data")
    set_boxes(corpus, 1, ("bus", (0.1, 0.4, 0.4, 0.6)), ("car", (0.7, 0.7, 0.9, 0.9)))
    export_set(corpus, tmp_path / "out")
    out = contents(tmp_path / "out")
    assert out["labels/valid/a.txt"].decode() == f"{line}\n" and "labels/valid/unlabelled.txt" not in out
    assert list(map(float, out["labels/valid/b.txt"].split())) == list(map(float, f"1 {moved} 0 {added}".split()))
    description = yaml.safe_load(out["data.yaml"])
    assert (description["val"], "kpt_shape" in description) == ("images/valid", bool(more))


def test_what_a_format_cannot_hold_is_said(corpus, tmp_path):
    [note] = export_set(corpus, tmp_path / "out", "yolo", where=["split=val"]).notes
    assert note.endswith("are plain boxes: 6.") and note in (tmp_path / "out/changes.csv").read_text()
    with pytest.raises(EdgewatchError, match=r"has boxes\. It can be exported as: coco, yolo, list"):
        export_set(corpus, tmp_path / "other", "folders")


def test_class_folders_and_file_lists(tmp_path):
    corpus = opened(digit_folder(tmp_path / "set", digits=(0, 1), each=2), tmp_path / "data")
    decide(corpus, [0], label="../one: or two")
    decide(corpus, [3], dropped=True)
    export_set(corpus, tmp_path / "out.zip")
    assert zipfile.ZipFile(tmp_path / "out.zip").namelist() == [
        "__/one_ or two/0-0.png",
        "0/0-1.png",
        "1/1-0.png",
        "changes.csv",
    ]
    export_set(corpus, tmp_path / "list", "list", where=["class=1"])
    assert (tmp_path / "list/files.txt").read_text() == f"{tmp_path}/set/1/1-0.png\n"


def test_no_day_and_no_duplicate_spans_new_splits(tmp_path):
    for number in range(60):
        name = f"2024-05-{1 + number // 3:02}_1{number % 3}-00-00.png"
        write_image(tmp_path / "set" / name, texture(0 if number in (30, 59) else number))
    plan = export_set(opened(tmp_path / "set", tmp_path / "data"), tmp_path / "out", splits="60,20,20")
    assert plan.splits == {"train": 36, "val": 12, "test": 12}
    places = {(path.name[8:10], path.parent.name) for path in (tmp_path / "out").rglob("*.png")}
    assert len(places) == 20 and len({split for day, split in places if day in ("01", "11", "20")}) == 1
    with pytest.raises(EdgewatchError, match="tie them into 1 group"):
        export_set(opened(tmp_path / "set", tmp_path / "data"), tmp_path / "x", where=["source~05-02"], splits="8,2")


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)), KeyboardInterrupt()])
def test_a_failure_leaves_nothing_and_spares_the_earlier_export(corpus, tmp_path, monkeypatch, failure):
    export_set(corpus, tmp_path / "exports" / "old")
    before, copy, copied = contents(tmp_path / "exports"), shutil.copyfile, []

    def failing(*paths):
        copied.append(copy(*paths))
        if len(copied) % 5 == 0:
            raise failure

    monkeypatch.setattr(shutil, "copyfile", failing)
    for name in ("new", "old"):
        with pytest.raises((EdgewatchError, KeyboardInterrupt), match=r"No space left|^$"):
            export_set(corpus, tmp_path / "exports" / name, "yolo", overwrite=True)
    assert contents(tmp_path / "exports") == before


def test_only_an_earlier_export_is_overwritten_and_only_when_asked(corpus, tmp_path):
    export_set(corpus, tmp_path / "out")
    texture_folder(tmp_path / "photos", ["a.png"])
    for place, overwrite, words in (
        ("out", False, "already exists"),
        ("photos", True, "not an earlier export"),
        ("set/clean", False, "never written to"),
        (".", True, "never written to"),
    ):
        with pytest.raises(EdgewatchError, match=words):
            export_set(corpus, tmp_path / place, overwrite=overwrite)
    export_set(corpus, tmp_path / "out", "list", overwrite=True)
    assert sorted(contents(tmp_path / "out")) == ["changes.csv", "files.csv", "files.txt", "train.txt", "val.txt"]
