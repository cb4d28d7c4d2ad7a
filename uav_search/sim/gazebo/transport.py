"""Clients of the running world, over Gazebo's own transport.

Keep the two in different processes. The bindings hold the interpreter's lock during a request, so the answer would
wait behind a subscriber's callback until the request timed out.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from gz.msgs10.boolean_pb2 import Boolean
from gz.msgs10.clock_pb2 import Clock
from gz.msgs10.double_pb2 import Double
from gz.msgs10.image_pb2 import L_INT16, Image
from gz.msgs10.imu_pb2 import IMU
from gz.msgs10.pose_v_pb2 import Pose_V
from gz.transport13 import Node, SubscribeOptions
from numpy.typing import NDArray

from uav_search.belief.footprint import Quaternion
from uav_search.mission.site import Site
from uav_search.sim.gazebo.gimbal import AXES, Firmware, attitude_topic, joint_topic
from uav_search.sim.gazebo.ground import Ground
from uav_search.sim.gazebo.world import WORLD, image_topic, target_model, vehicle_model

REQUEST_TIMEOUT_MS = 500


class Listener:
    """Callbacks come on a thread of Gazebo's."""

    def __init__(self) -> None:
        self._node = Node()

    def on_clock(self, take: Callable[[float], None], most_per_s: int) -> None:
        options = SubscribeOptions()
        options.msgs_per_sec = most_per_s
        self._node.subscribe(Clock, f"/world/{WORLD}/clock", lambda clock: take(_seconds(clock.sim)), options)

    def on_frame(self, vehicle: str, take: Callable[[float, NDArray[Any]], None]) -> None:
        """Gives the time of exposure, and rows x columns of RGB or of one temperature in hundredths of a kelvin."""

        def receive(image: Any) -> None:
            pixels = np.frombuffer(image.data, np.uint16 if image.pixel_format_type == L_INT16 else np.uint8)
            take(_seconds(image.header.stamp), pixels.reshape(image.height, image.width, -1))

        self._node.subscribe(Image, image_topic(vehicle), receive)

    def run_gimbal(self, vehicle: str, firmware: Firmware) -> None:
        """Puts the firmware between PX4's topics and the joints'."""
        model, node = vehicle_model(vehicle), self._node
        joints = {axis: node.advertise(joint_topic(model, axis), Double) for axis in AXES}
        reports = node.advertise(f"/world/{WORLD}/model/{model}/link/camera_link/sensor/camera_imu/imu", IMU)

        def want(axis: str, angle: Any) -> None:
            firmware.wanted_rad[axis] = angle.data

        def stabilise(mount: Any) -> None:
            for axis, angle_rad in firmware.joints_rad(_seconds(mount.header.stamp), _attitude(mount)).items():
                joints[axis].publish(Double(data=angle_rad))

        def report(camera: Any) -> None:
            reports.publish(IMU(orientation=dict(zip("xyzw", firmware.report(_attitude(camera)), strict=True))))

        for axis in firmware.wanted_rad:
            node.subscribe(Double, f"/model/{model}/command/gimbal_{axis}", partial(want, axis))
        node.subscribe(IMU, attitude_topic(model, "mount"), stabilise)
        node.subscribe(IMU, attitude_topic(model, "camera"), report)

    def close(self) -> None:
        for topic in self._node.subscribed_topics():
            self._node.unsubscribe(topic)


class TargetMover:
    def __init__(self, site: Site) -> None:
        self._node = Node()
        self._ground = Ground(site)
        self._shown_m: Sequence[tuple[float, float]] = ()

    def move(self, positions_m: Sequence[tuple[float, float]]) -> bool:
        """Stand the targets at these places on the map. False if Gazebo did not answer."""
        if positions_m == self._shown_m:
            return True
        request = Pose_V()
        for index, position_m in enumerate(positions_m):
            pose = request.pose.add(name=target_model(index), orientation={"w": 1.0})
            pose.position.x, pose.position.y, pose.position.z = self._ground.place(*position_m)
        _, reply = self._node.request(f"/world/{WORLD}/set_pose_vector", request, Pose_V, Boolean, REQUEST_TIMEOUT_MS)
        self._shown_m = positions_m if reply.data else ()
        return reply.data


def _seconds(time: Any) -> float:
    return time.sec + time.nsec / 1e9


def _attitude(imu: Any) -> Quaternion:
    """Gazebo measures it from the start, when the vehicle is level and faces east."""
    return imu.orientation.x, imu.orientation.y, imu.orientation.z, imu.orientation.w
