"""Events to and from the standard messages that carry them."""

import math
from typing import Any

import numpy as np

from uav_search.errors import InputError
from uav_search.events.core import Health, Level
from uav_search.events.fleet import Packet, Sensing
from uav_search.events.search import BeliefMap, FindStatus
from uav_search.events.sensing import Detection, Detections, Finds
from uav_search.events.simulation import TrueTargets
from uav_search.events.vehicle import Battery, CameraPose, Fix, Pose, Waypoint
from uav_search.formats.ros.cdr import header, new, require_map_frame, time_of
from uav_search.formats.ros.clouds import make_cloud, read_column
from uav_search.mission.mission import Mission

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]

_NO_FIX, _FIX, _APPROXIMATED = -1, 0, 1  # NavSatFix's constants
_SIGMAS_IN_RADIUS = math.sqrt(-2 * math.log(0.05))  # of the circle that holds 95% of a round Gaussian


def make_pose(position_m: Vector, orientation: Quaternion = (0.0, 0.0, 0.0, 1.0)) -> Any:
    return new("geometry_msgs/Pose", position=make_point(position_m), orientation=make_quaternion(orientation))


def make_quaternion(orientation: Quaternion) -> Any:
    x, y, z, w = orientation
    return new("geometry_msgs/Quaternion", x=x, y=y, z=z, w=w)


def make_point(position_m: Vector, type_name: str = "geometry_msgs/Point") -> Any:
    return new(type_name, x=position_m[0], y=position_m[1], z=position_m[2])


def encode_pose(pose: Pose, mission: Mission, vehicle: str) -> Any:
    x, y, z, w = pose.orientation
    # Odometry's twist is in the body frame.
    linear = make_point(_rotate(pose.velocity_mps, (-x, -y, -z, w)), "geometry_msgs/Vector3")
    return new(
        "nav_msgs/Odometry",
        header=header(pose.time_s),
        child_frame_id=f"{vehicle}/base_link",
        pose=new("geometry_msgs/PoseWithCovariance", pose=make_pose(pose.position_m, pose.orientation)),
        twist=new("geometry_msgs/TwistWithCovariance", twist=new("geometry_msgs/Twist", linear=linear)),
    )


def decode_pose(message: Any) -> Pose:
    point, turn, linear = message.pose.pose.position, message.pose.pose.orientation, message.twist.twist.linear
    orientation = (turn.x, turn.y, turn.z, turn.w)
    velocity_mps = _rotate((linear.x, linear.y, linear.z), orientation)
    return Pose(time_of(message), (point.x, point.y, point.z), velocity_mps, orientation)


def encode_camera_pose(pose: CameraPose, mission: Mission, vehicle: str) -> Any:
    placed = make_pose(pose.position_m, pose.orientation)
    return new("geometry_msgs/PoseStamped", header=header(pose.time_s), pose=placed)


def decode_camera_pose(message: Any) -> CameraPose:
    require_map_frame(message)
    point, turn = message.pose.position, message.pose.orientation
    return CameraPose(time_of(message), (point.x, point.y, point.z), (turn.x, turn.y, turn.z, turn.w))


def encode_fix(fix: Fix, mission: Mission, vehicle: str) -> Any:
    # NavSatFix's altitude is above the ellipsoid, which we do not know. NaN is its word for that.
    return new(
        "sensor_msgs/NavSatFix",
        header=header(fix.time_s),
        latitude=fix.latitude_deg,
        longitude=fix.longitude_deg,
        altitude=math.nan,
    )


def each_find(finds: Finds) -> list[Finds]:
    return [Finds(finds.time_s, (find,)) for find in finds.finds]


def encode_find(finds: Finds, mission: Mission, vehicle: str) -> Any:
    (find,) = finds.finds
    variance_m2 = (find.error_radius_m / _SIGMAS_IN_RADIUS) ** 2
    return new(
        "sensor_msgs/NavSatFix",
        header=new("std_msgs/Header", stamp=header(finds.time_s).stamp, frame_id=find.id),
        status=new("sensor_msgs/NavSatStatus", status=_NO_FIX if find.status is FindStatus.REJECTED else _FIX),
        latitude=find.latitude_deg,
        longitude=find.longitude_deg,
        altitude=math.nan,
        position_covariance=np.diag([variance_m2, variance_m2, 0.0]).ravel(),
        position_covariance_type=_APPROXIMATED,
    )


def encode_switch(sensing: Sensing, mission: Mission, vehicle: str) -> Any:
    return new("std_msgs/Bool", data=sensing.on)


def encode_battery(battery: Battery, mission: Mission, vehicle: str) -> Any:
    return new(
        "sensor_msgs/BatteryState",
        header=header(battery.time_s),
        percentage=battery.remaining,
        voltage=battery.voltage_v,
        present=True,
        **dict.fromkeys(("temperature", "current", "charge", "capacity", "design_capacity"), math.nan),
    )


