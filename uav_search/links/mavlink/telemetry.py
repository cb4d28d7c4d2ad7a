"""Turns the autopilot's messages into reports."""

import math
from collections import deque
from collections.abc import Callable

from msgspec.structs import replace

from uav_search.events.autopilot import Charge, GimbalControl, Mode, Motion, Report, Status, Text, Vector, Wind
from uav_search.links.gimbal import GimbalReader
from uav_search.links.local_frame import Origin, Quaternion, attitude_from_euler
from uav_search.links.locator import Locator
from uav_search.links.mavlink.wire import TEXT_CHUNK, Message, dialect
from uav_search.links.px4 import COMPANION_COMPONENT, MODES_BY_CUSTOM_MODE

ESTIMATE_VALID = dialect.ESTIMATOR_ATTITUDE | dialect.ESTIMATOR_POS_HORIZ_ABS | dialect.ESTIMATOR_VELOCITY_VERT
REORDERING_S = 1.0  # a sample older than the last by more than this comes from a new boot
ORIGIN_WAIT_S = 0.5
ODOMETRY_LAPSE_S = 1.0
CLOCK_CLASHES, CLOCK_WINDOW_S = 6, 2.0  # this many steps back in this time are two vehicles' clocks
MAX_TEXT = 250


class Telemetry:
    def __init__(self, locator: Locator) -> None:
        self.status: Status | None = None
        self.gimbal = GimbalReader()
        self.boots = 0
        self.origin_doubted = False  # an estimator reset may be a move of the origin, which comes in another message
        self._locator = locator
        self._now_s = self._doubted_s = 0.0
        self._reports: list[Report] = []
        self._sample: tuple[float, Vector, Vector, Quaternion] | None = None
        self._clock_s = self._odometry_s = -math.inf
        self._steps_back_s: deque[float] = deque(maxlen=CLOCK_CLASHES)
        self._attitude: Quaternion | None = None
        self._ready = self._valid = False
        self._landed: bool | None = None
        self._text = ""
        self._handlers: dict[int, Callable[[Message], None]] = {
            dialect.MAVLINK_MSG_ID_HEARTBEAT: self._on_heartbeat,
            dialect.MAVLINK_MSG_ID_CURRENT_MODE: self._on_current_mode,
            dialect.MAVLINK_MSG_ID_SYS_STATUS: self._on_system_status,
            dialect.MAVLINK_MSG_ID_EXTENDED_SYS_STATE: self._on_landed_state,
            dialect.MAVLINK_MSG_ID_ESTIMATOR_STATUS: self._on_estimator_status,
            dialect.MAVLINK_MSG_ID_GPS_GLOBAL_ORIGIN: self._on_origin,
            dialect.MAVLINK_MSG_ID_ODOMETRY: self._on_odometry,
            dialect.MAVLINK_MSG_ID_LOCAL_POSITION_NED: self._on_local_position,
            dialect.MAVLINK_MSG_ID_ATTITUDE: self._on_attitude,
            dialect.MAVLINK_MSG_ID_WIND_COV: self._on_wind,
            dialect.MAVLINK_MSG_ID_STATUSTEXT: self._on_text,
            dialect.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS: self._on_gimbal_attitude,
            dialect.MAVLINK_MSG_ID_GIMBAL_MANAGER_STATUS: self._on_gimbal_control,
        }

    @property
    def two_clocks(self) -> bool:
        """Two vehicles with one system id, mixed into one stream by a router."""
        return len(self._steps_back_s) == CLOCK_CLASHES and self._now_s - self._steps_back_s[0] < CLOCK_WINDOW_S

    def read(self, message: Message, monotonic_s: float) -> list[Report]:
        self._now_s, self._reports = monotonic_s, []
        if handler := self._handlers.get(message.get_msgId()):
            handler(message)
        return self._reports

    def take_motion(self, monotonic_s: float) -> Motion | None:
        """The newest estimate, once."""
        self._now_s = monotonic_s
        if self._sample is None or (self.origin_doubted and monotonic_s - self._doubted_s < ORIGIN_WAIT_S):
            return None
        sample, self._sample = self._sample, None
        return self._locator.motion(*sample, self._valid and not self.two_clocks)

    def _on_heartbeat(self, message: Message) -> None:
        armed = bool(message.base_mode & dialect.MAV_MODE_FLAG_SAFETY_ARMED)
        mode = MODES_BY_CUSTOM_MODE.get(message.custom_mode, Mode.OTHER)
        failsafe = message.system_status >= dialect.MAV_STATE_CRITICAL  # or worse, such as a kill switch
        self.status = Status(armed, mode, failsafe, self._ready, self._landed)
        self._reports.append(self.status)

    def _on_current_mode(self, message: Message) -> None:
        mode = MODES_BY_CUSTOM_MODE.get(message.custom_mode, Mode.OTHER)
        overruled = message.intended_custom_mode not in (0, message.custom_mode)
        if self.status is not None and (mode is not self.status.mode or overruled > self.status.failsafe):
            self.status = replace(self.status, mode=mode, failsafe=overruled, landed=self._landed)
            self._reports.append(self.status)

    def _on_system_status(self, message: Message) -> None:
        self._ready = bool(message.onboard_control_sensors_health & dialect.MAV_SYS_STATUS_PREARM_CHECK)
        if 0 <= message.battery_remaining <= 100:  # of the emptiest battery; -1 when there is none
            self._reports.append(Charge(message.battery_remaining / 100, message.voltage_battery / 1000))

    def _on_landed_state(self, message: Message) -> None:
        if message.landed_state != dialect.MAV_LANDED_STATE_UNDEFINED:
            self._landed = message.landed_state == dialect.MAV_LANDED_STATE_ON_GROUND

    def _on_estimator_status(self, message: Message) -> None:
        self._valid = message.flags & ESTIMATE_VALID == ESTIMATE_VALID

    def _on_origin(self, message: Message) -> None:
        self._locator.set_origin(Origin(message.latitude / 1e7, message.longitude / 1e7, message.altitude / 1000))
        self.origin_doubted = False

    def _on_odometry(self, message: Message) -> None:
        if not message.frame_id == message.child_frame_id == dialect.MAV_FRAME_LOCAL_NED:
            return  # the estimator has no heading yet
        if self._keep(message.time_usec / 1e6, message, tuple(message.q)):
            self._odometry_s = self._now_s
            if self._locator.count_resets(message.reset_counter) and not self.origin_doubted:
                self.origin_doubted, self._doubted_s = True, self._now_s

    def _on_local_position(self, message: Message) -> None:
        """Serves where ODOMETRY does not come: on a telemetry port before it is asked for, and in recordings."""
        if self._attitude is not None and self._now_s - self._odometry_s > ODOMETRY_LAPSE_S:
            self._keep(message.time_boot_ms / 1000, message, self._attitude)

    def _on_attitude(self, message: Message) -> None:
        if math.isfinite(message.roll + message.pitch + message.yaw):
            self._attitude = attitude_from_euler(message.roll, message.pitch, message.yaw)

    def _keep(self, autopilot_s: float, message: Message, attitude: Quaternion) -> bool:
        if autopilot_s < self._clock_s:
            self._steps_back_s.append(self._now_s)
            if autopilot_s > self._clock_s - REORDERING_S:
                return False
            self.boots += 1
            self._locator.forget()
            self._valid = False
        self._clock_s = autopilot_s
        self._sample = autopilot_s, (message.x, message.y, message.z), (message.vx, message.vy, message.vz), attitude
        return True

    def _on_wind(self, message: Message) -> None:
        if self._locator.frame is not None and math.isfinite(message.wind_x + message.wind_y):
            self._reports.append(Wind(*self._locator.frame.vector_to_map((message.wind_x, message.wind_y, 0.0))[:2]))

    def _on_gimbal_attitude(self, message: Message) -> None:
        w, x, y, z = message.q
        self.gimbal.note_attitude(message.time_boot_ms / 1000, (w, x, y, z), message.flags, bool(message.failure_flags))

    def _on_gimbal_control(self, message: Message) -> None:
        steerer = message.primary_control_sysid, message.primary_control_compid
        known = {(0, 0): GimbalControl.NOBODY, (message.get_srcSystem(), COMPANION_COMPONENT): GimbalControl.OURS}
        self.gimbal.control = known.get(steerer, GimbalControl.OTHER)

    def _on_text(self, message: Message) -> None:
        self._text = (self._text if message.chunk_seq else "")[:MAX_TEXT] + message.text
        if message.id and len(message.text) == TEXT_CHUNK and not message.text.endswith("\t"):
            return
        # PX4 ends a text with a tab when it also sends it as an event.
        text, self._text = "".join(filter(str.isprintable, self._text)).strip(), ""
        if text:
            self._reports.append(Text(text, warning=message.severity <= dialect.MAV_SEVERITY_WARNING))
