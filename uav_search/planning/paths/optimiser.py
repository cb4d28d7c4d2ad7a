"""`adaptive` on paths: beam searches from different stems, each of which may replace the path in hand.

A beam follows the ground near it well, but does not cross empty ground for the sake of what lies beyond. So some stems
end with a straight flight to rich ground that the path leaves out. Effort is counted in attempts, of one search each.
"""

import math

import numpy as np

from uav_search.planning.paths.beam import grow
from uav_search.planning.paths.planner import PathPlanner
from uav_search.planning.paths.problem import Problem
from uav_search.planning.paths.raster import Points, Raster
from uav_search.planning.paths.rectangles import best_rectangles

BEAM_WIDTH = 128
PATCH_SWATHS = 2.5  # the radius of a patch of ground that is worth a journey
LEAST_GAIN = 0.002  # of the path's worth; for less, peers and the operator are better served by a steady plan
JOURNEY_GAIN = 0.01  # of the path's worth; a patch that offers less is not tried


class Optimiser(PathPlanner):
    adapts = True

    def plan(self, problem: Problem, path: Points, fixed: int, attempt: int) -> Points:
        steps = problem.steps(path)
        worth = float(steps.worth[-1:].sum())
        other = self._another(problem, path[: max(len(steps.worth) + 1, fixed)], fixed, attempt, worth)
        return other if len(path) <= fixed or problem.worth(other) > worth + LEAST_GAIN * abs(worth) else path

    def _another(self, problem: Problem, path: Points, fixed: int, attempt: int, worth: float) -> Points:
        stem = path[:fixed]
        if len(path) > fixed and attempt == 2:
            for lanes in best_rectangles(problem, stem[-1], problem.strip.width_m, corner_s=0.0, count=1):
                return np.r_[stem, problem.in_steps(problem.costs.region.flyable(np.r_[stem[-1], lanes])[0])[1:]]
        if attempt > 3:
            stem = path[: fixed + int((len(path) - fixed) * max(self.rng.uniform(-0.25, 0.9), 0))]
        if attempt % 2 or problem.density.at(stem[-1:])[0] < 0.01:
            goal, excess = self._left_out(problem, path)
            if excess > JOURNEY_GAIN * worth:
                way = problem.in_steps(problem.costs.region.route(stem[-1], goal))[1:]
                stem = np.r_[stem, way[np.abs(way - goal) > PATCH_SWATHS * problem.strip.width_m / 2]]
        return grow(problem, stem, BEAM_WIDTH, self.rng)

    def _left_out(self, problem: Problem, path: Points) -> tuple[complex, float]:
        """A patch that is better than ordinary and that the path misses, and what it offers beyond ordinary ground."""
        density, swath_m, costs = problem.density, problem.strip.width_m, problem.costs
        every = max(round(swath_m / density.cell_m), 1)
        coarse = Raster(
            density.values[every // 2 :: every, every // 2 :: every], density.corner, density.cell_m * every
        )
        left = coarse.values * (1 - problem.strip.p_detect) ** coarse.passes(path, swath_m)
        centres = coarse.centres()
        journey_s = np.abs(centres - problem.start) / costs.speed_mps
        in_reach = (journey_s < problem.horizon_s) & (journey_s + costs.home_s(centres) < problem.battery_s)
        excess = coarse.holding(np.maximum(left - 1, 1e-3 * left) * in_reach).averaged(PATCH_SWATHS * swath_m).values
        best = (excess * self.rng.uniform(0.6, 1, excess.shape)).argmax()
        return complex(centres.flat[best]), float(
            excess.flat[best]
        ) * math.pi * PATCH_SWATHS**2 * swath_m / costs.step_m
