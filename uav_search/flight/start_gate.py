"""Whether the vehicle may start: by whose word, and with what still in the way."""

from typing import NamedTuple

from uav_search.events.autopilot import Identity, Request, UploadFence
from uav_search.events.core import Level, Now
from uav_search.flight.node_watch import NodeWatch
from uav_search.flight.preflight import Finding, Preflight
from uav_search.flight.telemetry import Telemetry
from uav_search.flight.timing import Every
from uav_search.mission.mission import Mission

FENCE_RETRY_S = 20.0
FENCE_ATTEMPTS = 3


class StartPolicy(NamedTuple):
    """When flight may arm without the operator. By default it never does."""

    token: str = ""  # made for this run and given only to its built-in autopilots
    start_simulator: bool = False

    @property
    def unattended(self) -> bool:
        return bool(self.token) or self.start_simulator

    def allows(self, identity: Identity | None) -> bool:
        if identity is None:
            return False
        return (bool(self.token) and identity.token == self.token) or (self.start_simulator and identity.simulated)


class StartGate:
    """The preflight checks, and the conditions that only a running mission has: its nodes, its sensor and its fence."""

    def __init__(self, mission: Mission, name: str, telemetry: Telemetry, nodes: NodeWatch) -> None:
        self._mission = mission
        self._telemetry = telemetry
        self._nodes = nodes
        self._preflight = Preflight(mission, name, telemetry)
        self._uploads = 0
        self._upload_turn = Every(FENCE_RETRY_S)

    def requests(self, now: Now) -> list[Request]:
        requests = self._preflight.requests(now)
        wanted = self._fence_problem and self._uploads < FENCE_ATTEMPTS
        # Not before the rest passes: PX4 accepts a fence that it stands outside, and then ignores it.
        if wanted and not _first_error(self._preflight.findings(now)) and self._upload_turn.due(now.monotonic_s):
            self._uploads += 1
            requests.append(UploadFence(self._mission.site.fence, self._mission.site.no_fly))
        return requests

    def obstacle(self, now: Now) -> str:
        """The first thing that forbids a start, with its fix; empty if there is none."""
        if error := _first_error(self._preflight.findings(now)):
            return error
        if down := self._nodes.down(now):
            return f"nodes: {down}; wait for it to start, or read its log"
        if fault := self._nodes.sensor_fault:
            return f"perception: {fault}"
        return self._fence_problem

    def remarks(self, now: Now) -> list[tuple[Level, str]]:
        """Preflight's warnings. That of drift holds at most sites, so it must not teach the operator to skip yellow."""
        warnings = (finding for finding in self._preflight.findings(now) if finding.level is Level.WARN)
        return [(Level.OK if finding.check == "drift" else Level.WARN, finding.text) for finding in warnings]

    @property
    def _fence_problem(self) -> str:
        result = self._telemetry.fence
        if not self._mission.flight.upload_fence or (result and result.stored):
            return ""
        if result is None:
            return "fence: the autopilot has not confirmed the upload; wait, or check the link"
        return f"fence: {result.reason}; upload it from the ground station and turn flight.upload_fence off"


def _first_error(findings: list[Finding]) -> str:
    return next((f"{finding.check}: {finding.text}" for finding in findings if finding.level is Level.ERROR), "")
