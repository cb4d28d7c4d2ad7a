"""The whole graph: real processes, real rclpy and real MAVLink sockets."""

import math
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial

import pytest
from pymavlink.dialects.v20 import common as mavlink
from support.commands import summary_in, uav_search, write_mission
from support.graph import OFFBOARD, Tracker, running_graph, wait_until

from uav_search.events.core import Health, Notice
from uav_search.events.search import Looks
from uav_search.events.vehicle import FlightStatus, Phase
from uav_search.formats.record import read_record
from uav_search.mission.mission import Mission

rclpy = pytest.importorskip("rclpy")
pytestmark = pytest.mark.xdist_group("ports")

CORNER = {"latitude_deg": -33.9, "longitude_deg": 151.2}
GROUND_M = 40.0
LAUNCH_M = {1: (10.0, -25.0), 2: (150.0, 45.0)}
LAYER_M = {1: 12.0, 2: 19.0}
RETURN, LAND = 0x05040000, 0x06040000


def mission_in(folder, **changes):
    vehicles = [
        {"name": f"uav{number}", "launch": {"east_m": east_m, "north_m": north_m}, "height_m": LAYER_M[number]}
        for number, (east_m, north_m) in LAUNCH_M.items()
    ]
    settings = {
        "duration_s": 60,
        "area": {**CORNER, "ground_amsl_m": GROUND_M, "rows": 2, "cols": 4, "cell_size_m": 30},
        "vehicles": vehicles,
        "planner": {"name": "lawnmower"},
        "game": {"payoffs": "paper", "strategy": "tit-for-tat"},
        "simulation": {"speed": 5, "targets": {"world": "still", "start": {"east_m": 105, "north_m": 15}}},
    }
    return write_mission(folder, **settings | changes)


@pytest.fixture
def tracker():
    with closing(Tracker(**CORNER)) as tracker:
        yield tracker


