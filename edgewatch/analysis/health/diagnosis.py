"""Naming what is wrong with one picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from edgewatch.analysis.health.look import Look, Usual
from edgewatch.analysis.health.movement import Move, find_move
from edgewatch.analysis.health.parameters import DIAGNOSIS
from edgewatch.analysis.novelty.cells import Mask
from edgewatch.core.types import Reason


@dataclass(frozen=True)
class Diagnosis:
    """A diagnosis is the fault that one picture shows, if any."""

    fault: Reason | None = None
    sure: bool = True
    """False if the picture shows no fault, but does not show the usual view either."""
    hidden: float | None = None
    """For `covered`: the share of the frame."""
    move: Move | None = None
    """For `moved`, unless nothing of the old view is left."""

    @property
    def shows_nothing_known(self) -> bool:
        """The camera may be pointing anywhere. One that is turned to the sky looks wholly covered."""
        return (self.fault is Reason.MOVED and self.move is None) or self.hidden == 1


HEALTHY, UNSURE = Diagnosis(), Diagnosis(sure=False)


def highlight(brightness: np.typing.ArrayLike) -> float:
    """The level of the brightest cells, short of the few that a caption may fill."""
    levels = np.sort(brightness, axis=None)
    return float(levels[int(DIAGNOSIS.highlight_quantile * len(levels))])


def is_blank(look: Look, watched: Mask) -> bool:
    return highlight(look.coarse[watched]) < DIAGNOSIS.noise_levels


def diagnose(look: Look, usual: Usual, aspect: float, suspected: Reason | None = None) -> Diagnosis:
    landmarks = usual.landmarks
    if landmarks.sum() < DIAGNOSIS.fewest_landmarks:
        return UNSURE
    matches = usual.matches(look)
    recognised = matches[landmarks].mean()
    soft = _soft_cells(look, usual, DIAGNOSIS.reluctance_ratio if suspected is Reason.BLURRED else 1)
    is_soft = soft[landmarks].mean() >= DIAGNOSIS.soft_share_of_landmarks
    is_black = highlight(look.brightness[usual.watched]) < DIAGNOSIS.black_level
    if move := find_move(look, usual, aspect):
        return Diagnosis(Reason.MOVED, move=move)
    if recognised < DIAGNOSIS.recognised_share and (
        is_black or usual.trace(look, landmarks) < DIAGNOSIS.trace_correlation
    ):
        return _unrecognised(look, usual, soft, is_black=is_black)
    if is_black:
        # The lights are off, but the scene is there. That is for novelty to judge.
        return HEALTHY if recognised >= DIAGNOSIS.well_recognised_share else UNSURE
    if hidden := _hidden_share(look, usual, matches, DIAGNOSIS.reluctance_ratio if suspected is Reason.COVERED else 1):
        return Diagnosis(Reason.COVERED, hidden=hidden)
    if is_soft:
        return Diagnosis(Reason.BLURRED)
    return HEALTHY if recognised >= DIAGNOSIS.well_recognised_share else UNSURE


def resembles(look: Look, other: Look, watched: Mask, aspect: float) -> bool:
    """Whether it is healthy by that one picture, even one with nothing to be seen in it."""
    usual = Usual([other], watched)
    if usual.landmarks.sum() < DIAGNOSIS.fewest_landmarks:
        return bool(np.abs(look.brightness - other.brightness)[watched].mean() < DIAGNOSIS.same_levels)
    return diagnose(look, usual, aspect) == HEALTHY


def _soft_cells(look: Look, usual: Usual, bar: float) -> Mask:
    """Defocus takes the finest detail first. Dirt takes all detail, but unlike fog it leaves the large shapes."""
    detail, shapes = usual.contrast_kept(look)
    softer = DIAGNOSIS.softer_ratio / bar**0.5
    soft = (look.sharpness < softer * usual.sharpness) | (detail < softer * shapes.clip(max=1))
    # Snow is both whiter and plainer than the ground it hides. A lit web is whiter and bolder.
    snowy = (look.brightness > DIAGNOSIS.whiter_ratio * usual.brightness + DIAGNOSIS.same_levels) & (
        look.coarse < DIAGNOSIS.whiter_ratio * usual.coarse
    )
    return np.asarray(soft & ~snowy)


def _featureless(look: Look, usual: Usual) -> Mask:
    return look.fine < np.clip(
        DIAGNOSIS.featureless_share_of_detail * usual.fine, DIAGNOSIS.noise_levels / 2, DIAGNOSIS.noise_levels
    )


def _unrecognised(look: Look, usual: Usual, soft: Mask, *, is_black: bool) -> Diagnosis:
    if is_black:
        return Diagnosis(Reason.DARK)
    plain = look.fine < np.maximum(DIAGNOSIS.featureless_share_of_detail * usual.fine, DIAGNOSIS.noise_levels)
    if (soft | plain)[usual.landmarks].mean() < DIAGNOSIS.featureless_share_of_landmarks:
        return Diagnosis(Reason.MOVED)
    if (
        usual.likeness(look, usual.landmarks) > DIAGNOSIS.same_shapes_correlation
        and soft[usual.landmarks].mean() >= DIAGNOSIS.soft_share_of_landmarks
    ):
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
        if sides < 2 or patch.mean() < bar * DIAGNOSIS.hidden_share_of_frame:
            continue
        if hidden.sum() < bar * max(
            DIAGNOSIS.hidden_share_of_landmarks * usual.landmarks.sum(), DIAGNOSIS.fewest_landmarks
        ):
            continue
        rest = usual.landmarks & ~patch
        if rest.sum() >= DIAGNOSIS.fewest_landmarks and matches[rest].mean() < bar * DIAGNOSIS.rest_recognised_share:
            continue
        if _is_plain_background(look, usual, patch & usual.watched & ~usual.landmarks, hidden):
            continue
        showing_through = (matches & usual.landmarks & _hull(hidden)).sum() / hidden.sum()
        if (
            showing_through < DIAGNOSIS.showing_through_share / bar
            and usual.trace(look, hidden) < DIAGNOSIS.trace_correlation / bar
        ):
            return (
                round(float(patch.mean()), 2)
                if usual.likeness(look, hidden) < DIAGNOSIS.same_shapes_correlation
                else None
            )
    return None


def _is_plain_background(look: Look, usual: Usual, plain: Mask, hidden: Mask) -> bool:
    """Whether the patch is mostly a wall or a floor that looks as ever, and has only lost what stood before it."""
    if plain.sum() < hidden.sum():
        return False
    ratios = (look.brightness[plain] + DIAGNOSIS.same_levels) / (usual.brightness[plain] + DIAGNOSIS.same_levels)
    exposure = np.median((look.brightness + DIAGNOSIS.same_levels) / (usual.brightness + DIAGNOSIS.same_levels))
    return bool(
        np.quantile(np.abs(ratios / exposure - 1), DIAGNOSIS.background_quantile) < DIAGNOSIS.background_change_share
    )


def _hull(cells: Mask) -> Mask:
    hull = np.zeros(cells.shape, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(np.argwhere(cells)[:, ::-1].astype(np.int32)), (1,))
    return hull > 0
