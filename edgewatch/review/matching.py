"""Which found boxes are which checked boxes."""

import numpy as np
from numpy.typing import NDArray

from edgewatch.core.geometry import iou
from edgewatch.core.types import Detections


def match(found: Detections, truth: Detections, min_iou: float = 0.5) -> NDArray[np.intp]:
    """For each found box, the true box of its class that it claims, or -1. The most confident chooses first."""
    overlap = iou(found.xyxy, truth.xyxy) * (np.array(found.labels, str)[:, None] == np.array(truth.labels, str))
    claims = np.full(len(found), -1, np.intp)
    for row in np.argsort(-found.confidence, kind="stable").tolist() if len(truth) else ():
        if overlap[row, best := overlap[row].argmax()] >= min_iou:
            claims[row], overlap[:, best] = best, 0
    return claims
