"""Running an encoder over the rows of a corpus, through the cache."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np

from edgewatch.config import InferenceSettings
from edgewatch.core.cluster import spread
from edgewatch.core.types import Floats, Picture, Pixels
from edgewatch.corpus.cache import Cache, digest
from edgewatch.corpus.inputs.entries import Entries, Progress, read_file, read_picture
from edgewatch.datasets.arrays import unit_rows
from edgewatch.errors import EdgewatchError

if TYPE_CHECKING:
    from edgewatch.storage.media.pictures import Pictures

Change = Callable[[Pixels, np.random.Generator], Pixels]

_BATCH = 8


@dataclass(frozen=True)
class Encoder:
    """A way to turn pictures into vectors, with the key under which the cache keeps them."""

    key: str
    """Differs whenever the vectors would. Raise the number in it when the code that makes them changes."""
    prepare: Callable[[Picture], Pixels]
    encode: Callable[[Sequence[Pixels]], Floats]
    """Prepared images of one size to (images, dims). Several threads call it at once."""
    stored_as: type[np.floating[Any]] = np.float32
    settings: InferenceSettings = field(default_factory=InferenceSettings)
    """They say whether it runs here or on a cluster."""
    side: int = 640
    """The longer side that `prepare` usually asks for."""

    def changed(self, name: str, change: Change) -> "Encoder":
        """The encoder of transformed copies. One image and `name` always get the same random numbers."""

        def prepare(picture: Picture) -> Pixels:
            image = self.prepare(picture)
            return change(image, np.random.default_rng(int(digest(name, image.tobytes()), 16)))

        return replace(self, key=f"{self.key} {name}", prepare=prepare)


def on_one_thread(settings: InferenceSettings) -> InferenceSettings:
    """For an encoder's model, since the threads go to running several batches at once."""
    return settings.model_copy(update={"threads": 1})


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
    pairs = list(places.items())
    batches = [dict(pairs[start : start + _BATCH]) for start in range(0, len(pairs), _BATCH)]
    if not encoder.settings.ray_address:
        yield from _compute_here(encoder, batches, entries.files, cache)
        return
    # The pictures are sent, so the workers need neither the files nor the store.
    jobs = ((encoder, batch, {p: read_file(p, entries.files) for p in batch.values()}) for batch in batches)
    for vectors in spread(encoder.settings, _encode_sent, jobs, repeatable=True):
        cache.put(encoder.key, vectors.items())
        yield from vectors


def _compute_here(
    encoder: Encoder, batches: list[dict[str, str]], files: "Pictures | None", cache: Cache
) -> Iterator[str]:
    """A batch to a thread keeps the cores busier than several threads on one image do."""
    from edgewatch.inference.sessions import default_threads

    writing = Lock()

    def compute(batch: dict[str, str]) -> list[str]:
        vectors = _encode(encoder, batch, (read_picture(place, files, encoder.side) for place in batch.values()))
        # Stored by its own thread, so that it is kept even if an earlier batch fails or is interrupted.
        with writing:
            cache.put(encoder.key, vectors.items())
        return list(vectors)

    with ThreadPoolExecutor(encoder.settings.threads or default_threads()) as pool:
        for keys in pool.map(compute, batches):
            yield from keys


def _encode_sent(encoder: Encoder, batch: dict[str, str], contents: dict[str, bytes]) -> dict[str, bytes]:
    from edgewatch.sources.images import picture_from_bytes

    return _encode(encoder, batch, (picture_from_bytes(contents[p], p, encoder.side) for p in batch.values()))


def _encode(encoder: Encoder, places: dict[str, str], pictures: Iterable[Picture]) -> dict[str, bytes]:
    by_shape: dict[tuple[int, ...], dict[str, Pixels]] = defaultdict(dict)
    for key, image in zip(places, map(encoder.prepare, pictures), strict=True):
        by_shape[image.shape][key] = image
    encoded: dict[str, bytes] = {}
    for alike in by_shape.values():
        vectors = encoder.encode(list(alike.values())).astype(encoder.stored_as)
        if not np.isfinite(vectors).all():
            raise EdgewatchError(f"The embedder gave NaN or infinity, near {places[next(iter(alike))]}.")
        encoded |= zip(alike, map(np.ndarray.tobytes, vectors), strict=True)
    return encoded
