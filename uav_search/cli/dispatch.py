"""Loads and runs the subcommand that the command line names."""

import argparse
import os
from importlib import import_module

from uav_search.processes import ONE_THREAD
from uav_search.signals import admit_interrupts

COMMANDS = {
    "run": "fly a mission on the ROS graph, without ros2 launch",
    "rehearse": "fly a mission in one process, as fast as it will go",
    "plan": "turn a search area into a mission file",
    "check": "run the preflight checks",
    "key": "make the key that keeps strangers out of a real fleet",
    "watch": "serve the live map",
    "report": "write the debrief of a recorded mission",
    "incident": "show how a search stands, merge logs and add others' effort",
    "detect": "run a detector on images, a video or a recorded flight",
    "calibrate": "measure the camera's mounting and delay from a flight over a marker",
    "reproduce": "repeat the experiments of the two papers",
    "compare": "measure planners side by side",
}


def dispatch(words: list[str]) -> int:
    os.environ.update(ONE_THREAD | os.environ)  # before a command loads NumPy
    try:
        parser = _parser(words)
    finally:
        admit_interrupts()
    arguments = parser.parse_args(words)
    return int(arguments.run(arguments))


def _parser(words: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="uav-search", description="Onboard search for drones.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        # Only the chosen command is imported, which keeps `--help` quick.
        if words[:1] == [name]:
            module = import_module(f"{__package__}.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser
