"""The geometry of a trajectory: straight legs, and pieces of constant acceleration."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from uav_search.geo.rings import Point

NEGLIGIBLE_M = 1e-6


class Piece(NamedTuple):
    duration_s: float
    east_m: float
    north_m: float
    east_mps: float
    north_mps: float
    east_mps2: float
    north_mps2: float
    target: int  # the index of the point that it heads for, among those last given


class Leg(NamedTuple):
    length_m: float
    east: float  # the unit direction
    north: float

    def along(self, point: Point, distance_m: float) -> Point:
        return point[0] + self.east * distance_m, point[1] + self.north * distance_m


def leg_between(a: Point, b: Point) -> Leg:
    length_m = math.dist(a, b)
    return Leg(length_m, (b[0] - a[0]) / length_m, (b[1] - a[1]) / length_m)


def heads_for(start: Point, velocity: Point, point: Point) -> bool:
    ahead = leg_between((0.0, 0.0), velocity)
    return math.dist(start, point) > NEGLIGIBLE_M and turn_between(ahead, leg_between(start, point)) < 1e-4


def distinct(start: Point, points: Sequence[Point]) -> tuple[list[Point], list[int]]:
    """The path without repeats, and for each leg the index of the point that it leads to."""
    path, indices = [start], []
    for index, point in enumerate(points):
        if math.dist(path[-1], point) > NEGLIGIBLE_M:
            path.append(point)
            indices.append(index)
    return path, indices


def legs_and_turns(path: Sequence[Point]) -> tuple[list[Leg], list[float]]:
    legs = [leg_between(a, b) for a, b in pairwise(path)]
    return legs, [0.0, *(turn_between(before, after) for before, after in pairwise(legs)), 0.0]


def turn_between(before: Leg, after: Leg) -> float:
    """Twice the sine of half the angle."""
    return math.hypot(after.east - before.east, after.north - before.north)


def state_at(piece: Piece, time_s: float) -> tuple[Point, Point]:
    """Position and velocity."""
    _, east_m, north_m, east_mps, north_mps, east_mps2, north_mps2, _ = piece
    return (
        (
            east_m + (east_mps + east_mps2 * time_s / 2) * time_s,
            north_m + (north_mps + north_mps2 * time_s / 2) * time_s,
        ),
        (east_mps + east_mps2 * time_s, north_mps + north_mps2 * time_s),
    )
