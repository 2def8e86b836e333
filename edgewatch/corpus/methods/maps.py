"""Two-dimensional maps of a set. Each takes rows of length 1 and gives (rows, 2)."""

import warnings
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from edgewatch.core.types import Floats
from edgewatch.corpus.methods.neighbours import nearest_others, search
from edgewatch.errors import missing_extra

_TOO_FEW_TO_FOLD = 8


def pca_map(unit: Floats) -> Floats:
    centre = unit.mean(axis=0)
    sample = unit[np.random.default_rng(0).permutation(len(unit))[:20_000]] - centre
    if len(sample) < sample.shape[1]:
        axes = np.linalg.svd(sample, full_matrices=False)[2][:2].T
    else:
        axes = np.linalg.eigh(sample.T @ sample)[1][:, :-3:-1]
    return np.pad(unit @ axes - centre @ axes, [(0, 0), (0, 2 - axes.shape[1])])


def tsne_map(unit: Floats) -> Floats:
    from sklearn.manifold import TSNE

    def lay_out(points: Floats) -> Floats:
        return TSNE(perplexity=min(30, (len(points) - 1) / 3), max_iter=600, random_state=0).fit_transform(points)

    return _by_landmarks(unit, lay_out, 5000)


def umap_map(unit: Floats) -> Floats:
    if not find_spec("umap"):
        raise missing_extra("UMAP", "umap")

    def lay_out(points: Floats) -> Floats:
        with warnings.catch_warnings():
            # It warns of optional parts that we do not use.
            warnings.simplefilter("ignore")
            umap = import_module("umap")
            found = nearest_others(points, 14)
            rows = np.column_stack([np.arange(len(points)), found.rows])
            graph = rows, np.pad(found.distances, [(0, 0), (1, 0)])
            model = umap.UMAP(rows.shape[1], metric="cosine", precomputed_knn=graph, init="pca", random_state=0)
            return model.fit_transform(points)

    return _by_landmarks(unit, lay_out, 20_000)


MAPS = {"umap": umap_map, "tsne": tsne_map, "pca": pca_map}


def default_map() -> str:
    return "umap" if find_spec("umap") else "tsne"


def _by_landmarks(unit: Floats, lay_out: Callable[[Floats], Floats], most: int) -> Floats:
    """Lays out at most `most` rows and puts each other row among its nearest of them, so time grows linearly."""
    if len(unit) < _TOO_FEW_TO_FOLD or unit.shape[1] < 2 or not np.ptp(unit, axis=0).any():
        return pca_map(unit)
    order = np.random.default_rng(0).permutation(len(unit))
    landmarks, others = order[:most], order[most:]
    places = np.empty((len(unit), 2), np.float32)
    places[landmarks] = lay_out(unit[landmarks])
    if len(others):
        found = search(unit[others], unit[landmarks], 5)
        near = places[landmarks][found.rows]
        # A neighbour that the map put elsewhere would drag the row into the empty space between.
        strayed = np.linalg.norm(near - near[:, :1], axis=2) > 0.03 * np.ptp(places[landmarks], axis=0).max()
        weights = np.where(strayed, 0, 1 / (found.distances + 1e-6) ** 2)
        places[others] = np.einsum("rk,rkd->rd", weights / weights.sum(axis=1, keepdims=True), near)
    return places
