"""These are the tuning numbers of camera health. Levels are grey levels from 0 to 255, and shares run from 0 to 1."""

from dataclasses import dataclass
from datetime import timedelta


@dataclass(frozen=True)
class EdgeParameters:
    faintest_slope_levels: float = 0.3
    """An edge that climbs less than this in a pixel counts for less and less."""
    faintest_detail_levels: float = 1.0
    landmark_agreement_share: float = 0.5
    match_correlation: float = 0.35


@dataclass(frozen=True)
class DiagnosisParameters:
    black_level: float = 32
    """A picture whose brightest cells are below this is a dark one."""
    highlight_quantile: float = 0.95
    noise_levels: float = 1.5
    same_levels: float = 8
    fewest_landmarks: int = 8
    recognised_share: float = 0.15
    rest_recognised_share: float = 0.4
    well_recognised_share: float = 0.5
    trace_correlation: float = 0.12
    same_shapes_correlation: float = 0.6
    featureless_share_of_detail: float = 0.3
    featureless_share_of_landmarks: float = 0.7
    """An unrecognised picture with less than this share plain or soft shows another view."""
    hidden_share_of_landmarks: float = 0.2
    hidden_share_of_frame: float = 0.18
    showing_through_share: float = 0.15
    background_quantile: float = 0.75
    background_change_share: float = 0.08
    softer_ratio: float = 0.62
    soft_share_of_landmarks: float = 0.45
    whiter_ratio: float = 1.3
    reluctance_ratio: float = 0.75
    """This lowers the bar of a fault that is already suspected, so that one near its bar does not come and go."""


@dataclass(frozen=True)
class MovementParameters:
    least_move_share_of_width: float = 0.009
    """This is 1%, less the error of measuring it."""
    tile_pixels: int = 44
    step_pixels: int = 38
    reach_pixels: int = 9
    in_place_correlation: float = 0.6
    tile_match_correlation: float = 0.25
    fewest_tiles: int = 4
    agreeing_share_of_tiles: float = 0.6
    agreement_share_of_width: float = 0.004
    in_place_share_of_tiles: float = 0.3


@dataclass(frozen=True)
class ComparisonParameters:
    compared_frames: int = 5
    fewest_frames: int = 3
    candidate_frames: int = 12
    just_before: timedelta = timedelta(seconds=60)
    gradual_within: timedelta = timedelta(minutes=4)
    choice_lasts: timedelta = timedelta(minutes=4)
    same_brightness_ratio: float = 1.6
    brightness_floor_levels: float = 5


@dataclass(frozen=True)
class FreezeParameters:
    remembered_pictures: int = 128
    """An encoder that is fed one picture cycles through renderings of it."""
    pictures_to_know: int = 20
    beyond_pauses_ratio: float = 3
    outgrown_pause_ratio: float = 1.5
    shortest_seconds: float = 10
    half_life_seconds: float = 14 * 86400
    least_contrast_levels: float = 4
    still_levels: float = 16
    stills_to_know: int = 60
    stills_averaged: int = 1000
    recent_samples: int = 30
    new_samples_in_a_row: int = 15
    hardly_ever_share: float = 0.02
    often_share: float = 0.33


@dataclass(frozen=True)
class FaultParameters:
    clears_after: timedelta = timedelta(seconds=30)
    fewest_samples: int = 2
    most_unsure_samples: int = 2
    """So many in a row may fail to show a fault before it is confirmed, unless they are plainly healthy."""


EDGES, DIAGNOSIS, MOVEMENT = EdgeParameters(), DiagnosisParameters(), MovementParameters()
COMPARISON, FREEZING, TIMING = ComparisonParameters(), FreezeParameters(), FaultParameters()
