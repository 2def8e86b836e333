"""Planted wrong boxes among the first suspects, on four sets: `python -m benchmarks.corpus_planted [DATA_DIR]`.

It plants and reviews as `corpus_cleaning` does, over many seeds and with no browser. A DATA_DIR keeps the models'
answers for the next run.
"""

import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import cv2
import numpy as np

from benchmarks.campus_rule import read_truth
from benchmarks.corpus_cleaning import SUSPECTS_A_MISTAKE, Planted, plant_boxes, points_at, shuffled_label_files
from edgewatch.config import Settings
from edgewatch.core.geometry import to_fractions
from edgewatch.core.types import Floats, Pixels
from edgewatch.corpus.api import Corpus, DetectorChoice, export_set, open_corpus, predict
from edgewatch.corpus.inputs.entries import EDGES
from edgewatch.corpus.jobs.judging import judge
from tests.support import needs
from tests.support.campus import campus_picture

SEEDS = range(700, 720)


def campus_people() -> Iterator[tuple[Pixels, Floats]]:
    for number, truth in list(enumerate(read_truth(needs.footage("campus/boxes.xml"))))[::16]:
        yield campus_picture(number).bgr(), truth.xyxy


def occupied_bays() -> Iterator[tuple[Pixels, Floats]]:
    for path in sorted(needs.footage("car-park").glob("*.jpg")):
        image = cv2.imread(str(path))
        bays = ElementTree.parse(path.with_suffix(".xml")).findall("space[@occupied='1']/contour")
        corners = [np.array([(point.get("x"), point.get("y")) for point in bay], int) for bay in bays]
        yield image, to_fractions([(*some.min(axis=0), *some.max(axis=0)) for some in corners], image.shape[1::-1])


def write_yolo(folder: Path, name: str, pictures: Iterable[tuple[Pixels, Floats]]) -> None:
    for kind in ("images", "labels"):
        (folder / kind / "train").mkdir(parents=True)
    (folder / "data.yaml").write_text(f"train: images/train\nnames: [{name}]\n")
    for number, (image, xyxy) in enumerate(pictures):
        cv2.imwrite(str(folder / f"images/train/{number}.jpg"), image)
        lines = [f"0 {(a + c) / 2} {(b + d) / 2} {c - a} {d - b}\n" for a, b, c, d in xyxy.clip(0, 1)]
        (folder / f"labels/train/{number}.txt").write_text("".join(lines))


def clean_sets(scratch: Path, settings: Settings) -> Iterator[tuple[Path, int]]:
    """Each as a YOLO folder, with how many mistakes of each kind it has pictures for."""
    yield needs.footage("forklifts"), 8
    write_yolo(scratch / "campus", "person", campus_people())
    yield scratch / "campus", 6
    write_yolo(scratch / "car-park", "car", occupied_bays())
    yield scratch / "car-park", 5
    export_set(open_corpus(needs.footage("coco-50"), settings=settings), scratch / "coco-50", "yolo")
    yield scratch / "coco-50", 4


def share_found(corpus: Corpus, planted: list[Planted]) -> float:
    """Of the planted mistakes, those that a reviewer meets. Mending one settles the other suspects about it."""
    by_stem, found, seen = {mistake.stem: mistake for mistake in planted}, set[Planted](), 0
    for suspect in judge(corpus, "The benchmark").suspects.records():
        mistake = by_stem.get(Path(corpus.entries.pictures[suspect["row"]]).stem)
        xyxy = np.array([suspect[edge] for edge in EDGES])
        is_about = mistake and points_at(mistake, xyxy, is_label=suspect["mistake"] != "missed")
        seen += not (is_about and mistake in found)
        if seen > SUSPECTS_A_MISTAKE * len(planted):
            break
        found |= {mistake} if is_about else set()
    return len(found) / len(planted)


def trial(clean: Path, each_kind: int, seed: int, settings: Settings) -> tuple[float, float]:
    """The shares that are found by the predictions alone, and by the proposals that are fitted to the set."""
    classes, rng = open_corpus(clean, settings=settings).entries.box_classes, np.random.default_rng(seed)
    with TemporaryDirectory() as scratch:
        shutil.copytree(clean, folder := Path(scratch, "set"), copy_function=shutil.copyfile)
        planted = plant_boxes(shuffled_label_files(folder, rng), each_kind, len(classes), rng)
        predict(corpus := open_corpus(folder, settings=settings), DetectorChoice(words=list(classes)))
        fitted = share_found(corpus, planted)
        corpus.origin.detector = None
        return share_found(corpus, planted), fitted


def main(data_dir: Path | None = None) -> None:
    print("| Set | By the predictions | By proposals fitted to the set | Seeds with nine in ten |\n|---|---|---|---|")
    with TemporaryDirectory() as scratch:
        settings = Settings(data_dir=data_dir or Path(scratch, "data"))
        for clean, each_kind in clean_sets(Path(scratch), settings):
            shares = np.array([trial(clean, each_kind, seed, settings) for seed in SEEDS])
            means, good = shares.mean(axis=0), (shares >= 0.9).sum(axis=0)
            print(f"| {clean.name} | {means[0]:.1%} | {means[1]:.1%} | {good[0]} and {good[1]} of {len(SEEDS)} |")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:2]))
