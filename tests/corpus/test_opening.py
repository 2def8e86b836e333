import json
import os
from pathlib import Path

import numpy as np
import pytest

from edgewatch.corpus.api import corpus_of, export, open_corpus, score, stored_set
from edgewatch.errors import EdgewatchError
from tests.support.corpus import names, opened, texture, texture_folder
from tests.support.streams import write_clip


@pytest.mark.parametrize(
    ("files", "labels", "splits"),
    [
        (["9.png", "10.png"], None, None),
        (["photos/a.png", "photos/b.png"], None, None),
        (["cat/a.png", "dog/a.png", "z.png"], ["cat", "dog", ""], None),
        (["test/cat/a.png", "train/dog/a.png"], ["cat", "dog"], ["test", "train"]),
        (["cat/train/a.png", "dog/val/a.png"], ["cat", "dog"], ["train", "val"]),
    ],
)
def test_sub_folders_give_labels_and_splits(files, labels, splits, tmp_path):
    columns = opened(texture_folder(tmp_path / "set", files), tmp_path / "data").table.columns
    assert columns["source"].tolist() == [str(tmp_path / "set" / name) for name in files]
    assert [columns[name].tolist() if name in columns else None for name in ("label", "split")] == [labels, splits]


def test_unreadable_files_are_listed_and_skipped_each_time(tmp_path, caplog):
    folder = texture_folder(tmp_path / "set", ["good.png", "half.jpg", os.fsdecode(b"odd\xff.png")])
    (folder / "half.jpg").write_bytes((folder / "half.jpg").read_bytes()[:700])
    (folder / "text.mp4").write_text("not a video")
    (folder / "gone.png").symlink_to("nowhere")
    os.mkfifo(folder / "pipe.png")
    for _ in range(2):
        corpus = opened(folder, tmp_path / "data")
        assert names(corpus.table) == ["good.png", "odd\N{REPLACEMENT CHARACTER}.png"]
        assert [Path(file).name for file in corpus.entries.skipped] == ["gone.png", "half.jpg", "pipe.png", "text.mp4"]
    assert "half.jpg: it is damaged" in caplog.text
    export(score(corpus, ["uniqueness"]), tmp_path / "out.csv")


def test_a_video_gives_a_row_for_each_sample(tmp_path):
    write_clip(video := tmp_path / "2026-03-02T12_00_00.mp4", [texture(n // 10 % 2) for n in range(30)], fps=10)
    table = score(opened(video, tmp_path / "data", interval=1), ["duplicate_of"])
    assert table["time"].tolist() == [f"2026-03-02T12:00:0{second}+00:00" for second in range(3)]
    assert table["duplicate_of"].tolist() == ["", "", f"{video}#t=0"]
    assert len(opened(video, tmp_path / "data", interval=2)) == 2


def test_coco_and_yolo_folders_bring_their_boxes(tmp_path):
    coco, yolo = (
        texture_folder(tmp_path / "coco", ["a.png", "b.png"]),
        texture_folder(tmp_path / "yolo", ["a.png", "b.png"]),
    )
    content = {
        "images": [{"id": 1, "file_name": "a.png"}],
        "categories": [{"id": 1, "name": "car"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [16, 12, 32, 24]}],
    }
    (coco / "instances.json").write_text(json.dumps(content))
    (yolo / "classes.txt").write_text("car\n")
    (yolo / "a.txt").write_text("0 0.5 0.5 0.5 0.5\n")
    for source in (coco, coco / "instances.json", yolo):
        labelled, unlabelled = opened(source, tmp_path / "data").entries.boxes
        assert (labelled.labels, labelled.xyxy.tolist(), unlabelled) == (["car"], [[0.25, 0.25, 0.75, 0.75]], None)


def test_nothing_is_written_among_the_images_by_default(tmp_path, monkeypatch):
    monkeypatch.chdir(texture_folder(tmp_path / "set", ["a.png", "b.png"]))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home"))
    score(open_corpus(".", embedder="hog"), ["uniqueness"])
    assert sorted(path.name for path in Path().iterdir()) == ["a.png", "b.png"]
    assert "uniqueness" in stored_set(".").table.columns


def test_a_data_directory_among_the_images_is_not_part_of_the_set(tmp_path):
    assert names(opened(texture_folder(tmp_path, ["a.png", "data/sheet.png"]), tmp_path / "data").table) == ["a.png"]


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.empty((0, 4)), "shape"),
        (np.ones(4), "shape"),
        (np.array([["a"]]), "numbers"),
        (np.array([[{}]]), "not a whole .npy"),
        (np.array([[1, 2], [np.nan, 1]]), "Row 1 .* NaN"),
        (np.array([[1, 2], [0, 0]]), "Row 1 .* zeros"),
    ],
)
def test_bad_embeddings_are_refused(array, words, tmp_path):
    np.save(tmp_path / "x.npy", array)
    with pytest.raises(EdgewatchError, match=words):
        opened(tmp_path / "x.npy", tmp_path / "data")


@pytest.mark.parametrize("kind", [np.float16, np.float64, np.int8, ">f4"])
def test_any_type_of_number_will_do(kind):
    assert corpus_of(np.asfortranarray([[3, 4], [0, 2]], kind)).vectors.ravel() == pytest.approx([0.6, 0.8, 0, 1])


@pytest.mark.parametrize(
    ("source", "words"), [(None, "Name one set"), ("absent", "no file"), ("rtsp://a:secret@b/", "--camera")]
)
def test_a_source_that_is_no_set(source, words, tmp_path):
    with pytest.raises(EdgewatchError, match=words) as error:
        opened(source, tmp_path)
    assert "secret" not in str(error.value)
