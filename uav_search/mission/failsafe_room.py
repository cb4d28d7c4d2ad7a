"""The room that the autopilot needs when it takes a vehicle over at speed: it runs straight on before it stops.

The distance is `v t + v^2 / 2a`. PX4 v1.17 took 19 m from 8.7 m/s in Hold, for which this allows 24 m.
"""

import math
from collections.abc import Sequence

import numpy as np

from uav_search.geo.rings import Point, Ring, edges

REACTION_S = 1.0  # it follows the last setpoint until the stream counts as lost, and then its jerk is limited
BRAKING_MPS2 = 2.5
CREEPING_MPS = 0.8  # always allowed, so that a vehicle at a limit can leave it
TURN_HEADINGS = 7


def stopping_m(speed_mps: float) -> float:
    return speed_mps * REACTION_S + speed_mps**2 / (2 * BRAKING_MPS2)


class StoppingRoom:
    """The speeds from which the autopilot would stop inside some rings, whose inside is on their left."""

    def __init__(self, rings: Sequence[Ring]) -> None:
        sides = np.array([(*a, *b) for ring in rings for a, b in edges(ring)], dtype=float).reshape(-1, 4)
        self._east_m, self._north_m = sides[:, 0], sides[:, 1]
        self._along_east_m, self._along_north_m = sides[:, 2] - sides[:, 0], sides[:, 3] - sides[:, 1]
        self._open: tuple[Point, float] = (0.0, 0.0), 0.0  # a disc that is known to be free

    def speed_mps(self, point: Point, heading: Point, wanted_mps: float) -> float:
        """The wanted speed, or the most that leaves room, for a vehicle there that moves along a unit vector."""
        if wanted_mps <= CREEPING_MPS or self._is_open(point, stopping_m(wanted_mps)):
            return wanted_mps
        east_m, north_m = self._east_m - point[0], self._north_m - point[1]
        outward_m = heading[0] * self._along_north_m - heading[1] * self._along_east_m
        across_m = east_m * heading[1] - north_m * heading[0]
        met = (outward_m > 0) & (across_m >= 0) & (across_m <= outward_m)
        ahead_m = (east_m * self._along_north_m - north_m * self._along_east_m)[met] / outward_m[met]
        free_m = float(ahead_m[ahead_m >= 0].min(initial=math.inf))
        lag_mps = BRAKING_MPS2 * REACTION_S
        return min(wanted_mps, max(math.sqrt(lag_mps**2 + 2 * BRAKING_MPS2 * free_m) - lag_mps, CREEPING_MPS))

    def turn_speed_mps(self, corner: Point, before: Point, after: Point, wanted_mps: float) -> float:
        """The same for every heading of a turn between two unit vectors."""
        first_rad = math.atan2(before[1], before[0])
        turn_rad = math.remainder(math.atan2(after[1], after[0]) - first_rad, math.tau)
        for step in range(TURN_HEADINGS):
            angle_rad = first_rad + turn_rad * step / (TURN_HEADINGS - 1)
            wanted_mps = self.speed_mps(corner, (math.cos(angle_rad), math.sin(angle_rad)), wanted_mps)
        return wanted_mps

    def _is_open(self, point: Point, radius_m: float) -> bool:
        centre, free_m = self._open
        if math.dist(point, centre) + radius_m < free_m:
            return True
        east_m, north_m = point[0] - self._east_m, point[1] - self._north_m
        along_east_m, along_north_m = self._along_east_m, self._along_north_m
        share = ((east_m * along_east_m + north_m * along_north_m) / (along_east_m**2 + along_north_m**2)).clip(0, 1)
        free_m = float(np.hypot(east_m - share * along_east_m, north_m - share * along_north_m).min(initial=math.inf))
        self._open = point, free_m
        return radius_m < free_m
