"""What the autopilot last said, how far that can be trusted, and the part that the other nodes get."""

import math

from msgspec.structs import replace

from uav_search.events.autopilot import (
    Charge,
    FenceResult,
    GimbalAttitude,
    Identity,
    LinkProblems,
    Motion,
    Parameter,
    Report,
    Status,
    Text,
    Vector,
    Wind,
)
from uav_search.events.core import Event, Level, Notice, Now
from uav_search.events.vehicle import Battery, Fix, Pose
from uav_search.flight.timing import Every, waited_s
from uav_search.mission.mission import Mission

MOTION_STALE_S = 0.5
MOTION_SILENT_S = 1.0  # on the wall clock alone, in case a simulation's clock has stopped with its autopilot
STATUS_STALE_S = 3.5
LONGEST_STEP_S = 0.5
# Perception does not bridge a gap this long, so it drops the looks taken across a jump.
BLIND_AFTER_JUMP_S = 1.0
# Further than this from where its velocity was taking it, an estimate has jumped even if no counter says so.
JUMP_M = 2.0
HARDEST_MPS2 = 10.0
# Just under two and four ticks, so that jitter does not stretch them by one.
CAMERA_POSE_PERIOD_S, POSE_PERIOD_S = 0.09, 0.19
SUDDEN_DROP, SUDDEN_S = 0.1, 10.0  # of a full charge
NOTED_JUMP_M, RESET_NOTICE_S = 0.8, 5.0  # PX4 resets its heading alone after every take-off
NEVER = Now(-math.inf, -math.inf)


