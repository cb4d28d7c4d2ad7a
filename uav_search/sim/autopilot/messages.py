"""A simulated vehicle's state as the MAVLink messages that PX4 streams."""

import math
from collections.abc import Callable

from uav_search.events.autopilot import Mode, Vector
from uav_search.geo.frames import MapFrame
from uav_search.links.gimbal import PITCH_LOCK, ROLL_LOCK, YAW_IN_VEHICLE_FRAME
from uav_search.links.local_frame import LocalFrame, Origin, Quaternion, attitude_from_euler, euler_from_attitude
from uav_search.links.mavlink.events import CHECK, EVENT, EVERY_MODE, REPORT_BEGINS, REPORT_ENDS, SUMMARY, event_id
from uav_search.links.mavlink.proof import simulator_uid
from uav_search.links.mavlink.wire import Codec, Message, dialect
from uav_search.links.px4 import CUSTOM_MODES, NAV_STATES
from uav_search.sim.autopilot.commander import MODE_FAULT, ORIGIN_AFTER_S
from uav_search.sim.autopilot.vehicle import SimulatedVehicle

FIRMWARE_VERSION = 0x011100FF  # 1.17.0
CAPABILITIES = (
    dialect.MAV_PROTOCOL_CAPABILITY_MISSION_INT
    | dialect.MAV_PROTOCOL_CAPABILITY_PARAM_ENCODE_BYTEWISE
    | dialect.MAV_PROTOCOL_CAPABILITY_SET_POSITION_TARGET_LOCAL_NED
    | dialect.MAV_PROTOCOL_CAPABILITY_MAVLINK2
    | dialect.MAV_PROTOCOL_CAPABILITY_MISSION_FENCE
)
BASE_MODES = {Mode.OFFBOARD: 17, Mode.POSITION: 81, Mode.ALTITUDE: 81, Mode.OTHER: 81}
AUTO_BASE_MODE = 29
ESTIMATE_FULL, ESTIMATE_WITHOUT_POSITION = 0b1100111111, 0b100101
NO_COVARIANCE = [math.nan] * 21
UNKNOWN_16 = 65535
GIMBAL_FLAGS = ROLL_LOCK | PITCH_LOCK | YAW_IN_VEHICLE_FRAME


class Event(dialect.MAVLink_message):
    """EVENT, which pymavlink lacks."""

    def __init__(self, name: str, time_ms: int, sequence: int, arguments: bytes = b"") -> None:
        super().__init__(410, "EVENT")
        level = 8 if name in (REPORT_BEGINS, REPORT_ENDS) else dialect.MAV_SEVERITY_ERROR  # 8 is for protocols
        self._content = EVENT.pack(event_id(name), time_ms, sequence % 65536, 0, 0, level * 17, arguments)

    def pack(self, mav: Codec, force_mavlink1: bool = False) -> bytes:
        return self._pack(mav, 160, self._content)


