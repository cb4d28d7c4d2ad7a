"""The PX4 topics that the link uses, and the interface of whatever carries them."""

from typing import Any, NamedTuple, Protocol

MISMATCH_FIX = "px4_msgs does not match the firmware: build the px4_msgs branch of its release, such as release/1.17"


class Topic(NamedTuple):
    path: str  # under /fmu
    message: str  # its type in px4_msgs
    depth: int = 1
    required: bool = False  # it must keep coming


STATUS = Topic("out/vehicle_status", "VehicleStatus", depth=10, required=True)
POSITION = Topic("out/vehicle_local_position", "VehicleLocalPosition", required=True)
ATTITUDE = Topic("out/vehicle_attitude", "VehicleAttitude", required=True)
LANDED = Topic("out/vehicle_land_detected", "VehicleLandDetected")  # from PX4 1.16
BATTERY = Topic("out/battery_status", "BatteryStatus")
FLAGS = Topic("out/failsafe_flags", "FailsafeFlags")
GPS = Topic("out/vehicle_gps_position", "SensorGps")
WIND = Topic("out/wind", "Wind")
GIMBAL = Topic("out/gimbal_device_attitude_status", "GimbalDeviceAttitudeStatus")
ACKNOWLEDGEMENT = Topic("out/vehicle_command_ack", "VehicleCommandAck", depth=10)
COMMAND = Topic("in/vehicle_command", "VehicleCommand", depth=10)
CONTROL_MODE = Topic("in/offboard_control_mode", "OffboardControlMode")
SETPOINT = Topic("in/trajectory_setpoint", "TrajectorySetpoint")
FORMAT_REQUEST = Topic("in/message_format_request", "MessageFormatRequest")
FORMAT_RESPONSE = Topic("out/message_format_response", "MessageFormatResponse", depth=10)

CHECKED = (
    STATUS,
    POSITION,
    ATTITUDE,
    LANDED,
    BATTERY,
    FLAGS,
    GPS,
    WIND,
    GIMBAL,
    ACKNOWLEDGEMENT,
    COMMAND,
    CONTROL_MODE,
    SETPOINT,
)
TOPICS = (*CHECKED, FORMAT_REQUEST, FORMAT_RESPONSE)


class Bus(Protocol):
    def name(self, topic: Topic) -> str: ...

    def layout_hash(self, topic: Topic) -> int: ...

    def take(self, topic: Topic, monotonic_s: float) -> list[Any]:
        """What has arrived since the last call, up to the topic's depth."""

    def publish(self, topic: Topic, **fields: Any) -> None: ...

    def problems(self, monotonic_s: float) -> list[str]: ...

    def close(self) -> None: ...
