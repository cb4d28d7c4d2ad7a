"""One simulated vehicle: an aircraft, its injected faults, and who has it. It has no clock and no socket."""

import math
import random
from collections.abc import Callable
from functools import partial
from itertools import count

from uav_search.events.autopilot import Mode, PointGimbal, Setpoint, Vector
from uav_search.flight.drift import STRAYING_MPS
from uav_search.mission.mission import Mission
from uav_search.mission.simulation import Fault, FaultKind
from uav_search.seeds import derive_seed
from uav_search.sim.autopilot.aircraft import CENTRED, Aircraft
from uav_search.sim.autopilot.commander import MANUAL
from uav_search.sim.autopilot.gimbal import NOBODY
from uav_search.sim.autopilot.parameters import link_timeouts

MAX_STEP_S = 0.1
REACTION_S = 0.35  # no companion can know of a takeover sooner
DEFAULT_RESET_M = 3.0
DEFAULT_BATTERY_DROP = 0.3
DEFAULT_BIAS_M = 3.0
DEFAULT_GIMBAL_LAG_S = 1.0
GROUND_STATION = (255, 190)
OPERATORS_VIEW = PointGimbal(math.radians(-60), math.radians(-40))
STICK_MOVE = 0.3  # COM_RC_STICK_OV
NUDGE_S = 0.3
LINK_FAULTS = (FaultKind.STREAM_GAP, FaultKind.TELEMETRY_GAP)


class SimulatedVehicle(Aircraft):
    def __init__(self, mission: Mission, name: str, token: str = "") -> None:
        super().__init__(mission, name)
        site, simulation = mission.site, mission.simulation
        self.system_id = mission.system_id(name)
        self.token = token
        self.rally_points = 0
        self.time_s = 0.0  # since the start of the run
        self.overrides = 0  # how often the companion took the vehicle from a pilot or a failsafe
        self.resets = 0
        self.boots = 0
        self._random = random.Random(derive_seed(mission.seed, "autopilot", name))
        self._way_down = Mode.RETURN if site.failsafes[name].returns else Mode.LAND  # an operator's choice
        self._has_transmitter = any(fault.kind is FaultKind.RC_LOSS for fault in simulation.faults_of(name))
        self._gimbal_lag_s = 0.0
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
    def taken_over(self) -> bool:
        """A pilot, a ground station or a failsafe has the vehicle."""
        return self._taken_s is not None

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
        self._move(dt_s)

    def _boot(self) -> None:
        super()._boot()
        self.boots += 1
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
