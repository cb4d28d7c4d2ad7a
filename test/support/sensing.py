"""A vehicle that flies from cell to cell with perception and the simulated sensor on board, and nothing else."""

import math
from itertools import pairwise

import numpy as np

from uav_search.belief.footprint import LOOKING_DOWN, Mount, turn
from uav_search.belief.sensor import SensorModel, optics_of
from uav_search.events.core import Now
from uav_search.events.search import Looks
from uav_search.events.sensing import Finds
from uav_search.events.vehicle import FlightStatus, Phase, Pose, SlotClosed, Waypoint
from uav_search.mission.area import AreaSettings
from uav_search.mission.mission import Mission
from uav_search.mission.sensor import SensorSettings
from uav_search.perception.core import Perception
from uav_search.perception.coverage import CellCoverage
from uav_search.sim.scene import Scene
from uav_search.sim.sensor import SimulatedSensor

STEP_S = 0.1
LEVEL = (0.0, 0.0, 0.0, 1.0)


def make_mission(rows=5, cols=7, cell_size_m=30.0, blocked=(), **sensor):
    area = AreaSettings(rows=rows, cols=cols, cell_size_m=cell_size_m, blocked=blocked)
    return Mission(area=area, sensor=SensorSettings(**sensor))


def at(time_s):
    return Now(time_s, time_s)


def of_type(kind, events):
    return [event for event in events if isinstance(event, kind)]


def coverage_of(mission, lens_m, orientation, optics=None):
    """The share of each cell that one view holds."""
    model, optics, view = SensorModel(mission.site), optics or optics_of(mission, "uav1"), (0.0, *lens_m, *orientation)
    cells, shares = CellCoverage(mission.site.grid, model, model.reach_m(optics, view)).of(optics, np.array([view]))
    return {cell: share for cell, share in zip(cells.tolist(), shares[0].mean(axis=1).tolist(), strict=True) if share}


class Sortie:
    def __init__(self, mission, targets_at, cell=0, name="uav1"):
        self.mission, self.targets_at, self.cell = mission, targets_at, cell
        self.perception = Perception(mission, name)
        self.sensor = SimulatedSensor(mission, name)
        self.place = mission.site.grid.centre(cell)
        self.steps = self.slot = 0
        self.events = []
        self.sensor.aim(Waypoint(0.0, *self.place))
        self._send(SlotClosed(0.0, 0, cell, 1e9))

    @property
    def time_s(self):
        return self.steps * STEP_S

    def visit(self, cell):
        """Fly one slot, at cruise speed until braking distance, and return its observations."""
        flight, goal = self.mission.flight, self.mission.site.grid.centre(cell)
        self.sensor.aim(Waypoint(self.time_s, *goal))
        if cell == self.cell:
            for _ in range(round(self.mission.slot_s / STEP_S)):
                self._step(goal)
        else:
            for _ in range(round(self.mission.slot_s / 2 / STEP_S)):
                self._step(goal)
            while math.dist(self.place, goal) > flight.speed_mps**2 / (2 * flight.acceleration_mps2) + 2.0:
                self._step(goal)
        self.cell, self.slot = cell, self.slot + 1
        [looks] = of_type(Looks, self._send(SlotClosed(self.time_s, self.slot, cell, 1e9)))
        return looks.observations

    def _step(self, goal):
        self.steps += 1
        share = min(self.mission.flight.speed_mps * STEP_S / max(math.dist(self.place, goal), 1e-9), 1.0)
        self.place = tuple(here + share * (there - here) for here, there in zip(self.place, goal, strict=True))
        pose = Pose(self.time_s, (*self.place, 30.0), (0.0, 0.0, 0.0), LEVEL)
        self._send(pose)
        if self.steps % max(round(self.sensor.period_s / STEP_S), 1) == 0:
            self._send(self.sensor.frame((pose.time_s, *pose.position_m, *LOOKING_DOWN), self.targets_at(self.time_s)))
        if self.steps % round(self.perception.tick_s / STEP_S) == 0:
            self.events += self.perception.tick(at(self.time_s))

    def _send(self, event):
        events = self.perception.handle(event, at(self.time_s))
        self.events += events
        return events


class Survey:
    """Perception under a path: level flight along lines at 10 m/s, nose first, over the mission's targets."""

    def __init__(self, mission, height_m=70.0, targets_at=None):
        self.perception, self.scene = Perception(mission, "uav1"), Scene(mission, ["uav1"])
        self.sensor, self.targets_at, self.camera = SimulatedSensor(mission, "uav1"), targets_at, mission.sensor.camera
        self.height_m, self.time_s, self.events = height_m, 0.0, []
        self.send(FlightStatus(0.0, Phase.SEARCHING))

    def send(self, event):
        self.events += self.perception.handle(event, at(self.time_s))

    def fly(self, corners_m):
        for start_m, end_m in pairwise(corners_m):
            heading = turn(2, math.atan2(end_m[1] - start_m[1], end_m[0] - start_m[0]))
            for place_m in np.linspace(start_m, end_m, round(math.dist(start_m, end_m) / 5) + 1)[1:].tolist():
                self.time_s += 0.5
                pose = Pose(self.time_s, (*place_m, self.height_m), (10.0, 0.0, 0.0), heading)
                self.send(pose)
                self.send(self._frame(pose))
                self.events += self.perception.tick(at(self.time_s))

    def finish(self):
        for _ in range(5):
            self.time_s += 5
            self.events += self.perception.tick(at(self.time_s))
        return self.events

    def finds(self):
        return list({find.id: find for event in of_type(Finds, self.finish()) for find in event.finds}.values())

    def _frame(self, pose):
        if self.targets_at is None:
            return self.scene.handle("uav1", pose)
        lens_m, orientation = Mount(self.camera).place(pose.position_m, pose.orientation)
        return self.sensor.frame((pose.time_s, *lens_m, *orientation), self.targets_at(pose.time_s))


def lanes(side_m, spacing_m):
    """The corners of a lawnmower over a square."""
    norths_m = np.arange(spacing_m / 2, side_m, spacing_m).tolist()
    return [(east_m, north_m) for n, north_m in enumerate(norths_m) for east_m in ((0, side_m), (side_m, 0))[n % 2]]


def count_people(finds):
    """The confident finds, with each chain of linked ones counted once."""
    left, count = {find.id: find for find in finds if find.confident}, 0
    while left:
        chain, count = [left.popitem()[1]], count + 1
        for find in chain:
            chain += [left.pop(name) for name in find.may_be if name in left]
    return count
