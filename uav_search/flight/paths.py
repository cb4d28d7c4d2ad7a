"""The handshake with a path planner: which paths are flown, and what it hears of their progress."""

import math
from collections import deque

from uav_search.events.core import Event, Level, Notice, Now
from uav_search.events.paths import MAX_CORNERS, Path
from uav_search.flight.guidance import Guidance
from uav_search.flight.timing import Every, waited_s
from uav_search.geo.rings import Point
from uav_search.mission.mission import Mission

REPORT_S = 1.0
PASSED_LATELY_S = 10.0  # a plan that was begun before a corner was passed may arrive this much later
STEEPEST_STARE_RAD = math.radians(80)
MAX_STARES = 32


class Paths:
    def __init__(self, mission: Mission, name: str, guidance: Guidance) -> None:
        self._site = mission.site
        self._airspace = mission.site.airspace(name)
        self._guidance = guidance
        self.path: Path | None = None  # the one in hand
        self.next_corner = 0
        self.refused = False
        self._passed: deque[tuple[float, Point]] = deque(maxlen=MAX_CORNERS)  # when, and which corner
        self._waiting_since: Now | None = None
        self._is_news = False
        self._reports, self._complaints = Every(REPORT_S), Every(5.0)

    def forget(self) -> None:
        self.path, self.next_corner, self._waiting_since = None, 0, None

    def resume(self) -> None:
        """Guidance has started afresh: carry on from the next corner."""
        self._waiting_since = None
        if self.path:
            self._follow(self.path, self.next_corner)

    def unanswered_s(self, now: Now) -> float:
        """For how long the vehicle has had nothing to fly."""
        return waited_s(self._waiting_since, now) if self._waiting_since else 0.0

    def restart_wait(self) -> None:
        self._waiting_since = None

    def offer(self, path: Path, now: Now) -> list[Event]:
        last = self.path
        is_repeat = last is not None and (last.number, last.corners_m) == (path.number, path.corners_m)
        problem = _camera_problem(path) or ("" if is_repeat else self._problem(path))
        self.refused = bool(problem)
        if problem:
            # Not reported at once: a planner that answers a refusal with the same path must not start a loop.
            notice = Notice(now.mission_s, Level.WARN, f"refused path {path.number}: {problem}")
            return [notice] if self._complaints.due(now.mission_s) else []
        self.path = path
        if not is_repeat:
            self._follow(path, self._already_passed(path, now))
            self._waiting_since, self._is_news = None, True
        return []

    def step(self, now: Now, searching: bool) -> bool:
        """Whether a report of progress is due."""
        if path := self.path:
            passed = min(self._guidance.course.passed, len(path.corners_m))
            if passed > self.next_corner:
                self._passed.extend((now.mission_s, corner) for corner in path.corners_m[self.next_corner : passed])
                self.next_corner, self._is_news = passed, True
            if searching and self.next_corner == len(path.corners_m) and not path.stay:
                self._waiting_since = self._waiting_since or now
        is_news, self._is_news = self._is_news, False
        return self._reports.due(now.mission_s) or is_news

    def _follow(self, path: Path, passed: int) -> None:
        self.next_corner = passed
        if path.corners_m:
            # A corner may lie under another vehicle's launch column.
            goals = [self._airspace.nearest_inside(corner) for corner in path.corners_m]
            self._guidance.follow(goals, passed, path.corner_cut_m)

    def _already_passed(self, path: Path, now: Now) -> int:
        """How many of its leading corners. The last is always flown to."""
        lately = {corner for time_s, corner in self._passed if abs(now.mission_s - time_s) <= PASSED_LATELY_S}
        corners = path.corners_m
        return next((index for index, corner in enumerate(corners[:-1]) if corner not in lately), len(corners[:-1]))

    def _problem(self, path: Path) -> str:
        if len(path.corners_m) > MAX_CORNERS:
            return f"it has more than {MAX_CORNERS:,} corners"
        if not (path.corner_cut_m is None or path.corner_cut_m >= 0):
            return "its corner_cut_m is not 0 or more"
        for east_m, north_m in path.corners_m:
            if not math.isfinite(east_m + north_m):
                return "a corner is not finite"
            if self._site.breaches((east_m, north_m)):
                return f"the corner at east {east_m:.6g} m, north {north_m:.6g} m is outside the allowed airspace"
        return ""


def _camera_problem(path: Path) -> str:
    if path.watch_m and not math.isfinite(sum(path.watch_m)):
        return "the point to watch is not finite"
    stares = path.stares_rad
    if len(stares) > MAX_STARES or not all(abs(angle) <= STEEPEST_STARE_RAD for stare in stares for angle in stare):
        return f"it may have {MAX_STARES} stares, each within {math.degrees(STEEPEST_STARE_RAD):.0f} degrees of down"
    return "" if 0 <= path.dwell_s < math.inf else "its dwell_s is not 0 or more"
