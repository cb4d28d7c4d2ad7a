"""A link, an autopilot and a ground station, wired up in each of the ways that the same tests run on.

Time is the autopilot's, as the ground station hears it, so a slow or busy machine only makes a test take longer.
"""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from support.flying import make_mission
from support.ground_station import GroundStation
from support.model_bus import ModelBus
from uav_search.events.autopilot import Arm, Mode, Motion, SetMode, Setpoint, Status
from uav_search.formats.mission_file import dump_mission
from uav_search.links.address import Address
from uav_search.links.dds.link import DdsLink
from uav_search.links.mavlink.link import MavlinkLink
from uav_search.links.mavlink.proof import signing_key
from uav_search.links.registry import open_link
from uav_search.links.transport import Udp
from uav_search.processes import TOKEN_VARIABLE, Process
from uav_search.sim.autopilot.direct_link import DirectLink
from uav_search.sim.autopilot.parameters import as_started
from uav_search.sim.autopilot.ports import Ports
from uav_search.sim.autopilot.server import Server
from uav_search.sim.px4 import AGENT, px4_processes

NAME = "uav2"  # not the first, so that its system id, ports, namespace and origin are not the defaults
TOKEN = "a run's token"
PX4_DIR = os.environ.get("UAV_SEARCH_PX4_DIR")
PX4_SPEED = float(os.environ.get("UAV_SEARCH_PX4_SPEED", 4))
BUILTIN_SPEED = 20.0
DOMAIN = 74
STILL = (0.0, 0.0, 0.0)
SILENCE_S = 120.0  # real seconds in which the autopilot's clock must move

on_ports = pytest.mark.xdist_group("ports")
needs_px4 = pytest.mark.skipif(not PX4_DIR, reason="UAV_SEARCH_PX4_DIR does not name a PX4 SITL build")
PX4_MAVLINK, PX4_DDS = (pytest.param(f"px4-{link}", marks=[on_ports, needs_px4]) for link in ("mavlink", "dds"))


def rig_mission(**sections):
    """Not square, and far enough from the launch point's meridian and latitude for a wrong projection to show."""
    vehicles = [{"name": "uav1"}, {"name": NAME, "launch": {"east_m": 50, "north_m": -25}}]
    return make_mission(**{"vehicles": vehicles, "area": {"rows": 2, "cols": 4}, **sections})


def make_rig(kind, folder, mission=None):
    """`kind` is the autopilot (model, builtin or px4), a hyphen, and the link (direct, mavlink or dds)."""
    autopilot, link = kind.split("-")
    mission = mission or rig_mission()
    return closing(ModelRig(mission, link) if autopilot == "model" else ProcessRig(mission, autopilot, link, folder))


class Rig:
    speed = 1.0
    token = ""

    def __init__(self, mission, ground_port=0):
        self.mission = mission
        self.launch_m = mission.site.launch_points[NAME]
        self.stack = ExitStack()
        self.ground = GroundStation(mission.site.frame, mission.system_id(NAME), ground_port)
        self.stack.callback(self.ground.close)
        self.link = None
        self.reports = []
        self.setpoint = None  # streamed while it is set
        self.on_step = lambda reports: None

    @property
    def time_s(self):
        return self.ground.time_s

    @property
    def monotonic_s(self):
        return self.time_s / self.speed

    @property
    def status(self):
        return self.latest(Status)

    @property
    def motion(self):
        return self.latest(Motion)

    def all(self, kind):
        return [report for report in self.reports if isinstance(report, kind)]

    def latest(self, kind):
        return next((report for report in reversed(self.reports) if isinstance(report, kind)), None)

    def step(self):
        self.advance()
        reports = self.link.poll(self.monotonic_s) if self.link else []
        self.reports += reports
        if self.setpoint:
            self.link.send(self.setpoint)
        self.on_step(reports)

    def run(self, duration_s):
        end_s = self.time_s + duration_s
        return self.until(lambda: self.time_s >= end_s, duration_s + 1)

    def until(self, condition, limit_s=120.0):
        end_s = self.time_s + limit_s
        while not condition():
            assert self.time_s < end_s, f"timed out; the modes were {self.ground.modes}, and last: {self.reports[-6:]}"
            self.step()
        return self

    def ready(self):
        return self.until(lambda: self.status and self.status.ready_to_arm and self.motion and self.motion.valid)

    def set_parameter(self, name, value):
        """From the ground station, until it is echoed: PX4 ignores it while its start-up script still runs."""
        self.ground.messages.clear()
        return self.until(
            lambda: (
                self.ground.set_parameter(name, value)
                or any(echo.param_id == name for echo in self.ground.received("PARAM_VALUE"))
            )
        )

    def aim(self, east_m, north_m, up_m, yaw_enu_rad=None):
        """Stream a position, given from the launch point."""
        self.setpoint = Setpoint(
            (self.launch_m[0] + east_m, self.launch_m[1] + north_m, up_m), STILL, STILL, yaw_enu_rad
        )
        return self

    def airborne(self, up_m=6.0):
        self.ready().aim(0, 0, up_m).run(1.0)
        self.link.send(SetMode(Mode.OFFBOARD))
        self.until(lambda: self.status.mode is Mode.OFFBOARD and self.status.ready_to_arm)
        self.link.send(Arm())
        return self.until(lambda: self.ground.position_m[2] > up_m - 1 and self.status.landed is False)

    def close(self):
        if self.link:
            self.link.close()
        self.stack.close()


