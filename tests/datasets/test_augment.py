import numpy as np

from edgewatch.core.geometry import to_pixels
from edgewatch.datasets import augment

BOX, SIZE_WH = [0.2, 0.25, 0.5, 0.5], (20, 8)


def painted(box):
    image, (left, top, right, bottom) = np.zeros((8, 20, 3), np.uint8), to_pixels(box, SIZE_WH)[0].round().astype(int)
    image[top:bottom, left:right] = 100
    return image


def test_pixels_move_as_asked():
    assert (augment.shift(painted(BOX), 3, -1) == painted([0.35, 0.125, 0.65, 0.375])).all()
    assert (augment.flip(painted(BOX)) == painted([0.5, 0.25, 0.8, 0.5])).all()


def test_light_saturates_instead_of_wrapping():
    assert augment.relight(np.array([[0, 100, 200]], np.uint8), 2).tolist() == [[0, 200, 255]]
