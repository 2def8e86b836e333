"""A place on a 2-D map for each sample."""

from pathlib import Path

from edgewatch.corpus.corpus import Corpus
from edgewatch.corpus.inputs.annotations import read_coordinates
from edgewatch.corpus.methods.maps import MAPS, default_map
from edgewatch.corpus.table import Table
from edgewatch.errors import EdgewatchError


def make_map(corpus: Corpus, method: str | None = None, *, coordinates: Path | str | None = None) -> Table:
    """`umap` (the default where it is installed), `tsne`, `pca`, or a .csv or .npy file of `coordinates`."""
    if method and (coordinates or method not in MAPS):
        raise EdgewatchError(f"Choose one of the methods {', '.join(MAPS)}, or else give coordinates.")
    if coordinates:
        places = read_coordinates(corpus.entries, Path(coordinates))
    else:
        places = MAPS[method or default_map()](corpus.vectors)
    corpus.keep({"map_x": places[:, 0], "map_y": places[:, 1]}, with_vectors=True)
    return corpus.with_keys(["map_x", "map_y"])
