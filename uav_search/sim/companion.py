"""One vehicle in a rehearsal: its four cores wired together as the topics would, and their faults."""

import math
from collections import deque
from collections.abc import Callable
from typing import cast

from uav_search.cores import NODES, make_core
from uav_search.events.autopilot import Request
from uav_search.events.core import HEALTH_EVERY_S, Core, Event, Now
from uav_search.events.fleet import Sensing
from uav_search.events.vehicle import FlightStatus, Phase, Waypoint
from uav_search.flight.core import Flight, StartPolicy
from uav_search.formats.incident.journal import Journal
from uav_search.formats.incident.log import IncidentLog
from uav_search.formats.incident.opening import RECALLING_NODES
from uav_search.formats.saved_state import encode_state, restore_state
from uav_search.mission.mission import Mission
from uav_search.mission.simulation import Fault, FaultKind
from uav_search.processes import RESPAWN_DELAY_S
from uav_search.sim.autopilot.direct_link import DirectLink
from uav_search.sim.autopilot.vehicle import SimulatedVehicle

TOKEN = "rehearsal"  # this autopilot is an object in our own process, so it has nothing to prove
NODE_FAULTS = (FaultKind.KILL_NODE, FaultKind.HANG_NODE)
_EARLY_S = 1e-6  # absorbs rounding in the clock


class Companion:
    def __init__(self, mission: Mission, name: str, emit: Callable[[str, Event], None]) -> None:
        """`emit` hears every event that a core publishes."""
        self.name = name
        self.aircraft = SimulatedVehicle(mission, name, TOKEN)
        self.link = DirectLink(self.aircraft)
        self.status = FlightStatus(0.0, Phase.CONNECTING)
        self.cores: dict[str, Core] = {node: make_core(node, mission, name) for node in NODES if node != "flight"}
        self.cores["flight"] = Flight(mission, name, start=StartPolicy(token=TOKEN))
        self._mission = mission
        self._emit = emit
        game = mission.game
        self._resting_share = game.flight_power_w / (game.flight_power_w + game.payload_power_w + game.radio_power_w)
        self._faults = deque(mission.simulation.faults_of(name))
        self._log: IncidentLog | None = None  # the recorder's, kept only if a node will come back and ask for it
        if any(fault.kind in NODE_FAULTS and fault.node in RECALLING_NODES for fault in self._faults):
            self._log = IncidentLog(Journal(), mission, utc_offset_s=0.0)
            self._log.open(0.0, simulated=True)
        self._down: dict[str, tuple[float, bytes]] = {}  # when each returns, and what it had saved
        self._stopping = False
        self._queue: deque[Event] = deque()
        self._tick_due_s = dict.fromkeys(NODES, 0.0)
        self._health_due_s = 0.0
        self._wire()

    @property
    def flight(self) -> Flight | None:
        return cast("Flight | None", self.cores.get("flight"))

    def step(self, now: Now, dt_s: float) -> None:
        time_s = now.mission_s + _EARLY_S
        self.aircraft.step(dt_s)
        while self._faults and self._faults[0].at_s <= time_s:
            self._inject(self._faults.popleft(), now)
        if self._down or self._stopping:
            self._respawn(now)
        if flight := self.cores.get("flight"):
            for report in self.link.poll(now.monotonic_s):
                if events := flight.handle(report, now):
                    self.publish(events, now)
        for node, core in self.cores.items():
            if time_s >= self._tick_due_s[node]:
                self._tick_due_s[node] = now.mission_s + core.tick_s
                if events := core.tick(now):
                    self.publish(events, now)
        if time_s >= self._health_due_s:
            self._health_due_s = now.mission_s + HEALTH_EVERY_S
            self.publish([core.health(now) for core in self.cores.values()], now)

    def publish(self, events: list[Event], now: Now) -> None:
        """Pass on what a core put out, and all that follows from it."""
        queue = self._queue
        queue.extend(events)
        while queue:
            event = queue.popleft()
            if isinstance(event, Request):
                self.link.send(event)
                continue
            if type(event) is FlightStatus:
                self.status = event
            elif type(event) is Sensing:
                self.aircraft.power_share = 1.0 if event.on else self._resting_share
            self._emit(self.name, event)
            if self._log:
                self._log.add(self.name, event, now.mission_s)
            for core in self._listeners.get(type(event), ()):
                queue.extend(core.handle(event, now))

    def receive(self, event: Event, now: Now) -> None:
        """Take an event from outside: a frame, a packet or an order."""
        if self._log:
            self._log.add(self.name, event, now.mission_s)
        for core in self._listeners.get(type(event), ()):
            if events := core.handle(event, now):
                self.publish(events, now)

    def interrupt(self, now: Now) -> None:
        """SIGTERM to flight."""
        if self.flight and not self._stopping:
            self._stopping = True
            self.publish(self.flight.shutdown(now), now)

    def _inject(self, fault: Fault, now: Now) -> None:
        if fault.kind in NODE_FAULTS:
            self._stop(fault.node, max(fault.duration_s, RESPAWN_DELAY_S), now)
        elif fault.kind is FaultKind.INTERRUPT:
            self.interrupt(now)
        elif fault.kind is FaultKind.BAD_WAYPOINT:
            self.publish([Waypoint(now.mission_s, math.nan, math.inf)], now)

    def _stop(self, node: str, duration_s: float, now: Now) -> None:
        if core := self.cores.pop(node, None):
            self._down[node] = (now.mission_s + duration_s, encode_state(core, self._mission, now, now.mission_s))
            if node == "flight":
                self._stopping = False
                self.link.close()
            self._wire()

    def _respawn(self, now: Now) -> None:
        if self._stopping and self.flight and self.flight.finished:
            self._stop("flight", RESPAWN_DELAY_S, now)
        for node, (back_s, saved) in list(self._down.items()):
            if now.mission_s >= back_s:
                del self._down[node]
                self.cores[node] = make_core(node, self._mission, self.name)
                restore_state(saved, self.cores[node], self._mission, now, now.mission_s)
                if self._log and node in RECALLING_NODES:
                    self.cores[node].recall(self._log.recollection(self.name, now.mission_s), now)
                self._wire()

    def _wire(self) -> None:
        self._listeners: dict[type[Event], list[Core]] = {}
        for core in self.cores.values():
            for kind in core.consumes:
                self._listeners.setdefault(kind, []).append(core)
