"""A stabilised gimbal with a pitch and a yaw axis, which follows the vehicle's nose, and its faults."""

import math
from collections import deque
from typing import NamedTuple

from uav_search.events.autopilot import PointGimbal
from uav_search.links.gimbal import optical
from uav_search.links.local_frame import Quaternion, attitude_from_euler

LAG_S = 0.05  # of its servo loops
LOWEST_PITCH_RAD, HIGHEST_PITCH_RAD = math.radians(-135), math.radians(45)
LONGEST_DELAY_S = 10.0
NOBODY = (0, 0)


class Angles(NamedTuple):
    time_s: float
    pitch_rad: float
    yaw_rad: float  # anticlockwise from the nose
    heading_enu_rad: float  # the nose's

    @property
    def orientation(self) -> Quaternion:
        """x, y, z, w of the optical frame in the map."""
        w, x, y, z = attitude_from_euler(0.0, -self.pitch_rad, self.heading_enu_rad + self.yaw_rad)
        return optical((x, y, z, w))


class Gimbal:
    def __init__(self, max_rate_dps: float, heading_enu_rad: float) -> None:
        self.angles = Angles(0.0, 0.0, 0.0, heading_enu_rad)  # it starts level, as PX4 leaves it
        self.steerer = NOBODY  # the MAVLink system and component that have control
        self.stuck = self.silent = False
        self.delay_s = 0.0  # of its commands, and of its reports
        self._rate_radps = math.radians(max_rate_dps)
        self._wanted = PointGimbal(0.0, 0.0)
        self._commands: deque[tuple[float, PointGimbal]] = deque()
        self._past = deque([self.angles])

    @property
    def report(self) -> Angles | None:
        if self.silent:
            return None
        seen_s = self.angles.time_s - self.delay_s + 1e-6
        return next((angles for angles in reversed(self._past) if angles.time_s <= seen_s), None)

    def point(self, request: PointGimbal, sender: tuple[int, int]) -> bool:
        """Whether the sender has control."""
        if sender == self.steerer and math.isfinite(request.pitch_rad + request.yaw_rad):
            self._commands.append((self.angles.time_s, request))
        return sender == self.steerer

    def step(self, dt_s: float, heading_enu_rad: float) -> None:
        time_s, pitch_rad, yaw_rad, _ = self.angles
        while self._commands and self._commands[0][0] + self.delay_s <= time_s:
            self._wanted = self._commands.popleft()[1]
        if not self.stuck:
            share, most_rad = 1 - math.exp(-dt_s / LAG_S), self._rate_radps * dt_s
            to_pitch_rad = min(max(self._wanted.pitch_rad, LOWEST_PITCH_RAD), HIGHEST_PITCH_RAD) - pitch_rad
            to_yaw_rad = math.remainder(self._wanted.yaw_rad - yaw_rad, math.tau)
            pitch_rad += min(max(share * to_pitch_rad, -most_rad), most_rad)
            yaw_rad += min(max(share * to_yaw_rad, -most_rad), most_rad)
        self.angles = Angles(time_s + dt_s, pitch_rad, yaw_rad, heading_enu_rad)
        self._past.append(self.angles)
        if self._past[0].time_s < time_s - LONGEST_DELAY_S:
            self._past.popleft()