class Telemetry:
    def __init__(self, mission: Mission) -> None:
        self._frame = mission.site.frame
        self._ground = mission.site.ground
        self.status: Status | None = None
        self.motion: Motion | None = None  # the last valid one, less the offset
        # How much too high the autopilot's altitude reads. It is measured while the vehicle stands disarmed, taken off
        # every position, and put back on every setpoint.
        self.height_offset_m = 0.0
        self.gimbal: GimbalAttitude | None = None
        self.charge: Charge | None = None
        self.wind: Wind | None = None
        self.identity: Identity | None = None
        self.fence: FenceResult | None = None
        self.parameters: dict[str, float] = {}
        self.link_problems: tuple[str, ...] = ()
        self.warning = ""  # the autopilot's latest
        self.valid = False
        self.autopilot_s = 0.0
        self.jumps = 0  # of the estimate, including its return after a time without one
        self.reboots = 0
        self.status_heard = self.motion_heard = self.charge_heard = self.gimbal_heard = NEVER
        self._clock_s = 0.0
        self._has_flown = False
        self._jump_s = -math.inf
        self._poses = Every(CAMERA_POSE_PERIOD_S if mission.sensor.camera else POSE_PERIOD_S)
        self._fixes, self._reset_notices = Every(1.0), Every(RESET_NOTICE_S)

    def take(self, report: Report, now: Now) -> list[Event]:
        match report:
            case Motion():
                return self._take_motion(report, now)
            case Status():
                self.status, self.status_heard = report, now
            case Charge() if 0.0 <= report.remaining <= 1.0:
                return self._take_charge(report, now)
            case GimbalAttitude():
                self.gimbal, self.gimbal_heard = report, now
            case Wind() if math.isfinite(report.east_mps + report.north_mps):
                self.wind = report
            case Identity():
                self.identity = report
            case Parameter() if math.isfinite(report.value):
                self.parameters[report.name] = report.value
            case LinkProblems():
                self.link_problems = report.problems
            case FenceResult():
                self.fence = report
            case Text() if report.warning and report.text != self.warning:
                self.warning = report.text
                # Before its first position, an autopilot that is not ready is only starting up.
                return [Notice(now.mission_s, Level.WARN if self.motion else Level.OK, f"autopilot: {report.text}")]
        return []

    def doubt(self, now: Now) -> str:
        """Why the vehicle cannot be guided on what is known, if it cannot."""
        heard = self.motion_heard
        if waited_s(heard, now) > MOTION_STALE_S or now.monotonic_s - heard.monotonic_s > MOTION_SILENT_S:
            return "no position from the autopilot"
        if not self.valid:
            return "the position estimate is not valid"
        return "" if self.has_heartbeat(now) else "no heartbeat from the autopilot"

    def has_heartbeat(self, now: Now) -> bool:
        return waited_s(self.status_heard, now) <= STATUS_STALE_S

    def link_age_s(self, now: Now) -> float | None:
        heard_s = max(self.status_heard.monotonic_s, self.motion_heard.monotonic_s)
        return now.monotonic_s - heard_s if heard_s > -math.inf else None

    def estimate(self, now: Now) -> tuple[Vector, Vector]:
        """Position, brought up to the present, and velocity."""
        assert self.motion, "nothing is flown before the first position"
        (east_m, north_m, up_m), velocity = self.motion.position_m, self.motion.velocity_mps
        age_s = min(max(now.mission_s - self.motion_heard.mission_s, 0.0), LONGEST_STEP_S) if self.valid else 0.0
        return (east_m + velocity[0] * age_s, north_m + velocity[1] * age_s, up_m + velocity[2] * age_s), velocity

    def step_s(self, now: Now) -> float:
        """Autopilot time since the last call. Between reports the mission clock stands in for it."""
        clock_s = self.autopilot_s + now.mission_s - self.motion_heard.mission_s
        step_s = clock_s - self._clock_s
        if -1.0 < step_s <= 0.0:
            return 0.0  # the stand-in ran ahead; wait for the autopilot
        self._clock_s = clock_s
        return min(max(step_s, 0.0), LONGEST_STEP_S)

    def _take_charge(self, charge: Charge, now: Now) -> list[Event]:
        events: list[Event] = [Battery(now.mission_s, charge.remaining, charge.voltage_v)]
        before = self.charge.remaining if self.charge and waited_s(self.charge_heard, now) < SUDDEN_S else 0.0
        if before - charge.remaining > SUDDEN_DROP:
            text = f"the battery fell from {before:.0%} to {charge.remaining:.0%} at once"
            events.append(Notice(now.mission_s, Level.WARN, text))
        self.charge, self.charge_heard = charge, now
        return events

    def _take_motion(self, motion: Motion, now: Now) -> list[Event]:
        time_s, status = now.mission_s, self.status
        events: list[Event] = []
        if motion.autopilot_s < self.autopilot_s - 1.0:
            self.reboots += 1
            events.append(Notice(time_s, Level.ERROR, "the autopilot rebooted"))
        valid = motion.valid and math.isfinite(sum(motion.position_m + motion.velocity_mps + motion.orientation))
        east_m, north_m, up_m = motion.position_m
        if valid and status and status.landed and not status.armed and not self._has_flown:
            self.height_offset_m = up_m - self._ground.up_m(east_m, north_m)
        self._has_flown |= bool(status and status.armed and status.landed is False)
        if self.height_offset_m:
            motion = replace(motion, position_m=(east_m, north_m, up_m - self.height_offset_m))
        if valid and self.motion and (not self.valid or _jumped(self.motion, motion)):
            self.jumps += 1
            self._jump_s = time_s
            moved = self.valid and _jump_m(self.motion, motion) > NOTED_JUMP_M
            if moved and status and status.armed and self._reset_notices.due(time_s):
                events.append(Notice(time_s, Level.WARN, "the position estimate was reset"))
        self.valid, self.autopilot_s, self.motion_heard = valid, motion.autopilot_s, now
        if not valid:
            return events
        self.motion = motion
        if abs(time_s - self._jump_s) < BLIND_AFTER_JUMP_S or not self._poses.due(time_s):
            return events
        events.append(Pose(time_s, motion.position_m, motion.velocity_mps, motion.orientation))
        if self._fixes.due(time_s):
            east_m, north_m, up_m = motion.position_m
            events.append(Fix(time_s, *self._frame.to_wgs84(east_m, north_m), self._frame.altitude_amsl_m + up_m))
        return events


def _jumped(before: Motion, after: Motion) -> bool:
    return after.resets != before.resets or _jump_m(before, after) > JUMP_M


def _jump_m(before: Motion, after: Motion) -> float:
    """How much of the change no flight could explain."""
    step_s = after.autopilot_s - before.autopilot_s
    (east_m, north_m, up_m), (east_mps, north_mps, up_mps) = before.position_m, before.velocity_mps
    expected_m = east_m + east_mps * step_s, north_m + north_mps * step_s, up_m + up_mps * step_s
    return math.dist(expected_m, after.position_m) - HARDEST_MPS2 * step_s**2 / 2
