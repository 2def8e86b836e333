"""A taught model under another crop than it was trained on, until the camera is retrained."""

import itertools
import math

import cv2
import numpy as np

from edgewatch.config import InferenceSettings
from edgewatch.core.geometry import centres, from_crop
from edgewatch.core.pictures import ArrayPicture, cropped
from edgewatch.core.types import Box, Detections, Picture
from edgewatch.inference.cards import DetectorCard
from edgewatch.inference.detector import SharedPass, TaughtDetector

_STEP = 0.8
"""Of a window, so that a thing on one's edge is whole in the next."""
_GREY = (114, 114, 114)


class RecroppedDetector(TaughtDetector):
    """A taught model that looks through windows the size of its old crop, since it knows things at one scale."""

    def __init__(self, name: str, graph: bytes, card: DetectorCard, settings: InferenceSettings, old: Box, new: Box):
        assert card.teaching
        super().__init__(name, graph, card, card.teaching, settings)
        self._window = [(old[axis + 2] - old[axis]) / (new[axis + 2] - new[axis]) for axis in (0, 1)]

    def detect(self, picture: Picture, shared: SharedPass | None = None) -> Detections:
        window, (width, height) = self._window, self.input_size(picture.size_wh)
        starts = [
            np.linspace(0, max(0, 1 - side), 1 + max(0, math.ceil((1 - side) / (_STEP * side)))) for side in window
        ]
        corners = np.array(list(itertools.product(*starts)))
        xyxy, scores = [], []
        for index, (x, y) in enumerate(corners.tolist()):
            seen_wh = max(1, round(width / max(1, window[0]))), max(1, round(height / max(1, window[1])))
            part = cropped(picture, (x, y, min(1, x + window[0]), min(1, y + window[1]))).bgr(seen_wh)
            image = cv2.copyMakeBorder(
                part, 0, height - seen_wh[1], 0, width - seen_wh[0], cv2.BORDER_CONSTANT, value=_GREY
            )
            found = super().detect(ArrayPicture(np.asarray(image, np.uint8)))
            boxes = from_crop(found.xyxy, (x, y, x + window[0], y + window[1]))
            # Each box is taken from the window whose middle is nearest.
            nearest = np.linalg.norm(centres(boxes)[:, None] - corners - np.divide(window, 2), axis=2).argmin(axis=1)
            kept = (nearest == index) & (centres(boxes) < 1).all(axis=1)
            xyxy.append(boxes[kept].clip(0, 1))
            scores.append(found.scores[kept])
        joined = Detections(np.vstack(xyxy), np.vstack(scores), self.classes)
        return joined[np.argsort(-joined.confidence)]
