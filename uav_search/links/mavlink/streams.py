"""Which messages we ask PX4 for, and how often. The rates last until it reboots; no parameter changes."""

from uav_search.links.mavlink.wire import dialect

FAST_BAUD = 230_400
NOT_IN_PYMAVLINK = {"ESC_INFO": 290, "ESC_STATUS": 291}

# Hertz on a fast link and on a slow one. PX4 sends CURRENT_MODE and the origin only when they are updated.
NEEDED = {
    "ODOMETRY": (20, 8),  # the only position that comes with the estimator's reset counter
    "CURRENT_MODE": (10, 10),  # a brief failsafe can fall between two heartbeats, whose rate is fixed
    "GPS_GLOBAL_ORIGIN": (10, 10),
    "ESTIMATOR_STATUS": (5, 2),
    "EXTENDED_SYS_STATE": (2, 2),
    "SYS_STATUS": (2, 1),
    "WIND_COV": (1, 0.5),
}
FOR_GIMBAL = {"GIMBAL_DEVICE_ATTITUDE_STATUS": (20, 10), "GIMBAL_MANAGER_STATUS": (5, 2)}
# Slowed but not stopped, because a ground station may share this link through a router.
FOR_GROUND_STATION = dict.fromkeys(
    ("ATTITUDE", "GLOBAL_POSITION_INT", "GPS_RAW_INT", "ALTITUDE", "VFR_HUD", "RC_CHANNELS"), (1, 1)
)
UNUSED = dict.fromkeys(
    (
        "HIGHRES_IMU",
        "ATTITUDE_QUATERNION",
        "LOCAL_POSITION_NED",
        "ATTITUDE_TARGET",
        "POSITION_TARGET_LOCAL_NED",
        "POSITION_TARGET_GLOBAL_INT",
        "SERVO_OUTPUT_RAW",
        "TIMESYNC",
        "DISTANCE_SENSOR",
        "ESC_INFO",
        "ESC_STATUS",
        "NAV_CONTROLLER_OUTPUT",
        "GPS2_RAW",
        "OPTICAL_FLOW_RAD",
        "OBSTACLE_DISTANCE",
    ),
    (0, 0),
)


def message_id(name: str) -> int:
    return NOT_IN_PYMAVLINK.get(name) or getattr(dialect, f"MAVLINK_MSG_ID_{name}")


def stream_intervals_us(baud: int | None, gimbal: bool = False) -> dict[int, float]:
    """By message id, for SET_MESSAGE_INTERVAL, where -1 stops a stream."""
    slow = baud is not None and baud < FAST_BAUD
    rates = NEEDED | (FOR_GIMBAL if gimbal else {}) | FOR_GROUND_STATION | UNUSED
    return {message_id(name): 1e6 / hertz[slow] if hertz[slow] else -1.0 for name, hertz in rates.items()}
