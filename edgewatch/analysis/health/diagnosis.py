"""Naming what is wrong with one picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from edgewatch.analysis.health.look import Look, Usual
from edgewatch.analysis.health.movement import Move, find_move
from edgewatch.analysis.novelty.cells import Mask
from edgewatch.core.types import Reason

BLACK = 32
"""The grey level below which a picture's brightest cells make it a dark one."""

_FEWEST_LANDMARKS = 8
_RECOGNISED, _REST_RECOGNISED, _WELL_RECOGNISED = 0.15, 0.4, 0.5
"""Shares of the landmarks."""
_TRACE, _SAME_SHAPES = 0.12, 0.6
_FEATURELESS = 0.3
"""A share of a cell's usual fine detail."""
_NOISE, _SAME_LEVELS = 1.5, 8
_HIDDEN_LANDMARKS, _HIDDEN_FRAME = 0.2, 0.18
_SOFTER, _SOFT_LANDMARKS = 0.62, 0.45
_WHITER = 1.3
_RELUCTANCE = 0.75
"""Applied to the bar of a fault that is already suspected, so that one near its bar does not come and go."""


@dataclass(frozen=True)
class Diagnosis:
    fault: Reason | None = None
    sure: bool = True
    """False if the picture shows no fault, but does not show the usual view either."""
    hidden: float | None = None
    """For `covered`: the share of the frame."""
    move: Move | None = None
    """For `moved`, unless nothing of the old view is left."""


HEALTHY, UNSURE = Diagnosis(), Diagnosis(sure=False)


def highlight(brightness: np.typing.ArrayLike) -> float:
    """The level of the brightest cells, short of the few that a caption may fill."""
    levels = np.sort(brightness, axis=None)
    return float(levels[int(0.95 * len(levels))])


def is_blank(look: Look, watched: Mask) -> bool:
    return highlight(look.coarse[watched]) < _NOISE


def diagnose(look: Look, usual: Usual, aspect: float, suspected: Reason | None = None) -> Diagnosis:
    landmarks = usual.landmarks
    if landmarks.sum() < _FEWEST_LANDMARKS:
        return UNSURE
    matches = usual.matches(look)
    recognised = matches[landmarks].mean()
    soft = _soft_cells(look, usual, _RELUCTANCE if suspected is Reason.BLURRED else 1)
    is_soft = soft[landmarks].mean() >= _SOFT_LANDMARKS
    is_black = highlight(look.brightness[usual.watched]) < BLACK
    if move := find_move(look, usual, aspect):
        return Diagnosis(Reason.MOVED, move=move)
    if recognised < _RECOGNISED and (is_black or usual.trace(look, landmarks) < _TRACE):
        return _unrecognised(look, usual, soft, is_black=is_black)
    if is_black:
        # The lights are off, but the scene is there. That is for novelty to judge.
        return HEALTHY if recognised >= _WELL_RECOGNISED else UNSURE
    if hidden := _hidden_share(look, usual, matches, _RELUCTANCE if suspected is Reason.COVERED else 1):
        return Diagnosis(Reason.COVERED, hidden=hidden)
    if is_soft:
        return Diagnosis(Reason.BLURRED)
    return HEALTHY if recognised >= _WELL_RECOGNISED else UNSURE


def resembles(look: Look, other: Look, watched: Mask, aspect: float) -> bool:
    """Whether it is healthy by that one picture, even one with nothing to be seen in it."""
    usual = Usual([other], watched)
    if usual.landmarks.sum() < _FEWEST_LANDMARKS:
        return bool(np.abs(look.brightness - other.brightness)[watched].mean() < _SAME_LEVELS)
    return diagnose(look, usual, aspect) == HEALTHY


def _soft_cells(look: Look, usual: Usual, bar: float) -> Mask:
    """Defocus takes the finest detail first. Dirt takes all detail, but unlike fog it leaves the large shapes."""
    detail, shapes = usual.contrast_kept(look)
    softer = _SOFTER / bar**0.5
    soft = (look.sharpness < softer * usual.sharpness) | (detail < softer * shapes.clip(max=1))
    # Snow is both whiter and plainer than the ground it hides. A lit web is whiter and bolder.
    snowy = (look.brightness > _WHITER * usual.brightness + _SAME_LEVELS) & (look.coarse < _WHITER * usual.coarse)
    return np.asarray(soft & ~snowy)


def _featureless(look: Look, usual: Usual) -> Mask:
    return look.fine < np.clip(_FEATURELESS * usual.fine, _NOISE / 2, _NOISE)


def _unrecognised(look: Look, usual: Usual, soft: Mask, *, is_black: bool) -> Diagnosis:
    if is_black:
        return Diagnosis(Reason.DARK)
    if (soft | (look.fine < np.maximum(_FEATURELESS * usual.fine, _NOISE)))[usual.landmarks].mean() < 0.7:
        return Diagnosis(Reason.MOVED)
    if usual.likeness(look, usual.landmarks) > _SAME_SHAPES and soft[usual.landmarks].mean() >= _SOFT_LANDMARKS:
        return Diagnosis(Reason.BLURRED)
    return Diagnosis(Reason.COVERED, hidden=1.0)


def _hidden_share(look: Look, usual: Usual, matches: Mask, bar: float) -> float | None:
    """What is on the lens is out of focus, comes in from the frame's edge, and leaves no trace of what it hides.

    A lorry has detail of its own. Snow leaves posts and kerbs standing, and fog and shadow leave traces.
    """
    count, labels = cv2.connectedComponents(_featureless(look, usual).astype(np.uint8), connectivity=4)
    for patch in (labels == label for label in range(1, count)):
        hidden = patch & usual.landmarks
        sides = sum(bool(side.any()) for side in (patch[0], patch[-1], patch[:, 0], patch[:, -1]))
        if sides < 2 or patch.mean() < bar * _HIDDEN_FRAME:
            continue
        if hidden.sum() < bar * max(_HIDDEN_LANDMARKS * usual.landmarks.sum(), _FEWEST_LANDMARKS):
            continue
        rest = usual.landmarks & ~patch
        if rest.sum() >= _FEWEST_LANDMARKS and matches[rest].mean() < bar * _REST_RECOGNISED:
            continue
        if _is_plain_background(look, usual, patch & usual.watched & ~usual.landmarks, hidden):
            continue
        showing_through = (matches & usual.landmarks & _hull(hidden)).sum() / hidden.sum()
        if showing_through < 0.15 / bar and usual.trace(look, hidden) < _TRACE / bar:
            return round(float(patch.mean()), 2) if usual.likeness(look, hidden) < _SAME_SHAPES else None
    return None


def _is_plain_background(look: Look, usual: Usual, plain: Mask, hidden: Mask) -> bool:
    """Whether the patch is mostly a wall or a floor that looks as ever, and has only lost what stood before it."""
    if plain.sum() < hidden.sum():
        return False
    ratios = (look.brightness[plain] + _SAME_LEVELS) / (usual.brightness[plain] + _SAME_LEVELS)
    exposure = np.median((look.brightness + _SAME_LEVELS) / (usual.brightness + _SAME_LEVELS))
    return bool(np.quantile(np.abs(ratios / exposure - 1), 0.75) < 0.08)


def _hull(cells: Mask) -> Mask:
    hull = np.zeros(cells.shape, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(np.argwhere(cells)[:, ::-1].astype(np.int32)), (1,))
    return hull > 0
