"""What the vehicle does while it is ours: climb, search, hold, and come home in time."""

import math
from typing import Any

from uav_search.events.autopilot import Setpoint
from uav_search.events.core import Event, Now
from uav_search.events.fleet import Control
from uav_search.events.paths import Path, PathProgress
from uav_search.events.vehicle import Waypoint
from uav_search.flight.energy import Energy
from uav_search.flight.gimbal import Gimbal
from uav_search.flight.give_way import GiveWay
from uav_search.flight.guidance import Guidance
from uav_search.flight.node_watch import NodeWatch
from uav_search.flight.paths import Paths
from uav_search.flight.routing import shortest_way
from uav_search.flight.slots import Slots
from uav_search.flight.telemetry import Telemetry
from uav_search.flight.timing import Every, waited_s
from uav_search.flight.transitions import Trigger
from uav_search.geo.rings import Point
from uav_search.mission.mission import Mission
from uav_search.mission.travel import Travel

PATIENCE_S = 30.0  # with a node that is down, or a planner that gives nothing to fly
NOT_FOLLOWING_S = 15.0
REVIEW_S = 1.0
CLEAR_OF_GROUND_M = 2.0
OVER_HOME_M = 0.5
IN_COLUMN_M = 2.0
SETTLING_S = 3.0


