"""A multicopter as a point mass with drag, under PX4's cascade of position and velocity loops. Map frame."""

import math
from collections.abc import Callable, Mapping

from uav_search.events.autopilot import Setpoint, Vector

GRAVITY_MPS2 = 9.81
DRAG_PER_S = 0.3  # 14 degrees of tilt at 8 m/s
MAX_LEAN_MPS2 = GRAVITY_MPS2  # MPC_TILTMAX_AIR is 45 degrees
LEAN_LAG_S = 0.12
YAW_RATE_RADPS = math.pi / 2

# MPC_XY_P, MPC_XY_VEL_P_ACC, MPC_XY_VEL_I_ACC, MPC_Z_P and MPC_Z_VEL_P_ACC.
POSITION_GAIN, VELOCITY_GAIN, INTEGRAL_GAIN, HEIGHT_GAIN, CLIMB_GAIN = 0.95, 1.8, 0.4, 1.0, 4.0


class Airframe:
    def __init__(
        self,
        east_m: float,
        north_m: float,
        ground_up_m: Callable[[float, float], float],
        wind_mps: tuple[float, float],
        parameters: Mapping[str, float],
    ) -> None:
        self._ground_up_m = ground_up_m
        self._parameters = parameters
        self.wind_mps = wind_mps
        self.position_m: Vector = (east_m, north_m, ground_up_m(east_m, north_m))
        self.velocity_mps: Vector = (0.0, 0.0, 0.0)
        self.height_m = 0.0  # above the ground beneath
        self.yaw_enu_rad = math.pi / 2
        self.impact_mps = 0.0  # the hardest contact with the ground so far
        self._lean = (0.0, 0.0)  # the thrust's horizontal part, as an acceleration
        self._integral = (0.0, 0.0)

    @property
    def load(self) -> float:
        """Thrust as a multiple of the weight."""
        return math.hypot(*self._lean, GRAVITY_MPS2) / GRAVITY_MPS2

    @property
    def orientation(self) -> tuple[float, float, float, float]:
        """x, y, z, w: the yaw, then the shortest turn from upright to the thrust's direction."""
        east, north = self._lean
        w = math.hypot(east, north, GRAVITY_MPS2) + GRAVITY_MPS2
        scale = 1 / math.hypot(east, north, w)
        x, y, w = -north * scale, east * scale, w * scale
        sin, cos = math.sin(self.yaw_enu_rad / 2), math.cos(self.yaw_enu_rad / 2)
        return x * cos + y * sin, y * cos - x * sin, w * sin, w * cos

    def follow(self, target: Setpoint, estimate_m: Vector, dt_s: float) -> None:
        """Fly towards the target from where the autopilot believes it is."""
        parameters = self._parameters
        (to_east, to_north, to_up), (fed_east, fed_north, fed_up) = target.position_m, target.velocity_mps
        east_mps = fed_east + POSITION_GAIN * (to_east - estimate_m[0])
        north_mps = fed_north + POSITION_GAIN * (to_north - estimate_m[1])
        excess = math.hypot(east_mps, north_mps) / parameters["MPC_XY_VEL_MAX"]
        if excess > 1:
            east_mps, north_mps = east_mps / excess, north_mps / excess
        up_mps = fed_up + HEIGHT_GAIN * (to_up - estimate_m[2])
        up_mps = max(-parameters["MPC_Z_VEL_MAX_DN"], min(parameters["MPC_Z_VEL_MAX_UP"], up_mps))

        slow_east, slow_north = east_mps - self.velocity_mps[0], north_mps - self.velocity_mps[1]
        sum_east, sum_north = self._integral
        lean_east = target.acceleration_mps2[0] + VELOCITY_GAIN * slow_east + sum_east
        lean_north = target.acceleration_mps2[1] + VELOCITY_GAIN * slow_north + sum_north
        excess = math.hypot(lean_east, lean_north) / MAX_LEAN_MPS2
        if excess > 1:
            lean_east, lean_north = lean_east / excess, lean_north / excess
        elif self.height_m > 0:
            gain = INTEGRAL_GAIN * dt_s
            self._integral = (sum_east + gain * slow_east, sum_north + gain * slow_north)

        if target.yaw_enu_rad is not None:
            turn, most = math.remainder(target.yaw_enu_rad - self.yaw_enu_rad, math.tau), YAW_RATE_RADPS * dt_s
            self.yaw_enu_rad += max(-most, min(most, turn))
        lift = target.acceleration_mps2[2] + CLIMB_GAIN * (up_mps - self.velocity_mps[2])
        self._move(lean_east, lean_north, lift, dt_s)

    def drift(self, air_mps: Vector, dt_s: float) -> None:
        """With no hold on its position: it leans as it would for that velocity in still air, and goes with the wind."""
        lift_mps2 = CLIMB_GAIN * (air_mps[2] - self.velocity_mps[2])
        self._move(DRAG_PER_S * air_mps[0], DRAG_PER_S * air_mps[1], lift_mps2, dt_s)

    def fall(self, dt_s: float) -> None:
        """With the motors off or idling."""
        self._integral = (0.0, 0.0)
        self._move(0.0, 0.0, -GRAVITY_MPS2 - DRAG_PER_S * self.velocity_mps[2], dt_s)

    def _move(self, lean_east: float, lean_north: float, lift_mps2: float, dt_s: float) -> None:
        share = dt_s / (LEAN_LAG_S + dt_s)
        was_east, was_north = self._lean
        lean_east, lean_north = was_east + share * (lean_east - was_east), was_north + share * (lean_north - was_north)
        east_mps, north_mps, up_mps = self.velocity_mps
        new_up_mps = up_mps + lift_mps2 * dt_s
        if self.height_m == 0 and new_up_mps <= 0:
            return
        new_east_mps = east_mps + (lean_east - DRAG_PER_S * (east_mps - self.wind_mps[0])) * dt_s
        new_north_mps = north_mps + (lean_north - DRAG_PER_S * (north_mps - self.wind_mps[1])) * dt_s
        east_m, north_m, up_m = self.position_m
        east_m += (east_mps + new_east_mps) * dt_s / 2
        north_m += (north_mps + new_north_mps) * dt_s / 2
        up_m += (up_mps + new_up_mps) * dt_s / 2
        ground_m = self._ground_up_m(east_m, north_m)
        if up_m > ground_m:
            self.position_m, self.height_m = (east_m, north_m, up_m), up_m - ground_m
            self.velocity_mps, self._lean = (new_east_mps, new_north_mps, new_up_mps), (lean_east, lean_north)
        else:
            self.impact_mps = max(self.impact_mps, math.hypot(new_east_mps, new_north_mps, new_up_mps))
            self.position_m, self.height_m = (east_m, north_m, ground_m), 0.0
            self.velocity_mps, self._lean = (0.0, 0.0, 0.0), (0.0, 0.0)
