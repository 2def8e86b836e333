"""How far a picture has shifted, turned or zoomed from the usual one."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np
from numpy.typing import ArrayLike

from edgewatch.analysis.health.look import HALF, SIZE, Look, Usual, edge_directions
from edgewatch.analysis.health.parameters import MOVEMENT
from edgewatch.core.geometry import Outline
from edgewatch.core.types import Box, Floats

_CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


@dataclass(frozen=True)
class Move:
    matrix: list[list[float]]
    """2x3: takes a place in the old view to its place in the new one, in fractions of the frame."""

    def points(self, points_xy: ArrayLike) -> Floats:
        matrix = np.array(self.matrix)
        return np.asarray(points_xy) @ matrix[:, :2].T + matrix[:, 2]

    def outline(self, outline: Outline) -> list[list[float]]:
        """What reached the frame's edge still does."""
        return np.where(np.isin(outline, (0, 1)), outline, self.points(outline).clip(0, 1).round(5)).tolist()

    def swept(self, outline: Outline) -> list[list[float]]:
        """Return an outline around the area where it was, where it is, and all that it passed over."""
        return cv2.convexHull(np.array([*outline, *self.outline(outline)], np.float32)).reshape(-1, 2).tolist()

    def box(self, xyxy: Sequence[float]) -> Box:
        """Of the same size, and still inside the frame."""
        corners = np.reshape(xyxy, (2, 2))
        step = (self.points(corners.mean(axis=0)) - corners.mean(axis=0)).clip(-corners[0], 1 - corners[1])
        return tuple((corners + step).clip(0, 1).round(5).ravel().tolist())

    @property
    def shift(self) -> tuple[float, float]:
        """Of the middle of the picture, to the right and down, in fractions of the width and the height."""
        right, down = (self.points((0.5, 0.5)) - 0.5).round(4).tolist()
        return right, down

    def extent(self, aspect: float) -> float:
        """How far the corners have gone on average, as a share of the width. `aspect` is height over width."""
        return float(np.linalg.norm((self.points(_CORNERS) - _CORNERS) * (1, aspect), axis=1).mean())


def find_move(look: Look, usual: Usual, aspect: float) -> Move | None:
    """None if the picture is in its place, or cannot be placed at all."""
    spectrum = cv2.mulSpectrums(cv2.dft(look.edges), usual.spectrum, 0, conjB=True)
    surface = np.asarray(cv2.idft(spectrum))[..., 0]
    peak = np.array(np.unravel_index(surface.argmax(), surface.shape)[::-1])
    if not peak.any() and usual.trace(look, usual.landmarks) > MOVEMENT.in_place_correlation:
        return None
    guess = 2 * ((peak + np.array(HALF) // 2) % HALF - np.array(HALF) // 2)
    edges = edge_directions(look.luma.astype(np.float32))
    # The peak of a picture that has turned is weak, and may be anywhere.
    for offset in [guess, 0 * guess] if np.abs(guess).max() > MOVEMENT.reach_pixels / 2 else [0 * guess]:
        before, after = _follow_tiles(usual.full_edges, edges, offset)
        if move := _fit(before, after, aspect):
            return move if move.extent(aspect) >= MOVEMENT.least_move_share_of_width else None
    return None


def _follow_tiles(usual: Floats, edges: Floats, offset: Floats) -> tuple[Floats, Floats]:
    """The middles of the usual picture's tiles that are found near `offset`, and where, in fractions."""
    size, reach = MOVEMENT.tile_pixels, MOVEMENT.reach_pixels
    margin = reach + int(np.abs(offset).max())
    padded = cv2.copyMakeBorder(edges, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
    before, after = [], []
    for left, top in product(*(range(4, side - size + 1, MOVEMENT.step_pixels) for side in SIZE)):
        x, y = (np.array([left, top]) + offset + margin - reach).tolist()
        tile = usual[top : top + size, left : left + size]
        window = padded[y : y + size + 2 * reach, x : x + size + 2 * reach]
        scores = np.asarray(cv2.matchTemplate(window, tile, cv2.TM_CCORR), np.float32)
        _, best, _, (column, row) = cv2.minMaxLoc(scores)
        energy = np.linalg.norm(tile) * np.linalg.norm(window[row : row + size, column : column + size])
        if (
            best > MOVEMENT.tile_match_correlation * energy + 1
            and min(column, row) > 0
            and max(column, row) < 2 * reach
        ):
            exact = column + _summit(scores[row, column - 1 :]), row + _summit(scores[row - 1 :, column])
            before.append(np.array([left, top]) + size / 2)
            after.append(before[-1] + offset + exact - reach)
    return np.reshape(before, (-1, 2)) / SIZE, np.reshape(after, (-1, 2)) / SIZE


def _summit(scores: Floats) -> float:
    """The top of the parabola through the first three, counted from the second."""
    before, at, after = scores[:3].tolist()
    return float((after - before) / (2 * (2 * at - before - after) + 1e-6))


def _fit(before: Floats, after: Floats, aspect: float) -> Move | None:
    """The shift, turn and zoom that most tiles agree on. A lorry or a belt takes only some tiles with it."""
    if len(before) < MOVEMENT.fewest_tiles:
        return None
    square = np.array([1, aspect])
    matrix, agreeing = cv2.estimateAffinePartial2D(
        before * square, after * square, ransacReprojThreshold=MOVEMENT.agreement_share_of_width
    )
    if matrix is None or agreeing.sum() < max(MOVEMENT.fewest_tiles, MOVEMENT.agreeing_share_of_tiles * len(before)):
        return None
    in_place = np.linalg.norm((after - before) * square, axis=1) < MOVEMENT.least_move_share_of_width / 2
    if in_place.sum() >= max(MOVEMENT.fewest_tiles, MOVEMENT.in_place_share_of_tiles * len(before)):
        return Move(np.eye(2, 3).tolist())
    return Move((np.asarray(matrix) * [1, aspect, 1] / square[:, None]).round(5).tolist())