@pytest.fixture
def operator():
    """A node of the user's own, which knows only the documented names and standard types."""
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    context = rclpy.Context()
    rclpy.init(context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("operator", context=context)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    yield node
    executor.shutdown()
    node.destroy_node()
    context.shutdown()


def call(node, service):
    from std_srvs.srv import Trigger

    client = node.create_client(Trigger, service)
    assert client.wait_for_service(60)
    answer = client.call_async(Trigger.Request())
    node.executor.spin_until_future_complete(answer, 60)
    node.destroy_client(client)
    return answer.result()


def test_two_vehicles_search_where_they_should_and_land_where_they_started(tmp_path, tracker):
    with running_graph(tmp_path, mission_in(tmp_path)) as graph:
        assert graph.finish() == 0
    for system, track in tracker.tracks.items():
        assert math.dist(track[0][:2], LAUNCH_M[system]) < 1.5
        assert math.dist(track[-1], (*LAUNCH_M[system], GROUND_M)) < 2
        over_grid = [altitude_m for east_m, north_m, altitude_m in track if 0 < east_m < 120 and 0 < north_m < 60]
        assert over_grid == pytest.approx([GROUND_M + LAYER_M[system]] * len(over_grid), abs=1)
        assert tracker.modes[system] == [OFFBOARD, LAND]
    visited = {(north_m // 30, east_m // 30) for track in tracker.tracks.values() for east_m, north_m, _ in track}
    assert visited >= {(row, col) for row in range(2) for col in range(4)}

    summary = summary_in(graph.folder)
    assert all(vehicle["landed"] and vehicle["slots"] >= 8 for vehicle in summary["vehicles"].values())
    assert summary["rounds"]["CC"] >= 10
    looks = [look for _, _, e in read_record(graph.folder).events() if isinstance(e, Looks) for look in e.observations]
    hits = [look.cell for look in looks if look.detected]
    assert max(set(hits), key=hits.count) == 3
    assert (graph.folder / "report.html").exists()


def test_killed_and_hung_nodes_come_back_while_the_stream_goes_on(tmp_path, tracker, operator):
    def decisions_reported():
        events = [event for _, name, event in read_record(graph.folder).events() if name == "uav1"]
        return [int(e.values["decisions"]) for e in events if isinstance(e, Health) and e.node == "planner"]

    with running_graph(tmp_path, mission_in(tmp_path, duration_s=900), "--speed", 2) as graph:
        graph.wait_for("uav1", "searching", slots=4)
        before = graph.vehicle("uav1")["slots"]
        graph.node("planner", "uav1").kill()
        graph.node("perception", "uav1").suspend()
        wait_until(lambda: "perception hung" in graph.output, "the watchdog")
        graph.wait_for("uav1", "searching", slots=before + 4)
        graph.node("recorder", "fleet").kill()
        graph.wait_for("uav1", "searching", slots=before + 7)
        wait_until(lambda: call(operator, "/fleet/return").success, "the fleet's return")
        assert graph.finish() == 0
    assert tracker.modes[1] == tracker.modes[2] == [OFFBOARD, LAND]
    assert decisions_reported()[-1] >= summary_in(graph.folder)["vehicles"]["uav1"]["slots"] - 2


def test_a_hung_recorder_is_restarted_and_the_record_goes_on_and_says_so(tmp_path):
    with running_graph(tmp_path, mission_in(tmp_path, duration_s=900), "--vehicle", "uav2") as graph:
        graph.wait_for("uav2", "searching", slots=2)
        graph.node("recorder", "uav2").suspend()
        wait_until(lambda: "recorder hung" in graph.output, "the watchdog")
        graph.wait_for("uav2", "searching", slots=graph.vehicle("uav2")["slots"] + 2)
    said = [event.text for _, _, event in read_record(graph.folder).events() if isinstance(event, Notice)]
    assert "recorder hung, and is being restarted" in said


def test_the_fleets_resume_leaves_a_released_vehicle_alone(operator):
    from std_srvs.srv import Trigger

    from uav_search.nodes.commands import Commands
    from uav_search.nodes.shell import Shell

    def resume(vehicle, _, response):
        asked.append(vehicle)
        response.success = True
        return response

    asked = []
    with closing(Shell("fleet", Mission())) as shell:
        Commands(shell).serve_fleet()
        for vehicle, phase in (("uav1", Phase.HOLDING), ("uav2", Phase.RELEASED)):
            shell.advertise([FlightStatus], vehicle)
            shell.publish(FlightStatus(0.0, phase), vehicle)
            shell.node.create_service(Trigger, f"/{vehicle}/resume", partial(resume, vehicle))
        shell.spin_for(0.5)
        with ThreadPoolExecutor(1) as caller:
            answer = caller.submit(call, operator, "/fleet/resume")
            shell.spin(answer.done)
    assert asked == ["uav1"]
    assert (answer.result().success, "uav2: not resumed" in answer.result().message) == (False, True)


def test_a_restarted_flight_node_leaves_the_vehicle_to_the_failsafe(tmp_path, tracker):
    with running_graph(tmp_path, mission_in(tmp_path, duration_s=900), "--vehicle", "uav2") as graph:
        graph.wait_for("uav2", "searching", slots=2)
        graph.node("flight", "uav2").kill()
        assert graph.finish() == 1
    assert tracker.modes[2][:2] == [OFFBOARD, RETURN]
    assert list(tracker.tracks) == [2]
    assert math.dist(tracker.tracks[2][-1], (*LAUNCH_M[2], GROUND_M)) < 2
    assert summary_in(graph.folder)["vehicles"]["uav2"]["landed"]


def test_ctrl_c_hands_the_vehicles_over_and_leaves_a_summary(tmp_path):
    with running_graph(tmp_path, mission_in(tmp_path, duration_s=900)) as graph:
        graph.wait_for("uav1", "searching", slots=2)
        os.killpg(graph.process.pid, signal.SIGINT)
        assert graph.finish() == 1
    vehicle = summary_in(graph.folder)["vehicles"]["uav1"]
    assert (vehicle["phase"], vehicle["landed"], vehicle["slots"] >= 2) == ("released", False, True)
    assert "uav1: the autopilot has confirmed the mode" in graph.output


def test_the_mission_files_faults_reach_the_graph_and_the_next_flight_resumes(tmp_path):
    def said():
        return "\n".join(e.text for _, _, e in read_record(graph.folder).events() if isinstance(e, Notice))

    def decisions():
        reports = (e for _, _, e in read_record(graph.folder).events() if isinstance(e, Health))
        return [int(report.values["decisions"]) for report in reports if report.node == "planner"]

    faults = [
        {"kind": "bad-waypoint", "at_s": 90},
        {"kind": "kill-node", "node": "negotiator", "at_s": 100, "duration_s": 0},
        {"kind": "interrupt", "at_s": 130},
    ]
    mission = mission_in(tmp_path, duration_s=900, simulation={"speed": 5, "faults": faults})
    with running_graph(tmp_path, mission, "--vehicles", 1) as graph:
        assert graph.finish() == 1
    assert "uav1.negotiator ended with status -9" in graph.output
    for words in ("it is not finite", "shut down; asking the autopilot for return", "restarted in the air"):
        assert words in said()
    assert summary_in(graph.folder)["vehicles"]["uav1"]["landed"]
    learned = decisions()[-1]
    with running_graph(tmp_path, mission, "--vehicles", 1, "--resume") as graph:
        wait_until(lambda: (graph.folder / "earlier" / "run" / "summary.json").exists(), "the new run")
        graph.wait_for("uav1", "climbing")
        # Flight may have heard a report that came before the recorder had found the planner.
        wait_until(decisions, "the planner's health in the record")
    assert decisions()[0] >= learned > 0


def test_a_port_in_use_is_a_clear_error(tmp_path):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as squatter:
        squatter.bind(("127.0.0.1", 14541))
        refused = uav_search("run", cwd=tmp_path)
    assert refused.returncode == 2
    assert "14541" in refused.stderr
    assert list(tmp_path.iterdir()) == []


def test_the_default_launch_never_commands_an_aircraft_routed_onto_its_port(tmp_path):
    """The stand-in has the simulated vehicle's system id, is ready to arm, and speaks first."""
    codec, commands = mavlink.MAVLink(None, srcSystem=1, srcComponent=1), []
    codec.robust_parsing = True
    ready = [
        codec.heartbeat_encode(2, 12, 29, 0x03040000, 3),
        codec.sys_status_encode(0, 0, mavlink.MAV_SYS_STATUS_PREARM_CHECK, 0, 16000, 0, 100, 0, 0, 0, 0, 0, 0),
        codec.extended_sys_state_encode(0, 1),
    ]

    def play_aircraft():
        for message in ready:
            aircraft.sendto(message.pack(codec), ("127.0.0.1", 14540))
        with suppress(BlockingIOError):
            while True:
                commands.extend(codec.parse_buffer(aircraft.recv(4096)) or ())
        return graph.vehicle("uav1").get("slots", 0) >= 2

    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as aircraft, running_graph(tmp_path) as graph:
        aircraft.bind(("127.0.0.1", 0))
        aircraft.setblocking(False)
        wait_until(play_aircraft, "the built-in vehicle to fly")
    heard = {getattr(message, "command", message.get_type()) for message in commands}
    assert heard <= {"HEARTBEAT", mavlink.MAV_CMD_REQUEST_MESSAGE}


def test_an_external_autopilot_waits_for_the_operator_and_takes_a_real_detector(tmp_path, tracker, operator):
    from diagnostic_msgs.msg import DiagnosticArray
    from nav_msgs.msg import Odometry
    from sensor_msgs.msg import PointCloud2, PointField

    def detect(odometry):
        fields = [
            PointField(name=name, offset=4 * n, datatype=PointField.FLOAT32, count=1) for n, name in enumerate("xy")
        ]
        data = b"\x00\x00\x70\x41" * 2  # 15.0, 15.0
        cloud = PointCloud2(
            header=odometry.header, height=1, width=1, fields=fields, point_step=8, row_step=8, data=data
        )
        detections.publish(cloud)

    def spin_until(condition, what):
        wait_until(lambda: [operator.executor.spin_once(0.01) for _ in range(10)] and condition(), what)

    reporting = set()
    detections = operator.create_publisher(PointCloud2, "/uav1/detections", 1)
    operator.create_subscription(Odometry, "/uav1/odom", detect, 1)
    operator.create_subscription(DiagnosticArray, "/diagnostics", lambda m: reporting.add(m.status[0].name), 10)
    mission = mission_in(tmp_path, simulation={"speed": 1}, duration_s=900)
    autopilot = subprocess.Popen([sys.executable, "-m", "uav_search.sim.autopilot", mission, "--vehicle", "uav1"])
    try:
        with running_graph(tmp_path, mission, "--autopilot", "external", "--vehicle", "uav1") as graph:
            wait_until(lambda: "operator's start" in graph.vehicle("uav1").get("reason", ""), "preflight")
            assert not call(operator, "/uav1/resume").success
            assert not tracker.modes[1]
            assert call(operator, "/uav1/start").success
            spin_until(lambda: graph.vehicle("uav1")["detections"], "the detection")
            assert call(operator, "/uav1/pause").success
            graph.wait_for("uav1", "holding")
            assert call(operator, "/uav1/resume").success
            graph.wait_for("uav1", "searching")
    finally:
        autopilot.terminate()
        autopilot.wait()
    assert reporting >= {"uav1/flight", "uav1/planner", "uav1/perception", "uav1/negotiator"}
