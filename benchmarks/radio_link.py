"""Real graphs and a ground station, each in a network namespace, through loss and a partition, measured on the wire.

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

from uav_search.events.sensing import Detections
from uav_search.events.sweeps import SharedSweeps, Sweep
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


def fly(folder, names, partition_s, watched):
    """Each vehicle's bytes sent so far, and the ground station's, once a second."""
    mission_file = folder / "mission.yaml"
    vehicles = [{"name": name} for name in names]
    settings = {"duration_s": PARTITION_AT_S + partition_s, "vehicles": vehicles}
    mission_file.write_text(json.dumps({**settings, "planner": {"name": "adaptive", "objective": "find"}}))
    write_new_key(folder / "fleet.key")
    os.environ[KEY_VARIABLE] = str(folder / "fleet.key")
    with ExitStack() as stack:
        network = Network([*names, "ground"], stack)
        network.lose(LOSS_PERCENT)
        if watched:
            watch = [sys.executable, "-m", "uav_search", "watch", mission_file, "--real", "--out", folder / "ground"]
            log = stack.enter_context(open(folder / "ground.log", "w"))
            stack.callback(
                stack.enter_context(subprocess.Popen(network.command("ground", *watch), stdout=log)).terminate
            )
        hosts = []
        for name in names:
            serve = [sys.executable, "-m", __spec__.name, "--serve", str(mission_file), name]
            log = stack.enter_context(open(folder / f"{name}.log", "w"))
            hosts.append(stack.enter_context(subprocess.Popen(network.command(name, *serve), stdout=log)))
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


def sweeps_known(folder):
    events = [event for _, _, event in read_record(folder).events()]
    sweeps = [sweep for event in events if isinstance(event, SharedSweeps) for sweep in event.sweeps]
    return {
        (sweep.vehicle, sweep.sequence) for sweep in sweeps + [event for event in events if isinstance(event, Sweep)]
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a partition of 25 s in place of 60")
    parser.add_argument("--vehicles", type=int, default=2, choices=range(2, 9))
    parser.add_argument("--unwatched", action="store_true", help="with no ground station")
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
        counts = fly(folder, names, partition_s, not arguments.unwatched)
        hosts = names if arguments.unwatched else [*names, "ground"]
        known = [sweeps_known(folder / name) for name in hosts]
    duration_s = len(counts) - 1
    print(f"{duration_s} s with {LOSS_PERCENT}% loss, and a partition of {partition_s} s from {PARTITION_AT_S} s")
    rates = np.diff(counts[::WINDOW_S].max(axis=1)) / WINDOW_S
    print(f"kB/s in each {WINDOW_S} s:", *(f"{rate / 1000:.1f}" for rate in rates))
    everything = set().union(*known)
    for name, sent, sweeps in zip(hosts, counts[-1], known, strict=False):
        print(f"{name}: sent {sent / duration_s / 1000:.2f} kB/s; knows {len(sweeps)} of {len(everything)} sweeps")
    same = all(sweeps == everything for sweeps in known) and {vehicle for vehicle, _ in everything} == set(names)
    return 0 if same and counts[-1].max() / duration_s <= LIMIT_BYTES_PER_S else 1


if __name__ == "__main__":
    raise SystemExit(main())
