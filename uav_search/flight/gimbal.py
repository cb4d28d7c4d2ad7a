"""Steers a gimbal as the path asks, and says where the camera really points.

What is published comes from the gimbal's reports alone, so it stays true whoever steers and whatever sticks.
"""

import math
from collections import deque

from uav_search.belief.footprint import LOOKING_DOWN, Mount, Quaternion, angle_between_rad, product, turn
from uav_search.events.autopilot import GimbalAttitude, GimbalControl, PointGimbal, TakeGimbal, Vector
from uav_search.events.core import Event, Level, Notice, Now
from uav_search.events.paths import Path
from uav_search.events.vehicle import CameraPose
from uav_search.flight.heading import heading_rad
from uav_search.flight.telemetry import BLIND_AFTER_JUMP_S, NEVER, Telemetry
from uav_search.flight.timing import Every, waited_s
from uav_search.geo.rings import Point
from uav_search.mission.mission import Mission
from uav_search.mission.stares import SETTLE_S, STRAIGHT_DOWN, Aim, aim_of, slew_s

SILENT_S = 1.5
OLDEST_S = 3.0  # of a report that is still used
REPEAT_S, TRACKING_S, TAKING_S = 0.5, 0.19, 2.0  # between commands
THERE_RAD = math.radians(6)  # allows for a gimbal's own idea of the heading
STILL_RADPS = math.radians(15)
LATE_S = 0.5  # beyond the time that a slew should take
GIVEN_UP_S = 1.5
LATE_SLEWS, SLEWS_REMEMBERED = 3, 6
OFF_RAD, OFF_S = math.radians(20), 4.0  # for a camera that is held on a point, or straight down
FIRST_TRIAL_S = 20.0  # after a fault; each failed trial doubles it
TRIAL: tuple[Aim, ...] = ((STRAIGHT_DOWN[0], math.radians(25)), STRAIGHT_DOWN)  # the camera still looks down
OVERHEAD_RAD = math.radians(5)
NOSE_LAG_S = 0.15


