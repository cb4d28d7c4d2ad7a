"""How fast a trajectory may be played: with room for a failsafe to stop, and no faster than it can follow the hills."""

import math
from itertools import pairwise

from uav_search.flight.trajectory import Trajectory
from uav_search.geo.rings import Point
from uav_search.geo.terrain import Relief
from uav_search.mission.site import RATE_SHARE, Site

PREVIEW_STEP_S = 0.4
SLOPE_RUN_M = 3.0
BRAKING_SHARE = 0.6  # of the acceleration, for slowing before a slope; a turn may need the rest


class SpeedLimit:
    def __init__(self, site: Site, name: str) -> None:
        self._flight = flight = site.flight
        self._room = site.failsafes[name].room
        self._surface = site.surface
        self._braking_mps2 = BRAKING_SHARE * flight.acceleration_mps2
        self._steps = math.ceil(flight.speed_mps / (2 * self._braking_mps2) / PREVIEW_STEP_S) + 1

    def allowed_mps(self, point: Point, heading: Point, wanted_mps: float) -> float:
        """The wanted speed, or the most that is allowed at that point along that unit vector."""
        allowed_mps = self._room.speed_mps(point, heading, wanted_mps)
        if isinstance(self._surface, Relief):
            ahead = point[0] + heading[0] * SLOPE_RUN_M, point[1] + heading[1] * SLOPE_RUN_M
            return min(allowed_mps, self._on_slopes_mps([point, ahead]))
        return allowed_mps

    def pace(self, trajectory: Trajectory) -> float:
        """The share of the planned speed that is allowed now."""
        is_hilly = isinstance(self._surface, Relief)
        states = trajectory.preview(PREVIEW_STEP_S, self._steps if is_hilly else 0)
        position, (east_mps, north_mps) = states[0]
        if not (planned_mps := math.hypot(east_mps, north_mps)):
            return 1.0
        allowed_mps = self._room.speed_mps(position, (east_mps / planned_mps, north_mps / planned_mps), planned_mps)
        if is_hilly:
            allowed_mps = min(allowed_mps, self._on_slopes_mps([position for position, _ in states]))
        return allowed_mps / planned_mps

    def _on_slopes_mps(self, points: list[Point]) -> float:
        """The speed from which it can slow to `rate / slope` for each stretch ahead."""
        flight, allowed_mps, ahead_m = self._flight, math.inf, 0.0
        for (a, a_up_m), (b, b_up_m) in pairwise((point, self._surface.up_m(*point)) for point in points):
            run_m, rise_m = math.dist(a, b), b_up_m - a_up_m
            if run_m and rise_m:
                there_mps = RATE_SHARE * (flight.climb_mps if rise_m > 0 else flight.descent_mps) * run_m / abs(rise_m)
                allowed_mps = min(allowed_mps, math.sqrt(there_mps**2 + 2 * self._braking_mps2 * ahead_m))
            ahead_m += run_m
        return allowed_mps
