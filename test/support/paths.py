"""Missions for the path planners, a problem without a belief, and a rehearsal that keeps what happened."""

import math

import numpy as np

from support.flying import make_mission
from uav_search.events.core import Notice
from uav_search.events.vehicle import Phase
from uav_search.geo.terrain import HeightField
from uav_search.mission.table import write_table
from uav_search.planning.paths.costs import Costs, Region
from uav_search.planning.paths.problem import Problem, Strip
from uav_search.planning.paths.raster import Raster
from uav_search.sim.rehearsal import Rehearsal
from uav_search.studies.sorties.score import Camera, StillTargets, ceiling, found_by, level_poses

CELL_M, SIDE = 30.0, 40
MIDDLE = 600 + 600j
PLACES = (np.arange(SIDE) + 0.5 + 1j * (np.arange(SIDE)[:, None] + 0.5)) * CELL_M
HALF_WIDTH = math.tan(math.radians(22.5))
SWATH_M = 2 * 70 * HALF_WIDTH
CAMERA = {"horizontal_fov_deg": 45, "width_px": 640, "height_px": 512, "stabilised": True}


def bell(centre, sigma_m):
    return np.exp(-(np.abs(PLACES - centre) ** 2) / (2 * sigma_m**2))


def place(point):
    return {"east_m": point.real, "north_m": point.imag}


def find_mission(weights=None, vehicles=1, target=None, planner="adaptive", **sections):
    """1.2 km square, launched from the middle. With no `target` there is one in a corner, out of the way."""
    defaults = {
        "area": {"rows": SIDE, "cols": SIDE, "cell_size_m": CELL_M},
        "flight": {"height_m": 70, "speed_mps": 10, "climb_mps": 6},
        "sensor": {"p_detect": 0.8, "p_false_alarm": 0, "camera": CAMERA},
        "prior": {} if weights is None else {"weights": list(write_table(weights, ".4g"))},
        "simulation": {"targets": {"world": "still", "start": place(target or 10 + 10j)}},
    }
    merged = {key: {**value, **sections.pop(key, {})} for key, value in defaults.items()}
    fleet = [{"name": f"uav{index + 1}", "launch": place(MIDDLE + 30 * index)} for index in range(vehicles)]
    return make_mission(fleet, planner={"name": planner, "objective": "find"}, **merged, **sections)


def problem_on(weights, search_s=240.0, battery_s=1e6, wind_mps=None, mission=None, **more):
    costs = Costs(Region((mission or find_mission()).site, "uav1"), SWATH_M, wind_mps)
    chance = Raster(np.pad(np.kron(weights, np.ones((2, 2))), 4), -60 - 60j, CELL_M / 2)
    return Problem(chance, Strip(SWATH_M, 0.8), costs, MIDDLE, 0j, search_s, battery_s, **more)


def share_of_ceiling(weights, flights, search_s, swath_m=SWATH_M, range_m=math.inf):
    targets, times_s = StillTargets(weights, CELL_M), np.array([search_s])
    found = found_by(times_s, flights, Camera(HALF_WIDTH, 0.8 * HALF_WIDTH, 0.8, range_m), targets, HeightField())
    return float((found / ceiling(times_s * 10 * swath_m * len(flights), targets, 0.8))[0])


def along(path):
    """The poses of a vehicle that flies the polyline at 10 m/s, turning on the spot."""
    arrivals_s = np.abs(np.diff(path, prepend=path[0])).cumsum() / 10
    time_s = np.arange(0, arrivals_s[-1], 1.0)
    places = np.interp(time_s, arrivals_s, path)
    yaw_rad = np.angle(np.diff(path))[np.searchsorted(arrivals_s, time_s, side="right") - 1]
    return level_poses(time_s, np.column_stack([places.real, places.imag, np.full(len(places), 70)]), yaw_rad)


class Watched:
    def __init__(self, mission):
        self.log = []
        self.tracks = {name: [] for name in mission.names}  # the time, place and speed, while searching
        self.rehearsal = Rehearsal(mission, lambda name, event, time_s: self.log.append((name, event, time_s)))

    @property
    def time_s(self):
        return self.rehearsal.now.mission_s

    @property
    def notices(self):
        return "\n".join(notice.text for notice in self.events(Notice))

    def events(self, kind, vehicle=None):
        return [event for name, event, _ in self.log if isinstance(event, kind) and vehicle in (None, name)]

    def last(self, kind):
        return next((event for _, event, _ in reversed(self.log) if isinstance(event, kind)), None)

    def place(self, name="uav1"):
        return complex(*self.rehearsal.true_pose(name).position_m[:2])

    def task(self, name="uav1"):
        return self.rehearsal.vehicles[name].cores["planner"].health(self.rehearsal.now).values["task"]

    def run(self, seconds, until=lambda: False):
        """Whether `until` came true."""
        end_s = self.time_s + seconds
        while self.time_s < end_s and not self.rehearsal.over and not until():
            self.rehearsal.step()
            for name, vehicle in self.rehearsal.vehicles.items():
                if vehicle.status.phase is Phase.SEARCHING:
                    speed_mps = math.hypot(*self.rehearsal.true_pose(name).velocity_mps[:2])
                    self.tracks[name].append((self.time_s, self.place(name), speed_mps))
        return until()
