"""Exports through pycocotools, Datumaro and FiftyOne, and theirs back: `python -m benchmarks.corpus_round_trips`."""

from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.corpus_peers import fiftyone_database, run_peer
from edgewatch.config import Settings
from edgewatch.corpus.api import Corpus, export_set, open_corpus
from edgewatch.corpus.curation.decisions import NamedBox
from edgewatch.corpus.curation.exporting import curated_set
from edgewatch.corpus.curation.suspects import replace_boxes
from tests.support import needs

Boxes = dict[tuple[str, str], list[np.ndarray]]
"""Edges in pixels, by the image's stem and the class."""


def edit(corpus: Corpus) -> None:
    """Moves one box and adds another, in each of the first images."""
    curated = curated_set(corpus)
    for row in range(5):
        boxes = [box.named for box in curated.boxes(row) or ()]
        moved = [box.model_copy(update={"xyxy": tuple(0.9 * edge for edge in box.xyxy)}) for box in boxes[:1]]
        wanted = [*moved, *boxes[1:], NamedBox(label="pallet", xyxy=(0.1, 0.2, 0.3, 0.5))]
        curated.decide(lambda row=row, wanted=wanted: replace_boxes(curated, row, wanted))


def boxes_in(corpus: Corpus) -> Boxes:
    curated, found = curated_set(corpus), defaultdict(list)
    for row, key in enumerate(corpus.entries.keys):
        for box in curated.boxes(row) or ():
            found[Path(key).stem, box.label].append(np.multiply(box.xyxy, curated.size_wh(row) * 2))
    return found


def compare(ours: Boxes, theirs: Boxes) -> str:
    if {key: len(boxes) for key, boxes in ours.items()} != {key: len(boxes) for key, boxes in theirs.items()}:
        return f"DIFFERENT: {sum(map(len, theirs.values()))} boxes for {sum(map(len, ours.values()))}"
    apart = (np.abs(np.array(ours[key])[:, None] - theirs[key]).max(axis=2) for key in ours)
    worst = max(gaps[linear_sum_assignment(gaps)].max() for gaps in apart)
    return f"all {sum(map(len, ours.values()))}, within {worst:.2f} px"


def main() -> None:
    print("| Set | Exported as | Tool | Its boxes | What it writes, read by edgewatch |\n|---|---|---|---|---|")
    with TemporaryDirectory() as scratch, fiftyone_database() as environment:
        settings = Settings(data_dir=Path(scratch, "data"))
        for name in ("coco-50", "forklifts"):
            edit(corpus := open_corpus(needs.footage(name), settings=settings))
            ours = boxes_in(corpus)
            for form in ("coco", "yolo"):
                export_set(corpus, folder := Path(scratch, f"{name}-{form}"), form)
                for tool in ["pycocotools"] * (form == "coco") + ["datumaro", "fiftyone"]:
                    (out := Path(f"{folder}-{tool}")).mkdir()
                    read = run_peer(f"{tool}_boxes", environment, folder=str(folder), form=form, out=str(out))
                    theirs = defaultdict(list)
                    for (stem, label), (x, y, width, height) in zip(read["names"], read["xywh"], strict=True):
                        theirs[stem, label].append([x, y, x + width, y + height])
                    back = [
                        f"{written.name}: {compare(ours, boxes_in(open_corpus(written, settings=settings)))}"
                        for written in sorted(out.iterdir())
                    ]
                    print(f"| {name} | {form} | {tool} | {compare(ours, theirs)} | {'; '.join(back)} |", flush=True)


if __name__ == "__main__":
    main()
