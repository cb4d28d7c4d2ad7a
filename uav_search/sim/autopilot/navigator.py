"""The modes in which the autopilot flies by itself. Each is a generator of setpoints that is sent the time step."""

import math
from collections.abc import Generator, Mapping

from msgspec.structs import replace

from uav_search.events.autopilot import Setpoint, Vector

Course = Generator[Setpoint, float, None]

ACCELERATION_MPS2 = 3.0  # MPC_ACC_HOR
BRAKING_MPS2 = 2.0  # with the jerk limit, PX4 stops from 8.7 m/s in 19 m
ACCEPTANCE_M = 2.0  # NAV_ACC_RAD
TAKEOFF_SPEED_MPS = 1.5  # MPC_TKO_SPEED
LAND_SPEED_MPS = 0.7  # MPC_LAND_SPEED, below MPC_LAND_ALT2
SLOW_BELOW_M, FAST_ABOVE_M = 5.0, 10.0  # MPC_LAND_ALT2 and MPC_LAND_ALT1


class Navigator:
    """Lives as long as one mode does, and starts from the estimate and velocity at the change of mode."""

    def __init__(self, position_m: Vector, velocity_mps: Vector, home_m: Vector, parameters: Mapping[str, float]):
        self._east_m, self._north_m, self._up_m = position_m
        self._velocity_mps = velocity_mps
        self._home_m = home_m
        self._parameters = parameters

    def hold(self) -> Course:
        yield from self._brake()
        while True:
            yield self._setpoint(0.0, 0.0, 0.0)

    def take_off(self, up_m: float) -> Course:
        yield from self._climb(up_m, TAKEOFF_SPEED_MPS)
        yield from self.hold()

    def land(self) -> Course:
        yield from self._brake()
        yield from self._descend()

    def return_home(self) -> Course:
        home_east, home_north, home_up = self._home_m
        distance_m = math.hypot(home_east - self._east_m, home_north - self._north_m)
        height_m = self._parameters["RTL_RETURN_ALT"]
        if distance_m <= self._parameters["RTL_MIN_DIST"]:
            # Close to home it only climbs onto a cone.
            cone_m = 2 * distance_m if distance_m <= ACCEPTANCE_M else max(distance_m, 2 * ACCEPTANCE_M)
            height_m = min(height_m, cone_m)
        yield from self._brake()
        yield from self._climb(home_up + height_m, self._parameters["MPC_Z_VEL_MAX_UP"])
        yield from self._cruise(home_east, home_north)
        yield from self._descend()

    def _setpoint(self, east_mps: float, north_mps: float, up_mps: float) -> Setpoint:
        return Setpoint((self._east_m, self._north_m, self._up_m), (east_mps, north_mps, up_mps))

    def _brake(self) -> Course:
        east_mps, north_mps, _ = self._velocity_mps
        while (speed_mps := math.hypot(east_mps, north_mps)) > 0:
            dt_s = yield self._setpoint(east_mps, north_mps, 0.0)
            kept = max(0.0, 1 - BRAKING_MPS2 * dt_s / speed_mps)
            east_mps, north_mps = east_mps * kept, north_mps * kept
            self._east_m += east_mps * dt_s
            self._north_m += north_mps * dt_s

    def _climb(self, up_m: float, speed_mps: float) -> Course:
        while self._up_m < up_m:
            climb_mps = min(speed_mps, 0.5 + up_m - self._up_m)
            self._up_m += climb_mps * (yield self._setpoint(0.0, 0.0, climb_mps))

    def _cruise(self, east_m: float, north_m: float) -> Course:
        speed_mps = gain_mps2 = 0.0
        while (left_m := math.hypot(east_m - self._east_m, north_m - self._north_m)) > 0.01:
            east, north = (east_m - self._east_m) / left_m, (north_m - self._north_m) / left_m
            level = self._setpoint(east * speed_mps, north * speed_mps, 0.0)
            dt_s = yield replace(level, acceleration_mps2=(east * gain_mps2, north * gain_mps2, 0.0))
            limit_mps = min(self._parameters["MPC_XY_CRUISE"], math.sqrt(BRAKING_MPS2 * left_m), left_m / dt_s)
            gain_mps2 = min(ACCELERATION_MPS2, (limit_mps - speed_mps) / dt_s)
            speed_mps += gain_mps2 * dt_s
            self._east_m += east * speed_mps * dt_s
            self._north_m += north * speed_mps * dt_s

    def _descend(self) -> Course:
        """PX4 slows by its height above home, which is all it knows of the ground without a rangefinder."""
        while True:
            fast = (self._up_m - self._home_m[2] - SLOW_BELOW_M) / (FAST_ABOVE_M - SLOW_BELOW_M)
            extra_mps = min(self._parameters["MPC_Z_VEL_MAX_DN"], self._parameters["MPC_Z_V_AUTO_DN"]) - LAND_SPEED_MPS
            descent_mps = LAND_SPEED_MPS + extra_mps * max(0.0, min(1.0, fast))
            self._up_m -= descent_mps * (yield self._setpoint(0.0, 0.0, -descent_mps))