class Sortie:
    def __init__(self, mission: Mission, name: str, telemetry: Telemetry, nodes: NodeWatch) -> None:
        self._mission = mission
        self._telemetry = telemetry
        self._nodes = nodes
        self._airspace = mission.site.airspace(name)
        self._layer_m = mission.site.layers_m[name]
        self._guidance = Guidance(mission, name)
        self.energy = Energy(mission.flight)
        self._travel = Travel(mission.site)
        self._turning_s = mission.flight.speed_mps / mission.flight.acceleration_mps2  # to stop flying away
        self.slots = Slots(mission, name, self._guidance, self._in_reach)
        self.paths = Paths(mission, name, self._guidance)
        self.give_way = GiveWay(mission, name, self._guidance)
        camera = mission.sensor.camera
        self.gimbal = Gimbal(mission, telemetry) if camera and camera.gimbal else None
        self.home = mission.site.launch_points[name]
        self.search_s = 0.0
        self.ending = ""  # why the search is over
        self.by_plan = False
        self.paused = False
        self.landing_here = False  # after `end`: stop on the path, and land there
        self.activity, self.reason = Trigger.CLIMB, ""
        self._reviews = Every(REVIEW_S)
        self._battery_left_s = math.inf
        self._nodes_down = ""
        self._nodes_down_since: Now | None = None
        self._lift_off_up_m: float | None = None  # set until the vehicle is clear of the ground
        self._jumps = 0
        self._is_held = False
        self._stepped_s = 0.0  # mission time
        self._over_home_s = 0.0

    @property
    def search_left_s(self) -> float:
        return max(min(self._mission.duration_s - self.search_s, self._battery_left_s), 0.0)

    @property
    def helpless(self) -> str:
        """Why we cannot bring the vehicle home ourselves, if we cannot."""
        if self._guidance.not_following_s > NOT_FOLLOWING_S:
            return "the vehicle does not follow its setpoints"
        return "there is no route inside the airspace" if self._guidance.course.no_route else ""

    @property
    def is_lifting_off(self) -> bool:
        return self._lift_off_up_m is not None

    @property
    def control(self) -> Control:
        if not self._guidance.has_climbed:
            return Control.CLIMBING
        if self._is_held or self.landing_here:
            return Control.HOLDING
        return Control.RETURNING if self.ending else Control.SEARCHING

    @property
    def stop_m(self) -> Point:
        return self._guidance.stop_m

    def set_home(self, now: Now) -> None:
        """Take the place where the vehicle stands as the one to come back to."""
        east_m, north_m, self._lift_off_up_m = self._telemetry.estimate(now)[0]
        self.home = east_m, north_m

    def shadow(self, now: Now) -> Setpoint:
        """While the vehicle is being taken: a setpoint that asks for nothing but what it is doing, a little slower."""
        position_m, velocity_mps = self._telemetry.estimate(now)
        self._guidance.anchor(position_m, velocity_mps)
        if motion := self._telemetry.motion:
            self._guidance.heading.anchor(motion.orientation)
        self._telemetry.step_s(now)
        return Setpoint(position_m, (velocity_mps[0] / 2, velocity_mps[1] / 2, velocity_mps[2] / 2))

    def begin(self, now: Now) -> None:
        """The vehicle has become ours, on the ground or in the air."""
        self.shadow(now)
        self.slots.forget()
        self.give_way.stop()
        if self.gimbal:
            self.gimbal.restart()
        self._nodes_down_since, self._over_home_s = None, 0.0
        self._jumps, self._stepped_s = self._telemetry.jumps, now.mission_s
        self.activity, self.reason = (Trigger.RETURN, self.ending) if self.ending else (Trigger.CLIMB, "")
        if self.ending:
            self._guidance.go_to(self.home, stop_first=False)
        else:
            self.paths.resume()

    def offer(self, request: Waypoint | Path, now: Now) -> list[Event]:
        """Whichever was accepted last is flown. A path with no corners ends the search."""
        if self.ending:
            return []
        if isinstance(request, Waypoint):
            events = self.slots.offer(request, now) if self.slots.next_slot or self.paths.path else []
            if self.slots.has_waypoint:
                self.paths.forget()
            return events
        if not request.corners_m and not self._guidance.has_climbed:
            return []
        events = self.paths.offer(request, now)
        if not self.paths.refused:
            self.slots.forget()
            if not request.corners_m:
                self.end("the planner has nothing left to search", by_plan=True)
        return events

    def end(self, reason: str, by_plan: bool) -> None:
        """Stop searching and fly home. The first reason stands."""
        if not self.ending:
            self.ending, self.by_plan = reason, by_plan
            if self.paths.path:
                self._guidance.follow([self.home])
            else:
                self._guidance.go_to(self.home, stop_first=True)
        self.paused = False

    def stand_still(self, now: Now) -> Setpoint:
        """While the vehicle is being handed over."""
        self.give_way.stop()
        return self._guide(self._telemetry.step_s(now), now, hold=True)

    def step(self, now: Now) -> tuple[Setpoint, list[Event]]:
        """The setpoint, and what the planner is to hear. It also sets `activity` and `reason`."""
        if self.activity is Trigger.SEARCH:
            # A step of the system clock is no search.
            self.search_s += min(max(now.mission_s - self._stepped_s, 0.0), 2.0)
        self._stepped_s = now.mission_s
        if self._reviews.due(now.mission_s):
            self._review(now)
        if not self.ending and self.search_s >= self._mission.duration_s:
            self.end("the search time is up", by_plan=True)

        searching = self._guidance.has_climbed and not self.ending
        doubt = self._telemetry.doubt(now)
        hold = doubt or ("paused" if self.paused else self._nodes_down if searching else "")
        self._is_held = bool(hold)
        if doubt or self.landing_here or not self._guidance.has_climbed:
            self.give_way.stop()
        elif len(self._mission.vehicles) > 1:
            position_m, home = self._telemetry.estimate(now)[0], self.home if self.ending else None
            self.give_way.step(now.mission_s, self.control, position_m, self._telemetry.wind, home)
        hold = self.give_way.reason or hold
        step_s = self._telemetry.step_s(now)
        events: list[Event] = []
        path = self.paths.path
        self._guidance.heading.watch_m = path.watch_m if path and path.stay and not self.ending else None
        if self.gimbal:
            events += self.gimbal.step(now, path if self._guidance.has_climbed else None, bool(self.ending))
            self._guidance.heading.is_held = self.gimbal.is_dwelling
        setpoint = self._guide(step_s, now, bool(hold) or self.landing_here)
        if self.landing_here and not hold and self._guidance.trajectory.at_rest:
            self.activity = Trigger.LAND
        elif hold:
            self.activity, self.reason = Trigger.HOLD, hold
            self.slots.restart_wait()
            self.paths.restart_wait()
        elif self.ending:
            self.activity, self.reason = (
                Trigger.LAND if self._is_over_home(step_s, now) else Trigger.RETURN,
                self.ending,
            )
        elif searching:
            self.activity, self.reason = Trigger.SEARCH, ""
            events += [] if self.paths.path else self.slots.step(step_s, now, self.search_left_s)
        else:
            self.activity, self.reason = Trigger.CLIMB, ""
        if not (self.ending or self.slots.has_waypoint) and self.paths.step(now, self.activity is Trigger.SEARCH):
            events.append(self._progress(now))
        return setpoint, events

    def is_in_column(self, now: Now) -> bool:
        return self._guidance.trajectory.at_rest and self._from_home_m(now) <= IN_COLUMN_M

    def battery_left_s(self, now: Now, via: Point | None = None) -> float:
        """For how much longer the vehicle can stay out, after a visit to `via`."""
        if self._telemetry.charge is None:
            return 0.0
        here = self._telemetry.estimate(now)[0][:2]
        travel_s = (
            self._travel_s(here, via) + self._travel_s(via, self.home) if via else self._travel_s(here, self.home)
        )
        return self._spare_s(travel_s, now)

    def _spare_s(self, travel_s: float, now: Now) -> float:
        telemetry, site = self._telemetry, self._mission.site
        if telemetry.charge is None:
            return 0.0
        height_m = site.surface.up_m(*self.home) + self._layer_m - site.ground.up_m(*self.home)
        unread_s = waited_s(telemetry.charge_heard, now)
        return self.energy.spare_s(telemetry.charge.remaining, travel_s, height_m) - unread_s

    def state(self) -> dict[str, Any]:
        return {
            "home": list(self.home),
            "search_s": self.search_s,
            "next_slot": self.slots.next_slot,
            "ending": self.ending,
            "by_plan": self.by_plan,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.home = state["home"][0], state["home"][1]
        self.search_s, self.slots.next_slot = state["search_s"], state["next_slot"]
        self.ending, self.by_plan = state["ending"], state["by_plan"]

    @property
    def _wind_mps(self) -> Point | None:
        wind = self._telemetry.wind
        return (wind.east_mps, wind.north_mps) if wind else None

    def _progress(self, now: Now) -> PathProgress:
        paths = self.paths
        position_m, velocity_mps = self._telemetry.estimate(now)
        return PathProgress(
            now.mission_s,
            paths.path.number if paths.path else None,
            paths.next_corner,
            position_m[:2],
            velocity_mps[:2],
            airborne_left_s=max(self._spare_s(self._travel_s(self.home, self.home), now), 0.0),
            search_left_s=max(self._mission.duration_s - self.search_s, 0.0),
            wind_mps=self._wind_mps,
            refused=paths.refused,
            gimbal=bool(self.gimbal and not self.gimbal.problem),
        )

    def _guide(self, step_s: float, now: Now, hold: bool) -> Setpoint:
        position_m, velocity_mps = self._telemetry.estimate(now)
        if self._jumps != self._telemetry.jumps:
            self._jumps = self._telemetry.jumps
            self._guidance.follow_jump(position_m)
        if self._lift_off_up_m is not None and position_m[2] > self._lift_off_up_m + CLEAR_OF_GROUND_M:
            self._lift_off_up_m = None
        return self._guidance.step(step_s, position_m, velocity_mps, hold)

    def _review(self, now: Now) -> None:
        """The slower checks: the battery and the other nodes."""
        self._battery_left_s = self.battery_left_s(now)
        self._nodes_down = self._nodes.down(now)
        self._nodes_down_since = (self._nodes_down_since or now) if self._nodes_down else None
        if self._battery_left_s <= 0.0:
            self.end("the battery is needed for the way home", by_plan=True)
        elif self.ending or self.paused:
            return
        elif self._nodes_down_since and waited_s(self._nodes_down_since, now) > PATIENCE_S:
            self.end(self._nodes_down, by_plan=False)
        elif self.slots.unanswered_s(now) > PATIENCE_S:
            self.end("the planner gives no waypoint that can be flown", by_plan=False)
        elif self.paths.unanswered_s(now) > PATIENCE_S:
            self.end("the planner gives no path that can be flown", by_plan=False)

    def _is_over_home(self, step_s: float, now: Now) -> bool:
        guidance = self._guidance
        if not guidance.has_climbed:
            return self.is_in_column(now)
        self._over_home_s = self._over_home_s + step_s if guidance.is_within(0.0) else 0.0
        return self._over_home_s > (0.0 if self._from_home_m(now) <= OVER_HOME_M else SETTLING_S)

    def _from_home_m(self, now: Now) -> float:
        return math.dist(self._telemetry.estimate(now)[0][:2], self.home)

    def _in_reach(self, goal: Point, now: Now) -> bool:
        """A step to a cell nearby always is: the battery's review turns the vehicle home when it has to."""
        nearby = math.dist(self._guidance.trajectory.end, goal) <= 2 * self._mission.area.cell_size_m
        return nearby or self.battery_left_s(now, via=goal) > 0.0

    def _travel_s(self, start: Point, goal: Point) -> float:
        way = shortest_way(self._airspace, start, goal)
        return float(self._travel.home_drains_s(way, self._wind_mps).sum()) + self._turning_s if way else math.inf
