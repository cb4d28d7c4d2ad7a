"""PX4's events, which say why it will not arm and why a failsafe began.

PX4 sends the same as STATUSTEXT only to a link with a ground station's heartbeat. Faking that heartbeat would hide
the loss of the real ground station from its failsafe. An event's id is a hash of its name in PX4's source.
"""

import struct

from uav_search.events.autopilot import Mode, Text
from uav_search.links.px4 import NAV_STATES, fnv1a

# The id, time, sequence, destination component and system, log levels, and arguments.
EVENT = struct.Struct("<IIHBBB40s")
CHECK = struct.Struct("<IB")  # the modes that a failed check concerns, and its component's number
SUMMARY = struct.Struct("<9xI")  # the modes that it can arm in
REPORT_BEGINS = "commander_arming_check_summary"
REPORT_ENDS = "commander_health_summary"
WARNING_LEVEL = 4
EVERY_MODE = sum(1 << state for state in NAV_STATES.values())
STICK_MODES = 1 << NAV_STATES[Mode.POSITION] | 1 << NAV_STATES[Mode.OTHER]
MAX_CHECKS = 32

CHECKS = {
    "check_modes_local_pos": "no valid local position estimate",
    "check_modes_global_pos": "no valid global position estimate",
    "check_modes_local_alt": "no valid altitude estimate",
    "check_modes_attitude": "no valid attitude estimate",
    "check_modes_home_position": "no home position",
    "check_modes_offboard_signal": "no offboard signal",
    "check_modes_manual_control": "no manual control input",
    "check_modes_mission": "no valid mission",
    "check_modes_cannot_takeoff": "this mode cannot be armed in",
    "check_rc_dl_no_dllink": "no ground station is connected, which NAV_DLL_ACT requires",
    "check_man_control_kill_engaged": "the kill switch is on",
    "check_man_control_rtl_engaged": "the return switch is on",
    "check_system_safety_button": "the safety button has not been pressed",
    "check_system_usb_connected": "USB is plugged in",
    "check_system_flight_term_active": "flight termination is active",
    "check_system_no_global_pos": "no global position",
    "check_system_no_home_pos": "no home position",
    "check_armable_configuration": "COM_ARMABLE forbids arming",
    "check_missing_fmu_sdcard": "no SD card",
    "check_hardfault_present": "a crash dump is on the SD card",
    "check_cpuload_too_high": "the autopilot's processor is overloaded",
    "check_battery_low": "the battery is low",
    "check_battery_critical": "the battery is critically low",
    "check_battery_emergency": "the battery is empty",
    "check_accel_not_calibrated": "an accelerometer is not calibrated",
    "check_gyro_not_calibrated": "a gyroscope is not calibrated",
    "check_mag_not_calibrated": "a compass is not calibrated",
    "check_mag_consistency": "the compasses disagree",
    "check_estimator_missing_data": "the estimator is still waiting for sensor data",
    "check_estimator_mag_interference": "strong magnetic interference",
    "check_estimator_heading_not_stable": "the heading estimate is not stable",
    "check_estimator_hgt_not_stable": "the height estimate is not stable",
    "check_estimator_hor_pos_not_stable": "the position estimate is not stable",
    "check_estimator_high_accel_bias": "the accelerometer's bias is high",
    "check_estimator_high_gyro_bias": "the gyroscope's bias is high",
    "check_estimator_gps_fix_too_low": "the GPS has no 3D fix",
    "check_estimator_gps_num_sats_too_low": "the GPS sees too few satellites",
    "check_failure_detector_roll": "the vehicle is not level",
    "check_failure_detector_pitch": "the vehicle is not level",
    "check_gf_violation_custom_gf": "the vehicle is outside the geofence",
    "check_gf_violation_max_hor_dist": "the vehicle is beyond GF_MAX_HOR_DIST",
    "check_gf_violation_max_alt": "the vehicle is above GF_MAX_VER_DIST",
    "check_wind_too_high": "the wind is above COM_WIND_MAX",
}
# By bit of PX4's `health_component_t`, for the checks that are not listed above.
COMPONENTS = {
    1: "barometer",
    3: "GPS",
    6: "distance sensor",
    7: "remote control",
    8: "motor",
    10: "logging",
    11: "battery",
    12: "communication link",
    16: "attitude estimate",
    17: "position estimate",
    24: "global position estimate",
    25: "storage",
    26: "parachute",
    27: "compass",
    28: "accelerometer",
    29: "gyroscope",
    30: "remote ID",
}
NOTICES = {
    "commander_failsafe_enter_generic": "failsafe activated",
    "commander_failsafe_enter_generic_hold": "failsafe activated, holding first",
    "commander_failsafe_enter_autopilot_disengaged": "failsafe activated: a manual mode, which needs a pilot",
    "commander_failsafe_enter_low_bat": "low battery, return advised",
    "commander_failsafe_enter_crit_bat_warn": "critical battery, land now",
    "commander_failsafe_enter_crit_low_bat_warn": "empty battery, land at once",
    "commander_gcs_lost": "the ground station was lost",
    "commander_rc_lost": "manual control was lost",
    "commander_kill_sw_engaged": "the kill switch is on",
    "commander_arm_denied_calibrating": "cannot arm while calibrating",
    "failsafe_rc_override": "the pilot took over",
    "navigator_geofence_invalid_against_home": "the geofence is not enforced, because home is outside it",
    "navigator_geofence_invalid_against_cur_pos": "the geofence is not enforced, because the vehicle is outside it",
}
# Failsafes that name their cause, with its place in the arguments.
CAUSED = {"commander_failsafe_enter": 5, "commander_failsafe_enter_hold": 7}
CAUSES = {
    1: "manual control lost",
    2: "ground station lost",
    3: "low battery",
    4: "critical battery",
    5: "empty battery",
    6: "little flight time left",
}


