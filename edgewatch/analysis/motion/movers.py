"""What moves between a sample and the frames next to it, found by optical flow."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from edgewatch.analysis.motion.parameters import MotionParameters
from edgewatch.core.types import Floats, Pixels, Size

_SHAKE_STRIDE_CELLS = 4
_FEWEST_SHAKE_POINTS = 8


@dataclass(frozen=True, eq=False)
class Movers:
    """Patches of a picture that each move as one. Lengths are fractions of the picture's width and height."""

    xy: Floats
    """(movers, 2): their centres."""
    velocity: Floats
    """(movers, 2), a second. Both parts are fractions of the side of a square as large as the picture."""
    size: Floats
    """(movers,): the share of the picture that each covers."""
    cells_xy: Floats
    """(cells, 2): the centres of all their cells."""
    owners: NDArray[np.intp]
    """(cells,): the mover that each cell belongs to."""

    def __len__(self) -> int:
        return len(self.xy)


def flow_size(size_wh: Size, parameters: MotionParameters) -> Size:
    """Return the size at which to look for movers in such a picture: whole cells, and enough for a flow's pyramid."""
    scale, cell = min(1.0, (parameters.picture_pixels / np.prod(size_wh)) ** 0.5), parameters.cell_pixels
    width, height = (max(48, round(side * scale / cell) * cell) for side in size_wh)
    return width, height


def find_movers(luma: Pixels, burst: Sequence[tuple[float, Pixels]], parameters: MotionParameters) -> Movers | None:
    """Find what moves in `luma`. `burst` holds the frames next to it with their offsets in seconds, nearest first."""
    seconds, farthest = burst[-1]
    cell = parameters.cell_pixels
    rows, columns = np.nonzero(_by_cell(cv2.absdiff(luma, farthest), cell) > parameters.least_change_levels)
    if len(rows) < parameters.fewest_cells:
        return None
    optical_flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    optical_flow.setFinestScale(1)
    optical_flow.setVariationalRefinementIterations(0)
    flow = np.asarray(optical_flow.calc(luma, farthest, None), np.float32)  # type: ignore[call-overload]

    # From here on, arrays are (changed cells, pixels of a cell, ...).
    down, right = np.indices((cell, cell)).reshape(2, -1)
    y, x = rows[:, None] * cell + down, columns[:, None] * cell + right
    points, detail = np.dstack([x, y]).astype(np.float32), _detail(luma, parameters)[y, x]
    steps, shake = flow[y, x], cv2.transform(points, _shake(flow, luma, parameters))

    def changes(frame: Pixels, share: float) -> list[Floats]:
        """Return each cell's difference from that frame if it stood still, and if it followed its flow."""
        other = _detail(frame, parameters)
        seen = (cv2.remap(other, points + share * shift, None, cv2.INTER_LINEAR) for shift in (shake, steps))
        return [cv2.absdiff(detail, there).mean(axis=1) for there in seen]

    at_rest, moving = changes(farthest, 1.0)
    moves = (at_rest > parameters.least_change_levels) & (moving < parameters.most_unexplained_share * at_rest)
    if parameters.steady and len(burst) > 1:
        at_rest, moving = changes(burst[0][1], burst[0][0] / seconds)
        moves &= moving < at_rest
    own_steps = np.einsum("cpd->cd", steps - shake) / cell**2
    moves &= np.hypot(*own_steps.T) > parameters.least_step_pixels
    velocities = np.full((len(luma) // cell, luma.shape[1] // cell, 2), np.nan, np.float32)
    velocities[rows[moves], columns[moves]] = own_steps[moves] / (seconds * luma.size**0.5)
    return _grouped(velocities, parameters)


def _by_cell(image: cv2.typing.MatLike, cell: int) -> Floats:
    return np.asarray(cv2.resize(image, None, fx=1 / cell, fy=1 / cell, interpolation=cv2.INTER_AREA), np.float32)


def _detail(luma: Pixels, parameters: MotionParameters) -> Pixels:
    """Return the picture without its lighting, around middle grey."""
    if not (side := parameters.lighting_pixels):
        return luma
    return np.asarray(cv2.addWeighted(luma, 1, cv2.blur(luma, (side, side)), -1, 128), np.uint8)


def _shake(flow: Floats, luma: Pixels, parameters: MotionParameters) -> Floats:
    """Return the 2x3 matrix that gives the step which the camera's own movement adds at any point."""
    stride = _SHAKE_STRIDE_CELLS * parameters.cell_pixels
    y, x = np.mgrid[stride // 2 : len(luma) - 2 : stride, stride // 2 : luma.shape[1] - 2 : stride]
    # Flow means nothing on a bare wall, so the plainest half of the picture has no say.
    texture = np.ptp([luma[y + down, x + right] for down in (-2, 0, 2) for right in (-2, 0, 2)], axis=0)
    textured = texture >= np.median(texture)
    points, steps = np.dstack([x, y])[textured].astype(np.float32), flow[y, x][textured]
    matrix = None
    if len(points) >= _FEWEST_SHAKE_POINTS and np.quantile(np.hypot(*steps.T), 0.25) >= parameters.least_shake_pixels:
        matrix = cv2.estimateAffinePartial2D(points, points + steps, method=cv2.LMEDS)[0]
    return np.zeros((2, 3)) if matrix is None else matrix - np.eye(2, 3)


def _grouped(velocities: Floats, parameters: MotionParameters) -> Movers | None:
    """Join neighbouring cells of like velocity. A foot swings twice as fast as its walker, but is too small to count.

    `velocities` is (rows, columns, 2), with NaN where nothing moves.
    """
    velocity = velocities.view(np.complex64)[..., 0]
    moves, tolerance = ~np.isnan(velocity), parameters.velocity_tolerance * np.abs(velocity)
    # Cells lie at the even positions of this picture, and the links between them at the odd ones.
    links = np.zeros(np.multiply(moves.shape, 2) - 1, np.uint8)
    links[::2, ::2] = moves
    links[1::2, ::2] = np.abs(np.diff(velocity, axis=0)) < np.maximum(tolerance[1:], tolerance[:-1])
    links[::2, 1::2] = np.abs(np.diff(velocity, axis=1)) < np.maximum(tolerance[:, 1:], tolerance[:, :-1])
    groups = np.asarray(cv2.connectedComponents(links, connectivity=4)[1], np.intp)[::2, ::2][moves]
    sizes = np.bincount(groups)
    largest = np.argsort(-sizes, kind="stable")[: parameters.most_movers]
    members = [np.flatnonzero(groups == group) for group in largest[sizes[largest] >= parameters.fewest_cells]]
    if not members:
        return None
    centres, moving = (np.argwhere(moves)[:, ::-1] + 0.5) / moves.shape[::-1], velocities[moves]
    return Movers(
        np.array([centres[cells].mean(axis=0) for cells in members]),
        np.array([np.sort(moving[cells], axis=0)[len(cells) // 2] for cells in members]),
        np.array([len(cells) / moves.size for cells in members]),
        centres[np.concatenate(members)],
        np.repeat(np.arange(len(members)), [len(cells) for cells in members]),
    )
