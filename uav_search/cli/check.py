"""`uav-search check`: the checks that gate a start, against the vehicles' autopilots. Only `--apply` changes them."""

import argparse
import math
import os
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from uav_search.errors import InputError
from uav_search.events.autopilot import ReadParameters, SetParameter
from uav_search.events.core import Level, Now
from uav_search.exits import FAILED
from uav_search.flight.parameter_checks import ESSENTIAL, wrong_settings
from uav_search.flight.preflight import Finding, Preflight
from uav_search.flight.telemetry import Telemetry
from uav_search.formats.mission_file import DEFAULT_MISSION, blaming, load_mission
from uav_search.formats.progress import printable
from uav_search.links.checked import Checked, checked_file, save_checked
from uav_search.links.link import Link
from uav_search.links.registry import LINK_KINDS, open_link
from uav_search.mission.failsafe_settings import Setting
from uav_search.mission.mission import Mission
from uav_search.perception.camera.check import check_detector

POLL_S = 0.05
LONGEST_WAIT_S = 3600.0
WRITE_TRIES, READ_BACK_S = 4, 1.5
MARKS = {Level.OK: "ok", Level.WARN: "warn", Level.ERROR: "FAIL"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("mission", nargs="?", type=Path, metavar="MISSION", help="the mission file (default: the papers' mission)")
    add("--vehicle", metavar="NAME", help="check only this vehicle, as on its companion computer")
    add("--link", choices=LINK_KINDS, default="mavlink", help="how to talk to the autopilot (default: mavlink)")
    add("--wait", type=float, default=10.0, metavar="SECONDS", help="for a failing check to pass (default: 10)")
    add("--apply", action="store_true", help="show the settings that the failsafe needs, ask, and write them")
    add("--yes", action="store_true", help="with --apply, write them without asking")


def run(arguments: argparse.Namespace) -> int:
    if not 0 <= arguments.wait <= LONGEST_WAIT_S:
        raise InputError(f"--wait must be from 0 to {LONGEST_WAIT_S:.0f} seconds, not {arguments.wait:g}")
    if arguments.apply and arguments.link == "dds":
        raise InputError("px4_msgs cannot write parameters; use --apply over MAVLink, such as the autopilot's USB port")
    if arguments.yes and not arguments.apply:
        raise InputError("--yes answers the question that --apply asks; give both, or neither")
    mission = load_mission(arguments.mission)
    names = mission.select(arguments.vehicle)
    # Only on the vehicle's own computer: a ground laptop need not have the model.
    if arguments.vehicle and mission.sensor.camera:
        with blaming(arguments.mission or DEFAULT_MISSION):
            check_detector(mission.sensor.camera)

    with ExitStack() as stack:
        node = None
        pause: Callable[[float], None] = time.sleep
        if arguments.link == "dds":
            from uav_search.nodes.network import fleet_environment
            from uav_search.nodes.shell import Shell

            os.environ.update(fleet_environment())
            shell = stack.enter_context(closing(Shell("check", mission)))
            node, pause = shell.node, shell.spin_for
        links = {
            name: stack.enter_context(
                closing(open_link(arguments.link, mission, name, mission.address(name), node=node))
            )
            for name in names
        }
        inspection = Inspection(mission, links, pause)
        if arguments.apply:
            inspection.apply(arguments.wait, (lambda: True) if arguments.yes else _agreed)
        findings = inspection.findings(arguments.wait)
    if arguments.link == "mavlink":
        inspection.keep()

    for name, found in findings.items():
        print(f"{name} ({mission.address(name) if arguments.link == 'mavlink' else 'px4_msgs'})")
        for finding in found:
            print(printable(f"  {MARKS[finding.level]:<5} {finding.check:<10} {finding.text}"))
    if failing := _failing(findings):
        print(f"Not ready: {', '.join(failing)}.")
        return FAILED
    print("Ready to start.")
    return 0


class Inspection:
    def __init__(self, mission: Mission, links: dict[str, Link], pause: Callable[[float], None]) -> None:
        self._mission = mission
        self._links = links
        self._pause = pause
        self._telemetries = {name: Telemetry(mission) for name in links}
        self._preflights = {name: Preflight(mission, name, self._telemetries[name]) for name in links}

    def findings(self, wait_s: float) -> dict[str, list[Finding]]:
        """Listen until every vehicle passes, or the time is up."""
        self._listen(wait_s, lambda: not _failing(self._findings()))
        return self._findings()

    def apply(self, wait_s: float, agreed: Callable[[], bool]) -> None:
        """Show what has to change, and once that is agreed, write it and read it back."""
        self._listen(
            wait_s,
            lambda: all(
                self._preflights[name].has_read(_now()) and self._is_safe_to_write(name) for name in self._links
            ),
        )
        changes = {}
        for name, telemetry in self._telemetries.items():
            if not self._is_safe_to_write(name):
                print(f"{name}: nothing is written, as it is not heard, not disarmed, or its parameters are unread.")
                continue
            changes[name] = wrong_settings(self._mission, name, telemetry.parameters)
            for setting in changes[name]:
                was = telemetry.parameters[setting.name]
                print(f"{name}: {setting.name:<16} {was:g} -> {setting.value:g}, to {setting.purpose}")
        if not any(changes.values()):
            print("There is nothing to write.")
        elif not agreed():
            print("Nothing was written.")
        else:
            self._listen(READ_BACK_S, lambda: False)  # the answer may have taken long enough for a vehicle to arm
            for name, settings in changes.items():
                for setting in settings:
                    result = "is written and read back" if self._write(name, setting) else "was NOT taken"
                    print(f"{name}: {setting} {result}")

    def keep(self) -> None:
        """For a run over px4_msgs."""
        for name, telemetry in self._telemetries.items():
            if telemetry.identity and telemetry.parameters.keys() >= set(ESSENTIAL):
                checked = Checked(
                    unix_s=time.time(), simulated=telemetry.identity.simulated, values=telemetry.parameters
                )
                try:
                    save_checked(self._mission, name, checked)
                except OSError as error:
                    file = checked_file(self._mission, name)
                    print(f"A run over px4_msgs cannot use this check: {file}: {error.strerror}.")

    def _write(self, name: str, setting: Setting) -> bool:
        values = self._telemetries[name].parameters

        def is_stored() -> bool:
            return math.isclose(values[setting.name], setting.value, abs_tol=1e-4)

        for _ in range(WRITE_TRIES):
            if self._is_safe_to_write(name) and not is_stored():
                self._links[name].send(SetParameter(setting.name, setting.value))
                self._links[name].send(ReadParameters((setting.name,)))
                self._listen(READ_BACK_S, is_stored)
        return is_stored()

    def _is_safe_to_write(self, name: str) -> bool:
        telemetry = self._telemetries[name]
        on_ground = telemetry.status is not None and not telemetry.status.armed and telemetry.has_heartbeat(_now())
        return on_ground and not telemetry.link_problems and telemetry.parameters.keys() >= set(ESSENTIAL)

    def _findings(self) -> dict[str, list[Finding]]:
        return {name: preflight.findings(_now()) for name, preflight in self._preflights.items()}

    def _listen(self, wait_s: float, done: Callable[[], bool]) -> None:
        deadline_s = time.monotonic() + wait_s
        while True:
            now = _now()
            for name, link in self._links.items():
                for report in link.poll(now.monotonic_s):
                    self._telemetries[name].take(report, now)
                for request in self._preflights[name].requests(now):
                    link.send(request)
            if now.monotonic_s >= deadline_s or done():
                return
            self._pause(POLL_S)


def _now() -> Now:
    time_s = time.monotonic()
    return Now(time_s, time_s)


def _agreed() -> bool:
    try:
        return input("Write these to the autopilot? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        print("\nNobody answered; --yes writes without asking.")
        return False


def _failing(findings: dict[str, list[Finding]]) -> list[str]:
    return [name for name, found in findings.items() if any(finding.level is Level.ERROR for finding in found)]
