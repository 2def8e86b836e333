"""Running an encoder over the rows of a corpus, through the cache."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from edgewatch.corpus.cache import Cache, digest
from edgewatch.corpus.inputs.entries import Entries, Progress, read_picture
from edgewatch.corpus.methods.arrays import unit_rows
from edgewatch.errors import EdgewatchError
from edgewatch.types import Floats, Picture, Pixels

Change = Callable[[Pixels, np.random.Generator], Pixels]

_BATCH = 16


@dataclass(frozen=True)
class Encoder:
    key: str
    """Differs whenever the vectors would. Raise the number in it when the code that makes them changes."""
    prepare: Callable[[Picture], Pixels]
    encode: Callable[[Sequence[Pixels]], Floats]
    """Prepared images of one size to (images, dims)."""
    stored_as: type[np.floating[Any]] = np.float32

    def changed(self, name: str, change: Change) -> "Encoder":
        """The encoder of transformed copies. One image and `name` always get the same random numbers."""

        def prepare(picture: Picture) -> Pixels:
            image = self.prepare(picture)
            return change(image, np.random.default_rng(int(digest(name, image.tobytes()), 16)))

        return replace(self, key=f"{self.key} {name}", prepare=prepare)


def embed(entries: Entries, rows: Sequence[int], encoder: Encoder, cache: Cache, progress: Progress) -> Floats:
    """(rows, dims), each of length 1."""
    return np.concatenate([unit_rows(block) for block in embed_in_blocks(entries, rows, encoder, cache, progress)])


def embed_in_blocks(
    entries: Entries, rows: Sequence[int], encoder: Encoder, cache: Cache, progress: Progress
) -> Iterator[Floats]:
    keys = [entries.digests[row] for row in rows]
    missing = cache.missing(encoder.key, keys)
    if places := {key: entries.pictures[row] for key, row in zip(keys, rows, strict=True) if key in missing}:
        for _ in progress(_compute(places, entries, encoder, cache), "Embedding", len(places)):
            pass
    for start in range(0, len(keys), 2000):
        stored = cache.get(encoder.key, some := keys[start : start + 2000])
        yield np.frombuffer(b"".join(stored[key] for key in some), encoder.stored_as).reshape(len(some), -1)


def _compute(places: dict[str, str], entries: Entries, encoder: Encoder, cache: Cache) -> Iterator[str]:
    keys = list(places)
    with ThreadPoolExecutor(4) as pool:
        for start in range(0, len(keys), _BATCH):
            batch = keys[start : start + _BATCH]
            by_shape: dict[tuple[int, ...], dict[str, Pixels]] = defaultdict(dict)
            images = pool.map(lambda key: encoder.prepare(read_picture(places[key], entries.files)), batch)
            for key, image in zip(batch, images, strict=True):
                by_shape[image.shape][key] = image
            encoded: list[tuple[str, bytes]] = []
            for alike in by_shape.values():
                vectors = encoder.encode(list(alike.values())).astype(encoder.stored_as)
                if not np.isfinite(vectors).all():
                    raise EdgewatchError(f"The embedder gave NaN or infinity, near {places[next(iter(alike))]}.")
                encoded += zip(alike, map(np.ndarray.tobytes, vectors), strict=True)
            cache.put(encoder.key, encoded)
            yield from batch
