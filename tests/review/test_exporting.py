import cv2
import pytest

from edgewatch.core.types import VerdictKind
from edgewatch.datasets.formats import read_labels
from edgewatch.errors import EdgewatchError
from edgewatch.review.exporting import export_labels
from edgewatch.review.importing import import_labels
from edgewatch.review.labels import standing_labels
from edgewatch.storage.database.cameras import ensure_camera
from tests.support.learning import CAR, PERSON, review


def test_nothing_to_export_and_a_folder_in_use_are_refused(store, tmp_path):
    with store.writing() as session:
        ensure_camera(session, "yard")
    with pytest.raises(EdgewatchError, match="no checked labels"):
        export_labels(store, "yard", tmp_path / "out", "coco")
    with pytest.raises(EdgewatchError, match="already exists"):
        export_labels(store, "yard", tmp_path, "coco")


@pytest.mark.parametrize("form", ["coco", "yolo"])
def test_an_unchecked_class_does_not_become_background(store, tmp_path, form):
    review(store, 3)
    review(store, 2, truth={"car": CAR, "plough": PERSON})
    sets = export_labels(store, "yard", tmp_path / "all", form)
    assert [(s.folder, s.classes, s.frames) for s in sets] == [(".", ["car", "plough"], 2), ("partial-1", ["car"], 3)]
    images = read_labels(tmp_path / "all").images
    assert sorted(image.classes for image in images) == [("car",)] * 3 + [("car", "plough")] * 2

    export_labels(store, "yard", tmp_path / "cars", form, ["car"])
    assert [image.boxes.labels for image in read_labels(tmp_path / "cars").images] == [["car"]] * 5


def test_an_unchecked_area_is_painted_over(store, tmp_path):
    review(store, kind=VerdictKind.NOTHING, regions=[PERSON])
    export_labels(store, "yard", tmp_path / "out", "coco")
    [image] = read_labels(tmp_path / "out").images
    pixels = cv2.imread(str(image.path))
    assert (len(image.boxes), pixels[80, 80, 0], pixels[100, 260, 0]) == (0, 114, 128)


def test_a_later_mask_hides_its_area_and_its_boxes_but_destroys_no_label(store, settings, tmp_path):
    review(store, truth={"car": CAR, "person": PERSON})
    with store.writing() as session:
        ensure_camera(session, "yard").edited = {"privacy_masks": [[(0.5, 0), (1, 0), (1, 1), (0.5, 1)]]}
    export_labels(store, "yard", tmp_path / "out", "coco")
    [image] = read_labels(tmp_path / "out").images
    assert image.boxes.labels == ["car"] and cv2.imread(str(image.path))[20, 380, 0] < 10
    assert import_labels(store, settings, "yard", tmp_path / "out").unchanged == 1


def test_a_stored_box_outside_the_checked_part_is_not_exported(store, tmp_path):
    review(store, truth={"car": CAR, "person": PERSON})
    with store.writing() as session:
        standing_labels(session, "yard")[0].areas = [(0, 0, 0.5, 1)]
    export_labels(store, "yard", tmp_path / "out", "coco")
    [image] = read_labels(tmp_path / "out").images
    assert (image.boxes.labels, cv2.imread(str(image.path))[100, 260, 0]) == (["car"], 114)


@pytest.mark.parametrize("form", ["coco", "yolo"])
def test_an_export_that_comes_back_unedited_changes_nothing(store, settings, tmp_path, form):
    review(store, 2)
    review(store, truth={"car": CAR, "plough": PERSON})
    review(store, kind=VerdictKind.NOTHING, regions=[PERSON])
    export_labels(store, "yard", tmp_path / "labels.zip", form)
    result = import_labels(store, settings, "yard", tmp_path / "labels.zip")
    assert (result.added, result.changed, result.unchanged) == (0, 0, 4)
