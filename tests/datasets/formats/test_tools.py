"""Labels in the forms that CVAT, Roboflow, Label Studio, Ultralytics and labelImg write."""

import json

import numpy as np
import pytest
from PIL import Image

from edgewatch.datasets.formats import read_labels, read_predictions
from edgewatch.errors import EdgewatchError

BOX = [20, 10, 60, 40]
CAR = [{"id": 1, "name": "car"}]
LABEL_STUDIO = {"info": {"contributor": "Label Studio"}}
YOLO_BOX = "0 0.2 0.25 0.2 0.3"


def folder_of(root, files, orientation=1):
    """Each image is stored as 200x100 pixels."""
    for name, content in files.items():
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            (exif := Image.Exif())[0x0112] = orientation
            Image.new("RGB", (200, 100)).save(path, exif=exif)
        else:
            path.write_text(content if isinstance(content, str) else json.dumps(content))
    return root


def coco(*annotations, categories=CAR, image=None, **header):
    images = [{"id": 1, "file_name": "a.jpg", "width": 200, "height": 100} | (image or {})]
    rows = [{"id": n, "image_id": 1, "category_id": 1} | fields for n, fields in enumerate(annotations)]
    return {"images": images, "annotations": rows, "categories": categories} | header


def voc(box=BOX, more="", size=(200, 100), name="car"):
    edges = "".join(f"<{tag}>{v}</{tag}>" for tag, v in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True))
    return (
        f"<annotation><filename>old.jpg</filename><size><width>{size[0]}</width><height>{size[1]}</height></size>"
        f"<object><name>{name}</name><bndbox>{edges}</bndbox>{more}</object></annotation>"
    )


def pixels(labels, size_wh=(200, 100)):
    [image] = labels.images
    return (image.boxes.xyxy * np.tile(size_wh, 2)).round().tolist()


@pytest.mark.parametrize(
    "annotation",
    [
        {"segmentation": [[20, 10, 60, 20, 30, 40]]},
        {"segmentation": [20, 10, 60, 20, 30, 40], "bbox": []},
        {"segmentation": [[20, 10, 25, 10, 25, 15], ["50", "30", "60", "40", "50", "40"]], "bbox": None},
        {"segmentation": {"size": [100, 200], "counts": [2010, *[30, 70] * 39, 30, 14060]}, "bbox": [0, 0, 0, 0]},
        {"segmentation": {"size": [100, 200], "counts": "jn1n0V2" + "0" * 77 + "Ve="}},
        {"keypoints": [20, 10, 2, 0, 0, 0, 60, 40, 1]},
        {"bbox": [25, 5, 30, 40], "segmentation": [], "attributes": {"rotation": 90.0}},
        {"bbox": [20, 10, 40, 30], "segmentation": [[20, 10, 60, 20, 30, 40]], "attributes": {"rotation": 30}},
        {"bbox": ["20.00", "10.00", "40.00", "30.00"], "image_id": 1.0, "iscrowd": "0"},
    ],
)
def test_coco_shapes_give_the_box_around_them(tmp_path, annotation):
    assert pixels(read_labels(folder_of(tmp_path, {"a.jpg": None, "a.json": coco(annotation)}))) == [BOX]


@pytest.mark.parametrize(
    "annotation",
    [{}, {"bbox": [], "segmentation": []}, {"bbox": [1, 2, 3, 4, 0.5]}, {"segmentation": {"counts": "o" * 99}}],
)
def test_a_coco_object_with_no_clear_place_is_refused(tmp_path, annotation):
    with pytest.raises(EdgewatchError, match=r"annotations\[0\].bbox"):
        read_labels(folder_of(tmp_path, {"a.jpg": None, "a.json": coco(annotation)}))


@pytest.mark.parametrize("project", ["yard-things", "car"])
def test_roboflows_project_is_no_class_and_its_date_no_capture_time(tmp_path, project):
    categories = [{"id": 0, "name": project, "supercategory": "none"}, CAR[0] | {"supercategory": project}]
    info = {"description": "Exported from roboflow.com"}
    content = coco(categories=categories, image={"date_captured": "2024-04-03T14:35:24+00:00"}, info=info)
    labels = read_labels(folder_of(tmp_path / "set", {"a.jpg": None, "_annotations.coco.json": content}))
    assert (labels.classes, labels.images[0].time) == (("car",), None)
    found = read_predictions(folder_of(tmp_path / "found", {"a.txt": YOLO_BOX}), labels)
    assert found.images[0].boxes.labels == ["car"]


def test_key_points_in_cvats_and_label_studios_coco(tmp_path):
    body = {"bbox": [20, 10, 40, 30], "keypoints": [30, 20, 2]}
    cvat = {"images/val/a.jpg": None, "annotations/person_keypoints_val.json": coco(body)}
    assert pixels(read_labels(folder_of(tmp_path / "cvat", cvat))) == [BOX]
    categories = [*CAR, {"id": 2, "name": "default", "supercategory": "default", "keypoints": ["lamp"]}]
    content = coco(body, {"category_id": 2, "bbox": [25, 15, 9, 9]}, categories=categories, **LABEL_STUDIO)
    labels = read_labels(folder_of(tmp_path / "studio", {"a.jpg": None, "result.json": content}))
    assert (pixels(labels), labels.classes) == ([BOX], ("car",))


