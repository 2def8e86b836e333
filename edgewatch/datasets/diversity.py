"""Farthest-first selection chooses rows that cover a set."""

import numpy as np

from edgewatch.core.types import Floats
from edgewatch.datasets.arrays import Rows

_SHORTLIST = 2048


def farthest_first(unit: Floats, count: int, likeness: Floats | None = None) -> Rows:
    """Choose up to `count` of these rows of length 1, each the least like those chosen before it.

    `likeness` is each row's highest cosine to what is had already. Without it, the first is the most central row. Any
    prefix of the answer is an answer too.
    """
    count = min(count, len(unit))
    if count <= 0:
        return np.empty(0, np.intp)
    picks = [int((unit @ unit.mean(axis=0)).argmax())] if likeness is None else []
    likeness = np.full(len(unit), -np.inf, np.float32) if likeness is None else likeness.astype(np.float32)
    chosen = list(picks)
    while len(chosen) < count:
        for start in range(0, len(picks), 64):
            np.maximum(likeness, (unit[picks[start : start + 64]] @ unit.T).max(axis=0), out=likeness)
        likeness[picks] = np.inf
        picks = _pick_from_shortlist(unit, likeness, count - len(chosen))
        chosen += picks
    return np.array(chosen, np.intp)


def _pick_from_shortlist(unit: Floats, likeness: Floats, limit: int) -> list[int]:
    """Likeness only grows, so a shortlist gives the exact answer until its best is no better than the next row."""
    order = np.argsort(likeness, kind="stable")
    shortlist = order[:_SHORTLIST]
    bound = likeness[order[_SHORTLIST]] if len(order) > _SHORTLIST else np.inf
    candidates, scores = unit[shortlist], likeness[shortlist]
    picks: list[int] = []
    while len(picks) < min(limit, len(shortlist)) and scores[best := scores.argmin()] <= bound:
        picks.append(int(shortlist[best]))
        np.maximum(scores, candidates @ candidates[best], out=scores)
        scores[best] = np.inf
    return picks
