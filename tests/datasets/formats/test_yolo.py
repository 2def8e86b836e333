import numpy as np
import pytest

from edgewatch.core.types import Detections
from edgewatch.datasets.formats import LabelledImage, read_labels, read_predictions, write_yolo, yolo_image_path
from edgewatch.errors import EdgewatchError

ROW = "1 0.2 0.25 0.2 0.3\n"
NAMES = "bus\nno\n"
STUDIO = {"classes.txt": NAMES, "images/a.jpg": "", "labels/a.txt": ROW}


def folder_of(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return root


def assert_one_box(labels):
    [image] = labels.images
    assert (image.boxes.labels, image.classes) == (["no"], ("bus", "no"))
    np.testing.assert_allclose(image.boxes.xyxy, [[0.1, 0.1, 0.3, 0.4]], atol=1e-6)


def test_an_empty_file_is_a_negative_and_a_missing_one_is_unknown(tmp_path):
    empty, missing = read_labels(folder_of(tmp_path, STUDIO | {"labels/a.txt": "", "images/b.jpg": ""})).images
    assert (len(empty.boxes), missing.boxes) == (0, None)


@pytest.mark.parametrize(
    ("files", "split"),
    [
        (STUDIO, None),
        ({"labels/classes.txt": NAMES, "images/a.jpg": "", "labels/a.txt": ROW}, None),  # labelImg
        ({"obj.names": NAMES, "obj_train_data/a.png": "", "obj_train_data/a.txt": ROW}, "train"),  # CVAT
        ({"obj.names": NAMES, "valid.txt": "data/obj/a.jpg\r\n", "obj/a.jpg": "", "obj/a.txt": ROW}, "valid"),
        ({"dataset.yaml": "names: {0: bus, 1: no}", "images/val/a.jpg": "", "labels/val/a.txt": ROW}, "val"),
        ({"x/data.yaml": "names: [bus, no]", "x/test/images/a.b.JPG": "", "x/test/labels/a.b.txt": ROW}, "test"),
        (
            STUDIO | {"classes.txt": "\ufeffbus \r\nno\r\n\r\n", "labels/a.txt": "\ufeff1.0\t0,2 0,25  0,2 0,3\r\n"},
            None,
        ),
        (STUDIO | {"labels/a.txt": "1 0.1 0.1 0.3 0.1 0.2 0.4"}, None),  # an outline
    ],
)
def test_layouts(tmp_path, files, split):
    assert_one_box(labels := read_labels(folder_of(tmp_path, files)))
    assert labels.images[0].split == split


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels/a.txt": ROW + "1 0.2 0.2"}, r"a.txt, line 2: expected"),
        ({"labels/a.txt": "1 nan 0.2 0.2 0.2"}, "expected"),
        ({"labels/a.txt": "2 0.2 0.2 0.2 0.2"}, "class 2 is not one of the 2"),
        ({"labels/a.txt": "1 20 20 10 10"}, "not pixels"),
        ({"labels/a.txt": ROW.encode("utf-16")}, "Save it as UTF-8"),
        ({"classes.txt": "bus\n\nno"}, "class number 1"),
        ({"data.yaml": "nc: 2"}, "no `names`"),
        ({"data.yaml": "names: [a"}, "not valid YAML"),
        ({"train.txt": "../elsewhere.jpg"}, "which is not in"),
    ],
)
def test_refusals_name_the_cause(tmp_path, change, message):
    with pytest.raises(EdgewatchError, match=message):
        read_labels(folder_of(tmp_path, STUDIO | change))


def test_results_keep_their_scores(tmp_path):
    labels = read_labels(folder_of(tmp_path / "set", STUDIO | {"images/b.jpg": ""}))
    found = read_predictions(folder_of(tmp_path / "found", {"a.txt": "0 0.5 0.5 0.1 0.1 0.25"}), labels)
    assert [(i.boxes.labels, i.boxes.confidence.tolist()) for i in found.images] == [(["bus"], [0.25]), ([], [])]


def test_what_is_written_reads_back_whole_and_as_label_studio_reads_it(tmp_path):
    path = yolo_image_path(tmp_path, "a.jpg", None)
    folder_of(tmp_path, {path: ""})
    image = LabelledImage(path, Detections.from_labels([[0.1, 0.1, 0.3, 0.4]], ["no"]), ())
    write_yolo(tmp_path, [image], ["bus", "no"])
    assert_one_box(read_labels(tmp_path))
    assert_one_box(read_labels(tmp_path / "train"))
