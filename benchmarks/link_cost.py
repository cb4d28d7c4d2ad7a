"""What a link costs while it streams setpoints at 20 Hz, beside a plain pymavlink loop, and what a model step costs."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from uav_search.events.autopilot import Arm, Mode, Motion, SetMode, Setpoint
from uav_search.formats.mission_file import dump_mission
from uav_search.links.registry import open_link
from uav_search.mission.mission import Mission
from uav_search.mission.simulation import SimulationSettings
from uav_search.nodes.network import SIMULATION_DOMAIN, simulation_environment
from uav_search.processes import Process
from uav_search.sim.autopilot.direct_link import DirectLink
from uav_search.sim.autopilot.vehicle import SimulatedVehicle
from uav_search.sim.px4 import px4_processes

TARGET_SHARE = 0.015  # half of the flight node's 3% of a core
TARGET_STEP_US = 15
SETTLING_S = 5.0
SETPOINT = Setpoint((50.0, 20.0, 30.0), (0.0, 0.0, 0.0))


@contextmanager
def autopilot(mission, px4_dir, link):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        file = Path(folder, "mission.yaml")
        file.write_text(dump_mission(mission))
        processes = [Process("", (sys.executable, "-m", "uav_search.sim.autopilot", str(file), "--vehicle", "uav1"))]
        for process in px4_processes(mission, ["uav1"], px4_dir, Path(folder), link) if px4_dir else processes:
            environment = os.environ | process.environment
            child = subprocess.Popen(process.command, env=environment, cwd=process.folder, stdout=subprocess.DEVNULL)
            stack.enter_context(child)
            stack.callback(child.terminate)
        yield


def cpu_share(tick, speed, duration_s):
    """`tick` returns the autopilot's time if a position has come. The share is per second of that time."""
    first_s = start = None
    while True:
        time.sleep(0.05 / speed)
        if (autopilot_s := tick()) is None:
            continue
        first_s = autopilot_s if first_s is None else first_s
        if start is None and autopilot_s > first_s + SETTLING_S:
            start = autopilot_s, time.process_time()
        if start and autopilot_s > start[0] + duration_s:
            return (time.process_time() - start[1]) / (autopilot_s - start[0])


def ours(mission, kind, duration_s):
    speed, node = mission.simulation.speed, None
    with ExitStack() as stack:
        if kind == "dds":
            import rclpy

            rclpy.init(domain_id=SIMULATION_DOMAIN)
            stack.callback(rclpy.shutdown)
            node = rclpy.create_node("link_cost")
        link = open_link(kind, mission, "uav1", mission.simulator_address("uav1"), speed=speed, node=node)
        stack.enter_context(closing(link))

        def tick():
            motions = [report for report in link.poll(time.monotonic()) if isinstance(report, Motion)]
            link.send(SETPOINT)
            return motions[0].autopilot_s if motions else None

        return cpu_share(tick, speed, duration_s)


def plain_pymavlink(mission, duration_s):
    """The usual script: it leaves the streams as they are, reads them all, and converts no frames."""
    os.environ["MAVLINK20"] = "1"
    from pymavlink import mavutil

    with closing(mavutil.mavlink_connection(mission.simulator_address("uav1"), dialect="common")) as connection:

        def tick():
            autopilot_s = None
            while message := connection.recv_msg():
                if message.get_type() == "LOCAL_POSITION_NED":
                    autopilot_s = message.time_boot_ms / 1000
            connection.mav.set_position_target_local_ned_send(0, 1, 1, 1, 0x0DF8, 20, 50, -30, *[0] * 8)
            return autopilot_s

        return cpu_share(tick, mission.simulation.speed, duration_s)


def step_us(steps):
    vehicle = SimulatedVehicle(Mission(), "uav1")
    vehicle.step(5.0)
    for request in (SETPOINT, SetMode(Mode.OFFBOARD), Arm()):
        DirectLink(vehicle).send(request)
    start_s = time.process_time()
    for _ in range(steps):
        vehicle.offer_setpoint(SETPOINT)
        vehicle.step(0.1)
    assert vehicle.mode is Mode.OFFBOARD and not vehicle.landed
    return (time.process_time() - start_s) / steps * 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--px4-dir", type=Path, help="measure against genuine PX4, whose default streams are faster")
    parser.add_argument("--dds", action="store_true", help="with --px4-dir, measure the px4_msgs link too")
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    os.environ.update(simulation_environment())
    duration_s = 5.0 if arguments.quick else 20.0
    for steps in (1_000, 10_000):
        print(f"model, {steps} steps: {step_us(steps):.1f} us a step (target {TARGET_STEP_US})")
    for speed in (1.0,) if arguments.px4_dir else (1.0, 10.0):
        mission = Mission(simulation=SimulationSettings(speed=speed))
        for kind in ("mavlink", "dds") if arguments.dds else ("mavlink",):
            with autopilot(mission, arguments.px4_dir, kind):
                share = ours(mission, kind, duration_s * speed)
            print(f"speed {speed:g}, {kind} link: {share:.2%} of a core (target {TARGET_SHARE:.1%})", flush=True)
        with autopilot(mission, arguments.px4_dir, "mavlink"):
            print(f"speed {speed:g}, plain pymavlink: {plain_pymavlink(mission, duration_s * speed):.2%} of a core")


if __name__ == "__main__":
    main()