class Messages:
    def __init__(self, vehicle: SimulatedVehicle, map_frame: MapFrame) -> None:
        self._vehicle = vehicle
        self._map = map_frame
        self._events = 0
        self.move_origin(self._to_wgs84(vehicle.origin_m))
        self.builders: dict[int, Callable[[], Message | None]] = {
            dialect.MAVLINK_MSG_ID_SYS_STATUS: self._system_status,
            dialect.MAVLINK_MSG_ID_EXTENDED_SYS_STATE: self._landed_state,
            dialect.MAVLINK_MSG_ID_ESTIMATOR_STATUS: self._estimator_status,
            dialect.MAVLINK_MSG_ID_GPS_GLOBAL_ORIGIN: self._origin,
            dialect.MAVLINK_MSG_ID_HEARTBEAT: self._heartbeat,
            dialect.MAVLINK_MSG_ID_CURRENT_MODE: self._current_mode,
            dialect.MAVLINK_MSG_ID_ATTITUDE: self._attitude,
            dialect.MAVLINK_MSG_ID_ODOMETRY: self._odometry,
            dialect.MAVLINK_MSG_ID_LOCAL_POSITION_NED: self._local_position,
            dialect.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: self._global_position,
            dialect.MAVLINK_MSG_ID_GPS_RAW_INT: self._gps,
            dialect.MAVLINK_MSG_ID_HOME_POSITION: self._home,
            dialect.MAVLINK_MSG_ID_BATTERY_STATUS: self._battery,
            dialect.MAVLINK_MSG_ID_WIND_COV: self._wind,
            dialect.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS: self._gimbal_attitude,
            dialect.MAVLINK_MSG_ID_GIMBAL_MANAGER_STATUS: self._gimbal_control,
        }

    @property
    def _time_ms(self) -> int:
        return round(self._vehicle.commander.time_s * 1000) % 2**32

    @property
    def _time_us(self) -> int:
        return round(self._vehicle.commander.time_s * 1e6)

    def move_origin(self, origin_e7_mm: tuple[int, int, int]) -> None:
        self._origin_e7_mm = latitude, longitude, altitude = origin_e7_mm
        self.frame = LocalFrame(self._map, Origin(latitude / 1e7, longitude / 1e7, altitude / 1000))

    def version(self, proof: bytes) -> Message:
        blank, uid = [0] * 8, simulator_uid(self._vehicle.system_id)
        return dialect.MAVLink_autopilot_version_message(
            CAPABILITIES, FIRMWARE_VERSION, FIRMWARE_VERSION, 0, 1, blank, blank, blank, 0, 0, uid, list(proof)
        )

    def true_state(self) -> Message:
        airframe = self._vehicle.airframe
        velocity_cmps = (
            min(max(round(part * 100), -32767), 32767) for part in self.frame.vector_to_ned(airframe.velocity_mps)
        )
        attitude, place = self.frame.orientation_to_ned(airframe.orientation), self._to_wgs84(airframe.position_m)
        return dialect.MAVLink_hil_state_quaternion_message(
            self._time_us, attitude, 0, 0, 0, *place, *velocity_cmps, *[0] * 5
        )

    def failed_checks(self) -> dict[str, int]:
        """Each with the mask of the modes that it concerns."""
        commander, failed = self._vehicle.commander, dict[str, int]()
        for mode, number in NAV_STATES.items():
            if problem := MODE_FAULT if commander.mode_fault else commander.arming_problem(mode):
                failed[problem] = failed.get(problem, 0) | 1 << number
        return failed

    def check_report(self) -> list[Message]:
        """Of the summaries' flags, only the modes that it can arm in are filled in."""
        failed = self.failed_checks()
        summary = SUMMARY.pack(EVERY_MODE - sum(failed.values()))
        checks = [(name, CHECK.pack(modes, 0)) for name, modes in failed.items()]
        return [self.event(*entry) for entry in [(REPORT_BEGINS, summary), *checks, (REPORT_ENDS, b"")]]

    def event(self, name: str, arguments: bytes = b"") -> Message:
        self._events += 1
        return Event(name, self._time_ms, self._events, arguments)

    def _to_wgs84(self, position_m: Vector) -> tuple[int, int, int]:
        latitude_deg, longitude_deg = self._map.to_wgs84(*position_m[:2])
        altitude_mm = round((self._map.altitude_amsl_m + position_m[2]) * 1000)
        return round(latitude_deg * 1e7), round(longitude_deg * 1e7), altitude_mm

    def _state_ned(self) -> tuple[Vector, Vector, Quaternion]:
        frame, airframe = self.frame, self._vehicle.airframe
        position = frame.position_to_ned(self._vehicle.estimate_m)
        return position, frame.vector_to_ned(airframe.velocity_mps), frame.orientation_to_ned(airframe.orientation)

    def _heartbeat(self) -> Message:
        commander = self._vehicle.commander
        base_mode = BASE_MODES.get(commander.mode, AUTO_BASE_MODE)
        if commander.armed:
            base_mode |= dialect.MAV_MODE_FLAG_SAFETY_ARMED
            state = dialect.MAV_STATE_CRITICAL if commander.failsafe else dialect.MAV_STATE_ACTIVE
        else:
            state = dialect.MAV_STATE_UNINIT if commander.arming_problem() else dialect.MAV_STATE_STANDBY
        return dialect.MAVLink_heartbeat_message(
            dialect.MAV_TYPE_QUADROTOR, dialect.MAV_AUTOPILOT_PX4, base_mode, CUSTOM_MODES[commander.mode], state, 3
        )

    def _current_mode(self) -> Message:
        commander = self._vehicle.commander
        return dialect.MAVLink_current_mode_message(0, CUSTOM_MODES[commander.mode], CUSTOM_MODES[commander.intended])

    def _system_status(self) -> Message:
        vehicle = self._vehicle
        health = 0 if vehicle.commander.arming_problem() else dialect.MAV_SYS_STATUS_PREARM_CHECK
        battery = round(vehicle.voltage_v * 1000), -1, vehicle.battery_percent
        return dialect.MAVLink_sys_status_message(0, 0, health, 0, *battery, 0, 0, 0, 0, 0, 0)

    def _battery(self) -> Message:
        vehicle = self._vehicle
        cells_mv = [round(vehicle.voltage_v * 250)] * 4 + [UNKNOWN_16] * 6
        limits = (vehicle.parameters[name] for name in ("BAT_LOW_THR", "BAT_CRIT_THR", "BAT_EMERGEN_THR"))
        state = dialect.MAV_BATTERY_CHARGE_STATE_OK + sum(vehicle.battery < limit for limit in limits)
        return dialect.MAVLink_battery_status_message(
            0, 1, 1, 32767, cells_mv, -1, -1, -1, vehicle.battery_percent, 0, state
        )

    def _landed_state(self) -> Message:
        vehicle = self._vehicle
        flying = {Mode.TAKEOFF: dialect.MAV_LANDED_STATE_TAKEOFF, Mode.LAND: dialect.MAV_LANDED_STATE_LANDING}
        state = flying.get(vehicle.mode, dialect.MAV_LANDED_STATE_IN_AIR)
        return dialect.MAVLink_extended_sys_state_message(
            0, dialect.MAV_LANDED_STATE_ON_GROUND if vehicle.landed else state
        )

    def _estimator_status(self) -> Message:
        flags = ESTIMATE_FULL if self._vehicle.commander.position_valid else ESTIMATE_WITHOUT_POSITION
        return dialect.MAVLink_estimator_status_message(self._time_us, flags, 0, 0, 0, 0, 0, 0, 0.3, 0.5)

    def _origin(self) -> Message | None:
        if self._vehicle.commander.time_s < ORIGIN_AFTER_S:
            return None
        return dialect.MAVLink_gps_global_origin_message(*self._origin_e7_mm)

    def _odometry(self) -> Message:
        position, velocity, attitude = self._state_ned()
        frame, resets = dialect.MAV_FRAME_LOCAL_NED, self._vehicle.resets % 256
        tail = 0, 0, 0, NO_COVARIANCE, NO_COVARIANCE, resets, dialect.MAV_ESTIMATOR_TYPE_AUTOPILOT
        return dialect.MAVLink_odometry_message(self._time_us, frame, frame, *position, attitude, *velocity, *tail)

    def _local_position(self) -> Message:
        position, velocity, _ = self._state_ned()
        return dialect.MAVLink_local_position_ned_message(self._time_ms, *position, *velocity)

    def _attitude(self) -> Message:
        attitude = self.frame.orientation_to_ned(self._vehicle.airframe.orientation)
        return dialect.MAVLink_attitude_message(self._time_ms, *euler_from_attitude(attitude), 0, 0, 0)

    def _global_position(self) -> Message | None:
        vehicle = self._vehicle
        if not vehicle.commander.position_valid:
            return None
        above_home_mm = round((vehicle.estimate_m[2] - vehicle.home_m[2]) * 1000)
        velocity_cmps = (round(part * 100) for part in self.frame.vector_to_ned(vehicle.airframe.velocity_mps))
        heading_cdeg = round(math.degrees(self.frame.mirror_yaw(vehicle.airframe.yaw_enu_rad)) * 100) % 36000
        return dialect.MAVLink_global_position_int_message(
            self._time_ms, *self._to_wgs84(vehicle.estimate_m), above_home_mm, *velocity_cmps, heading_cdeg
        )

    def _gps(self) -> Message:
        fix, satellites = (3, 25) if self._vehicle.commander.position_valid else (0, 0)
        place = self._to_wgs84(self._vehicle.position_m)
        return dialect.MAVLink_gps_raw_int_message(self._time_us, fix, *place, 70, 110, *[UNKNOWN_16] * 2, satellites)

    def _home(self) -> Message:
        home_m = self._vehicle.home_m
        local = self.frame.position_to_ned(home_m)
        return dialect.MAVLink_home_position_message(*self._to_wgs84(home_m), *local, (1, 0, 0, 0), 0, 0, 0)

    def _gimbal_attitude(self) -> Message | None:
        if not (self._vehicle.gimbal and (angles := self._vehicle.gimbal.report)):
            return None
        attitude = attitude_from_euler(0.0, angles.pitch_rad, -angles.yaw_rad)
        return dialect.MAVLink_gimbal_device_attitude_status_message(
            0, 0, round(angles.time_s * 1000) % 2**32, GIMBAL_FLAGS, attitude, *[math.nan] * 3, 0
        )

    def _gimbal_control(self) -> Message | None:
        if (gimbal := self._vehicle.gimbal) is None:
            return None
        return dialect.MAVLink_gimbal_manager_status_message(self._time_ms, GIMBAL_FLAGS, 1, *gimbal.steerer, 0, 0)

    def _wind(self) -> Message:
        wind_ned = self.frame.vector_to_ned((*self._vehicle.airframe.wind_mps, 0.0))
        return dialect.MAVLink_wind_cov_message(self._time_us, *wind_ned, 0, 0, 0, 0, 0)
