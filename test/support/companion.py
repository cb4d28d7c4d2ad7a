"""The flight core on a rig's real link."""

import math

from support.flying import lawnmower
from support.rigs import NAME
from uav_search.events.autopilot import Request
from uav_search.events.core import Health, Level, Notice, Now
from uav_search.events.vehicle import Phase, SlotClosed, Waypoint
from uav_search.flight.core import Flight, StartPolicy
from uav_search.flight.node_watch import NODES


class Companion:
    """The flight node's loop, with a lawnmower in place of the other three nodes."""

    def __init__(self, rig, unattended):
        self.rig, self.ground, self.site = rig, rig.ground, rig.mission.site
        self.notices = []
        self.uplink = True
        self.running = True
        self._next_cell = lawnmower(self.site.grid)
        self._health_s = 0.0
        self.start_flight(unattended)
        rig.on_step = self._step

    @property
    def now(self):
        return Now(self.rig.time_s, self.rig.monotonic_s)

    @property
    def from_launch_m(self):
        return math.dist(self.ground.position_m[:2], self.rig.launch_m)

    def start_flight(self, unattended=True):
        policy = StartPolicy(self.rig.token, start_simulator=True) if unattended else StartPolicy()
        self.flight = Flight(self.rig.mission, NAME, start=policy)

    def until(self, goal, limit_s=240.0):
        try:
            self.rig.until((lambda: self.flight.phase is goal) if isinstance(goal, Phase) else goal, limit_s)
        except AssertionError as error:
            raise AssertionError("\n".join([str(error), *self.notices, self.flight.reason])) from None
        return self

    def run_real(self, duration_s):
        """Watchdogs and link timeouts count real seconds, at any speed."""
        self.rig.run(duration_s * self.rig.speed)

    def cruising(self):
        return self.until(Phase.SEARCHING).until(lambda: self.from_launch_m > 35 and self.ground.speed_mps > 4)

    def down(self):
        return self.until(lambda: self.ground.ever_armed and not self.ground.armed)

    def modes_from(self, mode):
        return self.ground.modes[self.ground.modes.index(mode, self.ground.modes.index("offboard")) :]

    def command(self, command):
        accepted, answer, events = self.flight.command(command, self.now)
        self.put_out(events)
        assert accepted, answer

    def put_out(self, events):
        for event in events:
            if isinstance(event, Request) and self.uplink:
                self.rig.link.send(event)
            elif isinstance(event, Notice):
                self.notices.append(event.text)
            elif isinstance(event, SlotClosed):
                waypoint = Waypoint(event.time_s, *self.site.grid.centre(self._next_cell(event)))
                self.put_out(self.flight.handle(waypoint, self.now))

    def _step(self, reports):
        if not self.running:
            return
        now = self.now
        if now.mission_s >= self._health_s:
            self._health_s = now.mission_s + 1.0
            reports = [*reports, *(Health(now.mission_s, node, Level.OK, "") for node in NODES)]
        for report in reports:
            self.put_out(self.flight.handle(report, now))
        self.put_out(self.flight.tick(now))
