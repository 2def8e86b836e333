"""Small image sets and embeddings whose right answers are known."""

import json

import cv2
import numpy as np
from sklearn.datasets import load_digits

from edgewatch.config import Settings
from edgewatch.corpus.jobs.mapping import make_map
from edgewatch.corpus.jobs.preparing import prepare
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


CAR, BUS = [8, 6, 20, 16], [36, 24, 20, 16]


def flawed_coco(folder):
    """24 images with a car and a bus each, and a detector's right answers in `found.json` beside the folder.

    In 0.png the car is called a bus, in 1.png it is shifted, in 2.png it has no box, and 3.png has a box too many.
    copy.png repeats 4.png, and val/leak.png repeats 5.png.
    """
    names = [f"train/{n}.png" for n in range(20)] + ["train/copy.png", "val/leak.png", "val/20.png", "val/21.png"]
    files = {split: {"images": [], "annotations": []} for split in ("train", "val")}
    found = []
    for number, name in enumerate(names):
        write_image(folder / name, texture({20: 4, 21: 5}.get(number, number)))
        car = {0: [(7, CAR)], 1: [(3, [14, 10, 20, 16])], 2: [], 3: [(3, CAR), (3, [4, 30, 20, 16])]}
        own = files[name.partition("/")[0]]
        image = {"id": 100 + number, "file_name": name.partition("/")[2], "width": 64, "height": 48}
        own["images"].append(image | {"license": 2, "photographer": "a camera"})
        for place, (category, (x, y, w, h)) in enumerate([*car.get(number, [(3, CAR)]), (7, BUS)]):
            ids = {"id": 1000 + 10 * number + place, "image_id": image["id"], "category_id": category}
            shape = {"bbox": [x, y, w, h], "area": 160, "segmentation": [[x, y, x + w, y, x, y + h]], "iscrowd": 0}
            own["annotations"].append(ids | shape | {"attributes": {"colour": "red"}})
        right = ((3, CAR), (7, BUS))
        found += [{"image_id": image["id"], "category_id": c, "bbox": box, "score": 0.95} for c, box in right]
    header = {
        "info": {"description": "A yard"},
        "licenses": [{"id": 2, "name": "CC BY 4.0"}],
        "categories": [{"id": 3, "name": "car", "supercategory": "vehicle"}, {"id": 7, "name": "bus"}],
    }
    for split, own in files.items():
        (folder / split / "_annotations.coco.json").write_text(json.dumps(header | own))
    folder.with_name("found.json").write_text(json.dumps(found))
    return folder


def prepared(source, data_dir, **options):
    """As `corpus open` leaves it, but for a quicker map."""
    make_map(corpus := opened(source, data_dir, **options), "pca")
    prepare(corpus)
    return corpus
