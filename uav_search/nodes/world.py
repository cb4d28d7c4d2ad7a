"""The simulated world: moves the targets, names mishaps and, but for Gazebo, is the detectors and the clock."""

import math
from collections import deque
from functools import partial

from rosgraph_msgs.msg import Clock

from uav_search.events.core import Event, Notice
from uav_search.events.sensing import Detections
from uav_search.events.simulation import Mishap, TrueTargets
from uav_search.events.vehicle import Pose, Waypoint
from uav_search.formats.ros.cdr import header, new, serialise
from uav_search.formats.run_folder import Run, RunFolder
from uav_search.mission.simulation import FaultKind
from uav_search.nodes.shell import Shell
from uav_search.signals import stop_requested
from uav_search.sim.referee import Referee, notice_of
from uav_search.sim.scene import Scene
from uav_search.sim.targets import Targets
from uav_search.sim.truth import Truth

TRUTH_EVERY_S = 0.25
REFEREE_EVERY_S = 0.1
CLOCK_EVERY_S = 0.05
MOVE_EVERY_S = 0.1  # twice for each of Gazebo's images


def serve(shell: Shell, folder: RunFolder, run: Run) -> None:
    shell.advertise([TrueTargets])
    _referee(shell, run)
    if run.autopilot == "gazebo":
        _move_gazebo_targets(shell, run)
    else:
        _simulate_sensors(shell, run)
    for vehicle in run.vehicles:
        _send_bad_waypoints(shell, run, vehicle)
    if run.own_clock:
        _publish_clock(shell)
    shell.spin()


def _referee(shell: Shell, run: Run) -> None:
    truth, referee = Truth(shell.mission, run.vehicles), Referee(shell.mission.site)

    def watch() -> None:
        for poses in truth.poll(shell.now().mission_s):
            for mishap in referee.watch(poses):
                shell.publish(mishap)
                shell.publish(notice_of(mishap), mishap.vehicles[0])

    shell.advertise([Mishap])
    for vehicle in run.vehicles:
        shell.advertise([Notice], vehicle)
    shell.every(REFEREE_EVERY_S, watch)


def _simulate_sensors(shell: Shell, run: Run) -> None:
    scene = Scene(shell.mission, run.vehicles, run.started_mission_s - run.earlier_s, run.earlier_sorties)

    def look(vehicle: str, event: Event) -> None:
        if frame := scene.handle(vehicle, event):
            shell.publish(frame, vehicle)

    for vehicle in run.vehicles:
        shell.advertise([Detections], vehicle)
        for kind in Scene.consumes:
            shell.subscribe(kind, partial(look, vehicle), vehicle)
    shell.every(TRUTH_EVERY_S, lambda: shell.publish(scene.truth(shell.now().mission_s)))


def _move_gazebo_targets(shell: Shell, run: Run) -> None:
    from uav_search.sim.gazebo.transport import TargetMover

    targets, mover = Targets(shell.mission), TargetMover(shell.mission.site)

    def note(vehicle: str, pose: Pose) -> None:
        targets.note_vehicle(vehicle, *pose.position_m[:2])

    def move() -> None:
        time_s = shell.now().mission_s
        positions_m = tuple(targets.positions_m(time_s + run.earlier_s))
        if mover.move(positions_m):
            shell.publish(TrueTargets(time_s, positions_m))
        elif not stop_requested.is_set():
            shell.complain("targets", "Gazebo is not moving the targets")

    for vehicle in run.vehicles:
        shell.subscribe(Pose, partial(note, vehicle), vehicle)
    shell.every(MOVE_EVERY_S / run.speed, move)


def _publish_clock(shell: Shell) -> None:
    publisher = shell.node.create_publisher(Clock, "/clock", 1)

    def tick() -> None:
        publisher.publish(serialise(new("rosgraph_msgs/Clock", clock=header(shell.now().mission_s).stamp)))

    shell.every(CLOCK_EVERY_S, tick)


def _send_bad_waypoints(shell: Shell, run: Run, vehicle: str) -> None:
    faults = shell.mission.simulation.faults_of(vehicle)
    due_s = deque(run.started_mission_s + fault.at_s for fault in faults if fault.kind is FaultKind.BAD_WAYPOINT)

    def send() -> None:
        if due_s and shell.now().mission_s >= due_s[0]:
            shell.publish(Waypoint(due_s.popleft(), math.nan, math.inf), vehicle)

    if due_s:
        shell.advertise([Waypoint], vehicle)
        shell.every(TRUTH_EVERY_S, send)
