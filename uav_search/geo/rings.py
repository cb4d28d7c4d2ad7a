"""Rings of points in the map frame, in plain Python so that they are cheap to ask on every tick."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Point = tuple[float, float]  # east and north, in metres
Ring = tuple[Point, ...]  # the first point is not repeated at the end

EDGES_PER_BAND = 4
# Routes keep this much further from every limit than they must, so that flight can round their corners.
CORNER_ROOM_M = 0.5


def edges(ring: Ring) -> Iterator[tuple[Point, Point]]:
    return zip(ring, ring[1:] + ring[:1], strict=True)


def ring_around(centre: Point, radius_m: float, sides: int) -> Ring:
    """The regular polygon that just encloses a circle."""
    reach_m = radius_m / math.cos(math.pi / sides)
    angles = [(2 * side + 1) * math.pi / sides for side in range(sides)]
    return tuple((centre[0] + reach_m * math.cos(angle), centre[1] + reach_m * math.sin(angle)) for angle in angles)


class Interior:
    """What lies inside an odd number of the rings. Edges are filed by northing, so a test meets only a few."""

    def __init__(self, rings: Iterable[Ring]) -> None:
        slanted = [(a, b) if a[1] < b[1] else (b, a) for ring in rings for a, b in edges(ring) if a[1] != b[1]]
        self._south_m = min((low[1] for low, _ in slanted), default=0.0)
        self._north_m = max((high[1] for _, high in slanted), default=0.0)
        count = len(slanted) // EDGES_PER_BAND + 1
        self._band_m = (self._north_m - self._south_m) / count
        self._bands: list[list[tuple[float, float, float, float]]] = [[] for _ in range(count + 1)]
        for low, high in slanted:
            edge = (low[1], high[1], low[0], (high[0] - low[0]) / (high[1] - low[1]))
            for band in range(self._band(low[1]), self._band(high[1]) + 1):
                self._bands[band].append(edge)

    def _band(self, north_m: float) -> int:
        return int((north_m - self._south_m) / self._band_m)

    def contains(self, point: Point) -> bool:
        east_m, north_m = point
        if not self._south_m <= north_m < self._north_m:
            return False
        inside = False
        for low_m, high_m, start_m, lean in self._bands[self._band(north_m)]:
            if low_m <= north_m < high_m and east_m < start_m + (north_m - low_m) * lean:
                inside = not inside
        return inside


def lattice_inside_rings(rings: Iterable[Ring], east_m: NDArray[Any], north_m: NDArray[Any]) -> NDArray[np.bool_]:
    """Which points of a lattice are inside an odd number of the rings: a row per northing, both axes ascending."""
    crossings = np.zeros((len(north_m), len(east_m) + 1), dtype=np.intp)
    for ring in rings:
        for a, b in edges(ring):
            low, high = (a, b) if a[1] < b[1] else (b, a)
            rows = np.arange(*np.searchsorted(north_m, [low[1], high[1]]))
            if len(rows):
                crossed_m = low[0] + (north_m[rows] - low[1]) * ((high[0] - low[0]) / (high[1] - low[1]))
                crossings[rows, np.searchsorted(east_m, crossed_m)] += 1
    return np.cumsum(crossings, axis=1)[:, :-1] % 2 == 1
