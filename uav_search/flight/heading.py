"""Turns the nose with the track, so that the image's wide side lies across it."""

import math

from uav_search.flight.trajectory import Trajectory
from uav_search.geo.rings import Point
from uav_search.mission.sensor import CameraSettings
from uav_search.mission.travel import nose_offset_rad

YAW_RATE_RADPS = math.radians(60)  # PX4's default MPC_YAWRAUTO_MAX
LEAD_S = 0.3  # about how far the airframe's heading lags its setpoint
MOVING_MPS = 1.0  # any slower, and the heading is kept
ON_STATION_M, OVERHEAD_M = 30.0, 5.0
ASKEW_RAD = math.radians(60)  # any farther from the track, and it turns even while it is held


def heading_rad(orientation: tuple[float, float, float, float]) -> float:
    x, y, z, w = orientation
    return math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))


class Heading:
    def __init__(self, camera: CameraSettings | None) -> None:
        self.yaw_enu_rad = 0.0
        self.is_held = False  # while a gimbal dwells: turning would blur its frames
        self._offset_rad = nose_offset_rad(camera)
        self.watch_m: Point | None = None  # a find that the vehicle stays by, which a tilted camera is turned to
        self._camera_rad: float | None = None  # where such a camera looks, from the nose
        if camera and camera.tilt_deg and not camera.gimbal:
            self._camera_rad = math.radians(camera.yaw_deg + 180 * (camera.tilt_deg < 0))

    def anchor(self, orientation: tuple[float, float, float, float]) -> None:
        """Start from where the nose points."""
        self.yaw_enu_rad = heading_rad(orientation)

    def step(self, step_s: float, trajectory: Trajectory) -> float:
        wanted_rad = self._wanted_rad(trajectory)
        if wanted_rad is not None:
            turn_rad = math.remainder(wanted_rad - self.yaw_enu_rad, math.tau)
            most_rad = 0.0 if self.is_held and abs(turn_rad) < ASKEW_RAD else YAW_RATE_RADPS * step_s
            self.yaw_enu_rad = math.remainder(self.yaw_enu_rad + min(max(turn_rad, -most_rad), most_rad), math.tau)
        return self.yaw_enu_rad

    def _wanted_rad(self, trajectory: Trajectory) -> float | None:
        """None keeps the heading."""
        if self.watch_m and math.dist(trajectory.position, trajectory.end) < ON_STATION_M:
            east_m, north_m = self.watch_m[0] - trajectory.position[0], self.watch_m[1] - trajectory.position[1]
            if self._camera_rad is None or math.hypot(east_m, north_m) < OVERHEAD_M:
                return None
            return math.atan2(north_m, east_m) - self._camera_rad
        (east_mps, north_mps), (east_mps2, north_mps2) = trajectory.velocity, trajectory.acceleration
        east_mps, north_mps = east_mps + east_mps2 * LEAD_S, north_mps + north_mps2 * LEAD_S
        is_moving = math.hypot(east_mps, north_mps) > MOVING_MPS
        return math.atan2(north_mps, east_mps) + self._offset_rad if is_moving else None
