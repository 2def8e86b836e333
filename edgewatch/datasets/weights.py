"""Training weights that keep common groups from drowning rare ones."""

import numpy as np
from numpy.typing import ArrayLike

from edgewatch.core.types import Floats


def thin_group_weights(groups: ArrayLike, limit: float = 4.0) -> Floats:
    """One weight a row, with mean 1, given each row's group (a class, a light, a camera).

    Groups get equal say, except that no row counts more than `limit` times a row of the largest group:
    otherwise one wrong label in a tiny group would steer the model.
    """
    _, group_of_row, sizes = np.unique(np.asarray(groups), return_inverse=True, return_counts=True)
    if not len(sizes):
        return np.empty(0, np.float32)
    weights = np.minimum(sizes.max() / sizes, limit)[group_of_row]
    return (weights / weights.mean()).astype(np.float32)
