"""The MAVLink link: asks PX4 for what flight needs, and turns flight's requests into messages."""

import math
import unicodedata
from collections import deque
from typing import NamedTuple

from uav_search.events.autopilot import (
    RALLY_POINTS,
    Announce,
    Arm,
    FenceResult,
    Identity,
    LinkProblems,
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
    TakeGimbal,
    UploadFence,
)
from uav_search.geo.frames import MapFrame
from uav_search.links.address import Address, require_private
from uav_search.links.fence import fence_problem
from uav_search.links.gimbal import gimbal_command
from uav_search.links.locator import Locator
from uav_search.links.mavlink.connection import EVENT_ID, Connection
from uav_search.links.mavlink.events import Events
from uav_search.links.mavlink.fence import FenceTransfer, fence_vertices
from uav_search.links.mavlink.proof import is_direct_simulator, signing_key
from uav_search.links.mavlink.streams import stream_intervals_us
from uav_search.links.mavlink.telemetry import Telemetry
from uav_search.links.mavlink.wire import (
    Message,
    dialect,
    pack_parameter,
    status_texts,
    unpack_parameter,
)
from uav_search.links.px4 import (
    AUTOPILOT_COMPONENT,
    COMPANION_COMPONENT,
    REFUSALS,
    REQUESTS_BY_COMMAND,
    command_for,
    silence_s,
)
from uav_search.links.transport import Transport, open_transport
from uav_search.mission.mission import Mission

RETRY_S = 0.5
TRIES = 4
PARAMETER_RETRY_S, PARAMETER_TRIES = 1.0, 25  # PX4 ignores these for up to 20 s while it starts
REASON_WAIT_S = 0.5
ORIGIN_CHECK_S = 5.0  # PX4 announces a new origin only once, and that packet can be lost
MAX_ANNOUNCEMENT = 200
NO_MARKUP = str.maketrans("<>", "()")  # QGroundControl shows status text as HTML
RALLY = dialect.MAV_MISSION_TYPE_RALLY
IGNORE_YAW_RATE = dialect.POSITION_TARGET_TYPEMASK_YAW_RATE_IGNORE
IGNORE_YAW = dialect.POSITION_TARGET_TYPEMASK_YAW_IGNORE


class Refused(NamedTuple):
    """A refusal that waits for PX4's next report on its checks, which has the reason."""

    verdict: str
    mode: Mode
    reports: int
    until_s: float


def open_mavlink(mission: Mission, name: str, address: Address, speed: float, token: str) -> "MavlinkLink":
    key = signing_key(mission, name)
    require_private(address, signed=key is not None)
    transport = open_transport(address, silence_s(speed))
    gimbal = bool(mission.sensor.camera and mission.sensor.camera.gimbal)
    return MavlinkLink(transport, address, mission.site.frame, mission.system_id(name), speed, token, key, gimbal)


