"""The tuning numbers for finding a burnt-in clock. A height is that of the line of text, and a share is a part of 1."""

from dataclasses import dataclass
from datetime import timedelta


@dataclass(frozen=True)
class ClockParameters:
    try_again_after: timedelta = timedelta(minutes=5)
    confirming_iou: float = 0.5
    contrast_levels: tuple[int, ...] = (60, 40, 25)
    """These are differences in grey between a stroke and what is behind it. A low one runs bold letters together."""
    text_rows: range = range(8, 48)
    mostly_share: float = 0.75
    rarely_share: float = 0.3
    most_ticking_share_of_line: float = 0.6
    least_ink_share_of_column: float = 0.15
    least_ink_share_of_row: float = 0.2
    fewest_crossings: int = 12
    widest_gap_heights: float = 1.5
    shortest_text_heights: float = 2.5
    faint_ink_ratio: float = 0.5
    """A row that has less than this of the line's ink is not writing."""
    room_beside_heights: float = 5.0
    most_room_share_of_line: float = 0.4
    """The room beside a line is for a longer day's name."""
    room_above_heights: float = 0.15
    room_below_heights: float = 0.25
    """The room below a line is for the tails of letters."""


CLOCK = ClockParameters()
