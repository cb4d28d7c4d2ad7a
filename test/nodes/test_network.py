import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import psutil
import pytest
from support.graph import require_namespaces

from benchmarks.radio_link import Network
from uav_search.errors import InputError
from uav_search.nodes.network import (
    NETWORK_VARIABLE,
    PROFILE_VARIABLES,
    fleet_environment,
    simulation_environment,
    tool_environment,
)

CROWD = """
import os, time, rclpy
contexts = [rclpy.Context() for _ in range(34)]
for context in contexts:
    rclpy.init(context=context)
nodes = [rclpy.create_node(f"node{number}", context=context) for number, context in enumerate(contexts)]
while any(len(node.get_node_names()) < len(nodes) for node in nodes):
    time.sleep(0.2)
os._exit(0)
"""
# Once the other end is there, the sender stops its own radio and publishes far more than a socket holds.
STALLED = """
import os, subprocess, sys, time, rclpy
from std_msgs.msg import String
rclpy.init()
node = rclpy.create_node(sys.argv[1])
if sys.argv[1] == "ground":
    node.create_subscription(String, "odom", lambda _: None, 1)
    rclpy.spin(node)
publisher = node.create_publisher(String, "odom", 1)
while not publisher.get_subscription_count():
    time.sleep(0.1)
subprocess.run("tc qdisc add dev radio root tbf rate 8bit burst 1600 limit 100000000".split(), check=True)
for _ in range(2000):
    publisher.publish(String(data="x" * 700))
os._exit(0)
"""
# A talker keeps saying its name. A listener waits for so many talkers, says how many it has heard, and stays.
CHAT = """
import sys, time, rclpy
from rclpy.qos import qos_profile_sensor_data as qos
from std_msgs.msg import String
rclpy.init()
role, number = sys.argv[1:]
node, heard = rclpy.create_node(role + number), set()
if role == "talker":
    publisher = node.create_publisher(String, "chat", qos)
    node.create_timer(0.01, lambda: publisher.publish(String(data=number)))
    rclpy.spin(node)
node.create_subscription(String, "chat", lambda message: heard.add(message.data), qos)
deadline = time.monotonic() + 60
while len(heard) < int(number) and time.monotonic() < deadline:
    rclpy.spin_once(node, timeout_sec=0.2)
print(len(heard), flush=True)
rclpy.spin(node)
"""


@pytest.fixture(autouse=True)
def stock_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("ROS_DOMAIN", "ROS_AUTOMATIC", "ROS_LOCALHOST", "ROS_STATIC", "ROS_DISCOVERY", "FAST")):
            monkeypatch.delenv(name)


@pytest.mark.parametrize(
    "setting",
    [
        (PROFILE_VARIABLES[0], "mine.xml"),
        ("ROS_STATIC_PEERS", "base"),
        ("ROS_DISCOVERY_SERVER", "base:11811"),
        ("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET"),
        ("RMW_IMPLEMENTATION", "rmw_cyclonedds_cpp"),
    ],
)
def test_no_setting_left_in_the_shell_opens_a_real_fleet(monkeypatch, setting):
    closed = os.environ | fleet_environment()
    monkeypatch.setenv(*setting)
    assert os.environ | fleet_environment() == closed


def test_the_user_may_choose_their_own_network(monkeypatch):
    monkeypatch.setenv(NETWORK_VARIABLE, "ros")
    monkeypatch.setenv(PROFILE_VARIABLES[0], "mine.xml")
    assert fleet_environment() == {}
    monkeypatch.setenv(NETWORK_VARIABLE, "open")
    with pytest.raises(InputError, match="gateway"):
        fleet_environment()


def test_other_middleware_is_confined_by_ros_itself(monkeypatch):
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_cyclonedds_cpp")
    assert simulation_environment().items() >= tool_environment().items()


def chatting(stack, role, number, environment, host=()):
    pytest.importorskip("rclpy")
    command = [*host, sys.executable, "-c", CHAT, role, str(number)]
    process = stack.enter_context(subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.PIPE))
    stack.callback(process.kill)
    return process


@pytest.mark.xdist_group("ports")
def test_a_node_that_hung_and_was_killed_hears_again_once_restarted():
    with ExitStack() as stack:
        for number in range(3):
            chatting(stack, "talker", number, simulation_environment())
        for hang_s in (4, 4, 0):  # long enough for Fast DDS to give up on a shared-memory port
            listener = chatting(stack, "listener", 3, simulation_environment())
            assert int(listener.stdout.readline()) == 3
            listener.send_signal(signal.SIGSTOP)
            time.sleep(hang_s)
            listener.kill()
            listener.wait()


@pytest.mark.xdist_group("ports")
@pytest.mark.parametrize("real", [False, True])
def test_a_confined_node_has_only_loopback_sockets_and_hears_a_stock_tool(real, monkeypatch):
    for setting in tool_environment().items():
        monkeypatch.setenv(*setting)
    environment = fleet_environment() if real else simulation_environment()
    with ExitStack() as stack:
        chatting(stack, "talker", 1, {})
        node = chatting(stack, "listener", 1, environment)
        assert int(node.stdout.readline()) == 1
        process = psutil.Process(node.pid)
        assert {socket.laddr.ip for socket in process.net_connections()} == {"127.0.0.1"}
        assert not [area.path for area in process.memory_maps() if "/dev/shm/fast" in area.path]


@pytest.mark.parametrize("ours", ["talker", "listener"])
def test_on_an_aircraft_with_a_radio_a_node_with_stock_settings_talks_with_ours(ours):
    require_namespaces()
    with ExitStack() as stack:
        network = Network(["uav1"], stack)
        for role in ("talker", "listener"):
            node = chatting(stack, role, 1, fleet_environment() if role == ours else {}, network.command("uav1"))
        assert int(node.stdout.readline()) == 1


@pytest.mark.xdist_group("ports")
def test_a_radio_that_has_stopped_does_not_block_a_publisher(monkeypatch):
    require_namespaces()
    monkeypatch.setenv(NETWORK_VARIABLE, "ros")
    with ExitStack() as stack:
        network = Network(["uav1", "ground"], stack)
        ground = network.command("ground", sys.executable, "-c", STALLED, "ground")
        stack.callback(stack.enter_context(subprocess.Popen(ground)).kill)
        flight = network.command("uav1", sys.executable, "-c", STALLED, "flight")
        environment = os.environ | fleet_environment()
        assert subprocess.run(flight, env=environment, timeout=60).returncode == 0


@pytest.mark.xdist_group("ports")
def test_the_34_nodes_of_eight_simulated_vehicles_all_find_each_other():
    pytest.importorskip("rclpy")
    environment = os.environ | simulation_environment()
    assert subprocess.run([sys.executable, "-c", CROWD], env=environment, timeout=120).returncode == 0
