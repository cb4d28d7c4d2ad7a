"""The handshake with the planner: which waypoints are flown, and when the next one is asked for."""

import math
from collections.abc import Callable

from uav_search.events.core import Event, Level, Notice, Now
from uav_search.events.vehicle import SlotClosed, Waypoint
from uav_search.flight.guidance import Guidance
from uav_search.flight.timing import Every, waited_s
from uav_search.geo.rings import Point
from uav_search.mission.mission import Mission

ANSWER_S = 0.5  # a slot closes this long before braking would start
EARLIEST_CELLS = 0.75  # from the centre; sooner, and the slot's look would be of the cell before
REPEAT_S = 1.0
SHORTEST_SLOT_SHARE = 0.25  # of a cell's crossing, for goals that are next to each other
SAME_PLACE_M = 0.01


class Slots:
    def __init__(self, mission: Mission, name: str, guidance: Guidance, in_reach: Callable[[Point, Now], bool]) -> None:
        self._site = mission.site
        self._grid = mission.site.grid
        self._airspace = mission.site.airspace(name)
        self._guidance = guidance
        self._in_reach = in_reach
        self._stay_s = mission.slot_s
        speed_mps = mission.flight.speed_mps
        braking_m = speed_mps**2 / (2 * mission.flight.acceleration_mps2)
        self._closing_m = min(braking_m + speed_mps * ANSWER_S, EARLIEST_CELLS * self._grid.cell_size_m)
        self.next_slot = 0
        self._repeats = Every(REPEAT_S)
        self._complaints = Every(5.0)
        self.forget()

    def forget(self) -> None:
        """Drop the waypoint, so that the next step asks for one from where the vehicle is."""
        self._waypoint: Waypoint | None = None
        self._cell = 0
        self._closed: SlotClosed | None = None  # set while an answer is awaited
        self._waiting_since: Now | None = None
        self._refused = False
        self._open_s = self._least_s = 0.0

    @property
    def has_waypoint(self) -> bool:
        return self._waypoint is not None

    def unanswered_s(self, now: Now) -> float:
        """For how long no waypoint that can be flown has come."""
        return waited_s(self._waiting_since, now) if self._waiting_since else 0.0

    def restart_wait(self) -> None:
        self._waiting_since = None

    def offer(self, waypoint: Waypoint, now: Now) -> list[Event]:
        last, closed = self._waypoint, self._closed
        point = waypoint.east_m, waypoint.north_m
        stay = False
        if last and math.dist(point, (last.east_m, last.north_m)) < SAME_PLACE_M:
            # A second answer to the slot before was stamped nearer to the first answer than to this slot's end.
            # One stamped before the first answer shows that the clock was set back.
            if not closed or last.time_s <= waypoint.time_s < (last.time_s + closed.time_s) / 2:
                return []
            stay = True
        elif problem := self._go_to(point, now, stop_first=closed is None):
            self._refused = closed is not None
            text = f"refused the waypoint at east {point[0]:.6g} m, north {point[1]:.6g} m: {problem}"
            return [Notice(now.mission_s, Level.WARN, text)] if self._complaints.due(now.mission_s) else []
        self._waypoint, self._cell = waypoint, self._grid.nearest_open(*point)
        self._closed, self._waiting_since, self._refused = None, None, False
        self._open_s, self._least_s = 0.0, self._stay_s * (1.0 if stay else SHORTEST_SLOT_SHARE)
        return []

    def step(self, step_s: float, now: Now, search_left_s: float) -> list[Event]:
        if self._closed is None:
            self._open_s += step_s
            if self._waypoint and not (self._open_s >= self._least_s and self._guidance.is_within(self._closing_m)):
                return []
            self._repeats.restart(now.mission_s)
            return [self._close(now, search_left_s)]
        self._waiting_since = self._waiting_since or now
        if not self._repeats.due(now.mission_s):
            return []
        return [self._close(now, search_left_s) if self._refused else self._closed]

    def _close(self, now: Now, search_left_s: float) -> SlotClosed:
        if self._waypoint is None:
            self._cell = self._grid.nearest_open(*self._guidance.trajectory.position)
        self._closed = SlotClosed(now.mission_s, self.next_slot, self._cell, search_left_s, self._refused)
        self._refused = False
        self.next_slot += 1
        return self._closed

    def _go_to(self, point: Point, now: Now, stop_first: bool) -> str:
        """Set off for the point, or say why not."""
        if not math.isfinite(point[0] + point[1]):
            return "it is not finite"
        goal = point
        if not self._airspace.contains(point):
            # An open cell may lie under another vehicle's launch column.
            cell = self._grid.cell_at(*point)
            if cell is None or not self._grid.is_open(cell) or self._site.breaches(point):
                return "it is outside the allowed airspace"
            goal = self._airspace.nearest_inside(point)
        if not self._in_reach(goal, now):
            return "it is out of reach of the battery"
        self._guidance.go_to(goal, stop_first)
        return ""
