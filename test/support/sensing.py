"""A vehicle that flies from cell to cell with perception and the simulated sensor on board, and nothing else."""

import math

import numpy as np

from uav_search.belief.footprint import LOOKING_DOWN
from uav_search.belief.sensor import SensorModel, optics_of
from uav_search.events.core import Now
from uav_search.events.search import Looks
from uav_search.events.vehicle import Pose, SlotClosed, Waypoint
from uav_search.mission.area import AreaSettings
from uav_search.mission.mission import Mission
from uav_search.mission.sensor import SensorSettings
from uav_search.perception.core import Perception
from uav_search.perception.coverage import CellCoverage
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
