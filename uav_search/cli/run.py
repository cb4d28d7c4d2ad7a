"""`uav-search run`: the mission on the ROS graph. The launch file takes its arguments from here."""

import argparse
import shlex
import time
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path

from msgspec.structs import replace

from uav_search.cli.page_options import add_page_arguments, page_arguments
from uav_search.cli.sortie import add_mission_arguments, chosen_mission, conclude, open_run_folder
from uav_search.errors import InputError
from uav_search.formats.mission_file import DEFAULT_MISSION, blaming
from uav_search.formats.run_folder import AUTOPILOTS, Run, RunFolder
from uav_search.formats.settings_reader import read_value
from uav_search.links.registry import LINK_KINDS, check_address
from uav_search.mission.base import blaming_key
from uav_search.mission.mission import Mission
from uav_search.mission.simulation import SimulationSettings
from uav_search.nodes.graph import Graph, describe_graph, left_out
from uav_search.nodes.network import describe_network, gateway_key, tool_environment
from uav_search.nodes.supervisor import supervise
from uav_search.perception.camera.check import check_detector
from uav_search.signals import catch_stop_signals
from uav_search.sim.autopilot.ports import require_free_ports
from uav_search.sim.gazebo.processes import gazebo_environment, require_gazebo, with_gazebo_camera
from uav_search.sim.px4 import require_px4


def add_arguments(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    add = parser.add_argument
    return [
        *add_mission_arguments(parser),
        add("--speed", type=float, help="times real time, on the built-in autopilot or in Gazebo"),
        add("--autopilot", choices=AUTOPILOTS, default="builtin", help="what to fly on (default: builtin)"),
        add("--link", choices=LINK_KINDS, default="mavlink", help="how to talk to the autopilot (default: mavlink)"),
        add("--px4-dir", type=Path, metavar="DIR", help="your built PX4-Autopilot checkout, for sitl and gazebo"),
        add("--vehicle", metavar="NAME", help="start only this vehicle's nodes, as on its companion computer"),
        add("--start", action="store_true", help="take off unasked, if the autopilot shows that it is a simulator"),
        add("--without", metavar="NODES", help="leave these out for your own, as in planner or uav1.planner,world"),
        add("--watch", action="store_true", help="serve the live map as well"),
        *add_page_arguments(parser),
        add("--rviz", action="store_true", help="open RViz as well"),
    ]


def as_command_line(given: Mapping[str, str], options: Sequence[argparse.Action]) -> list[str]:
    """Launch arguments or ROS parameters, as the words of `uav-search run`."""
    words = []
    for option in options:
        value, switch = given.get(option.dest, ""), option.nargs in (0, "?")
        if not value or (switch and value.lower() == "false"):
            continue
        if not option.option_strings:
            words.append(value)
        elif switch and value.lower() == "true":
            words.append(option.option_strings[0])
        else:
            words.append(f"{option.option_strings[0]}={value}")
    return words


def run(arguments: argparse.Namespace) -> int:
    catch_stop_signals()
    graph = prepare_graph(arguments)
    status = supervise(graph)
    return max(status, conclude(graph.folder))


def prepare_graph(arguments: argparse.Namespace) -> Graph:
    """Check everything, make the run's folder, and say what to start."""
    page = page_arguments(arguments)
    mission, folder = prepare_run(arguments)
    started = folder.read_run()
    graph = describe_graph(
        mission, folder, started, arguments.px4_dir, page if arguments.watch else None, arguments.rviz
    )
    _introduce(mission, started, arguments.watch)
    return graph.without(left_out(arguments.without, started.vehicles))


def prepare_run(arguments: argparse.Namespace, detecting: bool = True) -> tuple[Mission, RunFolder]:
    simulated = arguments.autopilot != "external"
    mission = chosen_mission(arguments, simulated)
    speed = _speed(arguments, mission)
    mission = replace(mission, simulation=replace(mission.simulation, speed=speed))
    vehicles = tuple(mission.select(arguments.vehicle))
    left_out(arguments.without, vehicles)
    _check_autopilot(arguments, mission)
    if arguments.autopilot == "gazebo":
        require_gazebo(arguments.px4_dir)
        with blaming(arguments.mission or DEFAULT_MISSION):
            mission = with_gazebo_camera(mission)
    if detecting and mission.sensor.camera and arguments.autopilot in ("gazebo", "external"):
        with blaming(arguments.mission or DEFAULT_MISSION):
            check_detector(mission.sensor.camera)
    import_module("rclpy")
    if arguments.link == "dds":
        import_module("uav_search.links.dds.link").message_types()
    if simulated:
        require_free_ports(mission, vehicles)
    else:
        gateway_key()

    unix_s = time.time()
    started = Run(
        vehicles=vehicles,
        autopilot=arguments.autopilot,
        link=arguments.link,
        start=arguments.start,
        speed=speed,
        started_unix_s=unix_s,
        started_monotonic_s=time.monotonic(),
        utc_offset_s=unix_s if arguments.autopilot == "gazebo" else 0.0,
    )
    return mission, open_run_folder(arguments, mission, started)


def _speed(arguments: argparse.Namespace, mission: Mission) -> float:
    if arguments.speed is None:
        return mission.simulation.speed if arguments.autopilot == "builtin" else 1.0
    if arguments.speed != 1 and arguments.autopilot not in ("builtin", "gazebo"):
        raise InputError(f"autopilot {arguments.autopilot} runs in real time only; leave out the speed")
    return read_value(SimulationSettings, "speed", arguments.speed, "--speed")


def _check_autopilot(arguments: argparse.Namespace, mission: Mission) -> None:
    if arguments.autopilot == "builtin" and arguments.link == "dds":
        raise InputError("the built-in autopilot speaks MAVLink only; for dds choose the autopilot sitl or external")
    if (arguments.autopilot in ("sitl", "gazebo")) != (arguments.px4_dir is not None):
        raise InputError("px4_dir, your built PX4-Autopilot checkout, goes with the autopilot sitl or gazebo")
    if arguments.px4_dir:
        require_px4(arguments.px4_dir, arguments.link)
    with blaming(arguments.mission or DEFAULT_MISSION):
        for index, name in enumerate(mission.names):
            with blaming_key(f"vehicles[{index}].address"):
                check_address(mission.address(name), signed=bool(mission.vehicle(name).signing_key_file))


def _introduce(mission: Mission, started: Run, watching: bool) -> None:
    pace = f" at {started.speed:g} times real time" if started.speed != 1 else ""
    print(
        f"Flying {', '.join(started.vehicles)} with {mission.planner.name} on the {started.autopilot} autopilot{pace}."
    )
    if started.simulated:
        settings = " ".join(f"{name}={shlex.quote(value)}" for name, value in tool_environment().items())
        print(f"ROS tools see it with: {settings}")
    else:
        print(describe_network())
    if started.autopilot == "gazebo":
        settings = " ".join(f"{name}={value}" for name, value in gazebo_environment().items() if value)
        print(f"Gazebo runs without a window. For one, run: {settings} gz sim -g")
    if started.autopilot != "builtin" and not started.start:
        print(
            "Nothing arms until the operator calls `start`. A simulator takes off unasked with start:=true or --start."
        )
    if not watching:
        print("For a live map, run `uav-search watch` in another terminal.")
    print(flush=True)
