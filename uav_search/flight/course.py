"""The goals still to be flown through, and the next stretch of them routed inside the airspace.

Only that stretch is routed and handed to the trajectory, so a path of any length never holds up a setpoint.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from uav_search.flight.discs import SLACK_M, Disc, beside, clearance_m, crosses, round_discs
from uav_search.flight.routing import length_m, shortest_way, with_turning_room
from uav_search.flight.trajectory import Trajectory
from uav_search.geo.rings import Point

if TYPE_CHECKING:
    from uav_search.geo.airspace import Airspace

# A stretch is renewed while its end is too far off to slow the vehicle, and is then made this many times as long.
LEAST_POINTS, LEAST_BRAKING_DISTANCES, RENEWAL = 3, 5, 2
MOST_POINTS = 25  # however close together they are


class Course:
    def __init__(self, airspace: "Airspace", trajectory: Trajectory, braking_m: float) -> None:
        self._airspace = airspace
        self._trajectory = trajectory
        self._least_m = LEAST_BRAKING_DISTANCES * braking_m
        self.goals: list[Point] = []
        self.passed = 0  # how many of the goals
        self.routed = False  # the trajectory follows the goals
        self.no_route = False
        self.appends = False  # the goal follows on from where the trajectory ends
        self._discs: list[Disc] = []
        self._is_bent = False  # by a disc
        self._stretch: list[tuple[Point, int]] = []  # each point, and the index of the goal that it leads to
        self._points_passed = 0

    @property
    def is_on_last_leg(self) -> bool:
        return self.routed and self._stretch[-1][1] == len(self.goals) - 1 and self._trajectory.on_last_leg

    def set(self, goals: Sequence[Point], passed: int = 0, appends: bool = False) -> None:
        """The way to the goal being flown to is kept, if that goal still comes next."""
        is_same = self.routed and passed < len(goals) and self.goals[self.passed :][:1] == [goals[passed]]
        ahead = self._stretch[self._points_passed :] if is_same else []
        self._stretch = [(point, passed) for point, goal in ahead if goal == self.passed]
        self.goals, self.passed, self.routed, self._points_passed = list(goals), passed, False, 0
        self.appends = appends
        self._is_bent &= is_same

    def interrupt(self) -> None:
        """The trajectory is to stop or to go elsewhere, so the way has to be found afresh."""
        self._stretch, self.routed, self._points_passed = [], False, 0
        self._is_bent = False

    def avoid(self, discs: list[Disc]) -> None:
        """Stop at no goal in these, and cross none that is solid. The way is found afresh if that changes it."""
        self._discs = discs
        if not self.routed:
            return
        way = [self._trajectory.position, *(point for point, _ in self._stretch[self._points_passed :])]
        solid = [disc for disc in discs if disc.solid]
        if (
            self._is_bent
            or clearance_m(way[-1], discs if self._stretch[-1][1] == len(self.goals) - 1 else solid) < -SLACK_M
            or any(clearance_m(b, [disc]) < -SLACK_M or crosses(a, b, disc) for a, b in pairwise(way) for disc in solid)
        ):
            self.interrupt()
            self.appends = False

    def route(self) -> bool:
        """Hand the trajectory the next stretch. False if it has to stop first."""
        if self.appends:
            self._append()
            return True
        return self._join()

    def _append(self) -> None:
        """Route to the only goal from where the trajectory ends."""
        if way := self._way(self._trajectory.end, 0):
            self._trajectory.extend(way)
            self._stretch, self.routed, self._points_passed = [(point, 0) for point in way], True, 0

    def _join(self) -> bool:
        """Turn for the goals from where the trajectory is."""
        self.passed = min(self.passed, len(self.goals) - 1)
        stretch = self._stretch[self._points_passed :]
        same_leg = bool(stretch)
        goal = stretch[-1][1] + 1 if stretch else self.passed
        while goal < len(self.goals) and not self._is_enough(stretch, RENEWAL):
            way = self._way(stretch[-1][0] if stretch else self._start(), goal)
            if not way:
                return True
            stretch += [(point, goal) for point in way]
            goal += 1
        self._stretch, self._points_passed = stretch, 0
        self.routed = self._trajectory.redirect([point for point, _ in stretch], same_leg)
        return self.routed

    def follow(self) -> None:
        """Note how far the trajectory has come."""
        if not self.routed or self._trajectory.points_passed == self._points_passed:
            return
        self._points_passed = self._trajectory.points_passed
        ahead, last = self._stretch[self._points_passed :], self._stretch[-1][1]
        self.passed = ahead[0][1] if ahead else last + 1
        self.routed = last == len(self.goals) - 1 or self._is_enough(ahead, 1)

    def _start(self) -> Point:
        """Where a new way begins: as far ahead as the vehicle needs to stop, if it may go straight on."""
        here, ahead = self._trajectory.position, self._trajectory.braking_point
        return ahead if self._airspace.is_clear(here, ahead) else here

    def _is_enough(self, stretch: list[tuple[Point, int]], times: int) -> bool:
        return len(stretch) >= times * LEAST_POINTS and (
            length_m([point for point, _ in stretch]) >= times * self._least_m or len(stretch) >= times * MOST_POINTS
        )

    def _way(self, start: Point, index: int) -> list[Point]:
        """The points after `start`, up to that goal or a place beside it. None at all if there is no way."""
        airspace, is_last = self._airspace, index == len(self.goals) - 1
        discs = [disc for disc in self._discs if disc.solid or is_last]
        goal = beside(self.goals[index], start, discs, airspace.contains)
        way = shortest_way(airspace, start, goal)
        self.no_route = way is None
        if way is None:
            return []
        bent = round_discs(with_turning_room(airspace, way), discs, airspace.is_clear)
        self._is_bent |= goal != self.goals[index] or len(bent) > len(way)
        return bent[1:] or [goal]
