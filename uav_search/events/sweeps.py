"""Where the sensor pointed while it could have seen a target. None of it depends on the grid or the planner."""

from msgspec import Struct

from uav_search.events.core import Event

# Seconds after the sweep's time; the lens east, north and up; x, y, z and w of the optical frame's orientation.
View = tuple[float, float, float, float, float, float, float, float]


class Optics(Struct, frozen=True, omit_defaults=True):
    """All that the sensor model must know of the sensor, so that a sweep keeps its meaning under any later mission."""

    p_detect: float
    square_m: float | None = None  # for a sensor with no camera: the side of the square that it covers
    width_px: int = 0
    height_px: int = 0
    focal_px: float = 0.0
    max_range_m: float = 0.0
    target_size_m: float = 0.0
    curve: tuple[tuple[float, float], ...] = ()  # pixels across the target, rising, and the share of `p_detect` there
    # A barrel lens sees furthest at its corners, which `width_px` and `height_px` reach in an ideal image. At the
    # middles of its sides it sees these shares of that, across and down, and between them its edge is a parabola.
    waist: tuple[float, float] = (1.0, 1.0)
    working_px: float = 0.0  # frames shrink in whole steps while a target in their middle keeps this; 0: never


class Sweep(Event, frozen=True):
    """A few seconds of examined frames, thinned to views that still overlap."""

    time_s: float
    vehicle: str
    sequence: int  # with `vehicle`, names the sweep for good, across restarts; below 2**53
    optics: Optics
    views: tuple[View, ...]
    fresh: bool = False  # its first view starts a new pass over all ground: a "stay" of a sensor with no camera


class SharedSweeps(Event, frozen=True):
    """Peers' sweeps, each delivered once, with `time_s` moved to this vehicle's clock."""

    time_s: float
    sweeps: tuple[Sweep, ...]
