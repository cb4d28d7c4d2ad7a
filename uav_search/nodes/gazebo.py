"""The bridge from Gazebo to ROS, for images, their calibration and the clock. It also runs the gimbals."""

import math
import time
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from uav_search.errors import MissionError
from uav_search.formats.ros.cdr import header, new, serialise
from uav_search.formats.ros.transforms import camera_frame
from uav_search.formats.run_folder import Run, RunFolder
from uav_search.mission.sensor import CameraSettings
from uav_search.nodes.shell import Shell
from uav_search.perception.camera.lens import nominal_intrinsics
from uav_search.signals import stop_requested
from uav_search.sim.gazebo.gimbal import Firmware

# Each tick wakes every node. A pose's stamp is up to one tick early, which at 8 m/s is 0.3 m.
CLOCK_TICKS_PER_S = 25
SILENCE_S = 120.0  # on the wall clock; the first image waits for a software renderer to compile its shaders
DRAIN_S = 0.2


class CameraPublisher:
    def __init__(self, shell: Shell, vehicle: str, camera: CameraSettings) -> None:
        self._camera = camera
        self._frame_id = camera_frame(vehicle)
        self._compressed = camera.image_topic.endswith("/compressed")
        image_path, info_path = (
            topic if topic.startswith("/") else f"/{vehicle}/{topic}"
            for topic in (camera.image_topic, camera.info_topic)
        )
        self._images = shell.node.create_publisher(CompressedImage if self._compressed else Image, image_path, 1)
        self._infos = shell.node.create_publisher(CameraInfo, info_path, 1)
        self.heard_s: float | None = None

    def publish(self, time_s: float, pixels: NDArray[Any]) -> None:
        self.heard_s = time.monotonic()
        stamp = header(max(time_s + self._camera.delay_s, 0.0)).stamp
        head = new("std_msgs/Header", stamp=stamp, frame_id=self._frame_id)
        self._infos.publish(serialise(camera_info(head, self._camera)))
        self._images.publish(serialise((compressed_image if self._compressed else raw_image)(head, pixels)))


def camera_info(head: Any, camera: CameraSettings) -> Any:
    """Gazebo renders through an ideal lens."""
    lens = nominal_intrinsics(camera, camera.width_px, camera.height_px)
    matrix = np.diag([*lens.focal_px, 1.0])
    matrix[:2, 2] = lens.centre_px
    return new(
        "sensor_msgs/CameraInfo",
        header=head,
        width=lens.width_px,
        height=lens.height_px,
        distortion_model="plumb_bob",
        d=np.zeros(5),
        k=matrix.ravel(),
        r=np.eye(3).ravel(),
        p=(matrix @ np.eye(3, 4)).ravel(),
    )


def raw_image(head: Any, pixels: NDArray[Any]) -> Any:
    height, width, channels = pixels.shape
    return new(
        "sensor_msgs/Image",
        header=head,
        width=width,
        height=height,
        encoding="rgb8" if channels == 3 else "mono16",
        step=pixels.strides[0],
        data=pixels.view(np.uint8).ravel(),
    )


def compressed_image(head: Any, pixels: NDArray[Any]) -> Any:
    kind = "jpeg" if pixels.shape[2] == 3 else "png"  # JPEG has no 16 bits
    data = cv2.imencode(f".{kind}", pixels[..., ::-1])[1].ravel()
    return new("sensor_msgs/CompressedImage", header=head, format=kind, data=data)


def serve(shell: Shell, folder: RunFolder, run: Run) -> None:
    from uav_search.sim.gazebo.transport import Listener

    camera = shell.mission.sensor.camera
    assert camera is not None
    listener, started_s = Listener(), time.monotonic()
    cameras = {vehicle: CameraPublisher(shell, vehicle, camera) for vehicle in run.vehicles}
    clock = shell.node.create_publisher(Clock, "/clock", 1)

    def tick(time_s: float) -> None:
        # The other nodes start with the clock. They must not be flying when the first image stalls the world.
        if all(publisher.heard_s for publisher in cameras.values()):
            clock.publish(serialise(new("rosgraph_msgs/Clock", clock=header(time_s).stamp)))

    def failed() -> bool:
        return any(time.monotonic() - (publisher.heard_s or started_s) > SILENCE_S for publisher in cameras.values())

    for vehicle, publisher in cameras.items():
        listener.on_frame(vehicle, publisher.publish)
        if camera.gimbal:
            listener.run_gimbal(vehicle, Firmware(camera.gimbal))
    listener.on_clock(tick, math.ceil(CLOCK_TICKS_PER_S * run.speed))
    shell.spin(lambda: stop_requested.is_set() or failed())
    listener.close()
    time.sleep(DRAIN_S)  # a callback that is under way must end before the interpreter does
    if not stop_requested.is_set():
        raise MissionError(f"Gazebo has rendered no image for {SILENCE_S:.0f} s; see the log of the process gz")