class Gimbal:
    def __init__(self, mission: Mission, telemetry: Telemetry) -> None:
        camera = mission.sensor.camera
        assert camera and camera.gimbal
        self._settings, self._mount = camera.gimbal, Mount(camera)
        self._ground = mission.site.ground
        self._telemetry = telemetry
        self.problem = ""  # why the camera is flown as a fixed one
        self.is_dwelling = False  # or about to be, so the nose must not turn
        self._report: GimbalAttitude | None = None
        self._heard = NEVER
        self._report_s = self._jump_s = -math.inf
        self._jumps = 0
        self._places: deque[tuple[float, Vector]] = deque(maxlen=100)  # of the lens, when each report came
        self._still_since_s = math.inf  # it has not turned since then
        self._is_steering = self._takes_back = False
        self._aim, self._aimed_s, self._slew_s = STRAIGHT_DOWN, -math.inf, 0.0
        self._arrived_s: float | None = None
        self._stare = 0
        self._is_scanning = self._is_timed = False  # the aim is a stare; and so was the one before
        self._late: deque[bool] = deque(maxlen=SLEWS_REMEMBERED)
        self._near_s = 0.0  # when it last pointed about where it should
        self._fault, self._trial_s, self._trial_wait_s = "", 0.0, FIRST_TRIAL_S
        self._commands, self._tracking, self._takes = Every(REPEAT_S), Every(TRACKING_S), Every(TAKING_S)

    def take(self, report: GimbalAttitude, now: Now) -> list[Event]:
        telemetry, time_s = self._telemetry, now.mission_s - report.age_s
        if not (abs(math.hypot(*report.orientation) - 1) < 0.01 and 0 <= report.age_s < OLDEST_S):
            return []
        last, step_s = self._report, time_s - self._report_s
        is_still = last and angle_between_rad(last.orientation, report.orientation) <= STILL_RADPS * step_s
        self._still_since_s = min(self._still_since_s, self._report_s) if is_still else math.inf
        self._report, self._report_s, self._heard = report, time_s, now
        if self._jumps != telemetry.jumps:
            self._jumps, self._jump_s = telemetry.jumps, now.mission_s
        if telemetry.doubt(now) or not telemetry.motion or abs(now.mission_s - self._jump_s) < BLIND_AFTER_JUMP_S:
            self._places.clear()
            return []
        self._places.append(
            (now.mission_s, self._mount.place(telemetry.estimate(now)[0], telemetry.motion.orientation)[0])
        )
        lens_m = self._lens_m(time_s)
        if report.failed or lens_m is None or -OLDEST_S < step_s <= 0:
            return []
        return [CameraPose(time_s, lens_m, report.orientation)]

    def take_back(self) -> bool:
        """On the operator's word. False if nobody else has it."""
        self._takes_back = self._report is not None and self._report.control is GimbalControl.OTHER
        return self._takes_back

    def restart(self) -> None:
        """The vehicle has become ours, and with it the gimbal unless someone else is steering that."""
        self._is_steering = self._takes_back = False

    def step(self, now: Now, path: Path | None, is_homeward: bool) -> list[Event]:
        """With no path to say otherwise, it looks straight down."""
        report, time_s, self.is_dwelling = self._report, now.mission_s, False
        control = report.control if report else GimbalControl.NOBODY
        self._takes_back &= control is GimbalControl.OTHER
        if control is GimbalControl.OTHER and not self._takes_back:
            self._is_steering = False
            return self._say(now, "someone else is steering it, until you send resume")
        events: list[Event] = [TakeGimbal()] if control is not GimbalControl.OURS and self._takes.due(time_s) else []
        is_heard = waited_s(self._heard, now) <= SILENT_S
        if report and is_heard and not report.failed and self._is_steering:
            self._steer(now, path, path.watch_m if path and not is_homeward else None)
            events += self._say(now, self._fault)
        else:
            self._is_steering, self._near_s, self._aim = True, time_s, STRAIGHT_DOWN
            self._is_scanning = False
            self._late.clear()
            if not is_heard or (report and report.failed):
                problem = "it reports a fault" if is_heard else "it does not say where it points"
                events += self._say(now, f"{problem}, so no ground counts as searched")
        return [*events, PointGimbal(*self._aim)] if self._commands.due(time_s) else events

    def _lens_m(self, time_s: float) -> Vector | None:
        """Where the lens was then, if that is known."""
        later_s, later_m = self._places[-1]
        for earlier_s, earlier_m in reversed(self._places):
            if earlier_s <= time_s:
                share = (time_s - earlier_s) / (later_s - earlier_s or 1.0)
                east_m, north_m, up_m = (a + share * (b - a) for a, b in zip(earlier_m, later_m, strict=True))
                return (east_m, north_m, up_m) if later_s - earlier_s <= SILENT_S else None
            later_s, later_m = earlier_s, earlier_m
        return None

    def _steer(self, now: Now, path: Path | None, watch_m: Point | None) -> None:
        if self._fault:
            self._try_again(now.mission_s)
        elif path and path.stares_rad and not watch_m:
            self._scan(now.mission_s, [aim_of(stare) for stare in path.stares_rad], path.dwell_s)
        elif self._tracking.due(now.mission_s):
            self._hold(now.mission_s, self._towards(watch_m, now) if watch_m else STRAIGHT_DOWN)

    def _scan(self, time_s: float, aims: list[Aim], dwell_s: float) -> None:
        waited = time_s - self._aimed_s
        self._near_s = time_s
        if self._arrived_s is None and self._still_since_s < time_s and self._error_rad() < THERE_RAD:
            self._arrived_s = max(self._still_since_s, self._aimed_s)
        if self._arrived_s is None and 0 <= waited <= self._slew_s + GIVEN_UP_S and self._is_scanning:
            self.is_dwelling = waited > self._slew_s - SETTLE_S - NOSE_LAG_S and len(aims) > 1
            return
        if self._arrived_s is not None and 0 <= time_s - self._arrived_s < dwell_s - 1e-6 and self._is_scanning:
            self.is_dwelling = len(aims) > 1
            return
        if self._is_scanning and self._is_timed:
            self._late.append(self._arrived_s is None or self._arrived_s - self._aimed_s > self._slew_s + LATE_S)
        if sum(self._late) >= LATE_SLEWS:
            is_stuck = self._still_since_s < self._aimed_s
            self._fail(time_s, "it is stuck" if is_stuck else "it lags behind its commands")
        else:
            self._stare = (self._stare + 1) % len(aims)
            is_timed = self._is_scanning  # the first slew starts from wherever it was left
            self._point(aims[self._stare], time_s)
            self._is_scanning, self._is_timed = True, is_timed

    def _hold(self, time_s: float, aim: Aim) -> None:
        self._point(aim, time_s)
        if self._error_rad() < OFF_RAD:
            self._near_s = time_s
        elif time_s - self._near_s > OFF_S + 180 / self._settings.max_rate_dps:
            self._fail(time_s, "it does not point where it is told")

    def _fail(self, time_s: float, fault: str) -> None:
        if self._fault:
            self._trial_wait_s *= 2
        self._fault, self._trial_s = self._fault or fault, time_s + self._trial_wait_s
        self._late.clear()
        self._point(STRAIGHT_DOWN, time_s)

    def _try_again(self, time_s: float) -> None:
        if time_s < self._trial_s:
            return
        self._scan(time_s, list(TRIAL), 0.0)
        if len(self._late) == SLEWS_REMEMBERED and not any(self._late):
            self._fault, self._trial_wait_s = "", FIRST_TRIAL_S

    def _point(self, aim: Aim, time_s: float) -> None:
        if aim != self._aim:
            self._commands.hasten()
        self._slew_s = slew_s(self._settings, self._aim, aim)
        self._aim, self._aimed_s, self._arrived_s = aim, time_s, None
        self._is_scanning = False

    def _towards(self, point: Point, now: Now) -> Aim:
        (east_m, north_m, up_m), (east_mps, north_mps, _) = self._telemetry.estimate(now)
        # A command stands until the next, and takes a moment to act.
        east_m, north_m = point[0] - east_m - east_mps * TRACKING_S, point[1] - north_m - north_mps * TRACKING_S
        off_rad = math.atan2(math.hypot(east_m, north_m), max(up_m - self._ground.up_m(*point), 0.0))
        if off_rad < OVERHEAD_RAD:
            return STRAIGHT_DOWN[0], self._aim[1]
        return off_rad - math.pi / 2, math.remainder(math.atan2(north_m, east_m) - self._heading_rad, math.tau)

    @property
    def _heading_rad(self) -> float:
        motion = self._telemetry.motion
        return heading_rad(motion.orientation) if motion else 0.0

    def _error_rad(self) -> float:
        assert self._report
        return angle_between_rad(self._report.orientation, _orientation(self._aim, self._heading_rad))

    def _say(self, now: Now, problem: str) -> list[Event]:
        if problem == self.problem:
            return []
        self.problem = problem
        if problem:
            return [Notice(now.mission_s, Level.WARN, f"gimbal: {problem}. Searching on as with a fixed camera")]
        return [Notice(now.mission_s, Level.OK, "gimbal: steering it again")]


def _orientation(aim: Aim, nose_rad: float) -> Quaternion:
    return product(product(turn(2, nose_rad + aim[1]), turn(1, -aim[0] - math.pi / 2)), LOOKING_DOWN)
