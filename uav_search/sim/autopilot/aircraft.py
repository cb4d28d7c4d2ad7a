"""An airframe, its battery and its gimbal, flown as the commander's mode says."""

import math
from collections.abc import Callable

from uav_search.events.autopilot import Mode, Setpoint, Text, UploadFence, Vector
from uav_search.links.fence import enclosure
from uav_search.mission.mission import Mission
from uav_search.sim.autopilot.airframe import DRAG_PER_S, GRAVITY_MPS2, Airframe
from uav_search.sim.autopilot.commander import FENCE_ACTIONS, Commander
from uav_search.sim.autopilot.gimbal import Gimbal
from uav_search.sim.autopilot.navigator import LAND_SPEED_MPS, Course, Navigator
from uav_search.sim.autopilot.parameters import DEFAULTS, mission_parameters

LAND_DETECTION_S = 1.0  # LNDMC_TRIG_TIME
LANDING_DESCENT_MPS = 0.275  # the land detector needs a commanded descent of 1.1 times LNDMC_Z_VEL_MAX
CRASH_MPS = 4.0
CENTRED: Vector = (0.0, 0.0, 0.0)
STICK_SPEED_MPS = 10.0  # MPC_VEL_MANUAL
ESTIMATE_RECOVERY_MPS = 0.5
TAKEOFF_HEIGHT_M = 2.5  # MIS_TAKEOFF_ALT
TAKEOFF_ACCEPTANCE_M = 0.8  # NAV_MC_ALT_RAD
FENCE_BREACHED = "Geofence violated"


