"""The tuning numbers of motion. Lengths are in the pixels of the picture that optical flow is given."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MotionParameters:
    costly_pixels: int = 1_000_000
    """The frames next to a larger sample cost as much as all the rest, so every second sample goes without them."""
    alert_novelty: float = 0.8
    """After motion of this novelty, the next sample never goes without."""
    picture_pixels: int = 360 * 240
    cell_pixels: int = 4
    least_change_levels: float = 8.0
    """A cell has changed if its grey levels differ by this much on average."""
    least_step_pixels: float = 0.7
    most_unexplained_share: float = 0.8
    """A cell moves only if its flow removes the rest of its change. Rain and flicker are not carried anywhere."""
    steady: bool = True
    """The same velocity must also explain the burst's other frame, which swaying leaves and false matches do not."""
    lighting_pixels: int = 31
    """Brightness that varies more slowly than this is light, such as a headlight's pool. 0 keeps it."""
    least_shake_pixels: float = 0.25
    """A shift of the whole picture from this size on is taken out. Infinity leaves it in."""
    velocity_tolerance: float = 0.15
    """Neighbouring cells belong to one mover if their velocities differ by less than this share."""
    fewest_cells: int = 8
    most_movers: int = 64

    neighbours: int = 60
    """A mover is compared with this many usual ones, those nearest to its place."""
    width_over_height: float = 2.0
    """A place reaches this many times farther sideways than up or down, where perspective changes things faster."""
    known_reach: float = 0.1
    perspective_doubt: float = 8.0
    """Where nothing has moved yet, things may only be nearer. A mover is discounted by this for each picture height
    that it lies above or below its neighbours, beyond `known_reach`."""
    usual_quantile: float = 0.8
    size_power: float = 0.1
    look_power: float = 0.7
    wrong_way_factor: float = 2.0
    """A mover counts up to this many times where hardly any other goes its way."""
    wrong_way_share: float = 0.03
    occasion_seconds: float = 10.0
    """Movers this close in time may be one passer-by, so they are one piece of evidence."""
    occasions_for_direction: int = 30
    fewest_occasions: int = 4
    """Nothing is unusual in a place that is known from fewer."""

    places_wh: tuple[int, int] = (8, 8)
    movers_a_place: int = 64
    memory_seconds: float = 3 * 86400.0
    """A usual mover's chance of being kept falls to 37% in this time, in a place that is full."""
