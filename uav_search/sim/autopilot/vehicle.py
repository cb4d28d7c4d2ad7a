"""One simulated vehicle: airframe, autopilot, battery and injected faults. It has no clock and no socket."""

import math
import random
from collections.abc import Callable
from functools import partial
from itertools import count

from uav_search.events.autopilot import Mode, PointGimbal, Setpoint, Text, UploadFence, Vector
from uav_search.flight.drift import STRAYING_MPS
from uav_search.links.fence import enclosure
from uav_search.mission.mission import Mission
from uav_search.mission.simulation import Fault, FaultKind
from uav_search.seeds import derive_seed
from uav_search.sim.autopilot.airframe import DRAG_PER_S, GRAVITY_MPS2, Airframe
from uav_search.sim.autopilot.commander import FENCE_ACTIONS, MANUAL, Commander
from uav_search.sim.autopilot.gimbal import NOBODY, Gimbal
from uav_search.sim.autopilot.navigator import LAND_SPEED_MPS, Course, Navigator
from uav_search.sim.autopilot.parameters import DEFAULTS, link_timeouts, mission_parameters

MAX_STEP_S = 0.1
LAND_DETECTION_S = 1.0  # LNDMC_TRIG_TIME
LANDING_DESCENT_MPS = 0.275  # the land detector needs a commanded descent of 1.1 times LNDMC_Z_VEL_MAX
CRASH_MPS = 4.0
REACTION_S = 0.35  # no companion can know of a takeover sooner
DEFAULT_RESET_M = 3.0
DEFAULT_BATTERY_DROP = 0.3
DEFAULT_BIAS_M = 3.0
DEFAULT_GIMBAL_LAG_S = 1.0
GROUND_STATION = (255, 190)
OPERATORS_VIEW = PointGimbal(math.radians(-60), math.radians(-40))
CENTRED: Vector = (0.0, 0.0, 0.0)
STICK_MOVE = 0.3  # COM_RC_STICK_OV
STICK_SPEED_MPS = 10.0  # MPC_VEL_MANUAL
NUDGE_S = 0.3
ESTIMATE_RECOVERY_MPS = 0.5
TAKEOFF_HEIGHT_M = 2.5  # MIS_TAKEOFF_ALT
TAKEOFF_ACCEPTANCE_M = 0.8  # NAV_MC_ALT_RAD
LINK_FAULTS = (FaultKind.STREAM_GAP, FaultKind.TELEMETRY_GAP)
FENCE_BREACHED = "Geofence violated"


