"""MAVLink's gimbal protocol v2, whose commands and attitude PX4 carries unchanged over DDS too."""

import math
from collections import deque

from uav_search.events.autopilot import GimbalAttitude, GimbalControl, Motion, PointGimbal, TakeGimbal
from uav_search.links.local_frame import LocalFrame, Quaternion, euler_from_attitude, yawed
from uav_search.links.px4 import COMPANION_COMPONENT

POINT_COMMAND, CONFIGURE_COMMAND = 1000, 1001
ROLL_LOCK, PITCH_LOCK, YAW_LOCK, YAW_IN_VEHICLE_FRAME, YAW_IN_EARTH_FRAME = 4, 8, 16, 32, 64
UNCHANGED = -1.0
ACCEPTED, DENIED = 0, 2
CLOCK_DRIFT = 1e-3  # the most that the gimbal's clock loses on the autopilot's
RESTART_S = 10.0
HEADINGS_KEPT = 100


def gimbal_command(request: TakeGimbal | PointGimbal, system_id: int) -> tuple[float, ...]:
    """The command's number and its parameters."""
    if isinstance(request, TakeGimbal):
        return CONFIGURE_COMMAND, float(system_id), float(COMPANION_COMPONENT), UNCHANGED, UNCHANGED
    angles_deg = math.degrees(request.pitch_rad), -math.degrees(math.remainder(request.yaw_rad, math.tau))
    return POINT_COMMAND, *angles_deg, math.nan, math.nan, float(ROLL_LOCK | PITCH_LOCK | YAW_IN_VEHICLE_FRAME)


def optical(forward_left_up: Quaternion) -> Quaternion:
    """The frame of a camera that looks along this one's x axis. Both are x, y, z, w."""
    x, y, z, w = forward_left_up
    return (x - y - z - w) / 2, (x + y - z + w) / 2, (x + y + z - w) / 2, (x - y + z + w) / 2


class GimbalReader:
    def __init__(self) -> None:
        self.control = GimbalControl.NOBODY
        self._motions: deque[Motion] = deque(maxlen=HEADINGS_KEPT)
        self._stamp_s = -math.inf
        self._quickest_s = math.inf  # the least that the autopilot's clock has been ahead of a report's stamp
        self._report: tuple[float, Quaternion, int, bool] | None = None

    def note_motion(self, motion: Motion) -> None:
        self._motions.append(motion)

    def note_answer(self, command: int, result: int) -> None:
        """PX4 denies a command from anyone who is not in control."""
        if command in (POINT_COMMAND, CONFIGURE_COMMAND) and result in (ACCEPTED, DENIED):
            self.control = GimbalControl.OURS if result == ACCEPTED else GimbalControl.OTHER

    def note_attitude(self, stamp_s: float, attitude_wxyz: Quaternion, flags: int, failed: bool) -> None:
        """`stamp_s` may be on the gimbal's own clock."""
        if abs(math.hypot(*attitude_wxyz) - 1) < 0.01:
            self._report = stamp_s, attitude_wxyz, flags, failed

    def take(self, frame: LocalFrame | None) -> GimbalAttitude | None:
        """The newest report, once, and only when the vehicle's heading is known."""
        if self._report is None or frame is None or not self._motions:
            return None
        (stamp_s, attitude, flags, failed), self._report = self._report, None
        now_s = self._motions[-1].autopilot_s
        # A gimbal with no clock, or one that has started again, says nothing of the delay.
        running = stamp_s > max(self._stamp_s - RESTART_S, 0.0)
        drift_s = CLOCK_DRIFT * abs(stamp_s - self._stamp_s) if running else math.inf
        self._stamp_s, self._quickest_s = stamp_s, min(self._quickest_s + drift_s, now_s - stamp_s)
        age_s = now_s - stamp_s - self._quickest_s
        # Gimbals from before the two frame flags mean the earth's frame by a locked yaw.
        if flags & YAW_IN_VEHICLE_FRAME or not flags & (YAW_IN_EARTH_FRAME | YAW_LOCK):
            then = min(self._motions, key=lambda motion: abs(motion.autopilot_s - now_s + age_s))
            attitude = yawed(attitude, euler_from_attitude(frame.orientation_to_ned(then.orientation))[2])
        return GimbalAttitude(optical(frame.orientation_to_map(attitude)), age_s, self.control, failed)
