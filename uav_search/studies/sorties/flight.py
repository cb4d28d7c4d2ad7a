"""Rehearses a mission, and keeps where each camera truly pointed while its sensor was on."""

from dataclasses import dataclass, field

import numpy as np

from uav_search.belief.footprint import LOOKING_DOWN, Mount
from uav_search.events.core import Event
from uav_search.events.fleet import Sensing
from uav_search.events.vehicle import CameraPose, Phase
from uav_search.mission.mission import Mission
from uav_search.sim.rehearsal import Rehearsal
from uav_search.studies.sorties.score import Poses, optical_poses

STEPS_A_POSE = 3  # of a camera that is not steered
SEARCHING = (Phase.SEARCHING, Phase.HOLDING)


@dataclass
class _Log:
    rows: list[tuple[float, ...]] = field(default_factory=list)
    started_s: float | None = None
    sensing: bool = True


def fly(mission: Mission) -> list[Poses]:
    """For each vehicle, from the top of its climb until it turns for home. Times count from the top of its climb."""
    camera = mission.sensor.camera
    steered, mount = bool(camera and camera.gimbal), Mount(camera) if camera else None
    logs = {name: _Log() for name in mission.names}

    def keep(name: str, time_s: float, position_m: tuple[float, ...], orientation: tuple[float, ...]) -> None:
        log = logs[name]
        if rehearsal.vehicles[name].status.phase in SEARCHING:
            log.started_s = time_s if log.started_s is None else log.started_s
            if log.sensing:
                log.rows.append((time_s - log.started_s, *position_m, *orientation))

    def observe(name: str, event: Event, time_s: float) -> None:
        if type(event) is Sensing:
            logs[name].sensing = event.on
        elif steered and type(event) is CameraPose:
            keep(name, event.time_s, event.position_m, event.orientation)

    rehearsal = Rehearsal(mission, observe)
    while not rehearsal.over:
        for _ in range(STEPS_A_POSE):
            rehearsal.step()
        for name in () if steered else logs:
            pose = rehearsal.true_pose(name)
            view = mount.place(pose.position_m, pose.orientation) if mount else (pose.position_m, LOOKING_DOWN)
            keep(name, pose.time_s, *view)
    tables = [np.reshape(log.rows, (-1, 8)) for log in logs.values()]
    flights = [optical_poses(table[:, 0], table[:, 1:4], table[:, 4:]) for table in tables]
    return [poses.sharp() for poses in flights] if steered else flights
