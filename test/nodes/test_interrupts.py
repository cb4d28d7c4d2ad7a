"""Ctrl-C at an awkward moment leaves no traceback, and no exit status that reads as a crash."""

import os
import signal
import subprocess
import sys

import pytest
from support.commands import UAV_SEARCH
from support.graph import LAUNCH_FILE, PATIENCE_S

from uav_search.formats.run_folder import Run, RunFolder, create_run_folder
from uav_search.mission.mission import Mission
from uav_search.nodes.graph import Graph, describe_graph
from uav_search.nodes.under_launch import launch_command
from uav_search.processes import Process
from uav_search.sim.px4 import AGENT

# As a library does whose extension module is interrupted while it loads.
INTERRUPTED_IMPORT = """
import signal, sys

class Finder:
    def find_spec(name, *_):
        if name == {module!r}:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt as error:
                raise ImportError(name) from error

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Finder)
"""
INTERRUPTED_SPAWN = """
import signal, sys

def hook(event, arguments):
    if event == "subprocess.Popen" and "world" in arguments[1]:
        signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(hook)
"""


def run_after(code, command, folder):
    """Python runs `sitecustomize` while it starts, before any of our code."""
    (folder / "sitecustomize.py").write_text(code)
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, "PYTHONPATH": path}
    pipes = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    return subprocess.run(command, env=environment, cwd=folder, timeout=PATIENCE_S, **pipes)


@pytest.mark.parametrize("module", ["argparse", "uav_search.errors", "numpy"])
def test_the_command_may_be_interrupted_while_it_loads(tmp_path, module):
    finished = run_after(INTERRUPTED_IMPORT.format(module=module), [*UAV_SEARCH, "rehearse"], tmp_path)
    assert (finished.returncode, finished.stderr) == (1, "uav-search: interrupted\n")


@pytest.mark.xdist_group("ports")
@pytest.mark.parametrize("name", ["uav1.planner", "autopilot"])
def test_under_launch_a_node_may_be_interrupted_while_python_starts(tmp_path, name):
    pytest.importorskip("rclpy")
    run = Run(vehicles=("uav1",), started_unix_s=0.0)
    graph = describe_graph(Mission(), create_run_folder(tmp_path / "out", Mission(), run), run, None, None, False)
    (process,) = [process for process in graph.processes if process.name == name]
    finished = run_after(
        "import signal; signal.raise_signal(signal.SIGINT)", launch_command(process, tmp_path / "log", ()), tmp_path
    )
    assert (finished.returncode, finished.stderr) == (0, "")


def test_a_node_that_is_interrupted_while_it_loads_goes_no_further(tmp_path):
    command = [sys.executable, "-m", "uav_search.nodes", "flight", "no-such-run", "uav1"]
    finished = run_after(INTERRUPTED_IMPORT.format(module="numpy"), command, tmp_path)
    assert (finished.returncode, finished.stderr) == (0, "")


@pytest.mark.xdist_group("ports")
def test_launch_ends_when_it_is_interrupted_while_it_starts_the_nodes(tmp_path):
    pytest.importorskip("launch_ros", reason="needs a ROS 2 installation, for launch_ros")
    finished = run_after(INTERRUPTED_SPAWN, ["ros2", "launch", LAUNCH_FILE], tmp_path)
    assert "user interrupted" in finished.stdout
    assert (finished.returncode, finished.stdout.count("process started")) == (1, 11)
    assert "Traceback" not in finished.stdout + finished.stderr


@pytest.fixture
def agent(tmp_path):
    """Like the real one, it has no signal handler."""
    (program := tmp_path / AGENT).symlink_to(sys.executable)
    return lambda code: launch_command(Process("agent", (str(program), "-Suc", code)), tmp_path / "log", ())


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_under_launch_the_dds_agent_ends_cleanly(agent, send):
    def as_in_a_terminal():
        os.setsid()
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = agent("import time; print(); time.sleep(600)")
    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=as_in_a_terminal) as running:
        running.stdout.readline()
        send(running.pid, signal.SIGINT)
        running.communicate(timeout=PATIENCE_S)  # the pipe closes only once the agent itself has gone
    assert running.returncode == 0


def test_under_launch_a_failing_dds_agent_still_shows(agent):
    assert subprocess.run(agent("raise SystemExit(3)")).returncode == 3


def test_under_launch_a_simulators_output_is_in_the_runs_logs_and_explains_its_end(tmp_path):
    graph = Graph(RunFolder(tmp_path), {}, ())
    graph.folder.logs.mkdir()
    px4 = Process("uav1.px4", ("sh", "-c", "echo starting; echo no such airframe >&2; exit 255"), quiet=True)
    status = subprocess.run(launch_command(px4, graph.log_of(px4), ())).returncode
    assert graph.explain_end(px4, status).splitlines() == [
        f"uav1.px4 ended with status 255, so the run stops. {tmp_path}/logs/uav1.px4.log ends:",
        "  starting",
        "  no such airframe",
    ]
