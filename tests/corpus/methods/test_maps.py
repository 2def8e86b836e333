import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial import KDTree

from edgewatch.corpus.methods import maps
from tests.support.corpus import clusters
from tests.support.needs import ROOT


def keeps_clusters(places, classes):
    return (classes[KDTree(places).query(places, 2)[1][:, 1]] == classes).mean() > 0.97


@pytest.mark.parametrize("method", maps.MAPS)
@pytest.mark.parametrize("unit", [np.ones((1, 1)), np.eye(2), np.ones((30, 4)) / 2])
def test_sets_too_small_or_too_alike_still_get_places(method, unit):
    places = maps.MAPS[method](unit.astype(np.float32))
    assert places.shape == (len(unit), 2)
    assert np.isfinite(places).all()


@pytest.mark.parametrize("method", ["pca", "tsne"])
def test_clusters_stay_apart(method):
    unit, classes = clusters(90, spread=0.1)
    assert keeps_clusters(maps.MAPS[method](unit), classes)


def test_umap_keeps_clusters_apart(tmp_path):
    unit, classes = clusters(24, spread=0.05)
    np.save(file := tmp_path / "unit.npy", unit)
    script = (
        f"import numpy, {maps.__name__} as maps; numpy.save({str(file)!r}, maps.umap_map(numpy.load({str(file)!r})))"
    )
    # Compiling UMAP takes far longer than interpreting it for so few rows.
    subprocess.run([sys.executable, "-c", script], check=True, cwd=ROOT, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert maps.default_map() == "umap"
    assert keeps_clusters(np.load(file), classes)


def test_rows_past_the_landmarks_land_in_their_own_cluster():
    unit, classes = clusters(900, spread=0.1)
    places = maps._by_landmarks(unit, maps.pca_map, 100)
    assert keeps_clusters(places, classes)
    assert len(np.unique(places, axis=0)) > 300
