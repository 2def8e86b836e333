"""Carrying a reference over to the view of a camera that has moved."""

from collections.abc import Sequence

import cv2
import numpy as np

from edgewatch.analysis.health.movement import Move
from edgewatch.analysis.motion.usual import X, Y
from edgewatch.analysis.novelty.state import NoveltyState
from edgewatch.core.geometry import Outline
from edgewatch.core.pictures import fit_within, resize
from edgewatch.core.types import Box, Pixels

_FILLING_SIDE = 240


def move_boxes(state: NoveltyState, move: Move, crop: Box) -> None:
    corner, size = np.array(crop[:2]), np.subtract(crop[2:], crop[:2])
    centres = (move.points(corner + size * state.movers[:, [X, Y]]) - corner) / size
    state.movers[:, [X, Y]] = centres
    state.movers = state.movers[((centres >= 0) & (centres < 1)).all(axis=1)]
    for event in state.motion_events:
        event.path = move.box(event.path)
    for entry in state.entries:
        entry.kept_out = list(map(move.box, entry.kept_out))
    for thing in state.things:
        thing.boxes = list(map(move.box, thing.boxes))
        for memory in thing.memories:
            memory.boxes, memory.others = list(map(move.box, memory.boxes)), list(map(move.box, memory.others))
            memory.core = move.box(memory.core)


def moved_image(image: Pixels, move: Move, overlays: Sequence[Outline]) -> Pixels:
    """What was never in view is mirrored from beside it. `overlays`, such as a clock, stay where they are."""
    size_wh = image.shape[1], image.shape[0]
    fixed, scene = np.zeros(image.shape[:2], np.uint8), image
    for outline in overlays:
        cv2.fillPoly(fixed, [np.rint(np.multiply(outline, size_wh)).astype(np.int32)], (255,))
    if fixed.any():
        small = fit_within(size_wh, _FILLING_SIDE)
        filled = np.asarray(cv2.inpaint(resize(image, small), resize(fixed, small), 2, cv2.INPAINT_TELEA), np.uint8)
        scene = np.where(fixed[..., None], resize(filled, size_wh), image)
    matrix = np.array(move.matrix) * np.array(size_wh)[:, None] / [*size_wh, 1]
    warped = cv2.warpAffine(scene, matrix, size_wh, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    return np.where(fixed[..., None], image, np.asarray(warped, np.uint8))
