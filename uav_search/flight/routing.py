"""Routes as they are flown: from wherever the vehicle is, and with room to turn at the corners."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from uav_search.flight.pieces import NEGLIGIBLE_M, leg_between
from uav_search.geo.rings import Point

if TYPE_CHECKING:
    from uav_search.geo.airspace import Airspace

TURNING_ROOM_M = 1.5


def shortest_way(airspace: "Airspace", start: Point, goal: Point) -> list[Point] | None:
    """From `start` to `goal`, both included. A vehicle that is outside first comes straight back in."""
    inside = airspace.nearest_inside(start)
    route = airspace.route(inside, goal)
    if route is None:
        return None
    return [start, *route] if inside == start else [start, inside, *route]


def length_m(path: Sequence[Point]) -> float:
    return sum(math.dist(a, b) for a, b in pairwise(path))


def with_turning_room(airspace: "Airspace", path: Sequence[Point]) -> list[Point]:
    """Move the corners outwards. Those of a shortest way touch what it goes round, and could not be rounded."""
    widened = list(path)
    for index in range(1, len(path) - 1):
        before, corner, after = widened[index - 1 : index + 2]
        if before == corner or corner == after:
            continue
        inward, outward = leg_between(before, corner), leg_between(corner, after)
        if math.dist(inward[1:], outward[1:]) > NEGLIGIBLE_M:
            moved = leg_between(outward[1:], inward[1:]).along(corner, TURNING_ROOM_M)
            if airspace.is_clear(before, moved) and airspace.is_clear(moved, after):
                widened[index] = moved
    return widened
