"""The real graph with each vehicle in its own network namespace, through loss and a partition, measured on the wire.

It needs root, iproute2 and nftables. The namespaces are joined only to each other, and are removed at the end.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from uav_search.events.fleet import SharedLooks
from uav_search.events.search import Looks
from uav_search.events.sensing import Detections
from uav_search.events.vehicle import FlightStatus, Phase
from uav_search.formats.mission_file import load_mission
from uav_search.formats.record import read_record
from uav_search.keys import KEY_VARIABLE, write_new_key
from uav_search.nodes.network import fleet_environment
from uav_search.sim.scene import Scene

LIMIT_BYTES_PER_S = 5000
LOSS_PERCENT = 30
PARTITION_AT_S = 45
WINDOW_S = 10
LONGEST_RUN_S = 420


def serve_vehicle(mission_file, name):
    """One aircraft: its autopilot, the command that a companion computer runs, a detector, and the operator's start."""
    from std_srvs.srv import Trigger

    from uav_search.nodes.shell import Shell
    from uav_search.signals import catch_stop_signals, stop_requested

    catch_stop_signals()
    out = Path(mission_file).with_name(name)
    autopilot = ["uav_search.sim.autopilot", mission_file]
    graph = ["uav_search", "run", mission_file, "--autopilot", "external", "--out", out]
    children = [subprocess.Popen([sys.executable, "-m", *words, "--vehicle", name]) for words in (graph, autopilot)]
    try:
        mission = load_mission(mission_file)
        os.environ.update(fleet_environment())
        shell = Shell("detector", mission, name)
        scene = Scene(mission, [name], shell.now().mission_s)
        start = shell.node.create_client(Trigger, "start")

        def look(event):
            if frame := scene.handle(name, event):
                shell.publish(frame)

        shell.advertise([Detections])
        for kind in Scene.consumes:
            shell.subscribe(kind, look)
        shell.subscribe(FlightStatus, lambda now: now.phase is Phase.WAITING and start.call_async(Trigger.Request()))
        shell.spin(lambda: stop_requested.is_set() or children[0].poll() is not None)
        shell.close()
    finally:
        for child in children:
            child.terminate()
            child.wait()
    return children[0].returncode


class Network:
    """A namespace for each vehicle, with one link each to a bridge in a namespace of its own."""

    def __init__(self, names, stack):
        self.spaces = {name: f"uav-search-{os.getpid()}-{name}" for name in ("air", *names)}
        for space in self.spaces.values():
            subprocess.run(["ip", "netns", "add", space], check=True)
            stack.callback(subprocess.run, ["ip", "netns", "delete", space])
        # It forgets where each address is, so everyone hears everything, as on the air.
        self.run("air", "ip -batch -", "link add air type bridge mcast_snooping 0 ageing_time 0\nlink set air up\n")
        for number, name in enumerate(names, 1):
            pair = f"link add {name} type veth peer name radio netns {self.spaces[name]}"
            self.run("air", "ip -batch -", f"{pair}\nlink set {name} master air up\n")
            links = f"address add 192.0.2.{number}/24 dev radio\nlink set lo up\nlink set radio up"
            self.run(name, "ip -batch -", f"{links}\nroute add 224.0.0.0/4 dev radio\n")
        self._names = names

    def command(self, name, *words):
        return ["ip", "netns", "exec", self.spaces[name], *words]

    def run(self, name, words, text=""):
        command = self.command(name, *words.split())
        return subprocess.run(command, input=text, check=True, text=True, stdout=subprocess.PIPE).stdout

    def lose(self, percent):
        """Frames are dropped on arrival, so the sender's counter includes them."""
        rule = f"numgen random mod 100 <= {percent - 1} drop"
        chain = f'chain arrivals {{ type filter hook ingress device "radio" priority 0; {rule}; }}'
        for name in self._names:
            self.run(name, "nft -f -", f"flush ruleset\ntable netdev radio {{ {chain}; }}\n")

    def bytes_sent(self):
        links = {link["ifname"]: link for link in json.loads(self.run("air", "ip -json -statistics link"))}
        return [links[name]["stats64"]["rx"]["bytes"] for name in self._names]


