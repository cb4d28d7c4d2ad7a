"""Turns sweeps into passes over points of ground. A pass counts once, at its best view."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from uav_search.belief.lattice import Floats, Indices
from uav_search.belief.sensor import NEW_PASS_AFTER_S, SensorModel
from uav_search.events.sweeps import Optics, Sweep

# A new sweep may continue a pass of the sweeps this near it in time. So a late one costs no more than a timely one.
CONTEXT_S = 15.0
SWEEPS_AT_ONCE = 150
SUREST = 0.999  # no run of looks rules ground out altogether

_time_s = attrgetter("time_s")


@dataclass(frozen=True)
class Views:
    """One sensor's views in order of time: some that are new, among those that were counted before."""

    optics: Optics
    times_s: Floats
    pass_times_s: Floats  # the same, but with a gap wherever the sensor began afresh
    lenses_m: Floats
    orientations: Floats
    boxes_m: Floats  # n x 2 x 2: the south-west and north-east corners of the ground in view
    new: NDArray[np.bool_]


class SweepHistory:
    """Every sweep once, however often and in whatever order they come."""

    def __init__(self, sensor: SensorModel) -> None:
        self.first_s = np.inf
        self._sensor = sensor
        self._known: set[tuple[str, int]] = set()
        self._counted: dict[tuple[str, Optics], list[Sweep]] = defaultdict(list)
        self._waiting: list[Sweep] = []

    def add(self, sweep: Sweep) -> bool:
        if (sweep.vehicle, sweep.sequence) in self._known or not sweep.views:
            return False
        self._known.add((sweep.vehicle, sweep.sequence))
        self._waiting.append(sweep)
        self.first_s = min(self.first_s, sweep.time_s)
        return True

    def take_new(self) -> Iterator[Views]:
        waiting, self._waiting = self._waiting, []
        return self._in_batches(waiting, self._counted)

    def replay(self) -> Iterator[Views]:
        """All that has been taken, as if it were new."""
        return self._in_batches([sweep for sweeps in self._counted.values() for sweep in sweeps], defaultdict(list))

    def _in_batches(self, sweeps: list[Sweep], counted: dict[tuple[str, Optics], list[Sweep]]) -> Iterator[Views]:
        by_sensor = defaultdict(list)
        for sweep in sorted(sweeps, key=_time_s):
            by_sensor[sweep.vehicle, sweep.optics].append(sweep)
        for sensor, own in by_sensor.items():
            earlier = counted[sensor]
            for batch in _batches(own):
                first = bisect_left(earlier, batch[0].time_s - CONTEXT_S, key=_time_s)
                end = bisect_right(earlier, batch[-1].time_s + CONTEXT_S, key=_time_s)
                earlier[first:end] = together = sorted([*earlier[first:end], *batch], key=_time_s)
                yield self._views(together, {sweep.sequence for sweep in batch})

    def _views(self, sweeps: list[Sweep], new: set[int]) -> Views:
        counts = [len(sweep.views) for sweep in sweeps]
        views = np.array([view for sweep in sweeps for view in sweep.views])
        times_s = views[:, 0] + np.repeat([sweep.time_s for sweep in sweeps], counts)
        gaps_s = np.repeat(np.cumsum([sweep.fresh for sweep in sweeps]), counts) * 2 * NEW_PASS_AFTER_S
        optics, lenses_m, orientations = sweeps[0].optics, views[:, 1:4], views[:, 4:]
        corners_m = self._sensor.footprints(optics, lenses_m, orientations)
        boxes_m = np.stack([corners_m.min(axis=1), corners_m.max(axis=1)], axis=1)
        is_new = np.repeat([sweep.sequence in new for sweep in sweeps], counts)
        return Views(optics, times_s, times_s + gaps_s, lenses_m, orientations, boxes_m, is_new)


def _batches(sweeps: list[Sweep]) -> Iterable[list[Sweep]]:
    batches = [sweeps[:1]]
    for sweep in sweeps[1:]:
        if len(batches[-1]) == SWEEPS_AT_ONCE or sweep.time_s - batches[-1][-1].time_s > 2 * CONTEXT_S:
            batches.append([])
        batches[-1].append(sweep)
    return batches


def count_passes(log_miss: Floats, views: Views, view_numbers: Indices, points: Indices, chances: Floats) -> None:
    """Add to each point's log of the chance of a miss what the new views add, given which view saw which point."""
    order = np.argsort(points * len(views.new) + view_numbers)
    view_numbers, points, chances = view_numbers[order], points[order], chances[order]
    old = ~views.new[view_numbers]
    for sign, which in ((1, slice(None)), (-1, old)):
        seen, times_s = points[which], views.pass_times_s[view_numbers[which]]
        if len(seen):
            begins = (seen[1:] != seen[:-1]) | (np.diff(times_s) > NEW_PASS_AFTER_S)
            firsts = np.flatnonzero(np.concatenate([[True], begins]))
            best = np.minimum(np.maximum.reduceat(chances[which], firsts), np.float32(SUREST))
            np.add.at(log_miss, seen[firsts], sign * np.log1p(-best).astype(log_miss.dtype))
