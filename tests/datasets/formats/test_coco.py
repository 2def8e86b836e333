import json
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest

from edgewatch.core.types import Detections
from edgewatch.datasets.formats import LabelledImage, coco_image_path, read_labels, read_predictions, write_coco
from edgewatch.errors import EdgewatchError

CAR = {"id": 1, "image_id": 1, "category_id": 7, "bbox": [20, 10, 40, 30]}


def image_at(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), np.zeros((100, 200, 3), np.uint8))
    return path


def content(file_name="a.jpg", annotations=(CAR,), **image):
    images = [{"id": 1, "file_name": file_name, "width": 200, "height": 100} | image]
    return {"images": images, "annotations": list(annotations), "categories": [{"id": 7, "name": "café"}]}


def saved(path, data, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(data if isinstance(data, str) else json.dumps(data, ensure_ascii=False), encoding=encoding)
    return path


def assert_one_car(labels, path):
    [image] = labels.images
    assert (image.path, image.boxes.labels) == (path, ["café"])
    np.testing.assert_allclose(image.boxes.xyxy, [[0.1, 0.1, 0.3, 0.4]])


def test_an_image_without_boxes_is_a_checked_negative(tmp_path):
    image_at(tmp_path / "a.jpg")
    [image] = read_labels(saved(tmp_path / "labels.json", content(annotations=[]))).images
    assert (len(image.boxes), image.classes) == (0, ("café",))


@pytest.mark.parametrize(
    ("label_file", "image", "file_name", "split"),
    [
        ("labels.json", "a.jpg", "a.jpg", None),
        ("annotations/instances_default.json", "images/default/a.jpg", "a.jpg", None),  # CVAT
        ("annotations/instances_val2017.json", "val2017/a.jpg", "a.jpg", "val2017"),
        ("labels.json", "data/a.jpg", "/home/someone/data/a.jpg", None),  # FiftyOne
        ("result.json", "images/a.jpg", "../../label-studio/media/upload/1/a.jpg", None),
        ("valid/_annotations.coco.json", "valid/a.jpg", "a.jpg", "valid"),  # Roboflow
        ("labels.json", "images/Été 1.JPG", "C:\\Users\\x\\images\\e\u0301te\u0301 1.jpg", None),
    ],
)
def test_layouts(tmp_path, label_file, image, file_name, split):
    image_at(tmp_path / image)
    for named in (saved(tmp_path / label_file, content(file_name)), tmp_path):
        assert_one_car(labels := read_labels(named), tmp_path / image)
        assert labels.images[0].split == split


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_saves_it(tmp_path, encoding):
    image_at(tmp_path / "a.jpg")
    saved(tmp_path / "labels.json", content(), encoding)
    assert_one_car(read_labels(tmp_path), tmp_path / "a.jpg")


def test_numbers_as_text_and_no_stated_size(tmp_path):
    car = {"image_id": "1", "category_id": "7", "bbox": ["20", "10", "40", "30"]}
    image_at(tmp_path / "a.jpg")
    saved(tmp_path / "labels.json", content(annotations=[car], width=None, height=None))
    assert_one_car(read_labels(tmp_path), tmp_path / "a.jpg")


def test_the_split_decides_between_images_of_one_name(tmp_path):
    for split in ("train", "val"):
        image_at(tmp_path / "images" / split / "a.jpg")
        saved(tmp_path / "annotations" / f"instances_{split}.json", content())
    assert [(i.split, i.path.parent.name) for i in read_labels(tmp_path).images] == [("train",) * 2, ("val",) * 2]
    with pytest.raises(EdgewatchError, match="could be"):
        read_labels(saved(tmp_path / "labels.json", content()))


@pytest.mark.parametrize("typed", ["2026-03-01 10:00:00", "2026/03/01 10:00", "2026:03:01 10:00:00"])
def test_a_capture_time_with_the_year_first(tmp_path, typed):
    image_at(tmp_path / "a.jpg")
    [image] = read_labels(saved(tmp_path / "labels.json", content(date_captured=typed))).images
    assert image.time.isoformat() == "2026-03-01T10:00:00"


def test_a_file_that_was_cut_short_is_not_passed_over(tmp_path):
    image_at(tmp_path / "a.jpg")
    saved(tmp_path / "labels.json", json.dumps(content())[:60])
    with pytest.raises(EdgewatchError, match=r"labels\.json is not valid JSON"):
        read_labels(tmp_path)


def test_a_crowd_is_no_box_but_a_mask_from_cvat_is(tmp_path):
    image_at(tmp_path / "a.jpg")
    annotations = [CAR | {"iscrowd": 1, "bbox": [100, 0, 100, 50]}, CAR | {"iscrowd": 1, "attributes": {}}]
    labels = read_labels(saved(tmp_path / "labels.json", content(annotations=annotations)))
    assert_one_car(labels, tmp_path / "a.jpg")
    assert labels.images[0].crowds == ((0.5, 0, 1, 0.5),)


@pytest.mark.parametrize("name", ["../secret.jpg", "{}/secret.jpg", "link.jpg", ""])
def test_paths_cannot_leave_the_folder(tmp_path, name):
    labels = saved(tmp_path / "set" / "labels.json", content(name.format(tmp_path)))
    (tmp_path / "set" / "link.jpg").symlink_to(image_at(tmp_path / "secret.jpg"))
    with pytest.raises(EdgewatchError, match=r"not in|leads out"):
        read_labels(labels)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "not valid JSON"),
        pytest.param("[" * 200_000, "nested too deeply", id="deep"),
        ([], "not a COCO data set"),
        (content(annotations=[CAR | {"bbox": [1, 2]}]), r"annotations\[0\].bbox"),
        (content(annotations=[CAR | {"bbox": [1, 2, float("nan"), 4]}]), r"annotations\[0\].bbox"),
        (content(annotations=[CAR | {"image_id": 2}]), "image 2"),
        (content(annotations=[CAR | {"category_id": 2}]), "category 2"),
        (content(annotations=[CAR | {"bbox": [0.1, 0.1, 0.2, 0.3]}]), "pixels, not fractions"),
        (content(annotations=[CAR | {"bbox": [300, 10, 5, 5]}]), "outside the image"),
        (content(annotations=[CAR | {"bbox": [30, 10, -5, 5]}]), "negative"),
        (content(annotations=[CAR] * 5001), "limit of 5000"),
        (content() | {"images": content()["images"] * 2 + content(width=9)["images"]}, "more than one image"),
        (content() | {"categories": [{"id": 7, "name": "a\nb"}]}, "line breaks"),
    ],
)
def test_refusals_name_the_cause(tmp_path, data, message):
    image_at(tmp_path / "a.jpg")
    with pytest.raises(EdgewatchError, match=message):
        read_labels(saved(tmp_path / "labels.json", data))


def test_results_keep_their_scores(tmp_path):
    image_at(tmp_path / "a.jpg")
    labels = read_labels(saved(tmp_path / "labels.json", content()))
    found = read_predictions(saved(tmp_path / "results.json", [CAR | {"score": 0.25}]), labels)
    assert found.images[0].boxes.confidence.tolist() == [0.25]


def test_what_is_written_reads_back(tmp_path):
    path, time = image_at(coco_image_path(tmp_path, "a.jpg", "val")), datetime(2024, 5, 1, tzinfo=UTC)
    boxes = Detections.from_labels([[0.1, 0.1, 0.3, 0.4]], ["café"], 0.5)
    write_coco(tmp_path, [LabelledImage(path, boxes, (), "val", time=time)], ["bus", "café"])
    assert_one_car(labels := read_labels(tmp_path), path)
    [image] = labels.images
    assert (image.classes, image.split, image.time, image.boxes.confidence[0]) == (("bus", "café"), "val", time, 0.5)