class Aircraft:
    def __init__(self, mission: Mission, name: str) -> None:
        site, simulation = mission.site, mission.simulation
        self.parameters = DEFAULTS | mission_parameters(mission, name)
        wind_mps = (simulation.wind_east_mps, simulation.wind_north_mps)
        self.airframe = Airframe(*site.launch_points[name], site.ground.up_m, wind_mps, self.parameters)
        camera = mission.sensor.camera
        self.gimbal = (
            Gimbal(camera.gimbal.max_rate_dps, self.airframe.yaw_enu_rad) if camera and camera.gimbal else None
        )
        self.altitude_bias_m = 0.0
        self.battery = float(simulation.battery)
        self.power_share = 1.0  # a factor on the drain, lower while the payload rests

        self._endurance_s = mission.flight.endurance_s
        self._cruise_load = math.hypot(DRAG_PER_S * mission.flight.speed_mps, GRAVITY_MPS2) / GRAVITY_MPS2
        self._sticks = CENTRED
        self._stray_mps = 0.0, 0.0
        self._fence: UploadFence | None = None
        self._inside_fence: Callable[[Vector], bool] | None = None
        self._setpoint: Setpoint | None = None
        self._course: Course | None = None
        self._course_mode: Mode | None = None  # the mode that the course was laid for

    @property
    def position_m(self) -> Vector:
        return self.airframe.position_m

    @property
    def armed(self) -> bool:
        return self.commander.armed

    @property
    def landed(self) -> bool:
        return self.commander.landed

    @property
    def mode(self) -> Mode:
        return self.commander.mode

    @property
    def crashed(self) -> bool:
        return self.airframe.impact_mps > CRASH_MPS

    @property
    def estimate_m(self) -> Vector:
        """Where the autopilot believes it is."""
        if not (self._error_m or self.altitude_bias_m):
            return self.airframe.position_m
        east_m, north_m, up_m = self.airframe.position_m
        return (
            east_m + self._error_m * math.cos(self._error_rad),
            north_m + self._error_m * math.sin(self._error_rad),
            up_m + self.altitude_bias_m,
        )

    @property
    def battery_percent(self) -> int:
        """PX4 rounds up."""
        return math.ceil(self.battery * 100 - 1e-9)

    @property
    def voltage_v(self) -> float:
        return 14.4 + 1.8 * self.battery

    @property
    def fence(self) -> UploadFence | None:
        return self._fence

    @fence.setter
    def fence(self, fence: UploadFence | None) -> None:
        """As on PX4, a fence that leaves home outside is stored but not enforced."""
        self._fence, self._inside_fence = fence, enclosure(fence) if fence else None
        if self._inside_fence is not None and not self._inside_fence(self.home_m):
            self._inside_fence = None
            self.commander.texts.append(Text("Geofence invalid: home is outside it", warning=True))

    def _boot(self) -> None:
        self.commander = Commander(self.parameters)
        self.commander.landed = self.airframe.height_m == 0
        self.origin_m = self.home_m = self.airframe.position_m
        self.takeoff_up_m = self.home_m[2] + TAKEOFF_HEIGHT_M
        self._setpoint = self._course_mode = None
        self._error_m = self._error_rad = self._grounded_s = 0.0

    def _move(self, dt_s: float) -> None:
        commander = self.commander
        if self.gimbal:
            self.gimbal.step(dt_s, self.airframe.yaw_enu_rad)
        if self._error_m:
            self._error_m = max(0.0, self._error_m - ESTIMATE_RECOVERY_MPS * dt_s)
        if commander.armed and self.battery > 0:
            self._fly(dt_s)
            # Rotor power goes with thrust to the 1.5. The endurance is that at cruise speed in still air.
            drain = max(1.0, self.airframe.load / self._cruise_load) ** 1.5
            self.battery = max(0.0, self.battery - self.power_share * drain * dt_s / self._endurance_s)
        elif self.airframe.height_m > 0:
            self.airframe.fall(dt_s)
        elif not commander.landed:
            commander.touched_down()

    def _fly(self, dt_s: float) -> None:
        commander, airframe = self.commander, self.airframe
        estimate_m = self.estimate_m
        if not commander.position_valid or (commander.mode is Mode.ALTITUDE and not commander.landed):
            self._course_mode = None
            flown = commander.mode is Mode.ALTITUDE
            east_mps, north_mps, up_mps = self._stick_velocity() if flown else (0.0, 0.0, -LAND_SPEED_MPS)
            airframe.drift((east_mps + self._stray_mps[0], north_mps + self._stray_mps[1], up_mps), dt_s)
            self._detect_landing(-up_mps, dt_s)
            return
        if commander.landed:
            self._course_mode = None
            if commander.spooled_up and self._wants_to_lift():
                self.home_m = estimate_m
                commander.took_off()
            return
        if commander.mode is Mode.OFFBOARD and self._setpoint:
            self._course_mode, target = None, self._setpoint
        elif commander.mode is Mode.POSITION and self._sticks != CENTRED and commander.sticks:
            self._course_mode, target = None, Setpoint(estimate_m, self._stick_velocity())
        else:
            target = self._navigate(dt_s)
        airframe.follow(target, estimate_m, dt_s)
        self._detect_landing(-target.velocity_mps[2], dt_s)
        if self._inside_fence is not None:
            if self._inside_fence(estimate_m):
                commander.all_clear(FENCE_BREACHED)
            else:
                commander.alarm(FENCE_BREACHED, FENCE_ACTIONS.get(int(self.parameters["GF_ACTION"])))

    def _stick_velocity(self) -> Vector:
        forward, left, up = self._sticks if self.commander.sticks else CENTRED
        sin, cos = math.sin(self.airframe.yaw_enu_rad), math.cos(self.airframe.yaw_enu_rad)
        up_mps = up * self.parameters["MPC_Z_VEL_MAX_UP" if up > 0 else "MPC_Z_VEL_MAX_DN"]
        return STICK_SPEED_MPS * (forward * cos - left * sin), STICK_SPEED_MPS * (forward * sin + left * cos), up_mps

    def _wants_to_lift(self) -> bool:
        mode, target, up_m = self.commander.mode, self._setpoint, self.estimate_m[2]
        if mode is Mode.TAKEOFF:
            return self.takeoff_up_m > up_m + TAKEOFF_ACCEPTANCE_M
        if mode is not Mode.OFFBOARD or target is None:
            return False
        # A setpoint at ground level counts, because the estimate's noise puts it above the vehicle half the time.
        return target.velocity_mps[2] > 0 or (target.position_m[2] > up_m - 0.1 and target.velocity_mps[2] == 0)

    def _navigate(self, dt_s: float) -> Setpoint:
        mode = self.commander.mode
        if mode is Mode.TAKEOFF and self.estimate_m[2] > self.takeoff_up_m - TAKEOFF_ACCEPTANCE_M:
            self.commander.set_mode(Mode.HOLD)
            mode = self._course_mode = Mode.HOLD  # the take-off's course ends in a hold at its height
        if self._course is not None and mode is self._course_mode:
            return self._course.send(dt_s)
        navigator = Navigator(self.estimate_m, self.airframe.velocity_mps, self.home_m, self.parameters)
        if mode is Mode.TAKEOFF:
            self._course = navigator.take_off(self.takeoff_up_m)
        else:
            self._course = {Mode.RETURN: navigator.return_home, Mode.LAND: navigator.land}.get(mode, navigator.hold)()
        self._course_mode = mode
        return next(self._course)

    def _detect_landing(self, commanded_descent_mps: float, dt_s: float) -> None:
        if self.airframe.height_m > 0 or commanded_descent_mps < LANDING_DESCENT_MPS:
            self._grounded_s = 0.0
            return
        self._grounded_s += dt_s
        if self._grounded_s >= LAND_DETECTION_S and not self.commander.landed:
            self.commander.touched_down()
