"""The processes of a run, as data. The launch file and the supervisor both start them from here."""

import math
import re
import secrets
import shutil
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from uav_search.cores import LEARNING_NODES
from uav_search.errors import InputError, unknown_name
from uav_search.formats.progress import printable
from uav_search.formats.run_folder import Run, RunFolder
from uav_search.mission.mission import Mission
from uav_search.nodes.network import fleet_environment, gateway_key, simulation_environment
from uav_search.nodes.rviz import rviz_config
from uav_search.processes import ONE_THREAD, TOKEN_VARIABLE, Process
from uav_search.sim.gazebo.processes import gazebo_environment, server_process, x500_processes
from uav_search.sim.px4 import px4_processes

SIMULATION_CRASHES = 3
LAST_LINES = 5
_COLOURS = re.compile(r"\x1b\[[\d;]*m")


@dataclass(frozen=True)
class Graph:
    folder: RunFolder
    environment: dict[str, str]
    stages: tuple[tuple[Process, ...], ...]  # best stopped in this order, so that flight is heard to the end

    @property
    def processes(self) -> list[Process]:
        return [process for stage in self.stages for process in stage]

    def without(self, names: Collection[str]) -> "Graph":
        stages = (tuple(process for process in stage if process.name not in names) for stage in self.stages)
        return replace(self, stages=tuple(stages))

    def log_of(self, process: Process) -> Path:
        return self.folder.logs / f"{process.name}.log"

    def explain_end(self, process: Process, status: int) -> str:
        text = f"{process.name} ended with status {status}, so the run stops"
        if not (process.quiet and self.log_of(process).is_file()):
            return text
        lines = _COLOURS.sub("", self.log_of(process).read_text(errors="replace")).strip().splitlines()[-LAST_LINES:]
        return "\n  ".join([f"{text}. {self.log_of(process)} ends:", *map(printable, lines)])


def left_out(text: str | None, vehicles: Sequence[str]) -> set[str]:
    """The processes that the user will replace. The recorder cannot be, since it ends the run."""
    nodes = ("flight", *LEARNING_NODES)
    meanings = {node: {f"{vehicle}.{node}" for vehicle in vehicles} for node in nodes} | {"world": {"world"}}
    meanings |= {name: {name} for node in nodes for name in meanings[node]}
    words = (text or "").replace(",", " ").split()
    for word in words:
        if word not in meanings:
            raise InputError(f"--without: {unknown_name('node', word, meanings)}")
    return {name for word in words for name in meanings[word]}


def describe_graph(
    mission: Mission, folder: RunFolder, run: Run, px4_dir: Path | None, page: Sequence[str] | None, rviz: bool
) -> Graph:
    """`page` is the options of the live page, if there is to be one."""
    folder.logs.mkdir()

    def node(label: str, name: str, namespace: str) -> Process:
        command = _python("uav_search.nodes", name, str(folder.path), namespace)
        # An aircraft's nodes are restarted for ever. A simulation that keeps crashing should end.
        crashes = SIMULATION_CRASHES if run.simulated else math.inf
        return Process(label, command, respawn=True, final=name == "recorder", crash_limit=crashes)

    flights = [node(f"{vehicle}.flight", "flight", vehicle) for vehicle in run.vehicles]
    others = [node(f"{vehicle}.{name}", name, vehicle) for vehicle in run.vehicles for name in LEARNING_NODES]
    others.append(node("recorder", "recorder", run.vehicles[0] if len(run.vehicles) == 1 else "fleet"))
    if run.simulated:
        others += [node("world", "world", "sim"), *_autopilots(mission, folder, run, px4_dir)]
    elif gateway_key():
        others.append(node("gateway", "gateway", run.vehicles[0]))
    if page is not None:
        command = _python("uav_search", "watch", str(folder.mission_file), "--run-folder", str(folder.path), *page)
        others.append(Process("watch", command, optional=True))
    if rviz:
        view = folder.logs / "search.rviz"
        view.write_text(rviz_config(mission), encoding="utf-8")
        others.append(Process("rviz", (_rviz(), "-d", str(view)), quiet=True, optional=True))
    # Only the built-in autopilot of this very run is ever told the token, so nothing else can be armed by it.
    token = secrets.token_hex(8) if run.autopilot == "builtin" else ""
    network = simulation_environment() if run.simulated else fleet_environment()
    stages = [tuple(flights), tuple(others)]
    if run.autopilot == "gazebo":
        assert px4_dir is not None
        network |= gazebo_environment()
        bridge = Process("gazebo", _python("uav_search.nodes", "gazebo", str(folder.path), "sim"))
        # Last, because the others' clocks stop with them.
        stages.append((bridge, server_process(mission, run.vehicles, px4_dir, folder.logs)))
    return Graph(folder, {**network, **ONE_THREAD, TOKEN_VARIABLE: token}, tuple(stages))


def _autopilots(mission: Mission, folder: RunFolder, run: Run, px4_dir: Path | None) -> list[Process]:
    if run.autopilot == "builtin":
        chosen = [] if len(run.vehicles) == len(mission.vehicles) else ["--vehicle", *run.vehicles]
        return [Process("autopilot", _python("uav_search.sim.autopilot", str(folder.mission_file), *chosen))]
    assert px4_dir is not None
    instances = x500_processes if run.autopilot == "gazebo" else px4_processes
    return instances(mission, run.vehicles, px4_dir, folder.logs, run.link)


def _python(module: str, *arguments: str) -> tuple[str, ...]:
    return (sys.executable, "-m", module, *arguments)


def _rviz() -> str:
    if path := shutil.which("rviz2"):
        return path
    raise InputError("rviz2 is not on PATH; install it with your ROS 2, or use the live page (watch)")
