"""Small image sets and embeddings whose right answers are known."""

import cv2
import numpy as np
from sklearn.datasets import load_digits

from edgewatch.config import Settings
from edgewatch.corpus.opening import open_corpus
from edgewatch.datasets.arrays import unit_rows


def clusters(count, classes=3, dims=16, spread=0.15, seed=0):
    """Unit vectors around one axis a class, and each row's class."""
    numbers = np.arange(count) % classes
    noise = np.random.default_rng(seed).normal(0, spread, (count, dims))
    return unit_rows(np.eye(dims)[numbers] + noise), numbers


def write_image(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())
    return path


def texture(seed, size_wh=(64, 48)):
    coarse = np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8)
    return cv2.resize(coarse, size_wh, interpolation=cv2.INTER_NEAREST)


def texture_folder(folder, names):
    for seed, name in enumerate(names):
        write_image(folder / name, texture(seed))
    return folder


def digit_folder(folder, digits=(0, 1, 4), each=20):
    """Class sub-folders of handwritten digits, as `4/4-0.png`."""
    images = load_digits()
    for digit in digits:
        for number, image in enumerate(images.images[images.target == digit][:each]):
            write_image(folder / str(digit) / f"{digit}-{number}.png", (image * 15).astype(np.uint8))
    return folder


def opened(source, data_dir, **options):
    settings = Settings(data_dir=data_dir, timezone="UTC", inference={"threads": 1, "device": "cpu"})
    return open_corpus(source, settings=settings, **{"embedder": "hog"} | options)


def names(table, field="source"):
    return [path.rpartition("/")[2] for path in table[field]]
