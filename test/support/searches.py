"""A rehearsed search over several batteries, carried on through its incident log, with no files."""

import math
from collections import defaultdict

import numpy as np

from support.recorded_poses import remaining_by_poses
from uav_search.cores import LEARNING_NODES
from uav_search.events.fleet import Sensing
from uav_search.events.sensing import Finds
from uav_search.events.vehicle import Phase, Pose
from uav_search.formats.incident.journal import Journal
from uav_search.formats.incident.log import IncidentLog
from uav_search.sim.rehearsal import Rehearsal

BATTERY_SWAP_S = 120.0
DOWN = (Phase.LANDING, Phase.LANDED, Phase.FAILED)


class Search:
    def __init__(self, mission, sorties=1, after_find_s=math.inf):
        """A sortie is cut short `after_find_s` after a first confident find."""
        self.mission, self.poses = mission, defaultdict(list)
        self._off, self._found_s = {}, math.inf
        journal, unix_s = Journal(), 1.8e9
        for self._sortie in range(sorties):
            self.log = IncidentLog(journal, mission, unix_s)
            self.log.open(0.0, simulated=True)
            self._rehearsal = rehearsal = Rehearsal(mission, self._observe, self._sortie)
            for name, vehicle in rehearsal.vehicles.items() if self._sortie else ():
                for node in LEARNING_NODES:
                    vehicle.cores[node].recall(self.log.recollection(name, 0.0), rehearsal.now)
            while not (rehearsal.over or all(each.status.phase in DOWN for each in rehearsal.vehicles.values())):
                rehearsal.step()
                if rehearsal.now.mission_s > self._found_s + after_find_s:
                    break
            for _ in range(50):  # the last sweeps and sightings are on their way
                rehearsal.step()
            unix_s += rehearsal.now.mission_s + BATTERY_SWAP_S
        self.targets_m = rehearsal.scene.truth(rehearsal.now.mission_s).positions_m
        self.belief = self.log.belief()
        self.shares = self.belief.shares(rehearsal.now.mission_s)

    def remaining_by_poses(self):
        """For an even prior over the whole grid, on a 5 m raster, from the poses while the sensor was on."""
        area, sensor = self.mission.area, self.mission.sensor
        lines_m = (np.arange(2.5, count * area.cell_size_m, 5) for count in (area.cols, area.rows))
        east_m, north_m = (axis.ravel() for axis in np.meshgrid(*lines_m))
        flights = [poses[::2] for poses in self.poses.values()]
        return remaining_by_poses(flights, sensor.camera, sensor.p_detect, east_m, north_m, np.ones(len(east_m)))

    def _observe(self, vehicle, event, time_s):
        self.log.add(vehicle, event, time_s)
        if type(event) is Finds and any(find.confident for find in event.finds):
            self._found_s = min(self._found_s, time_s)
        elif type(event) is Sensing:
            self._off[vehicle] = not event.on
        elif type(event) is Pose and not self._off.get(vehicle):
            self.poses[self._sortie, vehicle].append(event)
