"""Runs one node until it is stopped."""

from collections.abc import Sequence
from importlib import import_module

from uav_search.formats.progress import printable
from uav_search.formats.run_folder import RunFolder
from uav_search.nodes.shell import Shell
from uav_search.signals import catch_stop_signals

_MODULES = {"planner": "learner", "negotiator": "learner", "gateway": "gateway.node"}


def serve_node(name: str, folder: RunFolder, namespace: str, ros_arguments: Sequence[str], alone: bool) -> None:
    module = import_module(f"uav_search.nodes.{_MODULES.get(name, name)}")
    run = folder.read_run()
    shell = Shell(name, folder.read_mission(), namespace, run, ros_arguments, alone)
    catch_stop_signals()
    shell.node.get_logger().info(printable(f"{name} for {namespace}, on {shell.mission.name!r}, in {folder.path}"))
    try:
        module.serve(shell, folder, run)
    finally:
        shell.close()
