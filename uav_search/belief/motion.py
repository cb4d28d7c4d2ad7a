"""How a target may move, in metres and seconds.

A motion model turns starting places into sampled trajectories, as a Monte Carlo search planner does (Kratzke, Stone and
Frost, "Search and Rescue Optimal Planning System", 2010).
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise, tee
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from uav_search.belief.lattice import Floats, Indices

Passable = Callable[[Floats], NDArray[np.bool_]]  # of n x 2 places: whether a target can be at each

HEADING_MEMORY_S = 1800.0  # assumed: a walker keeps roughly one direction for half an hour
SHORTEST_STEP_S = 20.0
STEP_SHARE = 0.02  # of the time since the start, so that a day takes only 270 steps
LONGEST_S = 1e8


class Motion(Protocol):
    def steps(self, starts_m: Floats, times_s: Iterable[float], random: np.random.Generator) -> Iterator[Floats]:
        """The n x 2 places at each of the times, which count from the start and rise from 0 without end."""


@dataclass(frozen=True)
class RandomWalk:
    """A correlated random walk on a steady drift. With no drift it is a walker, and with no speed a thing adrift.

    Each target's pace is `speed_mps * sqrt(U)`, so that at first they fill a disc of radius `speed_mps * t` evenly. Its
    heading diffuses with the correlation time T = `HEADING_MEMORY_S`, and its drift has a fixed error of
    `drift_error_mps` along each axis. The variance along an axis after t seconds is then (Taylor, 1921)

        speed^2 / 2 * T^2 * (t / T - 1 + exp(-t / T)) + (drift_error * t)^2

    Where a target cannot be, a walker turns back and a drifter strands.
    """

    speed_mps: float = 0.0
    drift_mps: tuple[float, float] = (0.0, 0.0)
    drift_error_mps: float = 0.0
    passable: Passable | None = None

    @property
    def moves(self) -> bool:
        return bool(self.speed_mps or any(self.drift_mps) or self.drift_error_mps)

    def spread_m(self, elapsed_s: float) -> float:
        """The standard deviation along an axis, on open ground."""
        memories = elapsed_s / HEADING_MEMORY_S
        walked = (self.speed_mps * HEADING_MEMORY_S) ** 2 / 2 * max(memories + math.expm1(-memories), 0.0)
        return math.sqrt(walked + (self.drift_error_mps * elapsed_s) ** 2)

    def steps(self, starts_m: Floats, times_s: Iterable[float], random: np.random.Generator) -> Iterator[Floats]:
        count = len(starts_m)
        paces_mps = self.speed_mps * np.sqrt(random.random((count, 1)))
        headings_rad = random.uniform(0, math.tau, count)
        drifts_mps = np.add(self.drift_mps, random.normal(0, self.drift_error_mps, (count, 2)))
        places_m = starts_m
        yield places_m
        for before_s, after_s in pairwise(times_s):
            step_s = after_s - before_s
            ahead_m = places_m + step_s * drifts_mps
            if self.speed_mps:
                headings_rad += random.normal(0, math.sqrt(2 * step_s / HEADING_MEMORY_S), count)
                ahead_m += step_s * paces_mps * np.stack([np.cos(headings_rad), np.sin(headings_rad)], axis=1)
            if self.passable:
                clear = self.passable(ahead_m) & self.passable((places_m + ahead_m) / 2)
                stopped = ~clear & self.passable(places_m)
                ahead_m[stopped] = places_m[stopped]
                headings_rad[stopped] += math.pi
            places_m = ahead_m
            yield places_m


class Trajectories:
    """Where each of a motion model's targets is at any time from `start_s` on. One seed gives one set."""

    def __init__(self, motion: Motion, starts_m: Floats, start_s: float, seed: int) -> None:
        self.start_s = start_s
        self.size = len(starts_m)
        times_s, model_times_s = tee(_step_times_s())
        steps = motion.steps(starts_m, model_times_s, np.random.default_rng(seed))
        self._steps = zip(times_s, steps, strict=False)
        self._times_s: list[float] = []
        self._places_m: list[Floats] = []

    def at(self, time_s: float, which: Indices | slice = slice(None)) -> tuple[Floats, Floats]:
        """Their places and velocities. Before the start they wait at it."""
        elapsed_s = min(max(time_s - self.start_s, 0.0), LONGEST_S)
        while not self._times_s or self._times_s[-1] <= elapsed_s:
            step_s, places_m = next(self._steps)
            self._times_s.append(step_s)
            self._places_m.append(places_m.astype(np.float32))
        after = bisect_right(self._times_s, elapsed_s)
        before_s, before_m = self._times_s[after - 1], self._places_m[after - 1][which]
        velocities_mps = (self._places_m[after][which] - before_m) / (self._times_s[after] - before_s)
        return before_m + (elapsed_s - before_s) * velocities_mps, velocities_mps


def _step_times_s() -> Iterator[float]:
    elapsed_s = 0.0
    while True:
        yield elapsed_s
        elapsed_s += max(SHORTEST_STEP_S, STEP_SHARE * elapsed_s)
