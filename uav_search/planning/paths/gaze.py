"""What a path asks of the sensor: where a gimbal looks, and how much the ground ahead is worth to the sensing game."""

import math

import numpy as np
from msgspec.structs import replace

from uav_search.belief.sensor import SensorModel
from uav_search.events.paths import Path, PathProgress
from uav_search.mission.mission import Mission
from uav_search.mission.stares import Stare
from uav_search.planning.paths.problem import Problem
from uav_search.planning.paths.raster import as_point
from uav_search.planning.paths.scans import DWELL_S, Scans

FIND_WORTH = 10.0
WORTH_CHANGE = 0.3  # less is not worth a message
GLANCE_S = 3.5  # a slew, and a second or two on the sighting
GLANCE_REACH = 1.5  # times the scan's; a second look at a known place needs fewer pixels than a search
SCAN_EVERY_S = 6.0  # a change restarts the cycle
WATCH_SLACK_M = 2.0


class Gaze:
    def __init__(self, mission: Mission, scans: Scans) -> None:
        self._scans = scans
        self._canopy = SensorModel(mission.site).canopy
        self._glance: tuple[complex, float] | None = None  # where, and since when
        self._stares: tuple[Stare, ...] = ()
        self._chosen_s = -math.inf

    def canopy(self, problem: Problem | None) -> float:
        """The mean closure of the trees over where the target may be."""
        if not (self._canopy and problem and self._scans.gimbal):
            return 0.0
        centres, weights = problem.chance.centres(), problem.chance.values**2
        return float(np.average(self._canopy.closure(centres.real, centres.imag), weights=weights))

    def glance(self, place: complex, progress: PathProgress) -> bool:
        """Hold the camera on a sighting while flying on, if it stays near enough."""
        then = complex(*progress.position_m) + complex(*progress.velocity_mps) * GLANCE_S / 2
        if near := abs(place - then) < GLANCE_REACH * self._scans.reach_m:
            self._glance = place, progress.time_s
        return near

    def point(self, path: Path, problem: Problem, progress: PathProgress, find: complex | None) -> Path:
        """The path with its use of the sensor, or the very same if that stands. `find` is the one attended to."""
        position, corners_m = complex(*progress.position_m), path.corners_m
        next_corner = progress.next_corner if progress.number == path.number else 0
        onward = np.exp(1j * np.angle(complex(*corners_m[min(next_corner, len(corners_m) - 1)]) - position))
        ahead = position + onward * problem.strip.width_m * np.linspace(0.5, 2.5, 5)
        worth = FIND_WORTH if find is not None else min(float(problem.density.at(ahead).max()), 1.0)
        if abs(worth - path.worth) > WORTH_CHANGE:
            path = replace(path, worth=worth)
        if not self._scans.gimbal:
            find = find if path.stay else None
        elif self._glance and 0 <= progress.time_s - self._glance[1] < GLANCE_S:
            find = self._glance[0]
        elif find is not None and abs(find - position) > GLANCE_REACH * self._scans.reach_m:
            find = None
        if self._scans.gimbal and not 0 <= progress.time_s - self._chosen_s < SCAN_EVERY_S:
            self._chosen_s, self._stares = progress.time_s, self._choose(problem, progress, position, onward)
        watch_m = None if find is None else as_point(find)
        if watch_m and path.watch_m and math.dist(watch_m, path.watch_m) < WATCH_SLACK_M:
            watch_m = path.watch_m
        if (path.stares_rad, path.watch_m) == (self._stares, watch_m):
            return path
        return replace(path, stares_rad=self._stares, dwell_s=DWELL_S, watch_m=watch_m)

    def _choose(
        self, problem: Problem, progress: PathProgress, position: complex, onward: complex
    ) -> tuple[Stare, ...]:
        ahead_m = problem.strip.aim_m.real + np.linspace(0, SCAN_EVERY_S * math.hypot(*progress.velocity_mps), 6)
        ground = position + onward * (ahead_m + 1j * self._scans.left_m[:, None])
        canopy = float(self._canopy.closure(ground.real, ground.imag).mean()) if self._canopy else 0.0
        return self._scans.best_for(problem.chance.at(ground).mean(axis=1), canopy)
