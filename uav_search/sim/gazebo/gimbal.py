"""A three-axis gimbal for Gazebo's x500: its joints, and the firmware that holds the camera against the horizon.

PX4's Gazebo bridge passes its pitch and yaw on as they are, and reports whatever a sensor on the camera says as if its
yaw were from the nose. A real gimbal stabilises itself and measures its yaw from the nose, so the firmware does both.
"""

import math

from uav_search.belief.footprint import Quaternion, axes_of, product, turn
from uav_search.flight.heading import heading_rad
from uav_search.mission.sensor import GimbalSettings

AXES = {"yaw": "0 0 1", "roll": "1 0 0", "pitch": "0 1 0"}  # from the airframe to the camera
UPDATES_PER_S = 50
MOTOR_RADPS = 15.0  # for stabilising. A slew keeps to the mission's rate
_MASS = "<inertial><mass>0.01</mass><inertia><ixx>1e-5</ixx><iyy>1e-5</iyy><izz>1e-5</izz></inertia></inertial>"


def joint_topic(model: str, axis: str) -> str:
    return f"/model/{model}/gimbal/{axis}"


def attitude_topic(model: str, part: str) -> str:
    return f"/model/{model}/gimbal/{part}_attitude"


def gimbal_sdf(model: str, offset: str, camera: str) -> str:
    """All three axes meet at the lens. With every joint at zero, the camera looks ahead."""

    def attitude_sensor(part: str) -> str:
        topic = f"<topic>{attitude_topic(model, part)}</topic><update_rate>{UPDATES_PER_S}</update_rate>"
        return f'<sensor name="attitude" type="imu">{topic}</sensor>'

    def link(name: str, sensors: str = "") -> str:
        return f'\n    <link name="{name}"><pose relative_to="base_link">{offset} 0 0 0</pose>{_MASS}{sensors}</link>'

    parts = [
        link("mount_link", attitude_sensor("mount")),
        '<joint name="mount_joint" type="fixed"><parent>base_link</parent><child>mount_link</child></joint>',
    ]
    parent = "mount_link"
    for axis, direction in AXES.items():
        child = f"{axis}_link"
        parts.append(f"""{link(child, attitude_sensor("camera") + camera if axis == "pitch" else "")}
    <joint name="{axis}_joint" type="revolute">
      <parent>{parent}</parent><child>{child}</child>
      <axis><xyz>{direction}</xyz><limit><lower>-1e16</lower><upper>1e16</upper></limit></axis>
    </joint>
    <plugin filename="gz-sim-joint-position-controller-system" name="gz::sim::systems::JointPositionController">
      <joint_name>{axis}_joint</joint_name><topic>{joint_topic(model, axis)}</topic>
      <use_velocity_commands>true</use_velocity_commands><cmd_max>{MOTOR_RADPS}</cmd_max>
    </plugin>""")
        parent = child
    return "".join(parts)


class Firmware:
    """Attitudes are from forward-left-up to east-north-up."""

    def __init__(self, settings: GimbalSettings) -> None:
        self.wanted_rad = {"pitch": 0.0, "yaw": 0.0}  # PX4's: up from the horizon, and clockwise from the nose
        self._aim_rad = dict(self.wanted_rad)
        self._rate_radps = math.radians(settings.max_rate_dps)
        self._time_s = self._nose_rad = self._yaw_rad = 0.0

    def joints_rad(self, time_s: float, mount: Quaternion) -> dict[str, float]:
        step_rad, self._time_s = self._rate_radps * (time_s - self._time_s), time_s
        for axis, wanted_rad in self.wanted_rad.items():
            error_rad = math.remainder(wanted_rad - self._aim_rad[axis], math.tau)
            self._aim_rad[axis] += min(max(error_rad, -step_rad), step_rad)
        self._nose_rad = heading_rad(mount)
        camera = product(turn(2, self._nose_rad - self._aim_rad["yaw"]), turn(1, -self._aim_rad["pitch"]))
        # The columns of Rz(yaw) Rx(roll) Ry(pitch), which has no singularity looking straight down.
        ahead, left, up = axes_of(product((-mount[0], -mount[1], -mount[2], mount[3]), camera))
        self._yaw_rad += math.remainder(math.atan2(-left[0], left[1]) - self._yaw_rad, math.tau)
        roll_rad = math.atan2(left[2], math.hypot(left[0], left[1]))
        return {"yaw": self._yaw_rad, "roll": roll_rad, "pitch": math.atan2(-ahead[2], up[2])}

    def report(self, camera: Quaternion) -> Quaternion:
        """The measured attitude as if the nose pointed north, which PX4 turns into a yaw of zero."""
        return product(turn(2, math.pi / 2 - self._nose_rad), camera)
