"""Decides when to plan, and turns plans and duties into the paths that flight is asked to fly."""

import cmath
import math
from collections import deque

import numpy as np
from msgspec.structs import replace

from uav_search.belief.belief import Belief
from uav_search.events.paths import MAX_CORNERS, Path, PathProgress, PeerPath
from uav_search.mission.mission import Mission
from uav_search.planning.paths.attention import Attention, Duty, Lead
from uav_search.planning.paths.gaze import Gaze
from uav_search.planning.paths.itinerary import Itinerary
from uav_search.planning.paths.outlook import Outlook
from uav_search.planning.paths.problem import Problem
from uav_search.planning.paths.raster import Points, as_complex, as_point
from uav_search.planning.paths.scans import Scans
from uav_search.planning.registry import load_path_planner
from uav_search.seeds import derive_seed

QUICK_ATTEMPTS, QUICK_EVERY_S = 12, 2.0  # after the start or a clue; the climb has time for most of them
REPLAN_EVERY_S = 25.0
FIXED_S = 5.0  # of the path ahead, which a new plan keeps: it takes time to make, and turns begin early
UNCOUNTED_S = 5.0  # of the track behind, which the belief may not have heard of
RESEND_AFTER_S = 3.0
HOVER_SLACK_M = 2.0
GIMBAL_CHANGE_S = 5.0
ADRIFT_MPS = 0.1
MOVING_MPS = 0.4
_NONE = np.zeros(0, complex)


