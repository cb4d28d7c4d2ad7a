"""A link to a simulated vehicle in the same process. It reports what the MAVLink link would, with no encoding."""

from uav_search.events.autopilot import (
    RALLY_POINTS,
    Arm,
    Charge,
    FenceResult,
    GimbalAttitude,
    GimbalControl,
    Identity,
    Mode,
    Motion,
    Parameter,
    PointGimbal,
    ReadParameters,
    Refusal,
    Report,
    Request,
    SetMode,
    SetParameter,
    Setpoint,
    Status,
    TakeGimbal,
    Text,
    UploadFence,
    Wind,
)
from uav_search.links.fence import fence_problem
from uav_search.links.locator import is_sendable
from uav_search.links.mavlink.events import CHECKS
from uav_search.links.px4 import COMPANION_COMPONENT
from uav_search.sim.autopilot.commander import ORIGIN_AFTER_S
from uav_search.sim.autopilot.gimbal import NOBODY
from uav_search.sim.autopilot.vehicle import SimulatedVehicle

HEARTBEAT_S = 1.0


class DirectLink:
    def __init__(self, vehicle: SimulatedVehicle) -> None:
        self._vehicle = vehicle
        self._sender = vehicle.system_id, COMPANION_COMPONENT
        self.prompt_modes = True  # False is firmware without CURRENT_MODE, where a change waits for the heartbeat
        self._answers: list[Report] = []
        self._status: Status | None = None
        self._heartbeat_s = 0.0
        self._polled_s = -1.0
        self._boots = 0
        self._problem: str | None = None

    def poll(self, monotonic_s: float) -> list[Report]:
        vehicle = self._vehicle
        commander, airframe = vehicle.commander, vehicle.airframe
        reports, self._answers = self._answers, []
        if commander.texts:
            reports += commander.texts
            commander.texts.clear()
        if not vehicle.heard_by_companion:
            return []
        if self._boots != vehicle.boots:
            self._boots = vehicle.boots
            reports.append(Identity(vehicle.system_id, vehicle.token, simulated=True))
        status = self._status
        if status is None or vehicle.time_s >= self._heartbeat_s:
            self._heartbeat_s = vehicle.time_s + HEARTBEAT_S - 1e-6
            ready = commander.arming_problem() is None
            problem = None if commander.armed else commander.arming_problem(Mode.HOLD)
            if problem and problem != self._problem:
                reports.append(Text(f"not ready to arm: {CHECKS[problem]}", warning=True))
            self._problem = problem
            self._status = Status(commander.armed, commander.mode, commander.failsafe, ready, commander.landed)
            reports += self._status, Charge(vehicle.battery_percent / 100, vehicle.voltage_v), Wind(*airframe.wind_mps)
        elif self.prompt_modes and (status.mode is not commander.mode or status.failsafe != commander.failsafe):
            self._status = Status(status.armed, commander.mode, commander.failsafe, status.ready_to_arm, status.landed)
            reports.append(self._status)
        if vehicle.time_s > self._polled_s and commander.time_s >= ORIGIN_AFTER_S:
            self._polled_s = vehicle.time_s
            resets = vehicle.resets + vehicle.boots - 1
            motion = (vehicle.estimate_m, airframe.velocity_mps, airframe.orientation)
            reports.append(Motion(commander.time_s, *motion, commander.position_valid, resets))
            if (gimbal := vehicle.gimbal) and (angles := gimbal.report):
                known = {NOBODY: GimbalControl.NOBODY, self._sender: GimbalControl.OURS}
                control = known.get(gimbal.steerer, GimbalControl.OTHER)
                reports.append(GimbalAttitude(angles.orientation, gimbal.angles.time_s - angles.time_s, control))
        return reports

    def send(self, request: Request) -> None:
        vehicle = self._vehicle
        if not vehicle.powered:
            return
        if isinstance(request, Setpoint):
            if is_sendable(request):
                vehicle.offer_setpoint(request)
        elif isinstance(request, SetMode):
            if problem := vehicle.request_mode(request.mode, by_companion=True):
                self._answers.append(Refusal("mode", CHECKS[problem]))
        elif isinstance(request, Arm):
            if problem := vehicle.commander.arm():
                self._answers.append(Refusal("arm", CHECKS[problem]))
        elif isinstance(request, ReadParameters):
            known = {**vehicle.parameters, RALLY_POINTS: vehicle.rally_points}
            self._answers += (Parameter(name, float(known[name])) for name in request.names if name in known)
        elif isinstance(request, SetParameter):
            vehicle.parameters[request.name] = request.value
        elif isinstance(request, TakeGimbal) and vehicle.gimbal:
            vehicle.gimbal.steerer = self._sender
        elif isinstance(request, PointGimbal) and vehicle.gimbal:
            vehicle.gimbal.point(request, self._sender)
        elif isinstance(request, UploadFence):
            problem = fence_problem(request, vehicle.estimate_m)
            if problem is None:
                vehicle.fence = request
            self._answers.append(FenceResult(problem is None, problem or ""))

    def close(self) -> None:
        """The vehicle flies on. Whoever polls next is a new companion, and is told everything again."""
        self._answers, self._status, self._problem, self._boots = [], None, None, 0
