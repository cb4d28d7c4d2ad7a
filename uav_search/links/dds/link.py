"""The px4_msgs link. It reads messages by their fields alone, so it runs on any `Bus`."""

import math
from importlib import import_module
from typing import Any

from uav_search.errors import InputError
from uav_search.events.autopilot import (
    Arm,
    Charge,
    FenceResult,
    Identity,
    LinkProblems,
    Mode,
    Parameter,
    PointGimbal,
    ReadParameters,
    Refusal,
    Report,
    Request,
    SetMode,
    Setpoint,
    Status,
    TakeGimbal,
    Text,
    UploadFence,
    Wind,
)
from uav_search.geo.frames import MapFrame
from uav_search.links.checked import Checked
from uav_search.links.dds import topics
from uav_search.links.dds.layouts import LayoutCheck
from uav_search.links.dds.names import namespace_of
from uav_search.links.dds.topics import Bus, Topic
from uav_search.links.gimbal import GimbalReader, gimbal_command
from uav_search.links.local_frame import Origin
from uav_search.links.locator import Locator
from uav_search.links.mavlink.events import CHECKS
from uav_search.links.px4 import (
    AUTOPILOT_COMPONENT,
    COMPANION_COMPONENT,
    MODES_BY_NAV_STATE,
    NAV_STATES,
    REFUSALS,
    REQUESTS_BY_COMMAND,
    command_for,
    silence_s,
)
from uav_search.mission.mission import Mission

ARMED = 2
FRESH_STATUS_S = 1.2  # PX4 publishes it twice a second and on every change, so one may be lost
SLOW_TOPICS_S = 0.5
CLOCK_STEP_S = 1.0
BUS_TYPE_MASK, SIMULATION_BUS = 0b111, 4  # in a PX4 device id
BATTERY_WARNINGS = {1: ("BAT_LOW_THR", 0.15), 2: ("BAT_CRIT_THR", 0.07), 3: ("BAT_EMERGEN_THR", 0.05)}
NO_FENCE = "PX4 takes no fence over DDS; upload it from the ground station, or use the mavlink link"
UNEXPLAINED = "PX4 does not say why over DDS, but a ground station shows it"
# A failed check, by the flag of FailsafeFlags that shows it and the mask of the modes that need it.
MODE_REQUIREMENTS = {
    "check_modes_attitude": ("attitude_invalid", "mode_req_attitude"),
    "check_modes_local_alt": ("local_altitude_invalid", "mode_req_local_alt"),
    "check_modes_local_pos": ("local_position_invalid", "mode_req_local_position"),
    "check_modes_global_pos": ("global_position_invalid", "mode_req_global_position"),
    "check_modes_home_position": ("home_position_invalid", "mode_req_home_position"),
    "check_modes_offboard_signal": ("offboard_control_signal_lost", "mode_req_offboard_signal"),
    "check_modes_manual_control": ("manual_control_signal_lost", "mode_req_manual_control"),
    "check_modes_mission": ("auto_mission_missing", "mode_req_mission"),
}


def open_dds(mission: Mission, name: str, node: Any, speed: float, checked: Checked | None) -> "DdsLink":
    namespace = namespace_of(mission, name)
    types = message_types()
    from uav_search.links.dds.bus import RosBus

    bus = RosBus(node, namespace, types, silence_s(speed))
    return DdsLink(bus, mission.site.frame, mission.system_id(name), speed, checked)


def message_types() -> dict[Topic, Any]:
    try:
        messages = import_module("px4_msgs.msg")
    except ImportError:
        raise InputError(
            "px4_msgs is not installed, and the dds link needs it; build the branch of your firmware's release from "
            "https://github.com/PX4/px4_msgs and source its workspace, or use the mavlink link"
        ) from None
    if missing := [topic.message for topic in topics.TOPICS if not hasattr(messages, topic.message)]:
        raise InputError(f"px4_msgs lacks {', '.join(missing)}; the dds link needs that of PX4 1.15 or later")
    return {topic: getattr(messages, topic.message) for topic in topics.TOPICS}


