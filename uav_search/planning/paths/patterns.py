"""The patterns that a pilot would fly: a survey of lanes, and IAMSAR's expanding square and sector search.

Each is laid out once, carried along with the drift, and laid out again when it ends or a clue comes.
"""

import math
from abc import abstractmethod

import numpy as np

from uav_search.planning.paths.planner import PathPlanner
from uav_search.planning.paths.problem import Problem
from uav_search.planning.paths.raster import Points
from uav_search.planning.paths.rectangles import best_rectangles

SIDE_LAP = 0.1
SECTOR_SHARE = 0.8  # of the probability, within a sector search's radius
DATUM_SWATHS = 3.0  # the datum is the middle of the likeliest disc of this radius
MOST_LEGS = 400


class Pattern(PathPlanner):
    def plan(self, problem: Problem, path: Points, fixed: int, attempt: int) -> Points:
        if attempt and len(path) > fixed:
            return path
        kept = path[:fixed] if attempt else path[:1]
        return np.r_[kept, self.lay_out(problem, kept[-1])]

    @abstractmethod
    def lay_out(self, problem: Problem, start: complex) -> Points: ...


class Survey(Pattern):
    """The best rectangle of lanes, with a stop at each corner. Each vehicle takes the best that is left."""

    corner_cut_m = 0.0

    def lay_out(self, problem: Problem, start: complex) -> Points:
        flight, strip = problem.costs.region.site.flight, problem.strip
        stop_s = flight.speed_mps / flight.acceleration_mps2
        best = np.array([datum(problem)])
        for _ in range(self.place + 1):
            rectangles = best_rectangles(problem, start, (1 - SIDE_LAP) * strip.width_m, stop_s, count=12)
            ways = [problem.in_steps(problem.costs.region.flyable(np.r_[start, lanes])[0]) for lanes in rectangles]
            if rectangles:
                best = rectangles[int(np.argmax([problem.worth(way) for way in ways]))]
            problem = problem.without(best, strip)
        return best


class ExpandingSquare(Pattern):
    """Legs of 1, 1, 2, 2, 3, ... spacings from the datum. Several vehicles take the rings in turn."""

    def lay_out(self, problem: Problem, start: complex) -> Points:
        spacing_m, centre = (1 - SIDE_LAP) * problem.strip.width_m, datum(problem)
        legs = np.arange(MOST_LEGS)
        out_m = spacing_m * (self.vehicles * (legs // 4) + self.place + 0.5)  # from the datum to each leg
        corners = centre + np.r_[out_m[0] * (1 - 1j), 1j ** legs[:-1] * (out_m[:-1] + 1j * out_m[1:])]
        likely = problem.chance.centres()[problem.chance.values > 1e-3 * problem.chance.values.max()] - centre
        widest_m = max(np.abs(likely.real).max(), np.abs(likely.imag).max())
        return corners[: max(np.searchsorted(out_m, widest_m + spacing_m), 4) + 1]


class Sector(Pattern):
    """Three triangles that meet at the datum, then the same turned by 30 degrees. Vehicles fly between each other."""

    def lay_out(self, problem: Problem, start: complex) -> Points:
        centre = datum(problem)
        distances_m = np.abs(problem.chance.centres() - centre).ravel()
        outwards = np.argsort(distances_m)
        within = problem.chance.values.ravel()[outwards].cumsum()
        radius_m = max(distances_m[outwards[np.searchsorted(within, SECTOR_SHARE * within[-1])]], problem.strip.width_m)
        bearings_deg = np.add.outer([0, 30], [0, 60, 240, 300, 120, 180]).ravel()
        bearings_deg = bearings_deg + (120 + 30 / self.vehicles) * self.place
        outer = (centre + radius_m * np.exp(1j * (math.pi / 2 - np.radians(bearings_deg)))).reshape(-1, 2)
        return np.r_[np.column_stack([np.full(len(outer), centre), outer]).ravel(), centre]


def datum(problem: Problem) -> complex:
    """The middle of the likeliest ground. Where that is in several places, the one nearest to their middle."""
    chance = problem.chance.averaged(DATUM_SWATHS * problem.strip.width_m)
    places = chance.centres()[chance.values > 0.8 * chance.values.max()]
    return complex(places[np.abs(places - places.mean()).argmin()])
