import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from edgewatch.errors import EdgewatchError
from edgewatch.review.importing import import_labels
from edgewatch.review.labels import as_example, standing_labels
from edgewatch.storage.database.cameras import effective_settings, get_camera
from tests.support.learning import CAR, PERSON, boxes_of, coco_folder

NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)


def labelled(folder, *boxes, classes=("car",)):
    pictures = [np.full((100, 200, 3), (200 - 50 * n, 150, 100), np.uint8) for n in range(len(boxes))]
    frames = [(NOON + timedelta(hours=n), pictures[n], boxes_of(**found)) for n, found in enumerate(boxes)]
    return coco_folder(folder, frames, classes)


def edit(path, change):
    change(content := json.loads(path.read_text()))
    path.write_text(json.dumps(content))


def labels_of(store):
    with store.reading() as session:
        return standing_labels(session, "yard")


def test_an_import_creates_the_camera_and_a_second_adds_nothing(store, settings, tmp_path):
    path = labelled(tmp_path / "set", {}, {"car": CAR})
    first, second = (import_labels(store, settings, "yard", path) for _ in range(2))
    assert (first.added, first.boxes, second.added, second.changed, second.unchanged) == (2, 1, 0, 0, 2)
    negative, car = labels_of(store)
    assert (negative.boxes, negative.classes, negative.frame.time, negative.frame.light) == ([], ["car"], NOON, "day")
    assert car.boxes == [{"label": "car", "xyxy": list(CAR)}]
    with store.reading() as session:
        assert effective_settings(get_camera(session, "yard")).look_for == ["car"]


def test_new_labels_for_a_known_image_replace_only_their_own_classes(store, settings, tmp_path):
    import_labels(
        store, settings, "yard", labelled(tmp_path / "a", {"car": CAR, "bus": PERSON}, classes=["car", "bus"])
    )
    assert import_labels(store, settings, "yard", labelled(tmp_path / "b", {})).changed == 1
    [label] = labels_of(store)
    assert ([box["label"] for box in label.boxes], label.classes) == (["bus"], ["car", "bus"])


def test_a_picture_that_was_labelled_twice_keeps_the_boxes_of_both(store, settings, tmp_path):
    labelled(tmp_path / "set" / "a", {"car": CAR})
    labelled(tmp_path / "set" / "b", {"car": CAR, "bus": PERSON}, classes=["car", "bus"])
    labelled(tmp_path / "set" / "c", {"car": PERSON})
    assert import_labels(store, settings, "yard", tmp_path / "set").added == 1
    [label] = labels_of(store)
    assert ([box["label"] for box in label.boxes], label.classes) == (["car", "bus", "car"], ["car", "bus"])


def test_a_class_keeps_the_spelling_that_the_camera_has(store, settings, tmp_path):
    for name in ("snowplough", "Snowplough"):
        result = import_labels(store, settings, "yard", labelled(tmp_path / name, {name: CAR}, classes=[name, "Car"]))
    assert (result.classes, result.unchanged) == (["snowplough", "car"], 1)


def test_a_time_in_a_name_is_local_and_a_crowd_is_unknown(store, settings, tmp_path):
    path = labelled(tmp_path / "set", {"car": CAR})
    next(path.parent.glob("*.jpg")).rename(path.parent / "2024-05-01_12_00_00.jpg")
    edit(path, lambda content: content["images"][0].update(file_name="2024-05-01_12_00_00.jpg"))
    edit(path, lambda content: content["annotations"][0].update(iscrowd=1))
    import_labels(store, settings.model_copy(update={"timezone": ZoneInfo("Europe/Paris")}), "yard", path)
    example = as_example(store.pictures, *labels_of(store))
    assert example.time == NOON - timedelta(hours=2)
    assert example.covers(np.array([[0.2, 0.4], [0.8, 0.4]])).tolist() == [False, True]


@pytest.mark.parametrize("fault", ["damaged", "rotation"])
def test_one_bad_image_adds_nothing(store, settings, tmp_path, fault):
    path = labelled(tmp_path / "set", {"car": CAR}, {"car": CAR})
    if fault == "damaged":
        (image := max(path.parent.glob("*.jpg"))).write_bytes(image.read_bytes()[:700])
    else:
        edit(path, lambda content: content["images"][1].update(width=100, height=200))
    with pytest.raises(EdgewatchError, match=fault):
        import_labels(store, settings, "yard", path)
    assert not labels_of(store)
    assert not list(store.data_dir.rglob("*.jpg"))
