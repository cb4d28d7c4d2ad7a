"""`ros2 run uav_search NODE`: one node by itself, set up by ROS parameters."""

import os
import time
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import rclpy
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args

from uav_search.cli.run import add_arguments, as_command_line, prepare_run
from uav_search.errors import InputError, unknown_name
from uav_search.formats.mission_file import load_mission
from uav_search.formats.run_folder import DEFAULT_PARENT, RunFolder
from uav_search.nodes.network import describe_network, fleet_environment, gateway_key, simulation_environment
from uav_search.nodes.serving import serve_node

# Those options of `run` that mean something to one node.
PARAMETERS = ("mission", "vehicle", "planner", "seed", "duration", "link", "start", "out", "resume")
RUN_FOLDER = "run_folder"
_ROS_OWN = ("use_sim_time", "start_type_description_service")


def run_node(name: str, words: list[str]) -> int:
    usage = f"ros2 run uav_search {name} [--ros-args -p NAME:=VALUE ...]"
    listing = f"Parameters: {', '.join(PARAMETERS)}, as for `uav-search run`; or {RUN_FOLDER}, to join a run."
    os.environ.update(fleet_environment())
    try:
        ArgumentParser(name, usage, listing).parse_args(remove_ros_args([name, *words])[1:])
        given, namespace = _read_parameters(name, words)
    except RuntimeError as error:
        raise InputError(f"cannot use these ROS arguments: {error}") from None
    named = given.get("vehicle") or namespace.rpartition("/")[2]
    if RUN_FOLDER in given:
        if extra := given.keys() - {RUN_FOLDER, "vehicle"}:
            raise InputError(f"{RUN_FOLDER} joins a run, which has its own {', '.join(sorted(extra))}; give only one")
        folder = RunFolder(Path(given[RUN_FOLDER]).expanduser().resolve())
        vehicle = _vehicle(name, named, folder.read_run().vehicles)
    else:
        arguments = _arguments(name, given)
        vehicle = _vehicle(name, named, load_mission(arguments.mission).names)
        if name == "gateway" and not gateway_key():
            raise InputError(describe_network())
        folder = prepare_run(arguments, detecting=name == "perception")[1]
    run = folder.read_run()
    if run.simulated:
        os.environ.update(simulation_environment())
    shared = {"world": "sim", "recorder": vehicle if len(run.vehicles) == 1 else "fleet"}
    serve_node(name, folder, shared.get(name, vehicle), words, alone=True)
    return 0


def _vehicle(node: str, named: str, vehicles: Sequence[str]) -> str:
    if named in vehicles:
        return named
    # Taking the first of several in place of one that is misspelt could fly the wrong aircraft.
    if named and len(vehicles) > 1 and node not in ("world", "recorder"):
        raise InputError(f"{unknown_name('vehicle', named, vehicles)}; name it in the parameter vehicle")
    return vehicles[0]


def _read_parameters(name: str, words: list[str]) -> tuple[dict[str, str], str]:
    """And the namespace. They decide the real node's own namespace and network, so a short-lived one reads them."""
    context = rclpy.Context()
    quiet = ["--ros-args", "--disable-external-lib-logs", "--disable-rosout-logs", "--"]
    rclpy.init(args=[*quiet, *words], context=context, signal_handler_options=SignalHandlerOptions.NO)
    try:
        node: Any = rclpy.create_node(
            name, context=context, start_parameter_services=False, automatically_declare_parameters_from_overrides=True
        )
        values = {key: parameter.value for key, parameter in node.get_parameters_by_prefix("").items()}
        namespace = node.get_namespace()
        node.destroy_node()
    finally:
        context.shutdown()
    given = {key: str(value) for key, value in values.items() if key not in _ROS_OWN and value != ""}
    for key in given.keys() - {*PARAMETERS, RUN_FOLDER}:
        raise InputError(unknown_name("parameter", key, [*PARAMETERS, RUN_FOLDER]))
    return given, namespace


def _arguments(name: str, given: dict[str, str]) -> Namespace:
    """Those of a real flight, which never arms unasked, with a folder of the node's own."""
    parser = ArgumentParser(name, usage=SUPPRESS)
    out = DEFAULT_PARENT / f"{time.strftime('%Y%m%d-%H%M%S')}-{name}-{os.getpid()}"
    words = as_command_line({"autopilot": "external", "out": str(out), **given}, add_arguments(parser))
    return parser.parse_args(words)
