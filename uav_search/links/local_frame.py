"""The one conversion between the fleet's map frame and a PX4's own north-east-down frame.

PX4 projects latitude and longitude as if they lay on a sphere, about its own origin (`MapProjection` in its
`lib/geo`), while the map is on the ellipsoid. A metre differs between the two by up to 0.6%, so positions go through
latitude and longitude. Directions only turn, by the angle between true north and the map's north.
"""

import math
from typing import NamedTuple

from uav_search.events.autopilot import Setpoint, Vector
from uav_search.geo.frames import MapFrame

EARTH_RADIUS_M = 6_371_000.0

Quaternion = tuple[float, float, float, float]


class Origin(NamedTuple):
    latitude_deg: float
    longitude_deg: float
    altitude_amsl_m: float


class LocalSetpoint(NamedTuple):
    position_ned_m: Vector
    velocity_ned_mps: Vector
    acceleration_ned_mps2: Vector
    yaw_ned_rad: float  # NaN keeps the heading


class LocalFrame:
    def __init__(self, map_frame: MapFrame, origin: Origin) -> None:
        self.origin = origin
        self._map = map_frame
        self._up_m = origin.altitude_amsl_m - map_frame.altitude_amsl_m
        self._sin_latitude = math.sin(math.radians(origin.latitude_deg))
        self._cos_latitude = math.cos(math.radians(origin.latitude_deg))
        here, ahead = self.position_to_map((0.0, 0.0, 0.0)), self.position_to_map((1.0, 0.0, 0.0))
        self._turn_rad = math.atan2(here[0] - ahead[0], ahead[1] - here[1])  # anticlockwise, to true north
        self._sin_turn, self._cos_turn = math.sin(self._turn_rad), math.cos(self._turn_rad)

    def position_to_map(self, position_ned_m: Vector) -> Vector:
        north_m, east_m, down_m = position_ned_m
        distance_m = math.hypot(north_m, east_m)
        arc = distance_m / EARTH_RADIUS_M
        scale = math.sin(arc) / distance_m if distance_m else 0.0
        # The point as a unit vector: towards the pole, towards the origin's meridian, and east of it.
        polar = math.cos(arc) * self._sin_latitude + north_m * scale * self._cos_latitude
        meridian = math.cos(arc) * self._cos_latitude - north_m * scale * self._sin_latitude
        east = east_m * scale
        latitude_deg = math.degrees(math.atan2(polar, math.hypot(meridian, east)))
        longitude_deg = self.origin.longitude_deg + math.degrees(math.atan2(east, meridian))
        return *self._map.to_map(latitude_deg, longitude_deg), self._up_m - down_m

    def position_to_ned(self, position_m: Vector) -> Vector:
        latitude_deg, longitude_deg = self._map.to_wgs84(position_m[0], position_m[1])
        latitude, longitude = math.radians(latitude_deg), math.radians(longitude_deg - self.origin.longitude_deg)
        polar, meridian = math.sin(latitude), math.cos(latitude) * math.cos(longitude)
        east = math.cos(latitude) * math.sin(longitude)
        north = polar * self._cos_latitude - meridian * self._sin_latitude
        sine = math.hypot(north, east)
        arc = math.atan2(sine, polar * self._sin_latitude + meridian * self._cos_latitude)
        scale = EARTH_RADIUS_M * arc / sine if sine else 0.0
        return north * scale, east * scale, self._up_m - position_m[2]

    def vector_to_map(self, vector_ned: Vector) -> Vector:
        north, east, down = vector_ned
        return east * self._cos_turn - north * self._sin_turn, east * self._sin_turn + north * self._cos_turn, -down

    def vector_to_ned(self, vector: Vector) -> Vector:
        east, north, up = vector
        return north * self._cos_turn - east * self._sin_turn, east * self._cos_turn + north * self._sin_turn, -up

    def mirror_yaw(self, yaw_rad: float) -> float:
        """From anticlockwise-from-east to clockwise-from-north, or back."""
        return math.remainder(math.pi / 2 + self._turn_rad - yaw_rad, math.tau)

    def orientation_to_map(self, attitude_wxyz: Quaternion) -> Quaternion:
        """From PX4's forward-right-down body in north-east-down to x, y, z, w of forward-left-up in the map."""
        w, x, y, z = yawed(_swapped(attitude_wxyz), self._turn_rad)
        return x, y, z, w

    def orientation_to_ned(self, orientation: Quaternion) -> Quaternion:
        x, y, z, w = orientation
        return _swapped(yawed((w, x, y, z), -self._turn_rad))

    def setpoint_to_ned(self, setpoint: Setpoint) -> LocalSetpoint:
        return LocalSetpoint(
            self.position_to_ned(setpoint.position_m),
            self.vector_to_ned(setpoint.velocity_mps),
            self.vector_to_ned(setpoint.acceleration_mps2),
            math.nan if setpoint.yaw_enu_rad is None else self.mirror_yaw(setpoint.yaw_enu_rad),
        )


def attitude_from_euler(roll_rad: float, pitch_rad: float, yaw_rad: float) -> Quaternion:
    """w, x, y, z."""
    sin_roll, cos_roll = math.sin(roll_rad / 2), math.cos(roll_rad / 2)
    sin_pitch, cos_pitch = math.sin(pitch_rad / 2), math.cos(pitch_rad / 2)
    return yawed((cos_roll * cos_pitch, sin_roll * cos_pitch, cos_roll * sin_pitch, -sin_roll * sin_pitch), yaw_rad)


def euler_from_attitude(attitude_wxyz: Quaternion) -> Vector:
    w, x, y, z = attitude_wxyz
    return (
        math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y)),
        math.asin(max(-1.0, min(1.0, 2 * (w * y - z * x)))),
        math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)),
    )


def _swapped(wxyz: Quaternion) -> Quaternion:
    """Exchanges both the world's axes and the body's. It is its own inverse."""
    w, x, y, z = wxyz
    half = math.sqrt(0.5)
    return half * (w + z), half * (x + y), half * (x - y), half * (w - z)


def yawed(wxyz: Quaternion, angle_rad: float) -> Quaternion:
    w, x, y, z = wxyz
    sin, cos = math.sin(angle_rad / 2), math.cos(angle_rad / 2)
    return cos * w - sin * z, cos * x - sin * y, cos * y + sin * x, cos * z + sin * w
