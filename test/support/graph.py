"""Starts the whole graph as users do, and watches it from outside: from the ground station's port."""

import math
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from pymavlink.dialects.v20 import common as mavlink

from support.commands import UAV_SEARCH, summary_in

PATIENCE_S = 180
OFFBOARD = 0x00060000
LAUNCH_FILE = Path(__file__).resolve().parents[2] / "launch" / "search_mission.launch.py"


def wait_until(condition, what):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline_s, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def require_namespaces():
    pytest.importorskip("rclpy")
    if not shutil.which("ip") or subprocess.run(["unshare", "--net", "--mount", "true"]).returncode:
        pytest.skip("needs iproute2, and the right to make network namespaces")


class Tracker:
    """Where each system id has been, in metres from a corner, by geodesy that is not the product's."""

    def __init__(self, latitude_deg, longitude_deg):
        self.tracks = defaultdict(list)  # east, north, altitude above sea level
        self.modes = defaultdict(list)  # while armed, without repeats
        self._corner = latitude_deg, longitude_deg
        curvature = 1 - 0.00669438 * math.sin(math.radians(latitude_deg)) ** 2
        self._north_m_per_deg = math.radians(6335439.3 / curvature**1.5)
        self._east_m_per_deg = math.radians(6378137.0 / curvature**0.5) * math.cos(math.radians(latitude_deg))
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 14550))
        self._socket.settimeout(0.1)
        self._open = True
        self._thread = threading.Thread(target=self._listen)
        self._thread.start()

    def close(self):
        self._open = False
        self._thread.join()
        self._socket.close()

    def _listen(self):
        parser = mavlink.MAVLink(None)
        parser.robust_parsing = True
        while self._open:
            with suppress(TimeoutError):
                for message in parser.parse_buffer(self._socket.recv(4096)) or ():
                    self._note(message, message.get_srcSystem())

    def _note(self, message, system):
        if message.get_type() == "GLOBAL_POSITION_INT":
            east_m = (message.lon / 1e7 - self._corner[1]) * self._east_m_per_deg
            north_m = (message.lat / 1e7 - self._corner[0]) * self._north_m_per_deg
            self.tracks[system].append((east_m, north_m, message.alt / 1000))
        elif message.get_type() == "HEARTBEAT" and message.get_srcComponent() == 1:
            armed = message.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED
            if armed and self.modes[system][-1:] != [message.custom_mode]:
                self.modes[system].append(message.custom_mode)


class RunningGraph:
    def __init__(self, process, folder, log):
        self.process = process
        self.folder = folder
        self._log = log

    @property
    def output(self):
        return self._log.read_text()

    def vehicle(self, name):
        assert self.process.poll() is None, self.output
        return summary_in(self.folder)["vehicles"][name] if (self.folder / "summary.json").exists() else {}

    def wait_for(self, name, phase, slots=0):
        def reached():
            vehicle = self.vehicle(name)
            return vehicle.get("phase") == phase and vehicle["slots"] >= slots

        wait_until(reached, f"{name} to be {phase}")

    def node(self, name, namespace):
        """The node's process, or None while it is down."""
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.Error):
                if child.cmdline()[-3:] == [name, str(self.folder), namespace]:
                    return child
        return None

    def finish(self):
        """The exit status, once it has ended leaving no process and no traceback."""
        status = self.process.wait(PATIENCE_S)
        assert "Traceback" not in self.output, self.output
        left = [p for p in psutil.process_iter(["cmdline"]) if str(self.folder) in " ".join(p.info["cmdline"] or ())]
        assert left == []
        return status


@contextmanager
def running_graph(tmp_path, *arguments):
    folder, log = tmp_path / "out", tmp_path / "output.log"
    command = [*UAV_SEARCH, "run", *map(str, arguments), "--out", folder]
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file, start_new_session=True) as process:
        try:
            yield RunningGraph(process, folder, log)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGINT)
                process.wait()
            print(log.read_text())
