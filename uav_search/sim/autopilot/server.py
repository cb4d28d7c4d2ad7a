"""A simulated vehicle behind PX4's two MAVLink links, answering as PX4 does."""

import math
from collections.abc import Callable
from typing import Any

from uav_search.events.autopilot import Mode, PointGimbal, Setpoint
from uav_search.links.gimbal import CONFIGURE_COMMAND, POINT_COMMAND
from uav_search.links.local_frame import LocalFrame
from uav_search.links.mavlink.proof import LOOPBACK, signing_key, token_proof
from uav_search.links.mavlink.wire import (
    Codec,
    Message,
    dialect,
    pack_parameter,
    status_texts,
    unpack_parameter,
)
from uav_search.links.px4 import AUTOPILOT_COMPONENT, MAIN_AND_SUB_MODES, MODES_BY_CUSTOM_MODE
from uav_search.mission.mission import Mission
from uav_search.sim.autopilot.aircraft import TAKEOFF_HEIGHT_M
from uav_search.sim.autopilot.channel import GROUND_RATES, GROUND_STATION_TIMEOUT_S, ONBOARD_RATES, Channel
from uav_search.sim.autopilot.commander import FAILSAFE_TEXT
from uav_search.sim.autopilot.fence_store import FenceStore
from uav_search.sim.autopilot.messages import Messages
from uav_search.sim.autopilot.ports import Ports
from uav_search.sim.autopilot.vehicle import SimulatedVehicle

ACCEPTED, REJECTED, DENIED = (
    dialect.MAV_RESULT_ACCEPTED,
    dialect.MAV_RESULT_TEMPORARILY_REJECTED,
    dialect.MAV_RESULT_DENIED,
)
TRUTH_EVERY_S = 0.09
FORCE_DISARM = 21196
MODE_COMMANDS = {
    dialect.MAV_CMD_NAV_RETURN_TO_LAUNCH: Mode.RETURN,
    dialect.MAV_CMD_NAV_LAND: Mode.LAND,
    dialect.MAV_CMD_NAV_TAKEOFF: Mode.TAKEOFF,
}
MODES_BY_NUMBERS = {numbers: mode for mode, numbers in MAIN_AND_SUB_MODES.items()}
IGNORED_POSITION, IGNORED_VELOCITY, IGNORED_ACCELERATION = 0o7, 0o70, 0o700
POSITIVE_PARAMETERS = ("MPC_", "COM_OF_LOSS_T")


