"""How things usually move in each place of a camera's picture."""

from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from edgewatch.analysis.motion.movers import Movers
from edgewatch.analysis.motion.parameters import MotionParameters
from edgewatch.core.types import Floats

COLUMNS = 7
SECONDS, X, Y, RIGHT, DOWN, SIZE, LOOK = range(COLUMNS)
"""These are the columns of a mover's row: its Unix time, centre, velocity and size, and how unfamiliar it looks."""

Times = NDArray[np.float64]
_DECIMALS = 5
_LEAST = 1e-5


def mover_rows(time: datetime, movers: Movers, unfamiliar: Floats) -> NDArray[np.float64]:
    """Describe each mover in a row. `unfamiliar` is the distance to the reference of each of their cells."""
    looks = np.full(len(movers), _LEAST)
    np.maximum.at(looks, movers.owners, unfamiliar)
    rows = np.column_stack([np.full(len(movers), time.timestamp()), movers.xy, movers.velocity, movers.size, looks])
    return rows.round(_DECIMALS)


def learnt(usual: NDArray[np.float64], rows: NDArray[np.float64], limits: MotionParameters) -> NDArray[np.float64]:
    """Add movers to the usual ones, which are a bounded random sample of each place's last days.

    Unusual ones go in too: while they are rare, they do not shift what is usual.
    """
    rows = np.concatenate([usual, rows])
    places = (rows[:, [X, Y]] * limits.places_wh).astype(int) @ (1, limits.places_wh[0])
    # The last digits of a centre serve as a mover's own random number, so the same footage gives the same sample.
    chance = (rows[:, [X, Y, LOOK]] @ (7919.0, 6271.0, 4409.0) % 1).clip(_LEAST, 1 - _LEAST)
    priority = rows[:, SECONDS] / limits.memory_seconds - np.log(-np.log(chance))
    keep = np.ones(len(rows), bool)
    for place in np.flatnonzero(np.bincount(places) > limits.movers_a_place):
        members = np.flatnonzero(places == place)
        keep[members[np.argsort(priority[members])[: -limits.movers_a_place]]] = False
    return rows[keep]


def unusualness(rows: NDArray[np.float64], known: NDArray[np.float64], limits: MotionParameters) -> Floats:
    """Return about how many times faster each mover is than the fast ones of its place, or 0 if too few are known.

    A mover that is also larger, looks less familiar or goes the wrong way counts for more.
    """
    if len(known) <= limits.neighbours:
        return np.zeros(len(rows), np.float32)
    across, down = (rows[:, None, axis] - known[:, axis] for axis in (X, Y))
    nearest = np.argpartition((across / limits.width_over_height) ** 2 + down**2, limits.neighbours, axis=1)
    near = known[nearest[:, : limits.neighbours]]
    usual = np.sort(_traits(near), axis=1)[:, int(limits.usual_quantile * limits.neighbours)]
    ratios = np.prod((_traits(rows) / usual) ** (1, limits.size_power, limits.look_power), axis=1)

    beyond = np.abs(rows[:, Y] - np.median(near[..., Y], axis=1)) - limits.known_reach
    ratios /= 1 + limits.perspective_doubt * beyond.clip(0)

    periods = np.sort(near[..., SECONDS] // limits.occasion_seconds, axis=1)
    occasions = 1 + np.count_nonzero(np.diff(periods, axis=1), axis=1)
    same_way = (np.vecdot(near[..., [RIGHT, DOWN]], rows[:, None, [RIGHT, DOWN]]) > 0).mean(axis=1)
    wrong_way = (1 - same_way / limits.wrong_way_share).clip(0) * (occasions >= limits.occasions_for_direction)
    ratios *= 1 + (limits.wrong_way_factor - 1) * wrong_way
    return np.asarray(ratios * (occasions >= limits.fewest_occasions), np.float32)


def _traits(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return speed, size and look along the last axis."""
    return np.stack([np.hypot(rows[..., RIGHT], rows[..., DOWN]), rows[..., SIZE], rows[..., LOOK]], -1).clip(_LEAST)
