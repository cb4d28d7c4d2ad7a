"""A simulated sensor that misses, raises false alarms and misplaces what it sees, as the sensor model says."""

import math
import random
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from uav_search.belief.lattice import Floats
from uav_search.belief.sensor import NEW_PASS_AFTER_S, SensorModel, optics_of
from uav_search.events.sensing import Detection, Detections
from uav_search.events.sweeps import View
from uav_search.events.vehicle import Waypoint
from uav_search.geo.rings import Point
from uav_search.mission.mission import Mission
from uav_search.perception.false_alarms import CLUTTER_SHOWS, GLIMPSE_S, TARGET_SHOWS, FalseAlarms
from uav_search.seeds import derive_seed

MAX_PERIOD_S = 0.5
SHARED_ERROR = 0.9  # of the position error's variance, the share that lasts for the whole pass
MAX_DECOYS = 20_000


@dataclass(slots=True)
class _Pass:
    """How one pass over one thing turns out."""

    began_s: float
    held_s: float  # when it was last in view
    needs: float  # it can show in a view whose chance of detection is above this
    score: float
    bias: Point  # of its position, in standard deviations
    glimpse_s: float = -math.inf
    shows: bool = False


class SimulatedSensor:
    """Luck is drawn once a pass, so the mission's rates hold at any frame rate.

    With no camera and a planner that asks for cells, the sensor is the papers': a "stay" or a return to a cell is a
    new pass, a target that is seen shows in every frame, and a false alarm in one.
    """

    def __init__(self, mission: Mission, vehicle_name: str, sortie: int = 0) -> None:
        """`sortie` gives each battery of one mission its own luck."""
        self.period_s = min(MAX_PERIOD_S, mission.slot_s / 3)
        self._mission = mission
        self._grid = mission.site.grid
        self._optics = optics_of(mission, vehicle_name)
        self._model = SensorModel(mission.site)
        self._alarms = FalseAlarms(mission)
        seed = derive_seed(mission.seed, "sensor", vehicle_name, sortie)
        self._random, self._counts = random.Random(seed), np.random.default_rng(seed)
        self._decoys_m, self._decoy_ranks = _scatter_decoys(mission, self._alarms.decoys_per_m2)
        # The same for every vehicle and sortie: how well each target is hidden, and how it scores.
        self._traits: dict[int, Point] = {}
        self._passes: dict[int, _Pass] = {}  # by a target's number, or a decoy's below 0
        self._clutter: list[tuple[Point, _Pass]] = []
        self._recent: deque[View] = deque()
        self._by_cell = False
        self._goal: int | None = None
        self._looked_at: set[int] = set()  # cells near by whose look has been reported
        self._renewed_s: dict[int | None, float] = {}
        self._stay_s = -math.inf

    def aim(self, waypoint: Waypoint) -> None:
        """Start a slot. Looks end and begin here just as they do in perception."""
        side_m, grid = self._optics.square_m, self._grid
        goal = grid.cell_at(waypoint.east_m, waypoint.north_m)
        if not side_m or goal is None:
            return
        self._by_cell = True
        time_s = self._recent[-1][0] if self._recent else -math.inf
        if goal == self._goal:
            self._stay_s = time_s
        elif goal in self._looked_at or time_s - self._stay_s < 2 * self._mission.slot_s:
            self._renewed_s[goal] = time_s
        reach_m = side_m + 2 * grid.cell_size_m
        near = (cell for cell in self._looked_at if math.dist(grid.centre(cell), grid.centre(goal)) < reach_m)
        self._goal, self._looked_at = goal, {goal, *near}

    def frame(self, view: View, targets_m: Sequence[Sequence[float]]) -> Detections:
        """What the sensor reports from that view, with the targets at those places east and north."""
        time_s, east_m, north_m = view[:3]
        reach_m = self._model.reach_m(self._optics, view)
        things = {
            number: (float(place_m[0]), float(place_m[1]))
            for number, place_m in enumerate(targets_m)
            if abs(place_m[0] - east_m) < reach_m and abs(place_m[1] - north_m) < reach_m
        }
        if len(self._decoys_m):
            for index in np.flatnonzero(np.abs(self._decoys_m - view[1:3]).max(axis=1) < reach_m).tolist():
                things[-1 - index] = tuple(self._decoys_m[index].tolist())
        self._clutter = [entry for entry in self._clutter if self._goes_on(entry[1], entry[0], time_s)]
        self._raise_clutter(view, reach_m)
        points = []
        if things or self._clutter:
            places_m = [*things.values(), *(place_m for place_m, _ in self._clutter)]
            chances = self._model.chances_in(self._optics, view, places_m)
            for (number, place_m), chance in zip(things.items(), chances, strict=False):
                if chance > 0 and self._glimpse(self._pass_over(number, place_m, time_s), chance, time_s, True):
                    points.append(self._detection(place_m, self._passes[number], view))
            for (place_m, luck), chance in zip(self._clutter, chances[len(things) :], strict=True):
                if chance > 0 and self._glimpse(luck, chance, time_s, False):
                    points.append(self._detection(place_m, luck, view))
        return Detections(time_s, tuple(points))

    def _raise_clutter(self, view: View, reach_m: float) -> None:
        """Scatter it all round the vehicle, and keep what has just come into view."""
        time_s, recent, uniform = view[0], self._recent, self._random.uniform
        while recent and not 0 < time_s - recent[0][0] <= NEW_PASS_AFTER_S:
            recent.popleft()
        recent.append(view)
        if count := self._counts.poisson(self._alarms.clutter_per_m2 * (2 * reach_m) ** 2):
            places_m = [
                (view[1] + uniform(-reach_m, reach_m), view[2] + uniform(-reach_m, reach_m)) for _ in range(count)
            ]
            views, points_m = np.array(recent), np.broadcast_to(places_m, (len(recent), count, 2))
            held = self._model.detection_chance(self._optics, views[:, 1:4], views[:, 4:], points_m) > 0
            for index in np.flatnonzero(held[-1]).tolist():
                if not (views[:-1, 0][held[:-1, index]] > self._renewal_s(places_m[index])).any():
                    rank = 1 - math.sqrt(self._random.random())
                    self._clutter.append((places_m[index], self._draw(time_s, rank)))

    def _renewal_s(self, place_m: Point) -> float:
        if not self._by_cell:
            return -math.inf
        return max(self._stay_s, self._renewed_s.get(self._grid.cell_at(*place_m), -math.inf))

    def _goes_on(self, luck: _Pass, place_m: Point, time_s: float) -> bool:
        return 0 <= time_s - luck.held_s <= NEW_PASS_AFTER_S and luck.began_s > self._renewal_s(place_m)

    def _pass_over(self, number: int, place_m: Point, time_s: float) -> _Pass:
        luck = self._passes.get(number)
        if luck is None or not self._goes_on(luck, place_m, time_s):
            if number not in self._traits:
                draw = random.Random(derive_seed(self._mission.seed, "target", number)).random
                self._traits[number] = draw(), math.sqrt(draw()) if number >= 0 else self._decoy_ranks[-1 - number]
            exposure, rank = self._traits[number]
            luck = self._passes[number] = self._draw(time_s, rank)
            if exposure < self._model.hidden_share(np.array(place_m)):
                luck.needs = math.inf
        return luck

    def _draw(self, time_s: float, rank: float) -> _Pass:
        """Ranks have the density 2r for targets and 2(1 - r) for false alarms: the likelihood ratio is r / (1 - r)."""
        lowest, gauss = self._alarms.lowest_score, self._random.gauss
        return _Pass(time_s, time_s, self._random.random(), lowest + (1 - lowest) * rank, (gauss(0, 1), gauss(0, 1)))

    def _glimpse(self, luck: _Pass, chance: float, time_s: float, lasting: bool) -> bool:
        """Whether it shows in this frame. It does in the first that is good enough."""
        luck.held_s = time_s
        if chance <= luck.needs:
            return False
        first = luck.glimpse_s == -math.inf
        if self._by_cell:
            luck.glimpse_s, luck.shows = time_s, first or lasting
        elif time_s - luck.glimpse_s >= GLIMPSE_S:
            luck.glimpse_s = time_s
            luck.shows = first or self._random.random() < (TARGET_SHOWS if lasting else CLUTTER_SHOWS)
        return luck.shows

    def _detection(self, place_m: Point, luck: _Pass, view: View) -> Detection:
        sensor = self._mission.sensor
        error_m = sensor.position_error_m
        if sensor.camera:
            height_m = self._model.height_m(view[1:4])
            slant_m = height_m + math.dist(place_m, view[1:3]) ** 2 / height_m  # the range over the cosine off nadir
            error_m = math.hypot(error_m, slant_m * math.radians(sensor.camera.pointing_error_deg))
        east_m, north_m = (
            self._misplace(true_m, error_m * self._random.gauss(bias * SHARED_ERROR**0.5, (1 - SHARED_ERROR) ** 0.5))
            for true_m, bias in zip(place_m, luck.bias, strict=True)
        )
        return Detection(east_m, north_m, luck.score, error_m if sensor.camera else None)

    def _misplace(self, true_m: float, error_m: float) -> float:
        """By cell, an error turns back at the cell's edge: crossing it would add to the misses and false alarms."""
        if not self._by_cell:
            return true_m + error_m
        size_m = self._grid.cell_size_m
        low_m = true_m // size_m * size_m
        folded_m = (true_m + error_m - low_m) % (2 * size_m)
        return low_m + min(folded_m, 2 * size_m - folded_m)


def _scatter_decoys(mission: Mission, per_m2: float) -> tuple[Floats, list[float]]:
    """Their places on the grid, and the ranks of their scores."""
    grid, generator = mission.site.grid, np.random.default_rng(derive_seed(mission.seed, "decoys"))
    extent_m = np.array([grid.cols, grid.rows]) * grid.cell_size_m
    count = min(generator.poisson(per_m2 * extent_m.prod()), MAX_DECOYS)
    return generator.random((count, 2)) * extent_m, (1 - np.sqrt(generator.random(count))).tolist()
