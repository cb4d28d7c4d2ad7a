"""Turns the belief, the peers' paths and flight's report into the problem that a path planner solves."""

import math
from collections.abc import Iterable

import numpy as np

from uav_search.belief.belief import Belief
from uav_search.belief.cover import gap_chance
from uav_search.belief.lattice import Floats, Lattice, cell_lattice
from uav_search.belief.sensor import SensorModel
from uav_search.events.paths import PathProgress
from uav_search.geo.rings import Point
from uav_search.mission.mission import Mission
from uav_search.planning.paths.costs import Costs, Region
from uav_search.planning.paths.problem import Problem, Strip
from uav_search.planning.paths.raster import Points, Raster, as_complex

MOST_PIXELS = 160_000
PIXELS_A_SWATH = 4
# A step is a swath long, unless that is too coarse for a short flight or a small area.
FEWEST_STEPS, FEWEST_STEPS_ACROSS, SHORTEST_STEP_M = 16, 4, 10.0
DRIFT_SWATHS = 4.0  # the radius over which the targets' velocities are averaged
LEAST_DRIFT_MPS = 0.02
WIND_CHANGE_MPS = 1.0  # after which the costs are worked out again
# What ground counts for in the share of a peer that has not been heard. It may be flying with no radio, or not at all.
UNHEARD_SHARE = 0.8


class Outlook:
    def __init__(self, mission: Mission, vehicle: str) -> None:
        self.region = Region(mission.site, vehicle)
        self._mission = mission
        self._sensor = SensorModel(mission.site)
        self._costs: Costs | None = None

    def problem(
        self,
        belief: Belief,
        progress: PathProgress,
        strip: Strip,
        others: Iterable[tuple[Points, Strip]] = (),
        unheard: Iterable[str] = (),
        one_drift: bool = False,
    ) -> Problem:
        """`others` are tracks over the ground, from now on, that the belief does not count yet."""
        lattice = self._lattice(strip.width_m)
        particles = belief.particles(progress.time_s, lattice)
        chance = Raster(
            lattice.gather(particles.positions_m, particles.weights),
            complex(lattice.west_m, lattice.south_m),
            lattice.pixel_m,
        )
        drift = None
        if particles.velocities_mps.any() and particles.weights.any():
            places, velocities = as_complex(particles.positions_m), as_complex(particles.velocities_mps)
            drift = _drift(chance, places, velocities, particles.weights, math.inf if one_drift else strip.width_m)
        values = chance.values
        if not values.max() > 1e-12:  # all has drifted away, or been searched to nothing
            values = cell_lattice(self._mission.site.grid).regrid(self._mission.site.grid.open_mask * 1.0, lattice)
        if canopy := self._sensor.canopy:  # a pass finds less under trees, even of what is not hidden for good
            closure = canopy.closure(*np.moveaxis(lattice.centres_m(), -1, 0))
            values = values * gap_chance(closure, np.ones(1, np.float32))
        if unheard := list(unheard):
            values = values * self._shares(chance.holding(values), unheard)
        velocity = complex(*progress.velocity_mps)
        problem = Problem(
            chance.holding(values),
            strip,
            self._costs_for(strip.width_m, progress.wind_mps),
            complex(*progress.position_m),
            velocity / abs(velocity) if abs(velocity) > 1 else 0j,
            progress.search_left_s,
            progress.airborne_left_s,
            drift,
        )
        for track, other in others:
            times_s = np.abs(np.diff(track, prepend=track[0])).cumsum() / self._mission.flight.speed_mps
            problem = problem.without(problem.over_ground(track, -times_s), other)
        return problem

    def _lattice(self, swath_m: float) -> Lattice:
        _, _, east_m, north_m = cell_lattice(self._mission.site.grid).bounds_m
        pixel_m = max(swath_m / PIXELS_A_SWATH, math.sqrt(east_m * north_m / MOST_PIXELS))
        rim = PIXELS_A_SWATH  # so that the edge, which a raster carries on, is empty
        rows, cols = (math.ceil(side_m / pixel_m) + 2 * rim for side_m in (north_m, east_m))
        return Lattice(-rim * pixel_m, -rim * pixel_m, pixel_m, rows, cols)

    def _costs_for(self, swath_m: float, wind_mps: Point | None) -> Costs:
        mission, grid, costs = self._mission, self._mission.site.grid, self._costs
        range_m = mission.flight.speed_mps * min(mission.duration_s, mission.flight.endurance_s / 2)
        across_m = math.sqrt(grid.open_mask.sum()) * grid.cell_size_m
        step_m = min(swath_m, max(min(range_m / FEWEST_STEPS, across_m / FEWEST_STEPS_ACROSS), SHORTEST_STEP_M))
        if (
            costs is None
            or costs.step_m != step_m
            or (costs.wind_mps is None) != (wind_mps is None)
            or math.dist(costs.wind_mps or (0, 0), wind_mps or (0, 0)) > WIND_CHANGE_MPS
        ):
            costs = self._costs = Costs(self.region, step_m, wind_mps)
        return costs

    def _shares(self, chance: Raster, unheard: list[str]) -> Floats:
        """Each vehicle has a wedge with an equal part of the probability, which all work out alike."""
        centres, names = chance.centres().ravel(), self._mission.names
        weights = chance.values.ravel() / chance.values.sum()
        slices = ((np.angle(centres - centres @ weights) + math.pi) * (359 / math.tau)).astype(np.intp)
        owners = (np.bincount(slices, weights).cumsum() * len(names)).astype(np.intp).clip(max=len(names) - 1)
        shares = np.where(np.isin(names, unheard), UNHEARD_SHARE, 1.0)
        return shares[owners[slices]].reshape(chance.values.shape)


def _drift(chance: Raster, places: Points, velocities: Points, weights: Floats, swath_m: float) -> Raster | None:
    """The mean velocity of the targets about each place, and far from them all, the mean of all."""
    mean = velocities @ weights / weights.sum()
    if swath_m == math.inf:
        field = Raster(np.full((2, 2), mean), 0j, 1.0)
    else:
        rows, cols = chance.values.shape
        field = Raster(np.zeros((rows // 8 + 2, cols // 8 + 2)), chance.corner, chance.cell_m * 8)
        cells = field.cells(places)

        def total(values: Floats) -> Floats:
            summed = np.bincount(cells, weights * values, field.values.size).reshape(field.values.shape)
            return field.holding(summed).averaged(DRIFT_SWATHS * swath_m).values

        mass, relative = total(np.ones(1)), velocities - mean
        field = field.holding(mean + (total(relative.real) + 1j * total(relative.imag)) / (mass + 0.01 * mass.max()))
    return field if np.abs(field.values).max() > LEAST_DRIFT_MPS else None