class ModelRig(Rig):
    """The built-in autopilot stepped in this process, on ports of its own. Loopback delivers at once."""

    def __init__(self, mission, link, token=TOKEN):
        super().__init__(mission)
        self.token = token
        self.transport = Udp(("127.0.0.1", 0))
        self.stack.callback(self.transport.close)
        self.server = Server(mission, NAME, Ports(0, self.transport.local[1], 0, self.ground.port), token)
        self.stack.callback(self.server.close)
        self.vehicle = self.server.vehicle
        if link == "mavlink":
            self.link = self.mavlink(self.transport, Address("udpin", *self.transport.local))
        elif link == "dds":
            self.bus = ModelBus(self.server)
            self.link = DdsLink(self.bus, mission.site.frame, mission.system_id(NAME))
        elif link == "direct":
            self.link = DirectLink(self.vehicle)

    @property
    def time_s(self):
        return self.vehicle.time_s

    def mavlink(self, transport, address, token=None):
        key = signing_key(self.mission, NAME)
        token = self.token if token is None else token
        frame, system_id = self.mission.site.frame, self.mission.system_id(NAME)
        return MavlinkLink(transport, address, frame, system_id, 1.0, token, key, gimbal=bool(self.vehicle.gimbal))

    def advance(self):
        self.server.receive()
        self.server.step(0.05)
        self.ground.listen()


class ProcessRig(Rig):
    """The built-in autopilot's process, or genuine PX4, on PX4's ports."""

    def __init__(self, mission, autopilot, link, folder):
        if link == "dds":
            pytest.importorskip("px4_msgs")
            if not shutil.which(AGENT):
                pytest.skip(f"{AGENT} is not on PATH")
        self.speed = PX4_SPEED if autopilot == "px4" else BUILTIN_SPEED
        super().__init__(replace(mission, simulation=replace(mission.simulation, speed=self.speed)), 14550)
        self.kind = link
        self.children = []
        try:
            for process in self._processes(autopilot, folder):
                self._start(process, folder)
            self.node = self._node() if link == "dds" else None
            self.connect()
        except BaseException:
            self.close()
            raise

    def connect(self):
        address, checked = self.mission.simulator_address(NAME), as_started(self.mission, NAME, self.speed)
        self.link = open_link(
            self.kind, self.mission, NAME, address, speed=self.speed, token=self.token, node=self.node, checked=checked
        )

    def advance(self):
        time_s, deadline_s = self.time_s, time.monotonic() + SILENCE_S
        while self.time_s == time_s:
            assert all(child.poll() is None for child in self.children), "the autopilot has exited"
            assert time.monotonic() < deadline_s, "the autopilot is silent"
            self.ground.listen(0.1)

    def _processes(self, autopilot, folder):
        if autopilot == "px4":
            return px4_processes(self.mission, [NAME], Path(PX4_DIR), folder, self.kind)
        self.token, file = TOKEN, folder / "mission.yaml"
        file.write_text(dump_mission(self.mission))
        command = (sys.executable, "-m", "uav_search.sim.autopilot", str(file), "--vehicle", NAME)
        return [Process("autopilot", command, {TOKEN_VARIABLE: TOKEN})]

    def _start(self, process, folder):
        environment = os.environ | {"ROS_DOMAIN_ID": str(DOMAIN)} | process.environment
        with (folder / f"{process.name}.log").open("w") as log:
            child = subprocess.Popen(
                process.command, env=environment, cwd=process.folder, stdout=log, stderr=log, start_new_session=True
            )
        self.children.append(child)
        self.stack.callback(child.wait)
        self.stack.callback(lambda: child.poll() is None and os.killpg(child.pid, signal.SIGKILL))

    def _node(self):
        import rclpy

        context = rclpy.Context()
        context.init(domain_id=DOMAIN)
        self.stack.callback(context.shutdown)
        node = rclpy.create_node("link_test", context=context)
        self.stack.callback(node.destroy_node)
        return node
