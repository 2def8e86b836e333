"""The samples most like an image, a region of one, or a phrase."""

from pathlib import Path

import numpy as np

from edgewatch.core.geometry import as_boxes, box_areas, to_fractions
from edgewatch.core.types import Box, Floats, Picture
from edgewatch.corpus.corpus import Corpus
from edgewatch.corpus.embedding.clip import ClipEncoders
from edgewatch.corpus.embedding.encoder import embed_in_blocks
from edgewatch.corpus.embedding.networks import WINDOWS
from edgewatch.corpus.jobs.judging import spread
from edgewatch.corpus.table import Table
from edgewatch.datasets.arrays import top_rows, unit_rows
from edgewatch.errors import EdgewatchError
from edgewatch.inference.text_image import SIGLIP
from edgewatch.sources.images import read_image
from edgewatch.storage.vectors.index import ArrayIndex


def search_image(corpus: Corpus, image: Path | str | int, count: int = 20) -> Table:
    """`image` is a file, or the number of a row."""
    if isinstance(image, int):
        return _best(corpus, corpus.vectors, corpus.vectors[_checked_row(corpus, image)], count)
    corpus.need_pictures("Searching by image")
    query = unit_rows(corpus.encoder.encode([corpus.encoder.prepare(_query(corpus, image, corpus.encoder.side))]))[0]
    return _best(corpus, corpus.vectors, query, count)


def search_region(corpus: Corpus, image: Path | str | int, xyxy: Box, count: int = 20) -> Table:
    """Finds what lies in `xyxy` (pixels of `image`) anywhere in each sample, and says in which part."""
    corpus.need_pictures("Searching by region")
    picture = _query(corpus, image, corpus.network.windows().side)
    box = to_fractions(xyxy, picture.size_wh).clip(0, 1)
    if not box_areas(box)[0] > 0:
        width, height = picture.size_wh
        raise EdgewatchError(f"The region must be left, top, right, bottom in pixels of the {width}x{height} image.")
    query = corpus.network.region(picture, tuple(box[0]))
    blocks = embed_in_blocks(
        corpus.entries, range(len(corpus)), corpus.network.windows(), corpus.cache, corpus.progress
    )
    likeness = np.concatenate([block.reshape(len(block), len(WINDOWS), -1) @ query for block in blocks])
    corpus.keep({"similarity": likeness.max(axis=1).clip(-1, 1)})
    table = corpus.with_keys(["similarity"]).take(rows := top_rows(likeness.max(axis=1), count))
    edges = as_boxes(WINDOWS)[likeness[rows].argmax(axis=1)] * np.tile(corpus.entries.sizes_wh, 2)[rows]
    return Table(table.columns | dict(zip(("x1", "y1", "x2", "y2"), edges.round().astype(int).T, strict=True)))


def search_text(
    corpus: Corpus, text: str, count: int = 20, clip: str | None = None, field: str = "similarity"
) -> Table:
    """`clip` is a folder or a repository of the Hugging Face hub. Default: SigLIP. The scores are stored in `field`."""
    corpus.need_pictures("Text search")
    if not text.strip():
        raise EdgewatchError("The text to search for is empty.")
    model = ClipEncoders(clip or SIGLIP, corpus.settings.inference)
    query = model.text_vector(text)
    vectors = corpus.embed(range(len(corpus)), model.image_encoder())
    if vectors.shape[1] != len(query):
        raise EdgewatchError(f"The encoders of {clip} are no pair: {vectors.shape[1]} and {len(query)} dimensions.")
    return _best(corpus, vectors, query, count, field)


def _query(corpus: Corpus, image: Path | str | int, side: int) -> Picture:
    """Decoded as the set's own images are, so that a copy of one matches it exactly."""
    if isinstance(image, int):
        return corpus.picture(_checked_row(corpus, image))
    return read_image(Path(image).expanduser(), side)


def _checked_row(corpus: Corpus, row: int) -> int:
    if not 0 <= row < len(corpus):
        raise EdgewatchError(f"There is no row {row}. They count from 0 to {len(corpus) - 1}.")
    return row


def _best(corpus: Corpus, vectors: Floats, query: Floats, count: int, field: str = "similarity") -> Table:
    """Every row's similarity is stored, so that the map can be coloured by it."""
    rows, scores = ArrayIndex(vectors).search(query, len(corpus))
    corpus.keep({field: spread(corpus, rows, scores.clip(-1, 1))})
    return corpus.with_keys([field]).take(rows[:count])
