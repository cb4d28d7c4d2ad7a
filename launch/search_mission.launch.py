"""Flies a search mission. The arguments are those of `uav-search run`, as in `planner:=adaptive`."""

import argparse
import os
import signal
import sys
from difflib import get_close_matches

from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
    TimerAction,
)
from launch.event_handlers import OnShutdown

from launch import LaunchDescription
from uav_search.cli.run import add_arguments, as_command_line, prepare_graph
from uav_search.cli.sortie import conclude
from uav_search.errors import MissionError
from uav_search.exits import reporting_errors
from uav_search.nodes.supervisor import STOP_S
from uav_search.nodes.under_launch import launch_command
from uav_search.processes import RESPAWN_DELAY_S, RESTARTS_VARIABLE, AfterExit


def generate_launch_description():
    parser = argparse.ArgumentParser(prog="search_mission.launch.py", usage=argparse.SUPPRESS)
    options = add_arguments(parser)
    declared = [DeclareLaunchArgument(option.dest, default_value="", description=option.help) for option in options]
    return LaunchDescription([*declared, OpaqueFunction(function=start_graph, args=[parser, options])])


def start_graph(context, parser, options):
    given = context.launch_configurations
    refuse_misspellings(given, parser, options)
    arguments = parser.parse_args(as_command_line(given, options))
    remappings = list(given.get("ros_remaps", ()))  # launch_ros's SetRemap
    actions = []

    def prepare():
        graph = prepare_graph(arguments)
        actions.extend(start_process(process, graph, remappings, restarts=0) for process in graph.processes)
        return 0

    if status := reporting_errors(prepare):
        sys.exit(status)
    return [*without_keyboard_interrupts(), *actions]


def without_keyboard_interrupts():
    """Launch hears of Ctrl-C through a socket. The exception too, in the midst of starting a process, would hang it."""
    before = signal.signal(signal.SIGINT, lambda *_: None)

    def restore(*_):
        signal.signal(signal.SIGINT, before)

    return [RegisterEventHandler(OnShutdown(on_shutdown=restore))]


def refuse_misspellings(given, parser, options):
    known = {option.dest for option in options}
    # Launch ignores a name it does not know, and `vehicel:=uav2` would then start every vehicle's nodes.
    for name in given.keys() - known:
        if meant := get_close_matches(name, known, n=1, cutoff=0.8):
            parser.error(f"unknown argument {name!r}; did you mean {meant[0]!r}?")


def start_process(process, graph, remappings, restarts):
    def on_exit(event, context):
        outcome = process.after_exit(event.returncode, restarts)
        # An exception is the one way to make `ros2 launch` stop everything and then exit with 1.
        if context.is_shutdown:
            if process.final and conclude(graph.folder):
                raise MissionError("the mission did not finish")
            return None
        if outcome is AfterExit.CARRY_ON:
            return None
        if outcome is AfterExit.RESTART:
            again = start_process(process, graph, remappings, restarts + 1)
            return TimerAction(period=RESPAWN_DELAY_S, actions=[again])
        if not process.final or event.returncode:
            raise MissionError(graph.explain_end(process, event.returncode))
        if conclude(graph.folder):
            raise MissionError("the mission failed")
        return Shutdown(reason="the mission is over")

    return ExecuteProcess(
        name=process.name,
        cmd=list(launch_command(process, graph.log_of(process), remappings)),
        cwd=process.folder and os.fspath(process.folder),
        additional_env={**graph.environment, **process.environment, RESTARTS_VARIABLE: str(restarts)},
        output="screen",
        sigkill_timeout=str(STOP_S),
        on_exit=on_exit,
    )
