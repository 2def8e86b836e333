import numpy as np

from edgewatch.review.labels import as_example, standing_labels, with_whole_frames
from tests.support.learning import CAR, PERSON, review


def test_an_example_is_what_the_detector_sees_of_a_cropped_camera(store):
    review(store, truth={"car": CAR, "person": PERSON, "van": (0.48, 0.2, 0.7, 0.4)})
    with store.reading() as session:
        [label] = standing_labels(session, "yard")
    example = as_example(store.pictures, label, (0, 0, 0.5, 1))
    assert (example.picture.bgr().shape, example.boxes.labels) == ((200, 200, 3), ["car"])
    np.testing.assert_allclose(example.boxes.xyxy, [[0.2, 0.2, 0.6, 0.6]])
    np.testing.assert_allclose(example.left_out, [[0.96, 0.2, 1, 0.4]])


def test_labels_whose_frames_are_lost_or_cut_off_are_left_out(store):
    review(store, 3)
    with store.reading() as session:
        lost, cut_off, whole = labels = standing_labels(session, "yard")
    store.files.delete(lost.frame.image)
    store.files.put(cut_off.frame.image, store.files.get(cut_off.frame.image)[:-50])
    assert with_whole_frames(store.files, labels) == [whole]