class SimulatedVehicle:
    def __init__(self, mission: Mission, name: str, token: str = "") -> None:
        site, simulation = mission.site, mission.simulation
        self.system_id = mission.system_id(name)
        self.token = token
        self.parameters = DEFAULTS | mission_parameters(mission, name)
        wind_mps = (simulation.wind_east_mps, simulation.wind_north_mps)
        self.airframe = Airframe(*site.launch_points[name], site.ground.up_m, wind_mps, self.parameters)
        camera = mission.sensor.camera
        self.gimbal = (
            Gimbal(camera.gimbal.max_rate_dps, self.airframe.yaw_enu_rad) if camera and camera.gimbal else None
        )
        self.rally_points = 0
        self.altitude_bias_m = 0.0
        self.battery = float(simulation.battery)
        self.time_s = 0.0  # since the start of the run
        self.overrides = 0  # how often the companion took the vehicle from a pilot or a failsafe
        self.resets = 0
        self.boots = 0
        self.power_share = 1.0  # a factor on the drain, lower while the payload rests

        self._endurance_s = mission.flight.endurance_s
        self._cruise_load = math.hypot(DRAG_PER_S * mission.flight.speed_mps, GRAVITY_MPS2) / GRAVITY_MPS2
        self._random = random.Random(derive_seed(mission.seed, "autopilot", name))
        self._way_down = Mode.RETURN if site.failsafes[name].returns else Mode.LAND  # an operator's choice
        self._has_transmitter = any(fault.kind is FaultKind.RC_LOSS for fault in simulation.faults_of(name))
        self._sticks = CENTRED
        self._stray_mps = 0.0, 0.0
        self._gimbal_lag_s = 0.0
        self._fence: UploadFence | None = None
        self._inside_fence: Callable[[Vector], bool] | None = None
        self._setpoint: Setpoint | None = None
        self._course: Course | None = None
        self._course_mode: Mode | None = None  # the mode that the course was laid for
        self._link_time_scale = 1.0
        self._taken_s: float | None = None  # when a pilot or failsafe took the vehicle, while one has it
        self._sent_s = -math.inf  # when the companion last sent a setpoint, whether or not it arrived
        self._stream_stopped = False  # by the companion itself
        self._until_s = dict.fromkeys(FaultKind, 0.0)
        self._order = count()
        self._agenda: list[tuple[float, int, Callable[[], object]]] = []
        for fault in simulation.faults_of(name):
            self._schedule(fault.at_s, partial(self.inject, fault))
        self._boot()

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
    def taken_over(self) -> bool:
        """A pilot, a ground station or a failsafe has the vehicle."""
        return self._taken_s is not None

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
    def powered(self) -> bool:
        return self.time_s >= self._until_s[FaultKind.AUTOPILOT_REBOOT]

    @property
    def heard_by_companion(self) -> bool:
        return self.powered and self.time_s >= self._until_s[FaultKind.TELEMETRY_GAP]

    def offer_setpoint(self, setpoint: Setpoint) -> None:
        self._sent_s = self.time_s
        if self.time_s >= self._until_s[FaultKind.STREAM_GAP]:
            self.commander.setpoint_s = self.commander.time_s
            self._setpoint = setpoint

    def request_mode(self, mode: Mode, *, by_companion: bool) -> str | None:
        """Returns the problem if it refuses."""
        commander = self.commander
        before = commander.mode
        problem = commander.set_mode(mode, by_companion=by_companion)
        if problem is not None or not commander.armed:
            return problem
        if not by_companion:
            self._taken_s = None if mode is Mode.OFFBOARD else self.time_s
        elif self._taken_s is not None and commander.mode is not before:
            self.overrides += self.time_s - self._taken_s > REACTION_S
            self._taken_s = None
        return None

    def move_sticks(self, sticks: Vector) -> None:
        """Forward, left and up, each from -1 to 1. A quick move takes the vehicle, if COM_RC_OVERRIDE allows it."""
        commander, moved = self.commander, math.dist(sticks, self._sticks) > STICK_MOVE
        moved, self._sticks = moved and commander.sticks, sticks
        commander.sticks_s = max(commander.sticks_s, commander.time_s)
        allowed = int(self.parameters["COM_RC_OVERRIDE"]) & (2 if commander.mode is Mode.OFFBOARD else 1)
        if moved and allowed and commander.armed and commander.mode not in MANUAL:
            self.request_mode(Mode.POSITION, by_companion=False)

    def hand_back(self) -> None:
        """The operator said `resume`, so what the companion does next overrides nobody."""
        self._taken_s = None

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

    def scale_link_times(self, speed: float) -> None:
        """For a clock that outruns the companion's watchdogs: timeouts and link faults keep their real length."""
        self._link_time_scale = max(1.0, speed)
        self.parameters.update(link_timeouts(speed))

    def inject(self, fault: Fault) -> None:
        """Start a fault now. Those on the companion computer are not the autopilot's, and do nothing here."""
        kind, commander = fault.kind, self.commander
        end_s = self.time_s + fault.duration_s * (self._link_time_scale if kind in LINK_FAULTS else 1.0)
        self._until_s[kind] = max(self._until_s[kind], end_s)
        if kind is FaultKind.GIMBAL_LAG:
            self._gimbal_lag_s = fault.amount or DEFAULT_GIMBAL_LAG_S
        self._schedule(end_s, self._apply_lasting_faults)
        self._apply_lasting_faults()
        if kind is FaultKind.PILOT_TAKEOVER and commander.armed:
            commander.sticks_s = math.inf
            self._operate(Mode.POSITION, end_s, Mode.LAND)
        elif kind is FaultKind.STICKS and commander.armed:
            commander.sticks_s = math.inf
            self.move_sticks((0.0, 0.0, 0.5))
            self._schedule(self.time_s + NUDGE_S, partial(self.move_sticks, CENTRED))
            self._schedule(end_s, partial(self._bring_down, Mode.POSITION, Mode.LAND))
        elif kind is FaultKind.RC_LOSS:
            self._has_transmitter, commander.sticks_s = True, commander.time_s
        elif kind is FaultKind.GROUND_STATION_HOLD and commander.armed:
            self._operate(Mode.HOLD, end_s, self._way_down)
        elif kind is FaultKind.FAILSAFE:
            commander.alarm(
                f"Failsafe injected at {self.time_s:.0f} s", commander.action_without_sticks, hold_first=False
            )
        elif kind is FaultKind.POSITION_LOST:
            stray_mps, stray_rad = self._random.uniform(0, STRAYING_MPS), self._random.uniform(0, math.tau)
            self._stray_mps = stray_mps * math.cos(stray_rad), stray_mps * math.sin(stray_rad)
        elif kind is FaultKind.ALTITUDE_BIAS:
            self.altitude_bias_m = DEFAULT_BIAS_M if fault.amount is None else fault.amount
        elif kind is FaultKind.GIMBAL_TAKEOVER and self.gimbal:
            self.gimbal.steerer = GROUND_STATION
            self.gimbal.point(OPERATORS_VIEW, GROUND_STATION)
        elif kind is FaultKind.ESTIMATOR_RESET:
            self._error_m, self._error_rad = fault.amount or DEFAULT_RESET_M, self._random.uniform(0, math.tau)
            self.resets += 1
            self._course_mode = None  # PX4 shifts its own targets with the estimate, but not offboard ones
        elif kind is FaultKind.BATTERY_DROP:
            self.battery = max(0.0, self.battery - (fault.amount or DEFAULT_BATTERY_DROP))
        elif kind is FaultKind.AUTOPILOT_REBOOT:
            commander.disarm("reboot")
            self._schedule(end_s, self._boot)

    def step(self, dt_s: float) -> None:
        if dt_s > MAX_STEP_S * 1.001:
            steps = math.ceil(dt_s / MAX_STEP_S)
            for _ in range(steps):
                self.step(dt_s / steps)
            return
        self.time_s += dt_s
        while self._agenda and self._agenda[0][0] <= self.time_s:
            self._agenda.pop(0)[2]()
        commander = self.commander
        was_failsafe, was_mode = commander.failsafe, commander.mode
        commander.battery = self.battery
        commander.step(dt_s)
        if commander.mode is not was_mode or commander.failsafe != was_failsafe:
            self._note_change(was_failsafe)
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

    def _boot(self) -> None:
        self.commander = Commander(self.parameters)
        self.commander.landed = self.airframe.height_m == 0
        self.origin_m = self.home_m = self.airframe.position_m
        self.boots += 1
        self.takeoff_up_m = self.home_m[2] + TAKEOFF_HEIGHT_M
        self._setpoint = self._course_mode = None
        self._error_m = self._error_rad = self._grounded_s = 0.0
        self._taken_s = None
        self._apply_lasting_faults()

    def _schedule(self, time_s: float, action: Callable[[], object]) -> None:
        self._agenda = sorted([*self._agenda, (time_s, next(self._order), action)])

    def _apply_lasting_faults(self) -> None:
        commander = self.commander
        commander.position_valid = self.time_s >= self._until_s[FaultKind.POSITION_LOST]
        commander.arming_fault = self.time_s < self._until_s[FaultKind.REFUSE_ARMING]
        commander.mode_fault = self.time_s < self._until_s[FaultKind.REFUSE_MODE]
        if self._has_transmitter and self.time_s >= self._until_s[FaultKind.RC_LOSS]:
            commander.sticks_s = math.inf
        if gimbal := self.gimbal:
            gimbal.stuck = self.time_s < self._until_s[FaultKind.GIMBAL_STUCK]
            gimbal.silent = self.time_s < self._until_s[FaultKind.GIMBAL_SILENT]
            gimbal.delay_s = self._gimbal_lag_s if self.time_s < self._until_s[FaultKind.GIMBAL_LAG] else 0.0
            if gimbal.steerer == GROUND_STATION and self.time_s >= self._until_s[FaultKind.GIMBAL_TAKEOVER] > 0:
                gimbal.steerer = NOBODY

    def _operate(self, first: Mode, then_s: float, then: Mode) -> None:
        """An operator takes the vehicle, and later brings it down unless they have handed it back."""
        if self.request_mode(first, by_companion=False) is None:
            self._schedule(then_s, partial(self._bring_down, first, then))

    def _bring_down(self, held_in: Mode, by: Mode) -> None:
        if self.commander.intended is held_in and self.request_mode(by, by_companion=False) is not None:
            self._schedule(self.time_s + 1.0, partial(self._bring_down, held_in, by))

    def _note_change(self, was_failsafe: bool) -> None:
        commander = self.commander
        if not commander.armed:
            self._taken_s = None
        elif commander.failsafe and self._taken_s is None and not was_failsafe:
            self._taken_s = self.time_s
            self._stream_stopped = self.time_s - self._sent_s > self.parameters["COM_OF_LOSS_T"]
        elif commander.mode is Mode.OFFBOARD and self._taken_s is not None:
            self.overrides += self._stream_stopped or self._sent_s - self._taken_s > REACTION_S
            self._taken_s = None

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
