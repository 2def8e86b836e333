"""Choosing rows that cover a set."""

import numpy as np

from edgewatch.core.types import Floats
from edgewatch.datasets.arrays import Rows, unit_rows

_SHORTLIST = 2048


def choose_diverse(vectors: Floats, count: int, have: Floats | None = None) -> Rows:
    """Up to `count` rows of (rows, dims), each the least like those chosen before it and those in `have`.

    With nothing to start from, the first is the most central row. Any prefix of the answer is an answer too.
    """
    unit = unit_rows(vectors)
    count = min(count, len(unit))
    if count <= 0:
        return np.empty(0, np.intp)
    if have is None or not len(have):
        chosen = [int((unit @ unit.mean(axis=0)).argmax())]
        fresh = unit[chosen]
    else:
        chosen, fresh = [], unit_rows(have)
    likeness = np.full(len(unit), -np.inf, np.float32)
    if len(fresh) > _SHORTLIST:
        # FAISS is slow to import, and the daemon comes here with only a few rows.
        from edgewatch.corpus.methods.neighbours import nearest

        likeness, fresh = 1 - nearest(unit, fresh, 1).distances[:, 0], fresh[:0]
    while len(chosen) < count:
        for start in range(0, len(fresh), 64):
            np.maximum(likeness, (fresh[start : start + 64] @ unit.T).max(axis=0), out=likeness)
        likeness[chosen] = np.inf
        picks = _pick_from_shortlist(unit, likeness, count - len(chosen))
        chosen += picks
        fresh = unit[picks]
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
