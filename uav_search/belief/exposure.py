"""How likely a target is to have been missed so far, for each pixel of a map or each sampled trajectory."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from uav_search.belief.lattice import Floats, Indices, Lattice, Window
from uav_search.belief.motion import Trajectories
from uav_search.belief.passes import Views, count_passes
from uav_search.belief.sensor import SensorModel

PAIRS_AT_ONCE = 1_000_000
VIEWS_AT_ONCE = 24  # a moving target's path is taken as straight for this many, and for at most
STRAIGHT_S = 20.0

# Some views, the m points that each may have seen, and where those were: n, n x m and n x m x 2.
Pairs = tuple[Indices, Indices, Floats]


@dataclass(frozen=True)
class Searched:
    """An effort of other searchers, as the chance of a miss on part of the lattice."""

    time_s: float
    lattice: Lattice
    miss: Floats


class Exposure(ABC):
    """Only what happened from `since_s` on counts."""

    def __init__(self, sensor: SensorModel, size: int, since_s: float) -> None:
        self.since_s = since_s
        self.log_miss = np.zeros(size, np.float32)  # by our sensors, of a target that is not hidden
        self.ground_miss: Floats | float = 1.0  # by other searchers
        self._sensor = sensor

    def add(self, views: Views) -> None:
        hits = []
        for numbers, points, places_m in self._pairs(views, np.flatnonzero(views.times_s >= self.since_s)):
            chances = self._chances(views, numbers, places_m)
            seen = chances > 0
            hits.append((numbers.repeat(seen.sum(axis=1)), points[seen], chances[seen]))
        if hits:
            count_passes(self.log_miss, views, *map(np.concatenate, zip(*hits, strict=True)))

    def set_efforts(self, efforts: Iterable[Searched]) -> None:
        counted = [effort for effort in efforts if effort.time_s >= self.since_s]
        self.ground_miss = self._missed_by(counted) if counted else 1.0

    def _chances(self, views: Views, numbers: Indices, places_m: Floats) -> Floats:
        lenses_m, orientations = views.lenses_m[numbers], views.orientations[numbers]
        return self._sensor.detection_chance(views.optics, lenses_m, orientations, places_m)

    @abstractmethod
    def _pairs(self, views: Views, numbers: Indices) -> Iterator[Pairs]: ...

    @abstractmethod
    def _missed_by(self, efforts: list[Searched]) -> Floats: ...


class StillExposure(Exposure):
    def __init__(self, sensor: SensorModel, lattice: Lattice, since_s: float = -math.inf) -> None:
        super().__init__(sensor, lattice.size, since_s)
        self._lattice = lattice

    def misses(self, window: Window = (slice(None), slice(None))) -> tuple[Floats, Floats | float]:
        """Maps of the chance that our sensors missed a target that is not hidden, and that others missed it."""
        shape, ground = self._lattice.shape, self.ground_miss
        air = np.exp(np.minimum(self.log_miss.reshape(shape)[window], 0))
        return air, ground if isinstance(ground, float) else ground.reshape(shape)[window]

    def _pairs(self, views: Views, numbers: Indices) -> Iterator[Pairs]:
        lattice = self._lattice
        counts = np.array([lattice.cols, lattice.rows])
        edges = (views.boxes_m[numbers] - (lattice.west_m, lattice.south_m)) / lattice.pixel_m - 0.5
        firsts, ends = np.ceil(edges).clip(0, counts).astype(np.intp).swapaxes(0, 1)
        sizes = ends - firsts
        # Views share one size of window, so a few that are wide must not slow the many.
        classes = np.where(sizes.min(axis=1) > 0, np.frexp(sizes.max(axis=1))[1], 0)
        for size_class in np.unique(classes[classes > 0]):
            alike = np.flatnonzero(classes == size_class)
            size = sizes[alike].max(axis=0)
            north, east = np.divmod(np.arange(size.prod()), size[0])
            offsets_m = (np.stack([east, north], axis=1) + 0.5) * lattice.pixel_m + (lattice.west_m, lattice.south_m)
            for some in np.array_split(alike, min(len(alike), 1 + len(alike) * len(east) // PAIRS_AT_ONCE)):
                corners = np.minimum(firsts[some], counts - size)
                pixels = (corners @ (1, lattice.cols))[:, None] + (north * lattice.cols + east)
                places_m = (corners * lattice.pixel_m).astype(np.float32)[:, None] + offsets_m.astype(np.float32)
                yield numbers[some], pixels, places_m

    def _missed_by(self, efforts: list[Searched]) -> Floats:
        miss = np.ones(self._lattice.shape, np.float32)
        for effort in efforts:
            window = self._lattice.window(*effort.lattice.bounds_m)
            miss[window] *= effort.miss[effort.lattice.window(*self._lattice.bounds_m)]
        return miss.ravel()


class MovingExposure(Exposure):
    """A target that moves does not stay behind one tree, so it is hidden or not anew on each pass."""

    def __init__(self, sensor: SensorModel, trajectories: Trajectories) -> None:
        super().__init__(sensor, trajectories.size, trajectories.start_s)
        self._trajectories = trajectories

    def miss(self) -> Floats:
        return np.exp(np.minimum(self.log_miss, 0)) * self.ground_miss

    def _chances(self, views: Views, numbers: Indices, places_m: Floats) -> Floats:
        return super()._chances(views, numbers, places_m) * (1 - self._sensor.hidden_share(places_m))

    def _pairs(self, views: Views, numbers: Indices) -> Iterator[Pairs]:
        # Spans are fixed in time, so that a view meets the same places whichever views come with it.
        spans = (views.times_s[numbers] - self.since_s) // STRAIGHT_S
        for span in np.unique(spans):
            middle_s = self.since_s + (span + 0.5) * STRAIGHT_S
            places_m, velocities_mps = self._trajectories.at(middle_s)
            (east_m, north_m), slack_m = places_m.T, np.abs(velocities_mps).max() * STRAIGHT_S / 2
            during = numbers[spans == span]
            for first in range(0, len(during), VIEWS_AT_ONCE):
                some = during[first : first + VIEWS_AT_ONCE]
                low_m, high_m = (
                    views.boxes_m[some, 0].min(axis=0) - slack_m,
                    views.boxes_m[some, 1].max(axis=0) + slack_m,
                )
                near = np.flatnonzero(
                    (east_m > low_m[0]) & (east_m < high_m[0]) & (north_m > low_m[1]) & (north_m < high_m[1])
                )
                if len(near):
                    after_s = (views.times_s[some] - middle_s).astype(np.float32)[:, None, None]
                    points = np.broadcast_to(near, (len(some), len(near)))
                    yield some, points, places_m[near] + after_s * velocities_mps[near]

    def _missed_by(self, efforts: list[Searched]) -> Floats:
        miss = np.ones(self._trajectories.size, np.float32)
        for effort in efforts:
            miss *= effort.lattice.sample(effort.miss, self._trajectories.at(effort.time_s)[0], outside=1.0)
        return miss
