"""The tf tree: `map`, and below it each vehicle's body and its camera's optical frame."""

from typing import Any

from uav_search.belief.footprint import Mount
from uav_search.events.vehicle import CameraPose, Pose
from uav_search.formats.ros.cdr import header, new
from uav_search.formats.ros.standard import Quaternion, Vector, make_point, make_quaternion
from uav_search.mission.mission import Mission


def camera_frame(vehicle: str) -> str:
    return f"{vehicle}/camera_optical_frame"


def place_vehicle(pose: Pose, mission: Mission, vehicle: str) -> Any:
    """And its camera, unless only a gimbal can say where that points."""
    placed = [_transform(pose.time_s, f"{vehicle}/base_link", pose.position_m, pose.orientation)]
    if (camera := mission.sensor.camera) and not camera.gimbal:
        lens = Mount(camera).place(pose.position_m, pose.orientation)
        placed.append(_transform(pose.time_s, camera_frame(vehicle), *lens))
    return new("tf2_msgs/TFMessage", transforms=placed)


def place_camera(pose: CameraPose, mission: Mission, vehicle: str) -> Any:
    placed = _transform(pose.time_s, camera_frame(vehicle), pose.position_m, pose.orientation)
    return new("tf2_msgs/TFMessage", transforms=[placed])


def _transform(time_s: float, frame: str, position_m: Vector, orientation: Quaternion) -> Any:
    translation = make_point(position_m, "geometry_msgs/Vector3")
    transform = new("geometry_msgs/Transform", translation=translation, rotation=make_quaternion(orientation))
    return new("geometry_msgs/TransformStamped", header=header(time_s), child_frame_id=frame, transform=transform)
