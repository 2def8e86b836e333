"""Finding a burnt-in clock: a line of text near the top or bottom edge, part of which changes at every look."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import pairwise

import cv2
import numpy as np

from edgewatch.analysis.overlays.parameters import CLOCK
from edgewatch.core.geometry import iou
from edgewatch.core.types import Box, Floats, Picture, Pixels

_SIZE = (960, 540)
_EDGE_ROWS = 100

_Span = tuple[int, int]
_Edges = tuple[Pixels, Pixels]


@dataclass
class _Series:
    """Pictures far enough apart for a digit to have changed."""

    apart: timedelta
    length: int
    eager_tries: int
    """Left to make with no pause, and with no second try to confirm what they find."""
    _edges: list[_Edges] = field(default_factory=list)
    _last: datetime | None = None
    _pause: timedelta = timedelta(0)
    _earlier: list[Box] = field(default_factory=list)

    def is_due(self, time: datetime) -> bool:
        return self._last is None or abs(time - self._last) >= self.apart + self._pause

    def add(self, time: datetime, edges: _Edges) -> list[Box]:
        self._edges.append(edges)
        self._last, self._pause = time, timedelta(0)
        if len(self._edges) < self.length:
            return []
        found, earlier = _find_in(self._edges), self._earlier
        confirmed = [box for box in found if iou(box, earlier).max(initial=0) > CLOCK.confirming_iou]
        sure = found if self.eager_tries else confirmed
        self._edges, self._earlier = [], found
        self.eager_tries = 0 if found else max(0, self.eager_tries - 1)
        if sure or not (found or self.eager_tries):
            self._pause = CLOCK.try_again_after
        return sure


class ClockFinder:
    def __init__(self) -> None:
        self._series = _Series(timedelta(seconds=1), 10, eager_tries=8), _Series(timedelta(minutes=1), 4, eager_tries=2)

    def look(self, time: datetime, picture: Picture) -> list[Box]:
        """The clock's line and the text beside it, such as its date, each time that enough samples have shown it."""
        if not (due := [series for series in self._series if series.is_due(time)]):
            return []
        luma = picture.luma(_SIZE)
        edges = luma[:_EDGE_ROWS].copy(), luma[-_EDGE_ROWS:].copy()
        return [box for series in due for box in series.add(time, edges)]


def _find_in(edges: list[_Edges]) -> list[Box]:
    boxes = []
    for strips, first_row in zip(map(np.stack, zip(*edges, strict=True)), (0, _SIZE[1] - _EDGE_ROWS), strict=True):
        changes = np.array([cv2.dilate(cv2.absdiff(*pair), np.ones((5, 9))) for pair in pairwise(strips)], np.uint8)
        tries = (_find(strips, changes, contrast) for contrast in CLOCK.contrast_levels)
        for rows, (left, right) in next(filter(None, tries), []):
            height = rows.stop - rows.start
            room = min(CLOCK.room_beside_heights * height, CLOCK.most_room_share_of_line * (right - left))
            top, bottom = rows.start - CLOCK.room_above_heights * height, rows.stop + CLOCK.room_below_heights * height
            box = np.array([left - room, top, right + room, bottom])
            boxes.append(tuple(((box + [0, first_row] * 2) / (_SIZE * 2)).clip(0, 1).round(3).tolist()))
    return boxes


def _find(strips: Pixels, changes: Pixels, contrast: int) -> list[tuple[slice, _Span]]:
    """The rows and columns of each text. `strips` is (pictures, rows, columns), and `changes` are widened."""
    ticks = (changes > contrast).sum(axis=0, dtype=np.uint8)
    if ticks.max() < CLOCK.mostly_share * len(changes):
        return []
    ticking = ticks / np.float32(len(changes))
    edges = np.stack([cv2.absdiff(strip[:, 2:], strip[:, :-2]) for strip in strips]) > contrast
    strokes = edges.sum(axis=0, dtype=np.uint8) >= CLOCK.mostly_share * len(edges)
    _, _, blobs, _ = cv2.connectedComponentsWithStats((ticking >= CLOCK.mostly_share).astype(np.uint8))
    for left, top, width, height, _ in blobs[1:].tolist():
        # Some rows of a digit change only now and then.
        calm = np.flatnonzero(ticking[:, left : left + width].mean(axis=1) <= CLOCK.rarely_share)
        above, below = calm[calm < top].max(initial=-1), calm[calm >= top + height].min(initial=len(ticking))
        rows = slice(int(above) + 1, int(below))
        # Leaves and traffic also change, but not within the height of one line alone.
        if rows.stop - rows.start not in CLOCK.text_rows:
            continue
        texts = _texts(strokes, rows, (left, left + width))
        line = next((text for text in texts if text[0] <= left <= text[1]), None)
        if line and width <= CLOCK.most_ticking_share_of_line * (line[1] - line[0]):
            return [(rows, text) for text in texts] + _lines_beside(strokes, rows, line)
    return []


def _texts(strokes: Floats, rows: slice, ticking: _Span = (0, 0)) -> list[_Span]:
    """The ends of each run of strokes in these rows that is long enough to be a time or a date."""
    height, is_text = rows.stop - rows.start, strokes[rows].mean(axis=0) > CLOCK.least_ink_share_of_column
    is_text[slice(*ticking)] = True
    columns = np.flatnonzero(is_text)
    runs = np.split(columns, np.flatnonzero(np.diff(columns) > CLOCK.widest_gap_heights * height) + 1)
    shortest = CLOCK.shortest_text_heights * height
    spans = [(int(run[0]), int(run[-1])) for run in runs if len(run) and run[-1] - run[0] >= shortest]
    return [(left, right) for left, right in spans if _is_writing(strokes[:, left:right], rows)]


def _lines_beside(strokes: Floats, rows: slice, line: _Span) -> list[tuple[slice, _Span]]:
    """A line of the same height just above and just below."""
    height, found = rows.stop - rows.start, []
    inked = strokes[:, line[0] : line[1]].mean(axis=1)
    for tops in (range(rows.start - 2 * height, rows.start - height + 4), range(rows.stop - 3, rows.stop + height)):
        choices = [slice(top, top + height) for top in tops if 0 <= top <= len(strokes) - height]
        best = max(choices, key=lambda choice: inked[choice][2:-2].sum(), default=None)
        if best and inked[best].mean() > CLOCK.faint_ink_ratio * inked[rows].mean():
            found += [(best, text) for text in _texts(strokes, best) if text[0] < line[1] and line[0] < text[1]]
    return found


def _is_writing(strokes: Floats, rows: slice) -> bool:
    """Dense with separate strokes, which end above and below."""
    inked, crossings = strokes.mean(axis=1), np.count_nonzero(np.diff(strokes[rows]), axis=1)
    beyond = [*inked[max(rows.start - 1, 0) : rows.start], *inked[rows.stop : rows.stop + 1]]
    is_dense = np.median(inked[rows]) >= CLOCK.least_ink_share_of_row and np.median(crossings) >= CLOCK.fewest_crossings
    return bool(is_dense and max(beyond, default=0) < CLOCK.faint_ink_ratio * inked[rows].max())
