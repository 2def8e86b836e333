"""An open set: its rows, their vectors, and the fields worked out so far."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from edgewatch.config import Settings
from edgewatch.core.types import Floats, Picture
from edgewatch.corpus.cache import Cache, digest
from edgewatch.corpus.embedding.encoder import Encoder, embed
from edgewatch.corpus.inputs.entries import Boxes, Entries, Progress, box_table, no_progress, read_picture
from edgewatch.corpus.methods.graph import NeighbourGraph, build_graph
from edgewatch.corpus.stored import DetectorChoice, Manifest, Origin, SetFolder, StoredSet
from edgewatch.corpus.table import Column, Table, sample_names
from edgewatch.datasets.arrays import Rows
from edgewatch.errors import EdgewatchError

if TYPE_CHECKING:
    from edgewatch.corpus.embedding.networks import Network

DEFAULT_EMBEDDER = "dinov2-small"
BASELINES = ("hog", "fourier", "bovw")


class Corpus:
    """An open set, made by `open_corpus` or `corpus_of`. Nothing is embedded until a job needs it."""

    def __init__(
        self,
        entries: Entries,
        settings: Settings,
        folder: SetFolder | None = None,
        embedder: str = DEFAULT_EMBEDDER,
        progress: Progress = no_progress,
    ) -> None:
        self.entries, self.settings, self.folder = entries, settings, folder
        self.embedder, self.progress = embedder, progress
        self.cache = Cache(settings.data_dir)
        self.table = Table(entries.columns)
        self.origin = Origin(embedder=embedder)
        self._judged: set[str] = set()

    def __len__(self) -> int:
        return len(self.entries)

    @cached_property
    def vectors(self) -> Floats:
        """(rows, dims), each of length 1."""
        return self.embed(range(len(self)), self.encoder) if self.entries.vectors is None else self.entries.vectors

    @cached_property
    def graph(self) -> NeighbourGraph:
        return build_graph(self.vectors)

    @cached_property
    def encoder(self) -> Encoder:
        if self.embedder not in BASELINES:
            return self.network.whole_images()
        from edgewatch.corpus.embedding.baselines import baseline_encoder

        # Too cheap to be worth sending the pictures to a cluster.
        here = self.settings.inference.model_copy(update={"ray_address": None})
        return replace(baseline_encoder(self.embedder, self.entries, self.cache), settings=here)

    @cached_property
    def network(self) -> Network:
        if self.embedder in BASELINES:
            raise EdgewatchError(
                f"This needs an ONNX embedder, such as {DEFAULT_EMBEDDER}; {self.embedder} is not one."
            )
        from edgewatch.corpus.embedding.networks import Network

        return Network(self.settings.inference, self.embedder)

    def embed(self, rows: Sequence[int], encoder: Encoder, *, quietly: bool = False) -> Floats:
        return embed(self.entries, rows, encoder, self.cache, no_progress if quietly else self.progress)

    def detect_each(
        self, rows: Sequence[int], models: Sequence[str], step: str, detect: Callable[[Picture], bytes]
    ) -> list[bytes]:
        """A detector's answer for each row, cached under `models` and their settings so that a stopped job resumes."""
        settings = self.settings.inference.model_dump_json(include={"full_precision", "detector_size"})
        kind, keys = f"detections {digest(settings, *models)}", [self.entries.digests[row] for row in rows]
        known = self.cache.get(kind, keys)
        missing = {key: row for key, row in zip(keys, rows, strict=True) if key not in known}
        for key, row in self.progress(missing.items(), step, len(missing)) if missing else ():
            known[key] = detect(self.picture(row))
            self.cache.put(kind, [(key, known[key])])
        return [known[key] for key in keys]

    def picture(self, row: int) -> Picture:
        return read_picture(self.entries.pictures[row], self.entries.files)

    def need_pictures(self, job: str) -> None:
        if not self.entries.pictures:
            raise EdgewatchError(f"{job} needs images, and {self.entries.name} holds only embeddings.")

    def names_of(self, rows: Rows) -> Column:
        """What to call rows in another row's field. -1 is no row."""
        names = sample_names(self.table, self.entries.key_fields, rows)
        return np.where(rows >= 0, names, "" if self.entries.pictures else -1)

    def with_keys(self, fields: Iterable[str]) -> Table:
        return self.table.pick([*self.entries.key_fields, *fields])

    def keep(
        self,
        fields: Mapping[str, Column],
        *,
        judged: bool = False,
        suspects: Table | None = None,
        with_vectors: bool = False,
    ) -> StoredSet:
        """Adds fields and stores them. `judged` ones lapse when the labels or the predictions change."""
        self.table.columns |= fields
        self._judged.update(fields if judged else ())
        if suspects is not None:
            self._tables["suspects"] = suspects
            self._judged.add("suspects")
        entries = self.entries
        manifest = Manifest(
            name=entries.name,
            rows=len(self),
            key_fields=entries.key_fields,
            content=entries.content,
            answers=self.answers,
            judged=sorted(self._judged),
            origin=self.origin,
            classes=list(entries.box_classes),
            passed_over=entries.passed_over,
        )
        own = StoredSet(manifest, self.table, entries.pictures, self._tables)
        return self.folder.save(own, self.vectors if with_vectors else None) if self.folder else own

    def restore(self) -> StoredSet:
        """Adds the stored fields that still hold, and gives the set as it is now stored."""
        stored = self.keep({})
        self.table.columns = stored.table.columns | self.table.columns
        return stored

    def set_predictions(self, boxes: Boxes, detector: DetectorChoice) -> None:
        """Takes a detector's boxes in place of any earlier predictions."""
        self.entries.predicted_boxes, self.entries.class_scores = boxes, None
        self.origin = self.origin.model_copy(update={"detector": detector, "predictions": None})
        self.table = Table({name: column for name, column in self.table.columns.items() if name not in self._judged})
        self._judged.clear()
        for name in ("answers", "_tables"):
            self.__dict__.pop(name, None)

    def has_judged(self, field: str) -> bool:
        """Whether a job has worked it out, as opposed to a label file having a column of that name."""
        return field in self._judged

    @cached_property
    def _tables(self) -> dict[str, Table]:
        boxes = {"labels": self.entries.boxes, "predictions": self.entries.predicted_boxes}
        tables = {name: box_table(found) for name, found in boxes.items() if found is not None}
        if (labels := self.entries.boxes) is not None:
            tables["boxed"] = Table({"boxed": np.array([found is not None for found in labels], np.int32)})
        return tables | {"samples": self.entries.identities()}

    @cached_property
    def answers(self) -> dict[str, str]:
        """Digests of the labels and the predictions."""
        entries, scores = self.entries, self.entries.class_scores
        parts = {
            "labels": [*entries.columns.get("label", ()), *_contents(entries.boxes)],
            "predictions": [*_contents(entries.predicted_boxes), *([scores.probabilities.tobytes()] if scores else [])],
        }
        return {kind: digest(*content) for kind, content in parts.items() if content}


def _contents(boxes: Boxes | None) -> list[bytes]:
    return [b"" if b is None else repr(b.classes).encode() + b.xyxy.tobytes() + b.scores.tobytes() for b in boxes or ()]
