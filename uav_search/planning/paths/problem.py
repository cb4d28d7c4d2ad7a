"""What a path is worth: the chance of a find along it, with early finds counting for more.

A path is a chain of steps, each up to a swath W long. With the chance d per m² that a target is there unseen, the
chance q that a pass finds it, and the horizon T, a step of length L that is flown at time t is worth

    d · W · L · q · (1 - q)^n · (1 - EARLY · t / T)

n counts the passes that the path's own earlier steps have made there. Two parallel steps whose middles are x apart
along the track and y across it share (1 - |x| / L) (1 - |y| / W) of their ground, which also holds well for crossings.

Drifting targets are searched for in their own frame: a point of a path names the water that is there now.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from uav_search.belief.lattice import Floats
from uav_search.planning.paths.costs import Costs
from uav_search.planning.paths.raster import Points, Raster

EARLY = 0.3
DISC_SWATHS = 0.55  # the radius of the disc that stands for a step's ground; it has about the same area
# What a turn loses, for each square radian, in steps over the ground there and over ordinary ground. It cuts its
# corner, swings the image and tilts a fixed camera.
TURN_LOSS, TURN_PENALTY = 0.05, 0.06
CLOSED_PENALTY = 3.0  # for a step outside the airspace, in steps over the best ground
MOST_STEPS = 256  # of a horizon
MOST_PASSES = 3  # over all the ground, in a horizon
_PASSES = np.arange(16)


class Strip(NamedTuple):
    """The ground that the sensor sweeps."""

    width_m: float
    p_detect: float
    aim_m: complex = 0j  # its middle, ahead of the vehicle and to its left


class Steps(NamedTuple):
    """Arrays of one shape."""

    middles: Points  # of their ground
    directions: Points
    worth: Floats  # summed from the start of the path, like the next two
    time_s: Floats
    drain_s: Floats
    slack_s: Floats  # the battery left over, were the vehicle to turn home at the step's end


@dataclass(frozen=True)
class Problem:
    chance: Raster  # that a target is in each cell and will be seen by no one else
    strip: Strip
    costs: Costs
    start: complex
    heading: complex  # a unit vector, or 0 at rest
    search_s: float
    battery_s: float
    drift_mps: Raster | None = None

    @cached_property
    def density(self) -> Raster:
        """What a first pass finds in a step, in units of the poorest ground that is worth flying over."""
        averaged = self.chance.averaged(DISC_SWATHS * self.strip.width_m)
        values = averaged.values.clip(0) / averaged.values.max()
        wanted = math.ceil(self.horizon_s * self.costs.speed_mps * self.strip.width_m / averaged.cell_m**2)
        passes = np.concatenate([values[::2, ::2].ravel() * self._left[n] for n in range(MOST_PASSES)])
        poorest = -np.partition(-passes, rank := min(wanted // 4, len(passes) - 1))[rank]
        return averaged.holding((values / max(poorest, 0.01)).astype(np.float32))

    @cached_property
    def horizon_s(self) -> float:
        """How far ahead to plan. Longer sorties and repeated sweeps of a small area are planned as they come."""
        chance, step_m = self.chance, self.costs.step_m
        likely = chance.values > 1e-3 * chance.values.max()
        steps = min(MOST_STEPS, 16 + MOST_PASSES * likely.sum() * chance.cell_m**2 / (step_m * self.strip.width_m))
        transit_m = abs(chance.centres().flat[chance.values.argmax()] - self.start)
        return float(max(min(self.search_s, self.battery_s, (transit_m + steps * step_m) / self.costs.speed_mps), 1.0))

    @cached_property
    def mean_drift_mps(self) -> float:
        """Of all the targets together. Walkers, who go all ways, have little."""
        if self.drift_mps is None:
            return 0.0
        weights = self.chance.values
        return float(abs((self.drift_mps.nearest(self.chance.centres()) * weights).sum()) / weights.sum())

    @property
    def near_m(self) -> float:
        """Steps whose middles are further apart share no ground."""
        return math.hypot(self.costs.step_m, self.strip.width_m)

    @cached_property
    def _left(self) -> Floats:
        return (1 - self.strip.p_detect) ** _PASSES

    @cached_property
    def _closed_penalty(self) -> float:
        return CLOSED_PENALTY * float(self.density.values.max())

    def without(self, path: Points, strip: Strip) -> "Problem":
        """What is left once that path has been flown."""
        left = (1 - min(strip.p_detect, 0.99)) ** self.chance.passes(path, strip.width_m)
        return replace(self, chance=self.chance.holding(self.chance.values * left))

    def shared(self, middles: Points, earlier: Points, directions: Points) -> Floats:
        """The share of each step's ground that an earlier one has covered."""
        offsets = (middles - earlier) * (directions.conj() * (1 / self.costs.step_m))
        across = np.abs(offsets.imag) * (self.costs.step_m / self.strip.width_m)
        return np.maximum(1 - np.abs(offsets.real), 0) * np.maximum(1 - across, 0)

    def middles(self, starts: Points, directions: Points, lengths_m: Floats | float) -> Points:
        return starts + directions * (lengths_m / 2 + self.strip.aim_m)

    def spend(
        self, places: Points, directions: Points, lengths_m: Floats | float, turns_rad: Floats
    ) -> tuple[Floats, Floats]:
        """Each step's time and battery."""
        s_per_m, drain_per_m = self.costs.per_m(places, np.angle(directions))
        if self.drift_mps is not None:
            # Over the ground the vehicle keeps its speed, so it gains on the water less quickly downstream.
            drift = self.drift_mps.nearest(places) * directions.conj() * s_per_m
            lengths_m = lengths_m / np.maximum(np.sqrt(np.maximum(1 - drift.imag**2, 0)) - drift.real, 0.1)
        turn_s = self.costs.turn_s(turns_rad)
        return lengths_m * s_per_m + turn_s, lengths_m * drain_per_m + turn_s

    def gain(
        self, middles: Points, ends: Points, passes: Floats, turns_rad: Floats, end_s: Floats, step_s: Floats
    ) -> Floats:
        """The worth of whole steps. `ends` are over the ground."""
        bends = turns_rad**2
        found = self.density.at(middles) * np.interp(passes, _PASSES, self._left)
        worth = (found * (1 - TURN_LOSS * bends) - TURN_PENALTY * bends) * (1 - EARLY / self.horizon_s * end_s)
        worth -= self._closed_penalty * self.costs.region.closed.nearest(ends)
        return worth * np.clip((self.horizon_s - end_s) / (step_s + 1e-6) + 1, 0, 1)

    def over_ground(self, points: Points, time_s: Floats | float) -> Points:
        """Where the water that is at these points now will be."""
        return points if self.drift_mps is None else points + self.drift_mps.at(points) * time_s

    def times_s(self, corners: Points) -> Floats:
        """When each corner is reached, roughly, from `start`. The legs may have any length."""
        legs = np.diff(corners, prepend=self.start)
        directions = np.exp(1j * np.angle(legs))
        return self.spend(corners - legs / 2, directions, np.abs(legs), np.zeros(len(legs)))[0].cumsum()

    def steps(self, path: Points) -> Steps:
        """Of a path that begins at `start`, as far as the horizon and the battery allow."""
        legs = np.diff(path)
        lengths_m = np.abs(legs)
        directions = np.exp(1j * np.angle(legs))
        turns_rad = np.angle(directions * np.r_[self.heading or directions[:1], directions[:-1]].conj())
        middles = self.middles(path[:-1], directions, lengths_m)
        step_s, drain_s = self.spend(path[:-1] + legs / 2, directions, lengths_m, turns_rad)
        end_s, drain_s = step_s.cumsum(), drain_s.cumsum()
        ends = self.over_ground(path[1:], end_s)
        slack_s = self.battery_s - drain_s - self.costs.home_s(ends)
        count = int(np.argmin(np.r_[(slack_s >= 0) & (end_s - step_s < self.horizon_s), False]))

        sizes = lengths_m / self.costs.step_m
        near = np.abs(middles[:count, None] - middles[:count]) < self.near_m
        later, earlier = np.nonzero(np.tril(near, -2))
        shares = self.shared(middles[later], middles[earlier], directions[earlier]) * sizes[earlier]
        passes = np.bincount(later, shares, len(legs))
        worth = self.gain(middles, ends, passes, turns_rad, end_s, step_s) * sizes
        return Steps(*(values[:count] for values in (middles, directions, worth.cumsum(), end_s, drain_s, slack_s)))

    def worth(self, path: Points) -> float:
        return float(self.steps(path).worth[-1:].sum())

    def in_steps(self, corners: Points, whole: int = 0) -> Points:
        """The polyline with its long legs divided and its repeated corners left out, but for the first `whole` legs."""
        points = [corners[: whole + 1]]
        for corner in corners[whole + 1 :]:
            if (length_m := abs(corner - points[-1][-1])) > 1e-3:
                points.append(np.linspace(points[-1][-1], corner, max(round(length_m / self.costs.step_m), 1) + 1)[1:])
        return np.concatenate(points)