class MavlinkLink:
    def __init__(
        self,
        transport: Transport,
        address: Address,
        frame: MapFrame,
        system_id: int,
        speed: float = 1.0,
        token: str = "",
        key: bytes | None = None,
        gimbal: bool = False,
    ) -> None:
        self._connection = Connection(transport, str(address), system_id, silence_s(speed), token, key)
        self._codec = self._connection.codec
        self._locator = Locator(frame)
        self._telemetry = Telemetry(self._locator)
        self._events = Events()
        self._frame = frame
        self._system_id = system_id
        self._target = (system_id, AUTOPILOT_COMPONENT)
        self._token = token
        self._heartbeat_period_s = 1 / max(1.0, speed)
        self._intervals_us = stream_intervals_us(address.number if address.kind == "serial" else None, gimbal)

        self._heartbeat_s = self._setup_s = self._parameters_s = self._asked_s = self._rally_s = -math.inf
        self._session = (0, 0)
        self._setup: deque[tuple[float, ...]] = deque()  # commands, sent one by one since an ACK does not say whose
        self._setup_tries = 0
        self._uid: int | None = None
        self._wanted_mode = Mode.OFFBOARD
        self._refused: dict[str, Refused] = {}
        self._parameter_tries: dict[str, int] = {}
        self._fence: FenceTransfer | None = None
        self._announcements = 0
        self._motion: Motion | None = None
        self._identity: Identity | None = None
        self._problems: tuple[str, ...] = ()
        self._pending: list[Report] = []

    def poll(self, monotonic_s: float) -> list[Report]:
        reports, self._pending = self._pending, []
        messages = self._connection.receive(monotonic_s)
        self._follow_session()
        for message in messages:
            reports += self._read(message, monotonic_s)
        self._follow_session()
        # Identity and problems come first: they must be known before a status can lead to arming.
        reports[:0] = self._changes()
        if motion := self._telemetry.take_motion(monotonic_s):
            self._motion = motion
            reports.append(motion)
            self._telemetry.gimbal.note_motion(motion)
        if attitude := self._telemetry.gimbal.take(self._locator.frame):
            reports.append(attitude)
        if monotonic_s >= self._heartbeat_s:
            self._heartbeat_s = monotonic_s + self._heartbeat_period_s
            kind, state = dialect.MAV_TYPE_ONBOARD_CONTROLLER, dialect.MAV_STATE_ACTIVE
            self._codec.heartbeat_send(kind, dialect.MAV_AUTOPILOT_INVALID, 0, 0, state)
        if self._connection.alive:
            self._ask(monotonic_s)
        return reports + self._answers(monotonic_s)

    def send(self, request: Request) -> None:
        if isinstance(request, ReadParameters):
            self._parameter_tries |= dict.fromkeys(request.names, 0)
            self._parameters_s = -math.inf
        elif isinstance(request, UploadFence):
            if problem := fence_problem(request, self._motion.position_m if self._motion else None):
                self._pending.append(FenceResult(False, problem))
            else:
                self._fence = FenceTransfer(self._codec, self._system_id, fence_vertices(request, self._frame))
        elif self._connection.peer is None:
            return
        elif isinstance(request, Setpoint):
            self._send_setpoint(request)
        elif isinstance(request, SetMode):
            self._wanted_mode = request.mode
            self._command(*command_for(request))
        elif isinstance(request, Arm) and self._connection.alive and not self._problems:
            self._command(*command_for(request))
        elif isinstance(request, TakeGimbal | PointGimbal):
            self._command(*gimbal_command(request, self._system_id))
        elif isinstance(request, SetParameter) and self._connection.alive and not self._problems:
            self._codec.param_set_send(*self._target, request.name.encode(), *pack_parameter(request.value))
        elif isinstance(request, Announce):
            self._announce(request.text)

    def close(self) -> None:
        self._connection.close()

    def _command(self, command: float, *parameters: float) -> None:
        self._codec.command_long_send(*self._target, command, 0, *parameters, *[0.0] * (7 - len(parameters)))

    def _send_setpoint(self, setpoint: Setpoint) -> None:
        if local := self._locator.setpoint(setpoint):
            position, velocity, acceleration, yaw_rad = local
            mask = IGNORE_YAW_RATE | (IGNORE_YAW if setpoint.yaw_enu_rad is None else 0)
            # PX4 stamps it on receipt, so the two clocks need not agree.
            self._codec.set_position_target_local_ned_send(
                0, *self._target, dialect.MAV_FRAME_LOCAL_NED, mask, *position, *velocity, *acceleration, yaw_rad, 0.0
            )

    def _announce(self, text: str) -> None:
        """It carries the vehicle's system id and no target, so PX4 forwards it and QGroundControl files it there."""
        letters = unicodedata.normalize("NFKD", " ".join(text.split()))
        plain = "".join(letter for letter in letters if not unicodedata.combining(letter)).translate(NO_MARKUP)
        self._announcements += 1
        for chunk in status_texts(dialect.MAV_SEVERITY_NOTICE, plain[:MAX_ANNOUNCEMENT], self._announcements):
            self._codec.send(chunk)

    def _follow_session(self) -> None:
        """After a silence or a reboot, nothing that was learned or configured can be relied on."""
        session = (self._connection.sessions, self._telemetry.boots)
        if session == self._session:
            return
        self._session, self._uid, self._setup_tries = session, None, 0
        self._asked_s = self._setup_s = -math.inf
        self._setup = deque((dialect.MAV_CMD_SET_MESSAGE_INTERVAL, *item) for item in self._intervals_us.items())
        self._setup.append((dialect.MAV_CMD_RUN_PREARM_CHECKS,))

    def _read(self, message: Message, monotonic_s: float) -> list[Report]:
        kind = message.get_msgId()
        if kind in (dialect.MAVLINK_MSG_ID_UNKNOWN, EVENT_ID):
            status = self._telemetry.status
            return [*self._events.read(message.get_msgbuf(), armed=status is not None and status.armed)]
        if kind == dialect.MAVLINK_MSG_ID_COMMAND_ACK:
            self._on_acknowledgement(message, monotonic_s)
        elif kind == dialect.MAVLINK_MSG_ID_AUTOPILOT_VERSION:
            self._uid = message.uid
        elif kind == dialect.MAVLINK_MSG_ID_PARAM_VALUE:
            if self._parameter_tries.pop(message.param_id, None) is not None:
                return [Parameter(message.param_id, float(unpack_parameter(message)))]
        elif kind == dialect.MAVLINK_MSG_ID_MISSION_COUNT and message.mission_type == RALLY:
            if message.target_component == COMPANION_COMPONENT:
                self._codec.mission_ack_send(*self._target, dialect.MAV_MISSION_OPERATION_CANCELLED, RALLY)
                self._parameter_tries.pop(RALLY_POINTS, None)
                self._rally_s = -math.inf
                return [Parameter(RALLY_POINTS, float(message.count))]
        elif self._fence is not None:
            self._fence.read(message, monotonic_s)
        return self._telemetry.read(message, monotonic_s)

    def _on_acknowledgement(self, message: Message, monotonic_s: float) -> None:
        if (message.target_system, message.target_component) != (self._codec.srcSystem, self._codec.srcComponent):
            return
        self._telemetry.gimbal.note_answer(message.command, message.result)
        if self._setup and self._setup_tries and message.command == self._setup[0][0]:
            self._next_setup()
        # A mode request is acknowledged twice, and the first is always an acceptance.
        if (request := REQUESTS_BY_COMMAND.get(message.command)) and (verdict := REFUSALS.get(message.result)):
            status = self._telemetry.status
            mode = status.mode if request == "arm" and status is not None else self._wanted_mode
            self._refused.setdefault(request, Refused(verdict, mode, self._events.reports, monotonic_s + REASON_WAIT_S))
            self._command(dialect.MAV_CMD_RUN_PREARM_CHECKS)

    def _next_setup(self) -> None:
        self._setup.popleft()
        self._setup_tries, self._setup_s = 0, -math.inf

    def _ask(self, monotonic_s: float) -> None:
        """Send whatever question is due, or is due again."""
        urgent = self._locator.frame is None or self._telemetry.origin_doubted or self._uid is None
        if monotonic_s - self._asked_s >= (RETRY_S if urgent else ORIGIN_CHECK_S):
            self._asked_s = monotonic_s if urgent else monotonic_s - RETRY_S
            self._command(dialect.MAV_CMD_REQUEST_MESSAGE, dialect.MAVLINK_MSG_ID_GPS_GLOBAL_ORIGIN)
            if self._uid is None:
                self._command(dialect.MAV_CMD_REQUEST_MESSAGE, dialect.MAVLINK_MSG_ID_AUTOPILOT_VERSION)
        if self._setup_tries == TRIES and monotonic_s >= self._setup_s:
            self._next_setup()
        if self._setup and monotonic_s >= self._setup_s:
            self._setup_tries += 1
            self._setup_s = monotonic_s + RETRY_S
            self._command(*self._setup[0])
        if self._parameter_tries and monotonic_s >= self._parameters_s:
            self._parameters_s = monotonic_s + PARAMETER_RETRY_S
            # PX4 does not answer for a parameter that it lacks.
            self._parameter_tries = {
                name: tries + 1 for name, tries in self._parameter_tries.items() if tries < PARAMETER_TRIES
            }
            for name in self._parameter_tries:
                if name != RALLY_POINTS:
                    self._codec.param_request_read_send(*self._target, name.encode(), -1)
                elif self._fence is None:
                    self._rally_s = monotonic_s
                    self._codec.mission_request_list_send(*self._target, RALLY)

    def _answers(self, monotonic_s: float) -> list[Report]:
        answers: list[Report] = []
        for request, refused in list(self._refused.items()):
            if self._events.reports > refused.reports or monotonic_s >= refused.until_s:
                del self._refused[request]
                answers.append(Refusal(request, self._events.reasons(refused.mode) or refused.verdict))
        # PX4 runs one transfer at a time on a link.
        if self._fence is not None and monotonic_s - self._rally_s > PARAMETER_RETRY_S:
            self._fence.tick(monotonic_s)
            if self._fence.result is not None:
                answers.append(self._fence.result)
                self._fence = None
        return answers

    def _changes(self) -> list[Report]:
        connection, changes = self._connection, list[Report]()
        problems = tuple(connection.problems())
        if self._telemetry.two_clocks:
            problems += (f"two vehicles send positions as system {self._system_id}; give each its own MAV_SYS_ID",)
        if problems != self._problems:
            self._problems = problems
            changes.append(LinkProblems(problems))
        if connection.peer is not None:
            trusted = connection.alive and not problems
            direct = self._uid is not None and is_direct_simulator(self._uid, self._system_id, connection.peer)
            simulated = trusted and (direct or bool(self._token))
            identity = Identity(self._system_id, self._token if trusted else "", simulated)
            # The first one waits for AUTOPILOT_VERSION, so that a simulator is never announced as an aircraft.
            if identity != self._identity and (self._identity is not None or self._uid is not None):
                self._identity = identity
                changes.append(identity)
        return changes
