"""An aircraft, its ground station and a stranger, each in a network namespace of its own on one shared network."""

import json
import os
import stat
import subprocess
import sys
from contextlib import ExitStack

import pytest
from support.commands import UAV_SEARCH, uav_search, write_mission
from support.graph import PATIENCE_S, require_namespaces, wait_until

from benchmarks.radio_link import Network
from uav_search.errors import InputError
from uav_search.keys import KEY_VARIABLE, read_fleet_key, write_new_key

# An ordinary ROS node, beside a gateway or not. For each line of input it does what the line says, and reports.
OPERATOR = """
import contextlib, json, sys, rclpy
from nav_msgs.msg import Odometry
from rclpy.qos import QoSProfile, DurabilityPolicy
from std_msgs.msg import String
from std_srvs.srv import Trigger
from uav_search.formats.mission_file import load_mission
from uav_search.nodes.joining import joined

stack = contextlib.ExitStack()
if sys.argv[1:]:
    with contextlib.redirect_stdout(sys.stderr):
        stack.enter_context(joined(load_mission(sys.argv[1]), None))
rclpy.init()
node, heard = rclpy.create_node("operator"), {}
latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
node.create_subscription(String, "/uav1/flight_status", lambda status: heard.update(json.loads(status.data)), latched)
node.create_subscription(String, "/uav1/order_ack", lambda _: heard.update(acknowledged=True), 10)
node.create_subscription(Odometry, "/uav1/odom", lambda odom: heard.update(east_m=odom.pose.pose.position.x), 10)
clues = node.create_publisher(String, "/fleet/clue", 10)
clients = {name: node.create_client(Trigger, f"/uav1/{name}") for name in ("start", "pause", "resume")}
for line in map(str.strip, sys.stdin):
    answer = None
    if line == "clue":
        clues.publish(String(data='{"version": 1, "east_m": 20, "north_m": 20, "radius_m": 30, "order_id": "a"}'))
    elif line and clients[line].service_is_ready():
        call = clients[line].call_async(Trigger.Request())
        rclpy.spin_until_future_complete(node, call, timeout_sec=5)
        answer = call.done() and call.result().success
    for _ in range(20):
        rclpy.spin_once(node, timeout_sec=0.01)
    print(json.dumps({**heard, "answer": answer, "nodes": sorted(node.get_node_names())}), flush=True)
stack.close()
"""
# Keeps the UDP frames on its network. Given a line, it sends them all again and prints them.
TAPE = """
import select, socket, sys
radio, frames = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(3)), []
radio.bind(("radio", 0))
print(flush=True)
while sys.stdin not in select.select([radio, sys.stdin], [], [])[0]:
    frame = radio.recv(65535)
    if frame[12:14] == b"\\x08\\0" and frame[23] == 17 and frame[29] != 3:
        frames.append(frame[:40] + bytes(2) + frame[42:])  # a virtual link leaves the checksum unfinished
for frame in frames:
    radio.send(frame)
print(b"".join(frames).hex(), flush=True)
"""


def test_one_command_makes_a_private_key_and_never_replaces_one(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    assert read_fleet_key() is None
    assert uav_search("key").returncode == 0
    key = read_fleet_key()
    assert (len(key), stat.S_IMODE((tmp_path / "uav_search/fleet.key").stat().st_mode)) == (32, 0o600)
    again = uav_search("key")
    assert (again.returncode, "exists" in again.stderr, read_fleet_key()) == (2, True, key)


@pytest.mark.parametrize("content", [None, "", "secret", "0" * 64, "ab" * 31])
def test_a_key_that_is_missing_or_damaged_is_refused(tmp_path, monkeypatch, content):
    monkeypatch.setenv(KEY_VARIABLE, str(tmp_path / "fleet.key"))
    if content is not None:
        (tmp_path / "fleet.key").write_text(content)
    with pytest.raises(InputError, match=r"fleet\.key"):
        read_fleet_key()


@pytest.mark.xdist_group("ports")
def test_only_a_computer_with_the_key_commands_or_hears_an_aircraft(tmp_path):
    require_namespaces()
    for name in ("fleet", "other"):
        write_new_key(tmp_path / f"{name}.key")
    mission = write_mission(tmp_path, vehicles=[{"name": "uav1"}], duration_s=900)
    stock = {name: value for name, value in os.environ.items() if not name.startswith(("ROS_", "FAST"))}

    def start(host, key, *words, **pipes):
        environment = stock | {KEY_VARIABLE: str(tmp_path / f"{key}.key")}
        process = subprocess.Popen(network.command(host, *words), env=environment, text=True, **pipes)
        stack.enter_context(process)
        stack.callback(process.terminate)
        return process

    def script(host, key, *words):
        process = start(host, key, sys.executable, "-c", *words, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

        def ask(line=""):
            print(line, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        return process, ask

    with ExitStack() as stack:
        network = Network(["uav1", "ground", "stranger"], stack)
        tape, _ = script("stranger", "other", TAPE)
        tape.stdout.readline()
        log = stack.enter_context((tmp_path / "uav1.log").open("w"))
        start("uav1", "fleet", sys.executable, "-m", "uav_search.sim.autopilot", mission)
        words = ("run", mission, "--autopilot", "external", "--vehicle", "uav1", "--out", tmp_path / "out")
        graph = start("uav1", "fleet", *UAV_SEARCH, *words, stdout=log)
        _, operator = script("ground", "fleet", OPERATOR, mission)
        strangers = [script("stranger", "other", OPERATOR, *more)[1] for more in ((), (mission,))]

        wait_until(lambda: "operator's start" in operator().get("reason", ""), "preflight")
        wait_until(lambda: "ignoring 192.0.2.3" in (tmp_path / "uav1.log").read_text(), "word of the stranger")
        for stranger in strangers:
            assert stranger("start")["answer"] is None
            stranger("clue")
        wait_until(lambda: "east_m" in operator(), "the position")
        assert (operator()["phase"], "acknowledged" in operator()) == ("waiting", False)

        wait_until(lambda: operator("clue").get("acknowledged"), "the clue")
        for command, phase in (
            ("start", "climbing"),
            ("pause", "holding"),
            ("resume", "climbing"),
            ("pause", "holding"),
        ):
            wait_until(lambda command=command: operator(command)["answer"], command)
            wait_until(lambda phase=phase: operator()["phase"] in (phase, phase.replace("climb", "search")), phase)
        said = (tmp_path / "uav1.log").read_text()
        taped = bytes.fromhex(tape.communicate("\n", PATIENCE_S)[0])
        replayed_s = operator()["time_s"]
        wait_until(lambda: operator()["time_s"] > replayed_s + 2, "time for the replay to work")
        assert operator()["phase"] == "holding"
        assert (tmp_path / "uav1.log").read_text().count("uav1: holding") == said.count("uav1: holding")

        assert len(taped) > 2000
        assert not [word for word in (b"RTPS", b"uav1", b"resume", b"east_m") if word in taped]
        for stranger in strangers:
            assert stranger().keys() == {"answer", "nodes"}
            assert not {"flight", "planner", "perception", "negotiator", "recorder"} & set(stranger()["nodes"])
        ports = {line.split()[4] for line in network.run("uav1", "ss -Hlntu").splitlines()}
        assert {port for port in ports if not port.startswith("127.0.0.1:")} == {"0.0.0.0:7402"}
        assert graph.poll() is None
