"""Patterns about a datum: the prior's likeliest place, or the middle of the area. A clue moves it."""

import cmath
import math

import numpy as np
from numpy.typing import NDArray

from uav_search.events.search import Clue
from uav_search.planning.baselines.paths import chain, runs
from uav_search.planning.baselines.pattern import PatternPlanner

_SECTOR_MASS = 0.8  # the share of the prior that lies within the sector search's radius
# Bearings in degrees of the three triangles' outer corners. Between triangles the track crosses the datum.
_TRIANGLES_DEG = ((0, 60), (240, 300), (120, 180))


class DatumPattern(PatternPlanner):
    def add_clue(self, clue: Clue) -> None:
        super().add_clue(clue)
        self.start_again()

    def withdraw_clue(self, order_id: str) -> None:
        super().withdraw_clue(order_id)
        self.start_again()

    def places(self, reachable: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.complex128], int]:
        """The reachable cells, their offsets from the datum as east + i north, and the datum."""
        cells = np.flatnonzero(reachable)
        points = cells % self.grid.cols + 1j * (cells // self.grid.cols)
        weights = self.counts.prior.ravel()[cells]
        peaks = np.flatnonzero(np.isclose(weights, weights.max(), atol=0))
        datum = peaks[np.argmin(np.abs(points[peaks] - points[peaks].mean()))]
        return cells, points - points[datum], int(cells[datum])


class ExpandingSquare(DatumPattern):
    """A square spiral outwards from the datum. Several vehicles take the rings in turn."""

    def lay_out(self, start: int, reachable: NDArray[np.bool_], place: int, vehicles: int) -> list[int]:
        _, offsets, datum = self.places(reachable)
        last_ring = int(max(np.abs(offsets.real).max(), np.abs(offsets.imag).max()))
        goals = [] if place else [datum]
        for ring in range(place or vehicles, last_ring + 1, vehicles):
            east_side = ring + 1j * np.arange(1 - ring, ring + 1)
            square = np.concatenate([east_side * 1j**turns for turns in range(4)])
            rows, cols = square.imag.astype(int) + datum // self.grid.cols, square.real.astype(int)
            cols += datum % self.grid.cols
            cells = rows * self.grid.cols + cols
            wanted = (rows >= 0) & (rows < self.grid.rows) & (cols >= 0) & (cols < self.grid.cols)
            wanted[wanted] = reachable[cells[wanted]]
            gap = int(np.argmin(wanted))  # a broken ring is unrolled from a gap, so that no arc is cut in two
            arcs = runs(np.roll(cells, -gap), np.roll(wanted, -gap))
            goals += chain(self.grid, arcs, goals[-1] if goals else start) if arcs else []
        return goals


class Sector(DatumPattern):
    """Three triangles that meet at the datum, then the same turned by 30 degrees. Vehicles fly between each other."""

    covers = False

    def lay_out(self, start: int, reachable: NDArray[np.bool_], place: int, vehicles: int) -> list[int]:
        cells, offsets, datum = self.places(reachable)
        outwards = np.argsort(np.abs(offsets))
        mass = np.cumsum(self.counts.prior.ravel()[cells[outwards]])
        radius = max(abs(offsets[outwards[np.searchsorted(mass, _SECTOR_MASS * mass[-1])]]), 1.5)
        goals = []
        for turn_deg in (0, 30):
            for triangle_deg in _TRIANGLES_DEG:
                goals.append(datum)
                for bearing_deg in triangle_deg:
                    bearing_rad = math.radians(bearing_deg + turn_deg + (120 + 30 / vehicles) * place)
                    corner = cmath.rect(radius, math.pi / 2 - bearing_rad)
                    goals.append(int(cells[np.argmin(np.abs(offsets - corner))]))
        return goals