@pytest.mark.parametrize(
    ("orientation", "content", "upright"),
    [
        (6, coco({"bbox": [20, 10, 40, 30]}, image={"width": 100, "height": 200}), BOX),
        (6, coco({"bbox": [20, 10, 40, 30]}, **LABEL_STUDIO), BOX),
        (6, coco({"bbox": [40, 5, 80, 15], "segmentation": [[40, 5, 120, 5, 40, 20]]}, **LABEL_STUDIO), BOX),
        (6, coco({"bbox": [20, 110, 40, 30]}), [20, 110, 60, 140]),
        (5, coco({"bbox": [20, 10, 40, 30]}), [10, 20, 40, 60]),
        (6, coco({"bbox": [20, 10, 40, 30]}), [60, 20, 90, 60]),
        (7, coco({"bbox": [20, 10, 40, 30]}), [60, 140, 90, 180]),
        (8, voc(), [10, 140, 40, 180]),
    ],
)
def test_a_photo_that_exif_turns(tmp_path, orientation, content, upright):
    files = {"a.jpg": None, "a.xml" if isinstance(content, str) else "a.json": content}
    labels = read_labels(folder_of(tmp_path, files, orientation))
    assert (pixels(labels, (100, 200)), labels.images[0].size_wh) == ([upright], (100, 200))


@pytest.mark.parametrize(
    "files",
    [
        {"data.yaml": "names: [car]\nkpt_shape: [2, 2]", "labels/a.txt": f"{YOLO_BOX} 0.9 0.9 0 0"},
        {"data.yaml": "names: [car]\nkpt_shape: [1, 3]", "labels/a.txt": f"{YOLO_BOX} 0.9 0.9 1"},
        {"classes.txt": "car", "labels/a.txt": f"{YOLO_BOX} 0.2 0.2 2 0.0 0.0 0"},
        {"classes.txt": "car", "labels/a.txt": f"{YOLO_BOX} 0"},
        {"yard.yaml": "names: [car]", "labels/a.txt": "0 0.2 0.1 0.3 0.25 0.2 0.4 0.1 0.25"},
        {"data.yaml": "names: [car]", "labelTxt/a.txt": "40 10 60 25 40 40 20 25 car 0"},
        {"classes.txt": "car", "notes.json": {"categories": [CAR[0] | {"id": 5}]}, "labels/a.txt": f"5{YOLO_BOX[1:]}"},
        {"images/_darknet.labels": "car", "images/a.txt": YOLO_BOX},
        {"Annotations/a.xml": voc(), "images/camera.xml": "<camera/>"},
        {"images/a.xml": voc(["20.0", "10", "60", "40"], "<part><name>lamp</name></part>", size=(0, 0))},
        {
            "images/a.xml": voc(
                [25, 5, 55, 45],
                "<attributes><attribute><name>rotation</name><value>90</value></attribute></attributes>",
            )
        },
    ],
)
def test_yolo_and_voc_shapes_give_the_box_around_them(tmp_path, files):
    labels = read_labels(folder_of(tmp_path, files | {"images/a.jpg": None}))
    assert (pixels(labels), labels.classes, labels.images[0].boxes.confidence[0]) == ([BOX], ("car",), 1)
    assert not labels.passed_over


def test_voc_splits_and_refusals(tmp_path):
    files = {"VOC/JPEGImages/a.jpg": None, "VOC/Annotations/a.xml": voc(), "VOC/ImageSets/Main/val.txt": "a\r\n"}
    assert read_labels(folder_of(tmp_path, files)).images[0].split == "val"
    for text, message in ((voc()[:-5], "not valid XML"), (voc(["", 1, 2, 3]), "xmin should be a number")):
        with pytest.raises(EdgewatchError, match=message):
            read_labels(folder_of(tmp_path, {"VOC/Annotations/a.xml": text}))


@pytest.mark.parametrize(
    "files",
    [
        {"images/default/a.jpg": None, "annotations/instances_default.json": coco({"bbox": [20, 10, 40, 30]})},
        {"train/images/a.jpg": None, "train/labels/a.txt": YOLO_BOX, "data.yaml": "names: [car]"},
    ],
)
def test_an_export_that_was_zipped_again_in_its_folder_keeps_its_partial_sets(tmp_path, files):
    for place, name in (("export", "a"), ("export/partial-1", "b")):
        renamed = json.loads(json.dumps(files).replace("a.jpg", f"{name}.jpg").replace("a.txt", f"{name}.txt"))
        folder_of(tmp_path / "unzipped" / place, renamed)
    labels = read_labels(tmp_path)
    assert sorted((image.path.name, len(image.boxes)) for image in labels.images) == [("a.jpg", 1), ("b.jpg", 1)]


def test_a_picture_that_two_files_label_keeps_every_object_once(tmp_path):
    car, other = {"bbox": [20, 10, 40, 30]}, {"bbox": [100, 10, 40, 30]}
    people = coco(other, categories=[{"id": 1, "name": "person"}])
    files = {"a.jpg": None, "cars.json": coco(car), "more.json": coco(car, other), "people.json": people}
    [image] = read_labels(folder_of(tmp_path, files)).images
    assert (image.boxes.labels, image.classes) == (["car", "car", "person"], ("car", "person"))


def test_files_that_are_passed_over_are_counted(tmp_path):
    files = {"a.jpg": None, "b.jpg": None, "c.jpg": None, "a.json": coco()}
    [note] = read_labels(folder_of(tmp_path / "coco", files)).passed_over
    assert note == "Passed over 2 images that no label file names (such as b.jpg)."
    files = {"a.jpg": None, "a.txt": "", "b.txt": YOLO_BOX, "classes.txt": "car", "README.roboflow.txt": ""}
    [note] = read_labels(folder_of(tmp_path / "yolo", files)).passed_over
    assert note == "Passed over 1 label file with no image of that name (b.txt)."
