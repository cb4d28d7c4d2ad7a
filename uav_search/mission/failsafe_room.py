"""The room that the autopilot needs when it takes a vehicle over at speed: it runs on, level, before it stops.

The distance is `v t + v^2 / 2a`. PX4 v1.17 took 19 m from 8.7 m/s in Hold, for which this allows 24 m.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from uav_search.geo.rings import Point, Ring, edges

REACTION_S = 1.0  # it follows the last setpoint until the stream counts as lost, and then its jerk is limited
BRAKING_MPS2 = 2.5
CREEPING_MPS = 0.8  # always allowed, so that a vehicle at a limit can leave it
SAMPLES = 4


def stopping_m(speed_mps: float) -> float:
    return speed_mps * REACTION_S + speed_mps**2 / (2 * BRAKING_MPS2)


class Layer(NamedTuple):
    surface_up_m: Callable[[float, float], float]
    below_m: float  # how far the vehicle may end up from its layer
    above_m: float


class StoppingRoom:
    """The speeds from which the autopilot would stop near its layer and inside some rings, which run anticlockwise."""

    def __init__(self, rings: Sequence[Ring], layer: Layer | None = None) -> None:
        self._layer = layer
        sides = np.array([(*a, *b) for ring in rings for a, b in edges(ring)], dtype=float).reshape(-1, 4)
        self._east_m, self._north_m = sides[:, 0], sides[:, 1]
        self._along_east_m, self._along_north_m = sides[:, 2] - sides[:, 0], sides[:, 3] - sides[:, 1]
        self._open: tuple[Point, float] = (0.0, 0.0), 0.0  # a disc that is known to be free

    def speed_mps(self, point: Point, heading: Point, wanted_mps: float) -> float:
        """The wanted speed, or the most that leaves room, for a vehicle there that moves along a unit vector."""
        needed_m = stopping_m(wanted_mps)
        if wanted_mps <= CREEPING_MPS:
            return wanted_mps
        free_m = self._level_m(point, heading, needed_m)
        if not self._is_open(point, needed_m):
            free_m = min(free_m, self._inside_m(point, heading))
        lag_mps = BRAKING_MPS2 * REACTION_S
        return min(wanted_mps, max(math.sqrt(lag_mps**2 + 2 * BRAKING_MPS2 * free_m) - lag_mps, CREEPING_MPS))

    def _inside_m(self, point: Point, heading: Point) -> float:
        east_m, north_m = self._east_m - point[0], self._north_m - point[1]
        outward_m = heading[0] * self._along_north_m - heading[1] * self._along_east_m
        across_m = east_m * heading[1] - north_m * heading[0]
        met = (outward_m > 0) & (across_m >= 0) & (across_m <= outward_m)
        ahead_m = (east_m * self._along_north_m - north_m * self._along_east_m)[met] / outward_m[met]
        return float(ahead_m[ahead_m >= 0].min(initial=math.inf))

    def _level_m(self, point: Point, heading: Point, wanted_m: float) -> float:
        """How far a level flight goes before it has left its layer, which follows the surface."""
        if self._layer is None:
            return math.inf
        up_m, below_m, above_m = self._layer
        start_m, before, step_m = up_m(*point), 0.0, wanted_m / SAMPLES
        for step in range(1, SAMPLES + 1):
            rise_m = up_m(point[0] + heading[0] * step * step_m, point[1] + heading[1] * step * step_m) - start_m
            share = max(rise_m / below_m, -rise_m / above_m)
            if share > 1:
                return step_m * (step - (share - 1) / (share - before))
            before = share
        return math.inf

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
