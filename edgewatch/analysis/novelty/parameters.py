"""The tuning numbers of novelty. `python -m benchmarks.heuristics` switches each heuristic off in turn.

A distance is 1 less the cosine between two cells. A novelty is a distance over its threshold. A share is a part of 1.
"""

from dataclasses import dataclass, field
from datetime import timedelta

from edgewatch.analysis.motion.parameters import MotionParameters
from edgewatch.analysis.tracking.tracker import TrackerParameters


@dataclass(frozen=True)
class DistanceParameters:
    surroundings_share: float = 0.7
    """Odd light lifts a whole area and a thing stands out from it, so this much of the distance around is taken off."""
    surroundings_cells: float = 4.0
    moved_share: float = 0.3
    """A passer-by on new ground matches others far better than that ground. This much of that gap is taken off."""
    moved_above_medians: float = 2.0
    prominent_cells: int = 3
    lasting_cells: int = 2


@dataclass(frozen=True)
class ReferenceParameters:
    cell_frames: int = 24
    scene_frames: int = 3
    fewest_comparable_frames: int = 40
    passing_cells: int = 64
    """This many cells of each other comparable frame, those of its people and cars, are searched too."""
    background_frames: int = 3
    usual_frames: int = 12
    frames_for_a_fixture: int = 6
    """A car that stands in two or three frames is not yet missed when it leaves."""
    current_season_shares: int = 2
    daylight_shares: int = 3
    accepted_shares: int = 3
    """What a camera has been told is normal has its own share, or the ordinary days around it would crowd it out."""
    accepted_reach: float = 2.0
    """An accepted change is known from few frames, so each stands for this many times more of the day."""
    same_season_days: int = 30
    other_season_leeway: float = 1.3
    """After months with no samples the trees and the light differ, so the scene may be this many times farther."""
    other_season_reach: float = 3.0


@dataclass(frozen=True)
class ThresholdParameters:
    """Each tuple has one number for each measure: anywhere, lasting, in place, scene and motion."""

    noise_shares: tuple[float, ...] = (0.22, 0.3, 0.3, 0.4, 0.0)
    """The lowest thresholds, as shares of the distance between two unrelated cells, so they hold for any embedder."""
    least_variety: float = 0.24
    least_motion: float = 1.5
    above_median: tuple[float, ...] = (1.2, 1.2, 1.6, 2.0, 1.2)
    shares_of_ceiling: tuple[float, ...] = (0.07, 0.07, 0.04, 0.03, 0.07)
    """Items come in bursts, so aiming at all of `items_per_day` would reach it on half of all days."""
    burst_days: float = 0.1
    most_passing_share: float = 0.004
    """Of all samples, for each of `items_per_day`. A time-lapse has few samples, and most are ordinary all the same."""
    margins: tuple[float, ...] = (1.02, 1.02, 1.0, 1.15, 1.02)
    young_margin: float = 1.0
    """A short history has not met its rarer ordinary sights, so this is added over the root of its blocks."""
    later_over_own: tuple[float, ...] = (0.93, 0.93, 1.5, 1.0, 1.0)
    """Later samples' levels over those of the reference's own samples, where a history is made from the reference.

    Its own are each measured without their day, so look less familiar. But its fixtures have had no time to change.
    """


@dataclass(frozen=True)
class LearningParameters:
    warm_up_samples: int = 16
    close_in_time: timedelta = timedelta(minutes=20)
    """What is this recent cannot vouch for a sample, or a slow change would vouch for itself."""
    admit_every_seconds: tuple[float, float] = (10.0, 1800.0)
    admissions_a_lifetime: int = 20
    informative_novelty: float = 0.75
    informative_haste: float = 10.0
    """A sample that is nearly far is admitted this many times sooner."""
    fading_share: float = 0.15
    """On the first day, light that is this far from the usual in two samples running is dusk or dawn."""
    stays_for: timedelta = timedelta(seconds=30)
    absorbed_after: timedelta = timedelta(days=7)
    accepted_motion_margin: float = 1.25


