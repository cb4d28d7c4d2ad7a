"""PX4's numbers for modes and commands, which are the same over MAVLink and DDS."""

from uav_search.events.autopilot import Arm, Mode, SetMode

AUTOPILOT_COMPONENT = 1
COMPANION_COMPONENT = 191

SET_MODE_COMMAND = 176
ARM_COMMAND = 400
REQUESTS_BY_COMMAND = {SET_MODE_COMMAND: "mode", ARM_COMMAND: "arm"}

# MAV_RESULT, less "accepted" (0) and "in progress" (5).
REFUSALS = {1: "temporarily rejected", 2: "denied", 3: "unsupported", 4: "failed", 6: "cancelled"}

MAIN_AND_SUB_MODES = {
    Mode.OTHER: (1, 0),  # Manual, which stands for every mode that we do not tell apart
    Mode.ALTITUDE: (2, 0),
    Mode.POSITION: (3, 0),
    Mode.TAKEOFF: (4, 2),
    Mode.HOLD: (4, 3),
    Mode.MISSION: (4, 4),
    Mode.RETURN: (4, 5),
    Mode.LAND: (4, 6),
    Mode.OFFBOARD: (6, 0),
}
CUSTOM_MODES = {mode: main << 16 | sub << 24 for mode, (main, sub) in MAIN_AND_SUB_MODES.items()}
MODES_BY_CUSTOM_MODE = {number: mode for mode, number in CUSTOM_MODES.items()}

NAV_STATES = {
    Mode.OTHER: 0,
    Mode.ALTITUDE: 1,
    Mode.POSITION: 2,
    Mode.MISSION: 3,
    Mode.HOLD: 4,
    Mode.RETURN: 5,
    Mode.OFFBOARD: 14,
    Mode.TAKEOFF: 17,
    Mode.LAND: 18,
}
# PX4 shows Descend (12) as Land over MAVLink.
MODES_BY_NAV_STATE = {number: mode for mode, number in NAV_STATES.items()} | {12: Mode.LAND}


def command_for(request: Arm | SetMode) -> tuple[int, float, float, float]:
    """The command's number and its first three parameters."""
    if isinstance(request, Arm):
        return ARM_COMMAND, 1.0, 0.0, 0.0
    main, sub = MAIN_AND_SUB_MODES[request.mode]
    return SET_MODE_COMMAND, 1.0, float(main), float(sub)


def fnv1a(text: str) -> int:
    """The 32-bit hash by which PX4 identifies events and message layouts."""
    value = 0x811C9DC5
    for byte in text.encode():
        value = (value ^ byte) * 0x01000193 & 0xFFFFFFFF
    return value


def silence_s(speed: float) -> float:
    """How long, by the monotonic clock, a silent autopilot takes to count as lost: three heartbeats."""
    return 3.0 / min(1.0, speed)
