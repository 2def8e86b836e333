"""Finding a burnt-in clock: a line of text at the top or bottom edge, one end of which changes in every sample."""

from collections import deque
from datetime import datetime, timedelta
from itertools import pairwise

import cv2
import numpy as np

from edgewatch.types import Box, Floats, Picture, Pixels

_SIZE = (960, 540)
_EDGE_ROWS = 70
_PICTURES = 10
_APART = timedelta(seconds=1)
_TRIES_AT_ONCE = 8
"""Enough to last while a new camera is learning."""
_TRY_AGAIN_AFTER = timedelta(minutes=5)

_CONTRASTS = (60, 40, 25)
"""Differences in grey between a stroke and what is behind it. A low one runs bold letters together."""
_TEXT_ROWS = range(4, 36)
_MOSTLY, _RARELY = 0.75, 0.3


class ClockFinder:
    def __init__(self) -> None:
        self._edges: deque[tuple[Pixels, Pixels]] = deque(maxlen=_PICTURES)
        self._last: datetime | None = None
        self._pause, self._tries = _APART, 0

    def look(self, time: datetime, picture: Picture) -> Box | None:
        """The clock's whole line, with its date, once enough samples have shown it."""
        if self._last and abs(time - self._last) < self._pause:
            return None
        luma = picture.luma(_SIZE)
        self._edges.append((luma[:_EDGE_ROWS].copy(), luma[-_EDGE_ROWS:].copy()))
        self._last, self._pause = time, _APART
        if len(self._edges) < _PICTURES:
            return None
        top, bottom = (np.stack(strips) for strips in zip(*self._edges, strict=True))
        self._edges.clear()
        self._tries += 1
        self._pause = _APART if self._tries < _TRIES_AT_ONCE else _TRY_AGAIN_AFTER
        edges = ((top, 0), (bottom, _SIZE[1] - _EDGE_ROWS))
        return next(filter(None, (_find(*edge, contrast) for contrast in _CONTRASTS for edge in edges)), None)


def _find(strips: Pixels, first_row: int, contrast: int) -> Box | None:
    """`strips` is (pictures, rows, columns)."""
    changes = np.stack([cv2.absdiff(before, after) > contrast for before, after in pairwise(strips)])
    ticking = np.mean([cv2.dilate(change.astype(np.uint8), np.ones((5, 9))) for change in changes], axis=0)
    strokes = np.mean(np.abs(strips[..., 2:].astype(np.int16) - strips[..., :-2]) > contrast, axis=0) >= _MOSTLY
    _, _, blobs, _ = cv2.connectedComponentsWithStats((ticking >= _MOSTLY).astype(np.uint8))
    for left, top, width, height, _ in blobs[1:].tolist():
        rows = slice(top, top + height)
        around = ticking[max(top - height, 0) : top + 2 * height, left : left + width].mean(axis=1)
        # Leaves and traffic also change, but not within the height of one line alone.
        if height - 4 not in _TEXT_ROWS or (around > _RARELY).sum() > height + 4:
            continue
        line = _line_through(strokes[rows].mean(axis=0), left, left + width, height)
        if line and _ends_within(strokes[:, line[0] : line[1]].mean(axis=1), rows):
            # With room for a longer day's name.
            box = np.array([line[0] - 2 * height, first_row + top - 2, line[1] + 2 * height, first_row + rows.stop + 2])
            return tuple((box / (_SIZE * 2)).clip(0, 1).round(3).tolist())
    return None


def _ends_within(inked: Floats, rows: slice) -> bool:
    """Where only the tops of the digits were seen to change, the text goes on below."""
    beyond = [*inked[max(rows.start - 1, 0) : rows.start], *inked[rows.stop : rows.stop + 1]]
    return max(beyond, default=0) < 0.5 * inked[rows].max()


def _line_through(inked: Floats, left: int, right: int, height: int) -> tuple[int, int] | None:
    """The ends of the text that runs through these columns, if there is enough of it to be a time."""
    is_text = inked > 0.15
    is_text[left:right] = True
    columns = np.flatnonzero(is_text)
    words = np.split(columns, np.flatnonzero(np.diff(columns) > 1.5 * height) + 1)
    line = next(run for run in words if run[0] <= left <= run[-1])
    width, letters = line[-1] - line[0], np.count_nonzero(np.diff(line) > 1)
    fits = 2.5 * height <= width <= 0.7 * _SIZE[0] and right - left <= 0.6 * width and letters >= 4
    return (int(line[0]), int(line[-1])) if fits else None
