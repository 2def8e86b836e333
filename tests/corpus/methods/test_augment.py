import numpy as np

from edgewatch.corpus.methods import augment
from edgewatch.geometry import to_pixels

BOX, SIZE_WH = [0.2, 0.25, 0.5, 0.5], (20, 8)


def painted(box):
    image, (left, top, right, bottom) = np.zeros((8, 20, 3), np.uint8), to_pixels(box, SIZE_WH)[0].round().astype(int)
    image[top:bottom, left:right] = 100
    return image


def test_boxes_follow_their_pixels():
    assert (augment.shift(painted(BOX), 3, -1) == painted(augment.shift_boxes(BOX, 3, -1, SIZE_WH))).all()
    assert (augment.flip(painted(BOX)) == painted(augment.flip_boxes(BOX))).all()


def test_light_saturates_instead_of_wrapping():
    assert augment.relight(np.array([[0, 100, 200]], np.uint8), 2).tolist() == [[0, 200, 255]]
