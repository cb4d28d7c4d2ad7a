"""The flight core on a simulated vehicle, with a scripted planner in place of the other three nodes."""

import math
from itertools import pairwise
from pathlib import Path

from uav_search.events.autopilot import Request, Setpoint
from uav_search.events.core import Health, Level, Notice, Now
from uav_search.events.vehicle import Command, FlightStatus, Phase, SlotClosed, Waypoint
from uav_search.flight.core import Flight, StartPolicy
from uav_search.flight.node_watch import NODES
from uav_search.formats.settings_reader import read_settings
from uav_search.mission.mission import Mission
from uav_search.mission.simulation import Fault, FaultKind
from uav_search.mission.site_checks import check_site
from uav_search.sim.autopilot.direct_link import DirectLink
from uav_search.sim.autopilot.vehicle import SimulatedVehicle

TOKEN = "test"
OWN_RUN = StartPolicy(token=TOKEN)


def make_mission(vehicles=1, **sections):
    """Low layers and a short search, unless the sections say otherwise."""
    if isinstance(vehicles, int):
        vehicles = [{"name": f"uav{number}"} for number in range(1, vehicles + 1)]
    flight = {"height_m": 10, **sections.pop("flight", {})}
    mission = read_settings(Mission, {"duration_s": 40, "vehicles": vehicles, "flight": flight, **sections}, Path())
    check_site(mission.site)
    return mission


def lawnmower(grid):
    """Rows in turn, east and then west, and then all the way back."""
    rows = [list(range(row * grid.cols, (row + 1) * grid.cols)) for row in range(grid.rows)]
    cells = [cell for row, line in enumerate(rows) for cell in (line[::-1] if row % 2 else line) if grid.is_open(cell)]
    there_and_back = cells + cells[-2:0:-1]
    return lambda closed: there_and_back[closed.slot % len(there_and_back)]


class Bench:
    def __init__(self, mission=None, name="uav1", start=OWN_RUN, token=TOKEN, step_s=0.1):
        self.mission = mission or make_mission()
        self.name = name
        self.aircraft = SimulatedVehicle(self.mission, name, token)
        self.link = DirectLink(self.aircraft)
        self.flight = Flight(self.mission, name, start=start)
        self.planner = lawnmower(self.mission.site.grid)  # a closed slot to a cell, or None for no answer
        self.alive = set(NODES)
        self.tamper = lambda report: report  # may change a report, or drop it by returning None
        self.connected = True  # False is a cable pulled out
        self.step_s = step_s
        self.now = Now(0.0, 0.0)
        self.log = []  # the time and the event, for all that flight put out
        self.track = []  # the time, and the true position and velocity
        self._steps = 0

    @property
    def phase(self):
        return self.flight.phase

    @property
    def phases(self):
        said = [status.phase for status in self.events(FlightStatus)]
        return said[:1] + [after for before, after in pairwise(said) if after is not before]

    @property
    def status(self):
        return self.events(FlightStatus)[-1]

    @property
    def notices(self):
        return "\n".join(notice.text for notice in self.events(Notice))

    @property
    def speed_mps(self):
        return math.hypot(*self.aircraft.airframe.velocity_mps)

    @property
    def from_launch_m(self):
        return math.dist(self.aircraft.position_m[:2], self.mission.site.launch_points[self.name])

    def events(self, kind, since_s=-1.0):
        return [event for time_s, event in self.log if time_s > since_s and isinstance(event, kind)]

    def longest_stream_gap_s(self):
        return max(b - a for a, b in pairwise(time_s for time_s, event in self.log if isinstance(event, Setpoint)))

    def step(self, hung=False):
        self._steps += 1
        time_s = self._steps * self.step_s
        now = self.now = Now(time_s, time_s)
        self.aircraft.step(self.step_s)
        self.track.append((time_s, self.aircraft.position_m, self.aircraft.airframe.velocity_mps))
        if hung:
            return
        for report in map(self.tamper, self.link.poll(time_s)):
            if report is not None and self.connected:
                self.give(report)
        if self._steps % round(1 / self.step_s) == 0:
            for node in self.alive:
                self.give(Health(time_s, node, Level.OK, ""))
        self.publish(self.flight.tick(now))

    def give(self, event):
        self.publish(self.flight.handle(event, self.now))

    def publish(self, events):
        for event in events:
            self.log.append((self.now.mission_s, event))
            if isinstance(event, Request):
                if self.connected:
                    self.link.send(event)
            elif isinstance(event, SlotClosed) and (cell := self.planner(event)) is not None:
                self.give(Waypoint(self.now.mission_s, *self.mission.site.grid.centre(cell)))

    def run(self, duration_s, hung=False):
        for _ in range(round(duration_s / self.step_s)):
            self.step(hung)
        return self

    def until(self, goal, limit_s=600.0):
        """Fly on to a phase, or until a function of no arguments is true."""
        reached = (lambda: self.phase is goal) if isinstance(goal, Phase) else goal
        deadline_s = self.now.mission_s + limit_s
        while not reached():
            assert self.now.mission_s < deadline_s, f"never reached {goal}:\n{self.notices}\n{self.flight.reason}"
            self.step()
        return self

    def cruising(self):
        """Fly on until well into the search, at speed on a straight leg."""
        return self.until(Phase.SEARCHING).run(10.0).until(lambda: self.speed_mps > 0.9 * self.mission.flight.speed_mps)

    def command(self, command):
        accepted, answer, events = self.flight.command(command, self.now)
        if accepted and command is Command.RESUME:
            self.aircraft.hand_back()
        self.publish(events)
        return accepted, answer

    def shutdown(self):
        self.publish(self.flight.shutdown(self.now))

    def inject(self, kind, **details):
        """Start a fault now, and return the time."""
        self.aircraft.inject(Fault(kind=FaultKind(kind), at_s=0.0, **details))
        return self.now.mission_s

    def respawn(self, down_s, with_state=True):
        """Kill the flight node and start another, which is even told that it may start."""
        state = self.flight.state(self.now)
        self.link.close()
        self.run(down_s, hung=True)
        self.flight = Flight(self.mission, self.name, start=OWN_RUN)
        if with_state:
            self.flight.restore(state, down_s, self.now)
