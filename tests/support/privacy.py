"""Pictures with a patch of one colour that stands for what must not be kept."""

import cv2
import numpy as np

from edgewatch.core.pictures import decode_image

WINDOW = [0.125, 0.25, 0.375, 0.5]
_MAGENTA = (255, 0, 255)


def scene(*, secret=True, seed=0):
    image = cv2.resize(np.random.default_rng(seed).integers(90, 130, (8, 16, 3), np.uint8), (256, 128))
    if secret:
        image[32:64, 32:96] = _MAGENTA
    return image


def shows_secret(jpeg):
    blue, green, red = np.moveaxis(decode_image(jpeg).astype(int), 2, 0)
    return bool((np.minimum(blue, red) - green > 90).any())


def files_with_secret(folder):
    return sorted(path for path in folder.rglob("*.jpg") if shows_secret(path.read_bytes()))
