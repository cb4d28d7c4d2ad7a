"""Step and stare: which stares a gimbal takes in turn, and the strip of ground that they sweep.

A scan is a cycle of stares at one tilt, panned along an arc ahead of the vehicle. Its lateral range curve follows from
laying each stare's footprint where the vehicle has got to by then, given the gimbal's slews. Ground counts only where
the detector works as well as it does straight down. Of hundreds of scans, the one whose curve has the largest
sum of squares sets the lanes' spacing, which favours a clear view with no gaps over a wider, patchy one. Along the
way another may take its place, where the belief lies to one side.
"""

import math
from functools import cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from uav_search.belief.cover import gap_chance
from uav_search.belief.footprint import LOOKING_DOWN, product, turn
from uav_search.belief.lattice import Floats
from uav_search.belief.sensor import CLEAR_OFF_NADIR_RAD, working_range_m
from uav_search.mission.mission import Mission
from uav_search.mission.stares import Stare, slew_s
from uav_search.planning.paths.problem import Strip
from uav_search.planning.paths.swath import LevelGround, fixed_strip

DWELL_S = 0.3  # on each stare, which gives a camera of 4 frames a second a sharp one
TILTS = 8  # from straight down to the edge of the range
PANS_RAD = np.radians(np.linspace(-90, 90, 25))
SIDE = 56  # samples across the ground in range
PHASES = 8  # samples along one cycle
LEAST_REACH = 1.15  # the range that counts, in heights, for a vehicle above the detector's working range
ASIDE_GAIN = 1.1  # for less, the usual scan stays, since the lanes are spaced for it
CANOPY_STEP = 0.2


class Scan(NamedTuple):
    stares_rad: tuple[Stare, ...]
    strip: Strip


class _Cycle(NamedTuple):
    tilt: int
    pans: tuple[int, ...]