class DdsLink:
    def __init__(
        self, bus: Bus, frame: MapFrame, system_id: int, speed: float = 1.0, checked: Checked | None = None
    ) -> None:
        self._checked = checked
        self._gimbal = GimbalReader()
        self._bus = bus
        self._locator = Locator(frame)
        self._layouts = LayoutCheck(bus, silence_s(speed))
        self._system_id = system_id
        self._speed = speed
        self._latest: dict[Topic, Any] = {}
        self._now_s = self._status_s = self._slow_s = -math.inf
        self._clock: tuple[float, float, float] | None = None  # the last stamp, its arrival, and the time it was given
        self._wanted_mode = Mode.OFFBOARD
        self._identity: Identity | None = None
        self._problems: tuple[str, ...] = ()
        self._unready = ""
        self._pending: list[Report] = []

    def poll(self, monotonic_s: float) -> list[Report]:
        self._now_s = monotonic_s
        reports, self._pending = self._pending, []
        statuses = self._take(topics.STATUS)
        if statuses:
            self._status_s = monotonic_s
        self._take(topics.ATTITUDE)
        positions = self._take(topics.POSITION)
        if statuses or monotonic_s >= self._slow_s:
            self._slow_s = monotonic_s + SLOW_TOPICS_S
            reports += self._slow_reports()
        if topics.STATUS in self._latest:
            self._layouts.advance(monotonic_s)
        if not self._understood:
            return reports
        reports += map(self._status, statuses)
        for answer in self._take(topics.ACKNOWLEDGEMENT):
            if answer.target_component == COMPANION_COMPONENT:
                self._gimbal.note_answer(answer.command, answer.result)
                reports += filter(None, [self._refusal(answer)])
        reports += (report for position in positions for report in self._motion(position))
        for gimbal in self._take(topics.GIMBAL):
            w, x, y, z = map(float, gimbal.q)
            self._gimbal.note_attitude(
                self._gimbal_s(gimbal), (w, x, y, z), gimbal.device_flags, bool(gimbal.failure_flags)
            )
        return reports + list(filter(None, [self._gimbal.take(self._locator.frame)]))

    def send(self, request: Request) -> None:
        """Every timestamp is left at 0, which makes PX4 stamp on receipt, so the two clocks need not agree."""
        if isinstance(request, UploadFence):
            self._pending.append(FenceResult(False, NO_FENCE))
        elif not self._understood:
            return
        elif isinstance(request, Setpoint):
            self._send_setpoint(request)
        elif isinstance(request, SetMode):
            self._wanted_mode = request.mode
            self._command(*command_for(request))
        elif isinstance(request, Arm) and not self._find_problems():
            self._command(*command_for(request))
        elif isinstance(request, TakeGimbal | PointGimbal):
            self._command(*gimbal_command(request, self._system_id))
        elif isinstance(request, ReadParameters):
            checked, identity = self._checked, self._identity
            if checked and identity and checked.simulated <= identity.simulated:
                self._pending += (
                    Parameter(name, checked.values[name]) for name in request.names if name in checked.values
                )

    def close(self) -> None:
        self._bus.close()

    @property
    def _understood(self) -> bool:
        return self._layouts.passed and self._latest[topics.STATUS].system_id == self._system_id

    def _take(self, topic: Topic) -> list[Any]:
        messages = self._bus.take(topic, self._now_s)
        if messages:
            self._latest[topic] = messages[-1]
        return messages

    def _command(self, command: float, *parameters: float) -> None:
        self._bus.publish(
            topics.COMMAND,
            command=int(command),
            **{f"param{number}": value for number, value in enumerate(parameters, 1)},
            target_system=self._system_id,
            target_component=AUTOPILOT_COMPONENT,
            source_system=self._system_id,
            source_component=COMPANION_COMPONENT,
            from_external=True,
        )

    def _send_setpoint(self, setpoint: Setpoint) -> None:
        if (local := self._locator.setpoint(setpoint)) is None:
            return
        self._bus.publish(topics.CONTROL_MODE, position=True)
        # PX4 hands these to its controller in any mode, where they would fight a pilot or a Return.
        fresh = self._now_s - self._status_s < FRESH_STATUS_S / min(1.0, self._speed)
        if fresh and self._latest[topics.STATUS].nav_state == NAV_STATES[Mode.OFFBOARD]:
            self._bus.publish(
                topics.SETPOINT,
                position=[*map(float, local.position_ned_m)],
                velocity=[*map(float, local.velocity_ned_mps)],
                acceleration=[*map(float, local.acceleration_ned_mps2)],
                jerk=[math.nan] * 3,
                yaw=local.yaw_ned_rad,
                yawspeed=math.nan,
            )

    def _find_problems(self) -> tuple[str, ...]:
        if problems := self._bus.problems(self._now_s) or self._layouts.problems(self._now_s):
            return tuple(problems)
        if self._layouts.passed and not self._understood:
            found = f"{self._bus.name(topics.STATUS)} comes from system {self._latest[topics.STATUS].system_id}"
            return (f"{found}, not {self._system_id}; check the vehicle's system_id and dds_namespace",)
        return ()

    def _slow_reports(self) -> list[Report]:
        for topic in (topics.LANDED, topics.FLAGS, topics.GPS):
            self._take(topic)
        batteries, winds = self._take(topics.BATTERY), self._take(topics.WIND)
        reports: list[Report] = []
        if (problems := self._find_problems()) != self._problems:
            self._problems = problems
            reports.append(LinkProblems(problems))
        if not self._understood:
            return reports
        # DDS carries no board id. The evidence is a GPS on PX4's simulation bus, which no real receiver is on.
        gps = self._latest.get(topics.GPS)
        if problems:
            self._latest.pop(topics.GPS, None)
        simulated = not problems and gps is not None and gps.device_id & BUS_TYPE_MASK == SIMULATION_BUS
        if (identity := Identity(self._system_id, simulated=simulated)) != self._identity:
            self._identity = identity
            reports.append(identity)
        told, self._unready = self._unready, self._why_not_ready()
        if self._unready not in ("", told):
            reports.append(Text(f"not ready to arm: {self._unready}", warning=True))
        most = self._emptiest_charge()
        reports += (
            Charge(min(b.remaining, most), b.voltage_v) for b in batteries if b.connected and 0 <= b.remaining <= 1
        )
        for wind in winds:
            if self._locator.frame is not None and math.isfinite(wind.windspeed_north + wind.windspeed_east):
                reports.append(
                    Wind(*self._locator.frame.vector_to_map((wind.windspeed_north, wind.windspeed_east, 0))[:2])
                )
        return reports

    def _emptiest_charge(self) -> float:
        """PX4 sends only its first battery, but warns by the emptiest, which then has this much at most."""
        flags = self._latest.get(topics.FLAGS)
        name, default = BATTERY_WARNINGS.get(flags.battery_warning if flags else 0, ("", 1.0))
        return self._checked.values.get(name, default) if self._checked else default

    def _status(self, status: Any) -> Status:
        mode, armed = MODES_BY_NAV_STATE.get(status.nav_state, Mode.OTHER), status.arming_state == ARMED
        # Without the land detector's topic, a landing shows only when PX4 disarms, two seconds later.
        detector = self._latest.get(topics.LANDED)
        landed = detector.landed if detector else not (armed and status.takeoff_time)
        return Status(armed, mode, status.failsafe, status.pre_flight_checks_pass, landed)

    def _refusal(self, acknowledgement: Any) -> Refusal | None:
        request, verdict = REQUESTS_BY_COMMAND.get(acknowledgement.command), REFUSALS.get(acknowledgement.result)
        if request is None or verdict is None:
            return None
        self._take(topics.FLAGS)
        state = self._latest[topics.STATUS].nav_state if request == "arm" else NAV_STATES[self._wanted_mode]
        return Refusal(request, self._reasons(state, arming=request == "arm") or f"{verdict}; {UNEXPLAINED}")

    def _reasons(self, nav_state: int, arming: bool) -> str:
        flags = self._latest.get(topics.FLAGS)
        if flags is None:
            return ""
        failed = [
            check
            for check, (flag, needed_by) in MODE_REQUIREMENTS.items()
            if getattr(flags, flag) and getattr(flags, needed_by) >> nav_state & 1
        ]
        if arming and flags.mode_req_prevent_arming >> nav_state & 1:
            failed.append("check_modes_cannot_takeoff")
        return "; ".join(CHECKS[check] for check in failed)

    def _why_not_ready(self) -> str:
        status = self._latest[topics.STATUS]
        after_flight = MODES_BY_NAV_STATE.get(status.nav_state) in (Mode.OFFBOARD, Mode.RETURN, Mode.LAND)
        if status.arming_state == ARMED or status.pre_flight_checks_pass or after_flight:
            return ""
        guess = " (no ground station is connected, which NAV_DLL_ACT may require)" * status.gcs_connection_lost
        return self._reasons(status.nav_state, arming=True) or UNEXPLAINED + guess

    def _motion(self, position: Any) -> list[Report]:
        attitude = self._latest.get(topics.ATTITUDE)
        anchored = position.xy_global and position.z_global
        if anchored:
            self._locator.set_origin(Origin(position.ref_lat, position.ref_lon, position.ref_alt))
        elif self._locator.frame is not None:  # only a reboot loses the origin
            self._locator.forget()
            self._clock = None
        counters = position.xy_reset_counter, position.z_reset_counter, position.heading_reset_counter
        self._locator.count_resets((*counters, position.ref_timestamp))
        if attitude is None:
            return []
        w, x, y, z = map(float, attitude.q)
        motion = self._locator.motion(
            self._steady_time_s(position.timestamp / 1e6),
            (position.x, position.y, position.z),
            (position.vx, position.vy, position.vz),
            (w, x, y, z),
            position.xy_valid and position.z_valid and position.v_xy_valid,
        )
        if motion is None:
            return []
        self._gimbal.note_motion(motion)
        return [motion]

    def _gimbal_s(self, gimbal: Any) -> float:
        """Its stamp, on the steady clock that the positions have."""
        stamp_s, _, time_s = self._clock or (0.0, 0.0, 0.0)
        return float(time_s + min(gimbal.timestamp / 1e6 - stamp_s, 0.0))

    def _steady_time_s(self, stamp_s: float) -> float:
        """PX4 shifts its stamps onto this computer's calendar clock, so they jump when either clock is set."""
        time_s = 0.0
        if self._clock is not None:
            last_stamp_s, arrived_s, time_s = self._clock
            step_s, expected_s = stamp_s - last_stamp_s, (self._now_s - arrived_s) * self._speed
            time_s += step_s if 0 <= step_s <= expected_s + CLOCK_STEP_S * max(1.0, self._speed) else expected_s
        self._clock = stamp_s, self._now_s, time_s
        return time_s
