"""An autopilot on Ethernet, and a stranger on the radio who knows its address and ours."""

import subprocess
import sys
from contextlib import ExitStack

import pytest
from support.graph import require_namespaces

from benchmarks.radio_link import Network

COMPANION = """
import sys
from uav_search.links.address import parse_address
from uav_search.links.transport import open_transport
transport, heard = open_transport(parse_address(sys.argv[1]), 1.0), []
print(transport.local[1], flush=True)
sys.stdin.readline()
while b"autopilot" not in heard:
    heard += [data for data, _ in transport.read(0.0)]
print(b" ".join(heard).decode())
"""
SENDER = """
import socket, sys
udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
udp.bind(("10.41.10.2", 14550))
udp.sendto(sys.argv[1].encode(), ("10.41.10.1", int(sys.argv[2])))
"""


@pytest.mark.parametrize("address", ["udpin:10.41.10.1:14540", "udpout:10.41.10.2:14550"])
def test_only_what_comes_down_the_autopilots_cable_is_heard(address):
    require_namespaces()
    with ExitStack() as stack:
        network = Network(["uav1", "stranger", "autopilot"], stack)
        cable = f"link add eth0 type veth peer name eth0 netns {network.spaces['autopilot']}"
        network.run("uav1", "ip -batch -", f"{cable}\naddress add 10.41.10.1/24 dev eth0\nlink set eth0 up\n")
        ethernet = "link set radio down\naddress add 10.41.10.2/24 dev eth0\nlink set eth0 up\n"
        network.run("autopilot", "ip -batch -", ethernet)
        network.run("stranger", "ip -batch -", "address add 10.41.10.2/32 dev lo\nroute add default via 192.0.2.1\n")
        command = network.command("uav1", sys.executable, "-c", COMPANION, address)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        companion = stack.enter_context(subprocess.Popen(command, **pipes))
        stack.callback(companion.kill)
        port = companion.stdout.readline()
        for host in ("stranger", "autopilot"):
            subprocess.run(network.command(host, sys.executable, "-c", SENDER, host, port), check=True)
        assert companion.communicate("\n", 60)[0] == "autopilot\n"