class Scans:
    """For one vehicle. A `canopy` is the share of the ground that trees hide from above."""

    def __init__(self, mission: Mission, vehicle: str, height_m: float | None = None, speed_mps: float = 0.0) -> None:
        self._level = level = LevelGround(mission, vehicle, height_m)
        self._fixed = fixed_strip(mission, vehicle, height_m)
        self.gimbal = mission.sensor.camera and mission.sensor.camera.gimbal
        self._speed_mps = speed_mps or mission.flight.speed_mps
        self._curves: dict[tuple[_Cycle, int], Floats] = {}
        self._usual: dict[int, _Cycle] = {}
        self._tables: dict[int, Floats] = {}
        self.reach_m = 0.0  # over the ground
        if self.gimbal:
            range_m = max(working_range_m(level.optics), LEAST_REACH * level.height_m)
            steepest_rad = min(math.acos(level.height_m / range_m), CLEAR_OFF_NADIR_RAD)
            self.reach_m = level.height_m * math.tan(steepest_rad)
            self._tilts_rad = np.linspace(0, 0.85 * steepest_rad, TILTS)
        self.left_m = np.linspace(-self.reach_m, self.reach_m, 2 * SIDE + 1)[1::2]

    def strip(self, steered: bool, canopy: float = 0.0) -> Strip:
        return self.usual(canopy).strip if steered and self.gimbal else self._fixed

    def usual(self, canopy: float = 0.0) -> Scan:
        return self._scan(self._usual_cycle(step := round(canopy / CANOPY_STEP)), step)

    def best_for(self, chance: Floats, canopy: float = 0.0) -> tuple[Stare, ...]:
        """The stares for ground that has this chance of holding a target at each of `left_m`."""
        usual = self._usual_cycle(step := round(canopy / CANOPY_STEP))
        if step not in self._tables:
            self._tables[step] = np.array([self._curve(cycle, step) for cycle in self._lopsided])
        found = self._tables[step] @ chance
        aside = found.max() > ASIDE_GAIN * (self._curve(usual, step) @ chance)
        return self._stares(self._lopsided[found.argmax()] if aside else usual)

    def _usual_cycle(self, step: int) -> _Cycle:
        if step not in self._usual:
            middle = len(PANS_RAD) // 2
            arcs: list[tuple[int, ...]] = [(0,)]
            for pan in range(1, middle + 1):
                arcs += [(-pan, pan), (-pan, 0, pan), (-pan, 0, pan, 0), (-pan, -(pan // 3), pan // 3, pan)]
            cycles = [_Cycle(tilt, tuple(middle + pan for pan in arc)) for tilt in range(TILTS) for arc in arcs]
            self._usual[step] = max(cycles, key=lambda cycle: float(np.square(self._curve(cycle, step)).sum()))
        return self._usual[step]

    @cached_property
    def _lopsided(self) -> list[_Cycle]:
        pairs = combinations_with_replacement(range(0, len(PANS_RAD), 3), 2)
        return [_Cycle(tilt, tuple(sorted(set(pans)))) for pans in pairs for tilt in range(TILTS)]

    def _scan(self, cycle: _Cycle, step: int) -> Scan:
        curve = self._curve(cycle, step)
        if not curve.any():
            return Scan((), self._fixed)
        seen = self._views[cycle.tilt, list(cycle.pans)].sum(axis=(0, 1))
        width_m = float(curve.sum() / curve.max()) * 2 * self.reach_m / SIDE
        return Scan(self._stares(cycle), Strip(width_m, float(curve.max()), complex(seen @ self.left_m / seen.sum())))

    def _stares(self, cycle: _Cycle) -> tuple[Stare, ...]:
        out = math.tan(self._tilts_rad[cycle.tilt])
        pans_rad = PANS_RAD[list(cycle.pans)]
        return tuple((math.atan(out * math.sin(pan)), math.atan(out * math.cos(pan))) for pan in pans_rad)

    def _curve(self, cycle: _Cycle, step: int) -> Floats:
        """The chance of detection at each of `left_m`."""
        if (cycle, step) not in self._curves:
            assert self.gimbal
            aims = [(0.0, float(PANS_RAD[pan])) for pan in cycle.pans]
            slews_s = [slew_s(self.gimbal, aims[index - 1], aim) for index, aim in enumerate(aims)]
            flown_m = np.cumsum(np.add(slews_s, DWELL_S)) * self._speed_mps
            cycles = math.ceil(2 * self.reach_m / flown_m[-1]) + 1
            ground_m = (np.arange(cycles * PHASES) + 0.5) * (flown_m[-1] / PHASES) - self.reach_m
            columns = np.floor((ground_m - flown_m[:, None] + self.reach_m) * (SIDE / (2 * self.reach_m)))
            columns = columns.astype(np.intp).clip(-1, SIDE)
            views = self._views[cycle.tilt, list(cycle.pans)] * self._through_trees(step)
            views = np.concatenate([views, np.zeros((len(views), SIDE, 1), views.dtype)], axis=2)  # for out of range
            chances = views[np.arange(len(views))[:, None], :, columns].reshape(-1, PHASES, SIDE).max(axis=0)
            self._curves[cycle, step] = chances.mean(axis=0)
        return self._curves[cycle, step]

    def _through_trees(self, step: int) -> Floats | float:
        if not step:
            return 1.0
        cosines = self._level.height_m / np.hypot(np.abs(self._offsets_m), self._level.height_m)
        return gap_chance(np.full(1, min(step * CANOPY_STEP, 0.9), np.float32), cosines.astype(np.float32))

    @cached_property
    def _offsets_m(self) -> Floats:
        return self.left_m + 1j * self.left_m[:, None]

    @cached_property
    def _views(self) -> Floats:
        """Tilts x pans x left x ahead: the chance of detection in one stare."""
        # Straight down, a stare has no pan.
        turns = [product(turn(2, pan * bool(tilt)), turn(1, -tilt)) for tilt in self._tilts_rad for pan in PANS_RAD]
        views = self._level.chances([product(each, LOOKING_DOWN) for each in turns], self._offsets_m)
        return (views * (np.abs(self._offsets_m) <= self.reach_m)).reshape(TILTS, len(PANS_RAD), SIDE, SIDE)