class Navigator:
    def __init__(self, mission: Mission, vehicle: str) -> None:
        self._mission, self._vehicle = mission, vehicle
        seed, place = derive_seed(mission.seed, "planner", vehicle), mission.index(vehicle)
        self._planner = load_path_planner(mission.planner.name)(seed, place, len(mission.names))
        self._outlook = Outlook(mission, vehicle)
        self._scans = {name: Scans(mission, name) for name in mission.names}
        self._gaze = Gaze(mission, self._scans[vehicle])
        self._steered = bool(self._scans[vehicle].gimbal)
        self.attention = Attention(vehicle, self._scans[vehicle].strip(steered=False).width_m)
        self.decisions = 0
        self._unheard = set(mission.names) - {vehicle}
        self._track: deque[tuple[float, complex]] = deque()
        self._problem: Problem | None = None
        self._itinerary: Itinerary | None = None
        self._left_off_at = 0  # the itinerary's next corner
        self._sent: Path | None = None
        self._serving: tuple[Duty, str] = Duty.SEARCH, ""  # what the last path was for
        self._attempt = 0
        self._gimbal_as_planned_s = 0.0
        self._planned_s, self._wait_s = -math.inf, 0.0

    def hear(self, peer: PeerPath) -> None:
        self._unheard.discard(peer.vehicle)
        if peer.corners_m:
            self.attention.peers[peer.vehicle] = as_complex(peer.corners_m)
        else:
            self.attention.peers.pop(peer.vehicle, None)

    def think_again(self) -> None:
        self._attempt, self._wait_s = 0, 0.0

    def steer(self, belief: Belief, progress: PathProgress) -> list[Path]:
        """A new path, the last one with another use of the sensor, or nothing."""
        time_s, position, last = progress.time_s, complex(*progress.position_m), self._sent
        self._track.append((time_s, position))
        while not 0 <= time_s - self._track[0][0] <= UNCOUNTED_S:
            self._track.popleft()
        if last and progress.number != last.number:
            if 0 <= time_s - last.time_s < RESEND_AFTER_S:
                return []
            self._sent, self._itinerary = None, None if progress.refused else self._itinerary
        elif last and self._serving[0] in (Duty.SEARCH, Duty.CHECK):
            self._left_off_at = progress.next_corner
        self._note_gimbal(progress)
        self._problem = self._problem or self._look_out(belief, progress)

        attention = self.attention
        checking = self._serving[0] is attention.duty is Duty.CHECK
        if checking and self._itinerary and self._left_off_at >= np.searchsorted(self._itinerary.leads_to, 1):
            attention.looked(time_s)
            self._serving = Duty.SEARCH, ""
        attention.choose(time_s, position, self._adrift())
        lead = attention.lead
        place = lead.place_at(time_s, self._drift_at(lead.place)) if lead else None
        is_new = attention.duty is Duty.CHECK and self._serving[0] is not Duty.CHECK
        if is_new and place is not None and progress.gimbal and self._gaze.glance(place, progress):
            attention.looked(time_s)
            place = None
        if attention.duty in (Duty.STAY, Duty.FOLLOW):
            self._hover(progress)
        else:
            self._search(belief, progress)
        assert self._sent
        self._sent = self._gaze.point(self._sent, self._problem, progress, place)
        return [] if self._sent is last else [replace(self._sent, time_s=time_s)]

    def _note_gimbal(self, progress: PathProgress) -> None:
        """The lanes are spaced anew when the gimbal is lost or comes back, but not for a moment's trouble."""
        if progress.gimbal == self._steered or math.hypot(*progress.velocity_mps) < MOVING_MPS or self._sent is None:
            self._gimbal_as_planned_s = progress.time_s
        elif abs(progress.time_s - self._gimbal_as_planned_s) > GIMBAL_CHANGE_S:
            self._steered = progress.gimbal
            self.think_again()

    def _search(self, belief: Belief, progress: PathProgress) -> None:
        time_s, lead = progress.time_s, self.attention.lead
        serving = self.attention.duty, lead.id if lead else ""
        diverted = serving != self._serving or self._sent is None
        points, corners = self._itinerary.ahead(self._left_off_at, time_s) if self._itinerary else (_NONE, _NONE)
        waited_s = abs(time_s - self._planned_s)
        running_out = len(points) < (3 if self._planner.adapts else 2) and waited_s >= QUICK_EVERY_S
        if not (diverted or running_out or (waited_s >= self._wait_s and not lead)):
            return

        problem = self._problem = self._look_out(belief, progress)
        fixed = 0 if diverted else _committed(points, progress)
        kept = corners[:fixed]
        if lead:
            points, kept, fixed = np.r_[self._beyond(lead, problem, time_s), points], _NONE, 1
        path = np.r_[problem.start, points]
        if self._planner.adapts:
            path = problem.in_steps(path, whole=fixed)
        planned = self._planner.plan(problem, path, fixed + 1, self._attempt)
        self._attempt += 1
        self.decisions += 1
        quick = self._attempt < QUICK_ATTEMPTS
        # Peers that replanned at the same moment would each give way to the other.
        self._wait_s = (QUICK_EVERY_S if quick else REPLAN_EVERY_S) * self._planner.rng.uniform(0.5, 1.5)
        self._planned_s, self._serving = time_s, serving
        if planned is path and not diverted and problem.drift_mps is None:
            return
        if len(planned) == 1:  # no step fits the battery, so wait for the end above the launch point
            planned = np.r_[planned, problem.costs.region.home]
        self._itinerary, self._left_off_at = Itinerary.of(problem, planned[1:], time_s, kept), 0
        self._send(time_s, self._itinerary.corners, corner_cut_m=self._planner.corner_cut_m)

    def _beyond(self, lead: Lead, problem: Problem, time_s: float) -> complex:
        """The corner for a better look. Turns cut their corners, so it lies a braking distance past the find."""
        flight, place = self._mission.flight, lead.place_at(time_s, self._drift_at(lead.place))
        braking_m = flight.speed_mps**2 / (2 * flight.acceleration_mps2)
        return place + cmath.rect(1, cmath.phase(place - problem.start)) * (braking_m - problem.strip.aim_m)

    def _hover(self, progress: PathProgress) -> None:
        lead, duty, sent = self.attention.lead, self.attention.duty, self._sent
        assert lead
        same = sent is not None and self._serving == (duty, lead.id)
        if sent and same and progress.next_corner < len(sent.corners_m) - 1:
            return
        # A camera that is tilted and fixed sees the find from a distance.
        stand_off_m = 0.0 if progress.gimbal else abs(self._scans[self._vehicle].strip(steered=False).aim_m)
        position = complex(*progress.position_m)
        corners = self.attention.hover(progress.time_s, position, self._drift_at(lead.place), stand_off_m)
        corners = [self._outlook.region.inside(corner) for corner in corners]
        self._serving, self._attempt = (duty, lead.id), min(self._attempt, 1)
        if sent and same and abs(corners[0] - complex(*sent.corners_m[-1])) < HOVER_SLACK_M:
            return
        self._send(progress.time_s, np.array(corners), stay=True)

    def _look_out(self, belief: Belief, progress: PathProgress) -> Problem:
        canopy = self._gaze.canopy(self._problem)
        strip, adapts = self._scans[self._vehicle].strip(self._steered, canopy), self._planner.adapts
        others = [(np.array([place for _, place in self._track]), strip)]
        others += [(path, self._scans[name].strip(True, canopy)) for name, path in self.attention.peers.items()]
        if not adapts:
            return self._outlook.problem(belief, progress, strip, one_drift=True)
        return self._outlook.problem(belief, progress, strip, others, sorted(self._unheard))

    def _send(self, time_s: float, corners: Points, corner_cut_m: float | None = None, stay: bool = False) -> None:
        # Numbered by the clock, so that a restarted planner does not take an old path for its own.
        number = max(round(time_s * 10), self._sent.number + 1 if self._sent else 0)
        self._sent = Path(time_s, number, tuple(map(as_point, corners[:MAX_CORNERS])), corner_cut_m, stay)

    def _drift_at(self, place: complex) -> complex:
        drift = self._problem.drift_mps if self._problem and self._adrift() else None
        return 0j if drift is None else complex(drift.at(np.array([place]))[0])

    def _adrift(self) -> bool:
        return self._problem is not None and self._problem.mean_drift_mps > ADRIFT_MPS


def _committed(points: Points, progress: PathProgress) -> int:
    """How many of the points ahead a new plan must keep. At rest, as in the climb, it is free."""
    if (speed_mps := math.hypot(*progress.velocity_mps)) < MOVING_MPS:
        return 0
    along_m = np.abs(np.diff(points, prepend=complex(*progress.position_m))).cumsum()
    return min(int(np.searchsorted(along_m, FIXED_S * speed_mps)) + 1, len(points))