@dataclass(frozen=True)
class SceneParameters:
    memories: int = 24
    memories_searched: int = 8
    explained_share: float = 0.9
    """A known change explains a scene that is nearer to it than this share of the way to the reference."""
    explained_share_at_other_hours: float = 0.7
    explained_share_once_accepted: float = 1.05
    faint_share: float = 0.6
    """A known change is still there while the scene is beyond this share of its threshold."""
    new_look_share: float = 0.5
    stranger_factor: float = 1.2
    stranger_thresholds: float = 2.0
    least_slack: float = 1.15
    """A few memories know less of a scene than a whole reference does, so a thing on it must be this much farther."""
    stands_out_factor: float = 1.3
    stands_out_quantile: float = 0.9
    grows_from_area: float = 0.1
    """Snow settles in patches first, so a thing that covers this share of the picture may become the scene."""
    grows_within: timedelta = timedelta(hours=3)


@dataclass(frozen=True)
class ThingParameters:
    memories: int = 8
    spare_memories: int = 64
    """All things together keep this many memories beyond one each."""
    memory_every: timedelta = timedelta(seconds=10)
    new_look_novelty: float = 0.7
    recognised_share: float = 0.75
    """A region shows a judged thing only if it is nearer to that thing than this share of the way to the reference."""
    nearer_share: float = 0.85
    """A thing explains a cell if its memories lower that cell's novelty to this share."""
    explained_share: float = 0.4
    """A thing owns a region if it explains this share of its heat."""
    stranger_novelty: float = 1.25
    stranger_share: float = 0.65
    same_light_distance: float = 0.015
    continuity: timedelta = timedelta(seconds=20)
    tracker: TrackerParameters = field(default_factory=lambda: TrackerParameters(0.25, longest_step_box_lengths=3.0))
    reach: float = 0.3
    """What comes this near to a moving thing, as a share of the frame, is a part of it."""
    reach_at_rest: float = 0.1
    faint_share: float = 0.5
    """What comes with a thing and is this much fainter is likely its shadow, its reflection or the exposure."""
    most_separate_arrivals: int = 3
    """More things than this in one sample have one cause, such as drops on the glass."""
    sliver_cells: float = 3.0
    """What reaches no farther than this into a video's picture is only an item once it is seen again."""
    left_after: timedelta = timedelta(seconds=10)
    left_share: float = 0.4
    """What stays is left behind if it is no larger than this share of what brought it."""
    removed_share: float = 0.95
    """Something was removed if the place now stands out from its surroundings by less than this share of the usual."""
    linger: timedelta = timedelta(seconds=60)
    gone_after_seconds: tuple[float, float] = (120.0, 4 * 3600.0)
    """A thing has left once its place has been empty for as long as it stayed, within these bounds."""
    gone_factor: float = 3.0
    """A place is empty if it is this many times nearer to the reference than to the thing. Else it may be hidden."""
    visible_brightness_share: float = 0.6
    """A thing would show in a picture whose brightness is within this share of one in which it did."""
    unseen_for: timedelta = timedelta(hours=36)
    unseen_samples: int = 24
    most_open: int = 40
    quiet_for_good: int = 200
    quiet_for: timedelta = timedelta(days=90)
    """Things marked as nothing beyond the `quiet_for_good` last seen are forgotten once unseen for this long."""


@dataclass(frozen=True)
class NoveltyParameters:
    distance: DistanceParameters = DistanceParameters()
    reference: ReferenceParameters = ReferenceParameters()
    threshold: ThresholdParameters = ThresholdParameters()
    learning: LearningParameters = LearningParameters()
    scene: SceneParameters = SceneParameters()
    thing: ThingParameters = ThingParameters()
    motion: MotionParameters = field(default_factory=MotionParameters)


DEFAULTS = NoveltyParameters()
