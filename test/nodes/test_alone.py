"""One node by itself, as `ros2 run` starts it, and a graph with a node left out."""

import subprocess
import sys
from contextlib import closing

import pytest
from support.commands import uav_search, write_mission
from support.graph import PATIENCE_S

from uav_search.errors import InputError
from uav_search.formats.run_folder import Run, create_run_folder
from uav_search.mission.mission import Mission
from uav_search.nodes.graph import describe_graph, left_out

pytestmark = pytest.mark.xdist_group("ports")

EXECUTABLE = "import sys; from uav_search.cli import node_main; del sys.argv[0]; sys.exit(node_main())"


def ros2_run(node, *words):
    pytest.importorskip("rclpy")
    return [sys.executable, "-c", EXECUTABLE, node, "--ros-args", *words]


def test_a_node_takes_its_mission_namespace_and_remappings_and_logs_to_rosout(tmp_path):
    mission = write_mission(tmp_path, name="alone", vehicles=[{"name": "red"}, {"name": "blue"}])
    words = ("-p", f"mission:={mission}", "-r", "__ns:=/team/blue", "-r", "__node:=game", "-r", "health:=pulse")
    command = ros2_run("negotiator", *words)
    from diagnostic_msgs.msg import DiagnosticArray
    from rcl_interfaces.msg import Log
    from rclpy.qos import DurabilityPolicy, QoSProfile

    from uav_search.nodes.shell import Shell

    pulses, lines = [], []
    latched = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    with closing(Shell("listener", Mission())) as shell, subprocess.Popen(command, cwd=tmp_path) as node:
        shell.node.create_subscription(DiagnosticArray, "/team/blue/pulse", pulses.append, 1)
        shell.node.create_subscription(Log, "/rosout", lines.append, latched)
        shell.spin_for(PATIENCE_S, lambda: (pulses and lines) or node.poll() is not None)
        node.terminate()
    assert (node.returncode, bool(pulses), lines[0].name) == (0, True, "team.blue.game")
    assert "negotiator for blue, on 'alone'" in lines[0].msg
    assert [state.name for state in tmp_path.glob("runs/*/state/*")] == ["blue-negotiator.state"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("-p", "misson:=a.yaml"), "did you mean 'mission'"),
        (("-r", "__ns:=/uav3"), "unknown vehicle 'uav3'"),
        (("--params-file", "none.yaml"), "none.yaml"),
    ],
)
def test_bad_arguments_are_named(tmp_path, words, cause):
    refused = subprocess.run(ros2_run("flight", *words), cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (refused.returncode, cause in refused.stderr, "Traceback" in refused.stderr) == (2, True, False)
    assert list(tmp_path.iterdir()) == []


def test_the_dds_link_without_px4_msgs_is_refused_before_anything_starts(tmp_path):
    pytest.importorskip("rclpy")
    (tmp_path / "px4_msgs.py").touch()  # hides any real one
    refused = uav_search("run", "--autopilot", "external", "--link", "dds", cwd=tmp_path)
    assert (refused.returncode, "px4_msgs is not installed" in refused.stderr) == (2, True)
    assert not (tmp_path / "runs").exists()


def test_a_graph_leaves_out_the_nodes_that_the_user_brings(tmp_path):
    run = Run(vehicles=("uav1", "uav2"), started_unix_s=0.0)
    graph = describe_graph(Mission(), create_run_folder(tmp_path, Mission(), run), run, None, None, False)
    kept = graph.without(left_out("planner, uav2.flight", run.vehicles))
    gone = {process.name for process in graph.processes} - {process.name for process in kept.processes}
    assert gone == {"uav1.planner", "uav2.planner", "uav2.flight"}
    with pytest.raises(InputError, match="did you mean 'planner'"):
        left_out("planer", run.vehicles)
