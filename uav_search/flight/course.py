"""The goals still to be flown through, and the next stretch of them routed inside the airspace.

Only that stretch is routed and handed to the trajectory, so a path of any length never holds up a setpoint.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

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
        self._stretch: list[tuple[Point, int]] = []  # each point, and the index of the goal that it leads to
        self._points_passed = 0

    @property
    def is_on_last_leg(self) -> bool:
        return self.routed and self._stretch[-1][1] == len(self.goals) - 1 and self._trajectory.on_last_leg

    def set(self, goals: Sequence[Point], passed: int = 0) -> None:
        """The way to the goal being flown to is kept, if that goal still comes next."""
        is_same = self.routed and passed < len(goals) and self.goals[self.passed :][:1] == [goals[passed]]
        ahead = self._stretch[self._points_passed :] if is_same else []
        self._stretch = [(point, passed) for point, goal in ahead if goal == self.passed]
        self.goals, self.passed, self.routed, self._points_passed = list(goals), passed, False, 0

    def interrupt(self) -> None:
        """The trajectory is to stop or to go elsewhere, so the way has to be found afresh."""
        self._stretch, self.routed, self._points_passed = [], False, 0

    def append(self) -> None:
        """Route to the only goal from where the trajectory ends."""
        if way := self._way(self._trajectory.end, self.goals[0]):
            self._trajectory.extend(way)
            self._stretch, self.routed, self._points_passed = [(point, 0) for point in way], True, 0

    def join(self) -> bool:
        """Turn for the goals from where the trajectory is. False if it has to stop first."""
        self.passed = min(self.passed, len(self.goals) - 1)
        stretch = self._stretch[self._points_passed :]
        same_leg = bool(stretch)
        goal = stretch[-1][1] + 1 if stretch else self.passed
        while goal < len(self.goals) and not self._is_enough(stretch, RENEWAL):
            way = self._way(stretch[-1][0] if stretch else self._start(), self.goals[goal])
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

    def _way(self, start: Point, goal: Point) -> list[Point]:
        """The points after `start`, which always end with the goal. None at all if there is no way."""
        way = shortest_way(self._airspace, start, goal)
        self.no_route = way is None
        return (with_turning_room(self._airspace, way)[1:] or [goal]) if way else []