def event_id(name: str) -> int:
    return 1 << 24 | fnv1a(name) & 0xFFFFFF


NAMES = {event_id(name): name for name in (REPORT_BEGINS, REPORT_ENDS, *CHECKS, *NOTICES, *CAUSED)}


class Events:
    def __init__(self) -> None:
        self.reports = 0  # of arming checks, so far
        self._failed: list[tuple[int, str]] = []
        self._arriving: list[tuple[int, str]] | None = None
        self._can_arm = 0
        self._told = ""

    def reasons(self, mode: Mode) -> str:
        """What PX4 last said stands in the way of that mode."""
        return "; ".join(dict.fromkeys(text for modes, text in self._failed if modes >> NAV_STATES[mode] & 1))

    def read(self, frame: bytes, armed: bool) -> list[Text]:
        payload = bytes(frame[10 : 10 + frame[1]])  # MAVLink 2 leaves off trailing zeros
        number, *_, levels, arguments = EVENT.unpack_from(payload.ljust(EVENT.size, b"\0"))
        name = NAMES.get(number, "")
        if name == REPORT_BEGINS:
            self._arriving, self._can_arm = [], SUMMARY.unpack_from(arguments)[0]
        elif name == REPORT_ENDS:
            return self._end_report(armed)
        elif name in NOTICES:
            return [Text(NOTICES[name], warning=True)]
        elif name in CAUSED:
            return [Text(f"failsafe activated: {CAUSES.get(arguments[CAUSED[name]], 'unknown cause')}", warning=True)]
        elif self._arriving is not None and len(self._arriving) < MAX_CHECKS:
            modes, component = CHECK.unpack_from(arguments)
            if name == "check_modes_manual_control":  # sent as a warning on every mode, though few need sticks
                modes &= STICK_MODES
            # What is only worth knowing, such as having no ground station, is sent as a remark on every mode.
            if levels & 0xF <= WARNING_LEVEL or modes & EVERY_MODE != EVERY_MODE:
                unlisted = f"a {COMPONENTS.get(component, 'system')} check fails (the ground station has the details)"
                self._arriving.append((modes, CHECKS.get(name, unlisted)))
        return []

    def _end_report(self, armed: bool) -> list[Text]:
        if self._arriving is None:
            return []
        self._failed, self._arriving = self._arriving, None
        self.reports += 1
        blocked = not self._can_arm >> NAV_STATES[Mode.HOLD] & 1
        told, self._told = self._told, self.reasons(Mode.HOLD) if blocked else ""
        if self._told in ("", told):
            return []
        return [Text(self._told if armed else f"not ready to arm: {self._told}", warning=True)]
