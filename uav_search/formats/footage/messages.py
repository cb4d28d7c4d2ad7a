"""A camera's ROS messages, as bytes."""

import struct
from typing import Any

from uav_search.errors import InputError
from uav_search.events.sensing import Intrinsics
from uav_search.formats.ros.cdr import deserialise
from uav_search.perception.camera import images
from uav_search.perception.camera.lens import calibrated_intrinsics, resized

IMAGE, COMPRESSED_IMAGE, CAMERA_INFO = "sensor_msgs/Image", "sensor_msgs/CompressedImage", "sensor_msgs/CameraInfo"


def image_type(topic: str) -> str:
    return COMPRESSED_IMAGE if topic.endswith("/compressed") else IMAGE


def stamp_of(data: bytes) -> float:
    """Of any message that starts with a header, without decoding the rest."""
    if len(data) < 12:
        raise InputError("it is too short to be an image")
    seconds, nanoseconds = struct.unpack_from("<iI" if data[1] else ">iI", data, 4)
    return float(seconds + nanoseconds / 1e9)


def read_image(data: bytes, type_name: str) -> images.Image:
    message = deserialise(data, type_name)
    if type_name == COMPRESSED_IMAGE:
        return images.from_compressed(message.data)
    return images.from_raw(
        message.data, message.encoding, message.width, message.height, message.step, bool(message.is_bigendian)
    )


def read_calibration(data: bytes | None, image_topic: str) -> Intrinsics | None:
    """From a CameraInfo. None if there is none, or it is not calibrated."""
    if data is None:
        return None
    info: Any = deserialise(data, CAMERA_INFO)
    # By ROS convention image_rect and its like are already undistorted, and the matrix P describes them.
    rectified = "image_rect" in image_topic
    matrix = (info.p.reshape(3, 4)[:, :3] if rectified else info.k).ravel().tolist()
    size_px = info.width, info.height
    if info.roi.width and info.roi.height:
        size_px = info.roi.width, info.roi.height
        matrix[2] -= info.roi.x_offset
        matrix[5] -= info.roi.y_offset
    model, distortion = ("plumb_bob", []) if rectified else (info.distortion_model, info.d.tolist())
    full = calibrated_intrinsics(size_px, matrix, model, distortion)
    return full and resized(full, size_px[0] // max(info.binning_x, 1), size_px[1] // max(info.binning_y, 1))