class Server:
    def __init__(self, mission: Mission, name: str, ports: Ports, token: str = "") -> None:
        self.vehicle = vehicle = SimulatedVehicle(mission, name, token)
        self.setpoints = 0  # received so far
        self.orders = 0  # messages of any kind from the companion
        self._map_frame = mission.site.frame
        key = signing_key(mission, name)
        self.onboard = Channel(ports.onboard, ports.companion, vehicle.system_id, ONBOARD_RATES, key)
        self.ground = Channel(ports.ground, ports.ground_station, vehicle.system_id, GROUND_RATES)
        self._channels = (self.onboard, self.ground)
        self._proof = token_proof(token, vehicle.system_id, self.onboard.socket.local) if token else bytes(18)
        self._fences = FenceStore(vehicle, self._map_frame)
        self._truth = Codec(lambda data: self.ground.socket.write(data, (LOOPBACK, ports.truth)), vehicle.system_id, 1)
        self._truth_due_s = 0.0 if ports.truth else math.inf
        self._texts = 0
        self._second_s = 0.0
        self._boot()

    @property
    def frame(self) -> LocalFrame:
        return self._messages.frame

    def receive(self) -> None:
        for channel in self._channels:
            for message in channel.receive():
                self.orders += channel is self.onboard
                if self.vehicle.powered:
                    self._dispatch(message, channel)

    def step(self, dt_s: float) -> None:
        vehicle = self.vehicle
        vehicle.step(dt_s)
        if vehicle.boots != self._boots:
            self._boot()
        self.onboard.muted, self.ground.muted = not vehicle.heard_by_companion, not vehicle.powered
        if vehicle.time_s >= self._truth_due_s:
            self._truth_due_s = vehicle.time_s + TRUTH_EVERY_S
            self._truth.send(self._messages.true_state())
        time_s = vehicle.commander.time_s
        if time_s >= self._second_s:
            self._second_s = time_s + 1.0 - 1e-6
            if vehicle.token:
                self.onboard.send(self._messages.version(self._proof))
            if self._messages.failed_checks() != self._failed_checks:
                self._report_checks()
        for channel in self._channels:
            channel.stream(time_s, self._messages.builders)
        for text in vehicle.commander.texts:
            self._say(text.text, text.warning)
        vehicle.commander.texts.clear()

    def close(self) -> None:
        for channel in self._channels:
            channel.socket.close()

    def _boot(self) -> None:
        self._boots = self.vehicle.boots
        self._messages = Messages(self.vehicle, self._map_frame)
        self._failed_checks: dict[str, int] = {}
        self._second_s = 0.0
        for channel in self._channels:
            channel.reboot()

    def _report_checks(self) -> None:
        self._failed_checks = self._messages.failed_checks()
        self.onboard.send(*self._messages.check_report())

    def _say(self, text: str, warning: bool) -> None:
        """Words go only where a ground station's heartbeat comes from."""
        if text == FAILSAFE_TEXT:
            self.onboard.send(self._messages.event("commander_failsafe_enter_generic"))
        self._texts += 1
        severity = dialect.MAV_SEVERITY_CRITICAL if warning else dialect.MAV_SEVERITY_INFO
        timeout_s = GROUND_STATION_TIMEOUT_S * self.vehicle.parameters["COM_OF_LOSS_T"]
        for channel in self._channels:
            if self.vehicle.commander.time_s - channel.ground_station_s < timeout_s:
                channel.send(*status_texts(severity, text, self._texts))

    def _dispatch(self, message: Message, channel: Channel) -> None:
        kind = message.get_type()
        if kind in ("HEARTBEAT", "STATUSTEXT"):
            # Only what has no target is passed on: a command never leaves by the other link.
            other = self.ground if channel is self.onboard else self.onboard
            if other.heard:
                other.forward(message)
        if getattr(message, "target_system", 0) not in (0, self.vehicle.system_id):
            return
        if getattr(message, "target_component", 0) not in (0, AUTOPILOT_COMPONENT):
            return
        if handler := HANDLERS.get(kind):
            handler(self, message, channel)
        elif hasattr(message, "mission_type") and (answer := self._fences.answer(message)):
            channel.send(answer)

    def _on_heartbeat(self, message: Message, channel: Channel) -> None:
        if message.type == dialect.MAV_TYPE_GCS:
            channel.ground_station_s = self.vehicle.commander.ground_station_s = self.vehicle.commander.time_s

    def _on_sticks(self, message: Message, channel: Channel) -> None:
        if message.target == self.vehicle.system_id:
            forward, left, up = (min(max(axis / 1000, -1), 1) for axis in (message.x, -message.y, 2 * message.z - 1000))
            self.vehicle.move_sticks((forward, left, up))

    def _on_setpoint(self, message: Message, channel: Channel) -> None:
        frame, mask = self.frame, message.type_mask
        position = message.x, message.y, message.z
        velocity = (0.0,) * 3 if mask & IGNORED_VELOCITY else (message.vx, message.vy, message.vz)
        acceleration = (0.0,) * 3 if mask & IGNORED_ACCELERATION else (message.afx, message.afy, message.afz)
        if message.coordinate_frame != dialect.MAV_FRAME_LOCAL_NED or mask & IGNORED_POSITION:
            return
        if not math.hypot(*position, *velocity, *acceleration) < 1e7:
            return
        turns = math.isfinite(message.yaw) and not mask & dialect.POSITION_TARGET_TYPEMASK_YAW_IGNORE
        vectors = frame.position_to_map(position), frame.vector_to_map(velocity), frame.vector_to_map(acceleration)
        self.setpoints += 1
        self.vehicle.offer_setpoint(Setpoint(*vectors, frame.mirror_yaw(message.yaw) if turns else None))

    def _on_set_mode(self, message: Message, channel: Channel) -> None:
        self._change_mode(MODES_BY_CUSTOM_MODE.get(message.custom_mode), channel)

    def _on_set_origin(self, message: Message, channel: Channel) -> None:
        if abs(message.latitude) <= 90e7:
            self._messages.move_origin((message.latitude, message.longitude, message.altitude))
            self.vehicle.resets += 1

    def _on_parameter(self, message: Message, channel: Channel) -> None:
        parameters, kind = self.vehicle.parameters, message.get_type()
        wanted = getattr(message, "param_id", None)
        if kind == "PARAM_SET":
            if wanted not in parameters or pack_parameter(parameters[wanted])[1] != message.param_type:
                return
            value = unpack_parameter(message)
            if math.isfinite(value) and (value > 0 or not str(wanted).startswith(POSITIVE_PARAMETERS)):
                parameters[str(wanted)] = value
        for index, (name, value) in enumerate(parameters.items()):
            if kind == "PARAM_REQUEST_LIST" or name == wanted or index == getattr(message, "param_index", -1):
                channel.codec.param_value_send(name.encode(), *pack_parameter(value), len(parameters), index)

    def _on_command(self, message: Message, channel: Channel) -> None:
        def acknowledge(result: int) -> None:
            sender = message.get_srcSystem(), message.get_srcComponent()
            channel.codec.command_ack_send(message.command, result, 0, 0, *sender)

        if message.command == dialect.MAV_CMD_DO_SET_MODE:
            acknowledge(ACCEPTED)  # PX4's receiver says so before its commander has decided
        acknowledge(self._obey(message, channel))

    def _obey(self, message: Message, channel: Channel) -> int:
        command, vehicle = message.command, self.vehicle
        if command == dialect.MAV_CMD_DO_SET_MODE:
            return self._change_mode(MODES_BY_NUMBERS.get((message.param2, message.param3)), channel)
        if command in MODE_COMMANDS:
            if command == dialect.MAV_CMD_NAV_TAKEOFF:
                up_m = message.param7 - self._map_frame.altitude_amsl_m
                vehicle.takeoff_up_m = up_m if math.isfinite(up_m) else vehicle.estimate_m[2] + TAKEOFF_HEIGHT_M
            return self._change_mode(MODE_COMMANDS[command], channel)
        if command == dialect.MAV_CMD_COMPONENT_ARM_DISARM:
            return self._arm() if message.param1 == 1 else self._disarm(message.param2 == FORCE_DISARM)
        if command in (POINT_COMMAND, CONFIGURE_COMMAND) and (gimbal := vehicle.gimbal):
            if not math.isfinite(message.param1 + message.param2):
                return DENIED
            if command == CONFIGURE_COMMAND:
                gimbal.steerer = min(max(int(message.param1), 0), 255), min(max(int(message.param2), 0), 255)
                return ACCEPTED
            request = PointGimbal(math.radians(message.param1), -math.radians(message.param2))
            return ACCEPTED if gimbal.point(request, (message.get_srcSystem(), message.get_srcComponent())) else DENIED
        if command == dialect.MAV_CMD_RUN_PREARM_CHECKS:
            self._report_checks()
            return ACCEPTED
        if command == dialect.MAV_CMD_SET_MESSAGE_INTERVAL:
            if message.param1 not in self._messages.builders or message.param1 == dialect.MAVLINK_MSG_ID_HEARTBEAT:
                return dialect.MAV_RESULT_FAILED
            channel.set_interval(int(message.param1), message.param2)
            return ACCEPTED
        if command == dialect.MAV_CMD_REQUEST_MESSAGE:
            return self._send_on_request(message.param1, channel)
        return ACCEPTED if command == dialect.MAV_CMD_DO_CHANGE_SPEED else dialect.MAV_RESULT_UNSUPPORTED

    def _change_mode(self, mode: Mode | None, channel: Channel) -> int:
        """A meaningless mode is accepted, and changes nothing."""
        if mode is not None and self.vehicle.request_mode(mode, by_companion=channel is self.onboard):
            self._say(f"Switching to {mode.value} is currently not available", warning=True)
            return REJECTED
        return ACCEPTED

    def _arm(self) -> int:
        if self.vehicle.commander.arm():
            self._say("Arming denied: Resolve system health failures first", warning=True)
            return REJECTED
        return ACCEPTED

    def _disarm(self, forced: bool) -> int:
        if not (self.vehicle.landed or forced):
            return REJECTED
        if self.vehicle.armed:
            self.vehicle.commander.disarm("external command")
        return ACCEPTED

    def _send_on_request(self, kind: Any, channel: Channel) -> int:
        if kind == dialect.MAVLINK_MSG_ID_AUTOPILOT_VERSION:
            message = self._messages.version(self._proof if channel is self.onboard else bytes(18))
        elif kind not in self._messages.builders or (message := self._messages.builders[kind]()) is None:
            return DENIED
        channel.send(message)
        return ACCEPTED


HANDLERS: dict[str, Callable[[Server, Message, Channel], None]] = {
    "HEARTBEAT": Server._on_heartbeat,
    "MANUAL_CONTROL": Server._on_sticks,
    "SET_POSITION_TARGET_LOCAL_NED": Server._on_setpoint,
    "SET_MODE": Server._on_set_mode,
    "SET_GPS_GLOBAL_ORIGIN": Server._on_set_origin,
    "COMMAND_LONG": Server._on_command,
    **dict.fromkeys(("PARAM_REQUEST_READ", "PARAM_REQUEST_LIST", "PARAM_SET"), Server._on_parameter),
}
