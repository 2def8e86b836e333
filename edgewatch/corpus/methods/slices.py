"""The parts of a set where a model does worst."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from edgewatch.core.geometry import iou
from edgewatch.core.types import Detections, Floats
from edgewatch.datasets.arrays import Rows, top_rows

_HIGH_LOSS_SHARE = 0.1
_MOST_ROWS = 5000


def discover_slices(vectors: Floats, loss: Floats, most: int = 8) -> list[Rows]:
    """Clusters of the tenth of rows with the highest loss: the costliest cluster first, and its worst rows first."""
    rows = top_rows(loss, min(_MOST_ROWS, max(8, round(_HIGH_LOSS_SHARE * np.count_nonzero(~np.isnan(loss))))))
    rows = rows[loss[rows] > 0]
    points = vectors[rows]
    counts = range(2, min(most, len(np.unique(points, axis=0)) // 3) + 1)
    if not counts:
        return [rows] if len(rows) else []
    attempts = (KMeans(count, n_init=2, random_state=0).fit_predict(points) for count in counts)
    cluster = max(attempts, key=lambda found: silhouette_score(points, found))
    return sorted((rows[cluster == number] for number in np.unique(cluster)), key=lambda part: -loss[part].sum())


def box_agreement(labels: Sequence[Detections], predictions: Sequence[Detections], threshold: float = 0.5) -> Floats:
    """Each image's F1, counting predictions from `threshold` up that match a label's class at an IoU of 0.5."""
    scores = np.ones(len(labels))
    for row, (truth, guess) in enumerate(zip(labels, predictions, strict=True)):
        sure = guess[guess.confidence >= threshold]
        if boxes := len(truth) + len(sure):
            same_class = np.array(truth.labels, str)[:, None] == np.array(sure.labels, str)
            fits = (iou(truth.xyxy, sure.xyxy) >= 0.5) & same_class
            scores[row] = 2 * fits[linear_sum_assignment(fits, maximize=True)].sum() / boxes
    return scores