def decode_battery(message: Any) -> Battery:
    return Battery(time_of(message), message.percentage, message.voltage)


def on_layer(east_m: float, north_m: float, mission: Mission, vehicle: str) -> Vector:
    return east_m, north_m, mission.site.surface.up_m(east_m, north_m) + mission.site.layers_m[vehicle]


def encode_waypoint(waypoint: Waypoint, mission: Mission, vehicle: str) -> Any:
    place = (waypoint.east_m, waypoint.north_m)
    position_m = on_layer(*place, mission, vehicle) if math.isfinite(sum(place)) else (*place, 0.0)
    return new("geometry_msgs/PoseStamped", header=header(waypoint.time_s), pose=make_pose(position_m))


def decode_waypoint(message: Any) -> Waypoint:
    require_map_frame(message)
    return Waypoint(time_of(message), message.pose.position.x, message.pose.position.y)


def encode_detections(detections: Detections, mission: Mission, vehicle: str) -> Any:
    ground = mission.site.ground
    rows = [
        (
            p.east_m,
            p.north_m,
            ground.up_m(p.east_m, p.north_m),
            p.confidence,
            math.nan if p.error_m is None else p.error_m,
        )
        for p in detections.points
    ]
    return make_cloud(detections.time_s, ("x", "y", "z", "confidence", "error_m"), rows)


def decode_detections(cloud: Any) -> Detections:
    errors_m = [None if math.isnan(error_m) else error_m for error_m in read_column(cloud, "error_m", math.nan)]
    columns = read_column(cloud, "x"), read_column(cloud, "y"), read_column(cloud, "confidence", 1.0), errors_m
    return Detections(time_of(cloud), tuple(map(Detection, *columns)))


def encode_targets(targets: TrueTargets, mission: Mission, vehicle: str) -> Any:
    rows = [(*position_m, mission.site.ground.up_m(*position_m)) for position_m in targets.positions_m]
    return make_cloud(targets.time_s, ("x", "y", "z"), rows)


def decode_targets(cloud: Any) -> TrueTargets:
    return TrueTargets(time_of(cloud), tuple(zip(read_column(cloud, "x"), read_column(cloud, "y"), strict=True)))


def encode_belief(belief: BeliefMap, mission: Mission, vehicle: str) -> Any:
    rows, cols = belief.probability.shape
    north_up = np.ascontiguousarray(belief.probability[::-1], dtype="<f4")
    return new(
        "sensor_msgs/Image",
        header=header(belief.time_s),
        height=rows,
        width=cols,
        encoding="32FC1",
        step=4 * cols,
        data=north_up.reshape(-1).view(np.uint8),
    )


def decode_belief(image: Any) -> BeliefMap:
    if image.encoding != "32FC1" or len(image.data) != 4 * image.height * image.width:
        raise InputError("it is not a 32FC1 image")
    return BeliefMap(time_of(image), np.frombuffer(image.data, "<f4").reshape(image.height, image.width)[::-1])


def encode_health(health: Health, mission: Mission, vehicle: str) -> Any:
    status = new(
        "diagnostic_msgs/DiagnosticStatus",
        level=int(health.level),
        name=f"{vehicle}/{health.node}",
        message=health.message,
        hardware_id=vehicle,
        values=[new("diagnostic_msgs/KeyValue", key=key, value=value) for key, value in health.values.items()],
    )
    return new("diagnostic_msgs/DiagnosticArray", header=header(health.time_s), status=[status])


def decode_health(message: Any) -> Health:
    if len(message.status) != 1 or message.status[0].level not in list(Level):
        raise InputError("it does not hold one status that is OK, WARN or ERROR")
    status = message.status[0]
    values = {pair.key: pair.value for pair in status.values}
    return Health(time_of(message), status.name.rpartition("/")[2], Level(status.level), status.message, values)


def encode_packet(packet: Packet, mission: Mission, vehicle: str) -> Any:
    return new("std_msgs/UInt8MultiArray", data=np.frombuffer(packet.data, np.uint8))


def decode_packet(message: Any) -> Packet:
    return Packet(message.data.tobytes())


def _rotate(vector: Vector, by: Quaternion) -> Vector:
    """v + 2 w (u x v) + 2 u x (u x v), for the unit quaternion (u, w)."""
    (a, b, c), (x, y, z, w) = vector, by
    p, q, r = 2 * (y * c - z * b), 2 * (z * a - x * c), 2 * (x * b - y * a)
    return a + w * p + y * r - z * q, b + w * q + z * p - x * r, c + w * r + x * q - y * p
