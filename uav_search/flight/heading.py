"""Turns the nose with the track, so that the image's wide side lies across it."""

import math

from uav_search.geo.rings import Point
from uav_search.mission.sensor import CameraSettings
from uav_search.mission.travel import nose_offset_rad

YAW_RATE_RADPS = math.radians(60)  # PX4's default MPC_YAWRAUTO_MAX
LEAD_S = 0.3  # about how far the airframe's heading lags its setpoint
MOVING_MPS = 1.0  # any slower, and the heading is kept
ASKEW_RAD = math.radians(60)  # any farther from the track, and it turns even while it is held


def heading_rad(orientation: tuple[float, float, float, float]) -> float:
    x, y, z, w = orientation
    return math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))


class Heading:
    def __init__(self, camera: CameraSettings | None) -> None:
        self.yaw_enu_rad = 0.0
        self.is_held = False  # while a gimbal dwells: turning would blur its frames
        self._offset_rad = nose_offset_rad(camera)

    def anchor(self, orientation: tuple[float, float, float, float]) -> None:
        """Start from where the nose points."""
        self.yaw_enu_rad = heading_rad(orientation)

    def step(self, step_s: float, velocity_mps: Point, acceleration_mps2: Point) -> float:
        (east_mps, north_mps), (east_mps2, north_mps2) = velocity_mps, acceleration_mps2
        lead = east_mps + east_mps2 * LEAD_S, north_mps + north_mps2 * LEAD_S
        if math.hypot(*lead) > MOVING_MPS:
            turn_rad = math.remainder(math.atan2(lead[1], lead[0]) + self._offset_rad - self.yaw_enu_rad, math.tau)
            most_rad = 0.0 if self.is_held and abs(turn_rad) < ASKEW_RAD else YAW_RATE_RADPS * step_s
            self.yaw_enu_rad = math.remainder(self.yaw_enu_rad + min(max(turn_rad, -most_rad), most_rad), math.tau)
        return self.yaw_enu_rad
