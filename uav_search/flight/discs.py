"""Round patches of ground to keep out of: the nearest place beside them, and the way round them."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from uav_search.geo.rings import Point

SLACK_M = 2.0  # how far into a disc a place or a leg may be before it is moved
BEARINGS = [(math.cos(step * math.tau / 16), math.sin(step * math.tau / 16)) for step in range(16)]
OWN_SIDE = 0.4  # the weight of the way there, against the distance from the goal
WIDE = 1.15  # corners of a way round lie this many radii out, so that the legs between them are clear


class Disc(NamedTuple):
    centre: Point
    radius_m: float
    solid: bool = False  # it is not to be crossed either, if there is a way round


def clearance_m(point: Point, discs: Sequence[Disc]) -> float:
    """Negative inside one."""
    return min((math.dist(point, disc.centre) - disc.radius_m for disc in discs), default=math.inf)


def beside(goal: Point, start: Point, discs: Sequence[Disc], is_allowed: Callable[[Point], bool]) -> Point:
    """The goal, or if a disc covers it a free place near it. With none free, still the goal."""
    if clearance_m(goal, discs) >= -SLACK_M:
        return goal
    rims = [along(disc.centre, bearing, disc.radius_m) for disc in discs for bearing in BEARINGS]
    rims.sort(key=lambda point: math.dist(point, goal) + OWN_SIDE * math.dist(point, start))
    return next((point for point in rims if clearance_m(point, discs) > -0.01 and is_allowed(point)), goal)


def round_discs(way: list[Point], discs: Sequence[Disc], is_clear: Callable[[Point, Point], bool]) -> list[Point]:
    """The way with corners added, so that it passes the solid discs on whichever side there is room."""
    for disc in [disc for disc in discs if disc.solid] * 2:
        bent = way[:1]
        for a, b in pairwise(way):
            if crosses(a, b, disc) and min(clearance_m(a, [disc]), clearance_m(b, [disc])) > -2 * SLACK_M:
                length_m = math.dist(a, b)
                left = (a[1] - b[1]) / length_m, (b[0] - a[0]) / length_m
                sides = [along(disc.centre, left, sign * WIDE * disc.radius_m) for sign in (1, -1)]
                sides.sort(key=lambda side: math.dist(a, side) + math.dist(side, b))
                bent += [side for side in sides if is_clear(a, side) and is_clear(side, b)][:1]
            bent.append(b)
        way = bent
    return way


def crosses(a: Point, b: Point, disc: Disc) -> bool:
    """Whether the leg, between its ends, passes through the disc."""
    east_m, north_m = b[0] - a[0], b[1] - a[1]
    ahead_m2 = (disc.centre[0] - a[0]) * east_m + (disc.centre[1] - a[1]) * north_m
    if not 0 < ahead_m2 < east_m**2 + north_m**2:
        return False
    return clearance_m(along(a, (east_m, north_m), ahead_m2 / (east_m**2 + north_m**2)), [disc]) < -SLACK_M


def along(point: Point, direction: Point, distance_m: float) -> Point:
    return point[0] + direction[0] * distance_m, point[1] + direction[1] * distance_m
