"""Exporting 10,000 images beside FiftyOne: `python -m benchmarks.corpus_export`.

The set is the 50 COCO images and their labels, 200 times over.
"""

import json
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpus_peers import fiftyone_database, run_peer
from edgewatch.config import Settings
from edgewatch.corpus.api import export_set, open_corpus
from tests.support import needs

_COPIES = 200


def large_set(folder: Path, copies: int = _COPIES) -> Path:
    source = needs.footage("coco-50")
    content, paths = json.loads((source / "instances.json").read_text()), {p.name: p for p in source.rglob("*.jpg")}
    (folder / "images" / "train").mkdir(parents=True)
    (folder / "annotations").mkdir()
    images, annotations = [], []
    for copy in range(copies):
        for image in content["images"]:
            images.append(image | {"id": image["id"] * copies + copy, "file_name": f"{copy}-{image['file_name']}"})
            shutil.copyfile(paths[image["file_name"]], folder / "images" / "train" / images[-1]["file_name"])
        for row in content["annotations"]:
            annotations.append(row | {"id": len(annotations) + 1, "image_id": row["image_id"] * copies + copy})
    text = json.dumps(content | {"images": images, "annotations": annotations})
    (folder / "annotations" / "instances_train.json").write_text(text)
    return folder


def main() -> None:
    with TemporaryDirectory() as scratch, fiftyone_database() as environment:
        folder, settings = large_set(Path(scratch, "set")), Settings(data_dir=Path(scratch, "data"))
        theirs = run_peer("fiftyone_export", environment, folder=str(folder), out=f"{scratch}/theirs")
        shutil.rmtree(f"{scratch}/theirs")
        open_corpus(folder, settings=settings).restore()
        print("| Format | FiftyOne, CPU | edgewatch, CPU | Share | With reading the source again | Wall times |")
        print("|---|---|---|---|---|---|")
        for form in ("coco", "yolo"):
            start, corpus = time.process_time(), open_corpus(folder, settings=settings)
            opened, wall = time.process_time(), time.perf_counter()
            export_set(corpus, Path(scratch, form), form)
            wall, own, whole = time.perf_counter() - wall, time.process_time() - opened, time.process_time() - start
            their_wall, their_cpu = theirs[form]
            shares = f"{own / their_cpu:.2f} | {whole:.1f} s, {whole / their_cpu:.2f}"
            print(f"| {form} | {their_cpu:.1f} s | {own:.1f} s | {shares} | {their_wall:.1f} s and {wall:.1f} s |")


if __name__ == "__main__":
    main()