def fly(folder, names, partition_s):
    """Each vehicle's bytes sent so far, once a second."""
    mission_file = folder / "mission.yaml"
    vehicles = [{"name": name} for name in names]
    mission_file.write_text(json.dumps({"duration_s": PARTITION_AT_S + partition_s, "vehicles": vehicles}))
    write_new_key(folder / "fleet.key")
    os.environ[KEY_VARIABLE] = str(folder / "fleet.key")
    with ExitStack() as stack:
        network = Network(names, stack)
        network.lose(LOSS_PERCENT)
        hosts = []
        for name in names:
            # With a /dev/shm of its own, nothing can pass between the vehicles in shared memory.
            apart = ["sh", "-c", 'mount -t tmpfs tmpfs /dev/shm && exec "$@"', "sh"]
            serve = [sys.executable, "-m", __spec__.name, "--serve", str(mission_file), name]
            log = stack.enter_context(open(folder / f"{name}.log", "w"))
            hosts.append(stack.enter_context(subprocess.Popen(network.command(name, *apart, *serve), stdout=log)))
            stack.callback(hosts[-1].send_signal, signal.SIGTERM)
        changes = {PARTITION_AT_S: 100, PARTITION_AT_S + partition_s: LOSS_PERCENT}
        counts, started_s = [], time.monotonic()
        while len(counts) < LONGEST_RUN_S and any(host.poll() is None for host in hosts):
            if len(counts) in changes:
                network.lose(changes[len(counts)])
            counts.append(network.bytes_sent())
            time.sleep(max(0.0, started_s + len(counts) - time.monotonic()))
        if any(host.poll() != 0 for host in hosts):
            sys.exit("a vehicle did not finish:\n" + "".join((folder / f"{name}.log").read_text() for name in names))
    return np.array(counts)


def looks_known(folder):
    return sorted(
        (look.vehicle, look.sequence, look.cell, look.detected)
        for _, _, event in read_record(folder).events()
        if isinstance(event, Looks | SharedLooks)
        for look in event.observations
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a partition of 25 s in place of 60")
    parser.add_argument("--vehicles", type=int, default=2, choices=range(2, 9))
    parser.add_argument("--out", type=Path, help="keep the runs in this new folder")
    parser.add_argument("--serve", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.serve:
        return serve_vehicle(*arguments.serve)
    if os.geteuid():
        return print("skipped: making network namespaces needs root")
    names = [f"uav{number + 1}" for number in range(arguments.vehicles)]
    partition_s = 25 if arguments.quick else 60
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.out or Path(scratch)
        folder.mkdir(exist_ok=True)
        counts = fly(folder, names, partition_s)
        known = [looks_known(folder / name) for name in names]
    duration_s = len(counts) - 1
    print(f"{duration_s} s with {LOSS_PERCENT}% loss, and a partition of {partition_s} s from {PARTITION_AT_S} s")
    rates = np.diff(counts[::WINDOW_S].max(axis=1)) / WINDOW_S
    print(f"kB/s in each {WINDOW_S} s:", *(f"{rate / 1000:.1f}" for rate in rates))
    for name, sent, looks in zip(names, counts[-1], known, strict=True):
        own = sum(look[0] == name for look in looks)
        rate = f"{sent / duration_s / 1000:.2f} kB/s (target: at most {LIMIT_BYTES_PER_S / 1000:g})"
        print(f"{name}: {rate}; {own} own looks and {len(looks) - own} shared")
    same = all(looks == known[0] for looks in known) and {look[0] for look in known[0]} == set(names)
    print(f"the same looks on every vehicle: {'yes' if same else 'no'} (target: yes)")
    return 0 if same and counts[-1].max() / duration_s <= LIMIT_BYTES_PER_S else 1


if __name__ == "__main__":
    raise SystemExit(main())
