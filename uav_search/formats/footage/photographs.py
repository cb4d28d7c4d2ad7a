"""Geotagged photographs as a flight: the position from EXIF, and the height and gimbal angles from DJI's XMP."""

import math
import re
import struct
import warnings
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import PIL.Image
from msgspec.structs import replace
from PIL.ExifTags import GPS, IFD, Base

from uav_search.belief.footprint import LOOKING_DOWN, product, turn
from uav_search.errors import InputError
from uav_search.events.sensing import Intrinsics
from uav_search.events.vehicle import CameraPose, Pose
from uav_search.formats.footage.files import read_image_file
from uav_search.formats.footage.shots import Footage, Shot
from uav_search.geo.frames import MapFrame
from uav_search.mission.area import MAX_EXTENT_M, AreaSettings
from uav_search.mission.mission import Mission
from uav_search.mission.sensor import CameraSettings
from uav_search.mission.vehicle import VehicleSettings
from uav_search.perception.camera.headings import Overlook, heading_corrections_rad, overlook
from uav_search.perception.camera.images import Image

# One standard deviation, for a consumer aircraft's satellite position, and for its compass and gimbal.
POSITION_ERROR_M = 2.0
POINTING_ERROR_DEG = 2.5
LEAST_HEIGHT_M = 3.0
_XMP_WITHIN_BYTES = 500_000
_XMP_NUMBER = re.compile(rb'drone-dji:(\w+)\s*(?:=\s*["\']|>)\s*([-+]?\d{1,9}(?:\.\d{1,20})?)')
_XMP_NEEDED = ("RelativeAltitude", "GimbalYawDegree", "GimbalPitchDegree")


class Photograph(NamedTuple):
    path: Path
    unix_s: float
    latitude_deg: float
    longitude_deg: float
    height_m: float  # above the take-off
    heading_deg: float  # clockwise from north
    pitch_deg: float  # -90 is straight down
    roll_deg: float
    intrinsics: Intrinsics

    @property
    def range_m(self) -> float:
        """To level ground in the middle of the image."""
        return self.height_m / max(math.sin(math.radians(-self.pitch_deg)), 1 / 3)


def read_photograph(path: Path) -> Photograph | None:
    """None if it lacks a tag that is needed, or was taken from the ground."""
    try:
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Pillow's, of broken tags and of size, which decoding checks
            xmp = {name.decode(): float(value) for name, value in _XMP_NUMBER.findall(file.read(_XMP_WITHIN_BYTES))}
            height_m, heading_deg, pitch_deg = (xmp[name] for name in _XMP_NEEDED)
            with PIL.Image.open(file) as image:
                exif, gps = (image.getexif().get_ifd(part) for part in (IFD.Exif, IFD.GPSInfo))
                intrinsics = _intrinsics(*image.size, float(exif[Base.FocalLengthIn35mmFilm]))
        latitude_deg = _degrees(gps[GPS.GPSLatitude], gps[GPS.GPSLatitudeRef])
        longitude_deg = _degrees(gps[GPS.GPSLongitude], gps[GPS.GPSLongitudeRef])
        unix_s = _unix_s(exif)
    except (OSError, KeyError, ValueError, TypeError, SyntaxError, struct.error, PIL.Image.DecompressionBombError):
        return None
    # A camera with no fix writes zeros.
    placed = abs(latitude_deg) <= 90 and abs(longitude_deg) + abs(latitude_deg) > 0 and abs(longitude_deg) <= 180
    if not (placed and height_m >= LEAST_HEIGHT_M and intrinsics.focal_px[0] > 1):
        return None
    angles_deg = heading_deg, pitch_deg, xmp.get("GimbalRollDegree", 0.0)
    return Photograph(path, unix_s, latitude_deg, longitude_deg, height_m, *angles_deg, intrinsics)


def _intrinsics(width_px: int, height_px: int, equivalent_mm: float) -> Intrinsics:
    """The 35 mm equivalent goes by the whole sensor's diagonal. A wide picture is cut from it, and keeps its width."""
    long_px, short_px = max(width_px, height_px), min(width_px, height_px)
    sensor_shape = 4 / 3 if long_px / short_px > 1.6 else long_px / short_px
    focal_px = equivalent_mm / math.hypot(36, 24) * math.hypot(long_px, long_px / sensor_shape)
    return Intrinsics(width_px, height_px, (focal_px, focal_px), ((width_px - 1) / 2, (height_px - 1) / 2))


def _degrees(parts: Sequence[Any], letter: str) -> float:
    return (-1 if letter[:1] in ("S", "W") else 1) * sum(float(part) / 60**place for place, part in enumerate(parts))


def _unix_s(exif: dict[int, Any]) -> float:
    """A time with no zone is taken to be in this computer's."""
    zone = str(exif.get(Base.OffsetTimeOriginal, "")).strip("\0 :")
    return datetime.strptime(
        exif[Base.DateTimeOriginal][:19] + zone, "%Y:%m:%d %H:%M:%S" + "%z" * bool(zone)
    ).timestamp()


def mission_of(photographs: Sequence[Photograph], camera: CameraSettings, given: Mission | None) -> Mission:
    """The given mission, or one over the level ground that they show, with the camera that took them."""
    intrinsics = photographs[0].intrinsics
    shrink = max(intrinsics.width_px / 8192, intrinsics.height_px / 8192, 1)
    camera = CameraSettings(
        **{key: getattr(camera, key) for key in ("detector", "model", "classes", "min_confidence", "target_size_m")},
        horizontal_fov_deg=math.degrees(2 * math.atan(intrinsics.width_px / 2 / intrinsics.focal_px[0])),
        width_px=round(intrinsics.width_px / shrink),
        height_px=round(intrinsics.height_px / shrink),
        pointing_error_deg=POINTING_ERROR_DEG,
    )
    mission = given or Mission(name="photographs", area=_area(photographs), vehicles=(VehicleSettings(name="uav1"),))
    return replace(mission, sensor=replace(mission.sensor, camera=camera, position_error_m=POSITION_ERROR_M))


def _area(photographs: Sequence[Photograph]) -> AreaSettings:
    frame = MapFrame(photographs[0].latitude_deg, photographs[0].longitude_deg, 0.0)
    places_m = np.array([frame.to_map(each.latitude_deg, each.longitude_deg) for each in photographs])
    margin_m = max(each.range_m for each in photographs)
    corner_m, size_m = places_m.min(axis=0) - margin_m, np.ptp(places_m, axis=0) + 2 * margin_m
    if size_m.max() > MAX_EXTENT_M:
        raise InputError(f"the photographs lie {size_m.max() / 1000:.0f} km apart; give those of one search at a time")
    cell_size_m = float(max(math.ceil(size_m.max() / 100), 10))
    cols, rows = np.ceil(size_m / cell_size_m).astype(int).tolist()
    latitude_deg, longitude_deg = frame.to_wgs84(*corner_m.tolist())
    return AreaSettings(
        latitude_deg=latitude_deg,
        longitude_deg=longitude_deg,
        ground_amsl_m=0,
        rows=rows,
        cols=cols,
        cell_size_m=cell_size_m,
    )


def as_footage(
    photographs: Sequence[Photograph], mission: Mission, vehicle: str, warn: Callable[[str], None]
) -> Footage:
    """As if from a vehicle whose camera is fixed, and looks down. It took off from its launch point."""
    photographs = sorted(photographs, key=lambda each: (each.unix_s, each.path))
    site = mission.site
    take_off_m = site.ground.up_m(*site.launch_points[vehicle])
    poses: list[Pose] = []
    for each in photographs:
        position_m = (*site.frame.to_map(each.latitude_deg, each.longitude_deg), take_off_m + each.height_m)
        heading = turn(2, math.radians(90 - each.heading_deg))
        # A gimbal's roll is about the lens, which in this vehicle's body points down.
        attitude = product(
            product(heading, turn(1, -math.radians(90 + each.pitch_deg))), turn(2, -math.radians(each.roll_deg))
        )
        # Tags count whole seconds, and a camera may be quicker.
        time_s = max(each.unix_s, poses[-1].time_s + 0.1) if poses else each.unix_s
        poses.append(Pose(time_s, position_m, (0.0, 0.0, 0.0), attitude))

    corrections_rad = heading_corrections_rad(_overlooks(photographs, poses, mission))
    if wrong := sum(map(bool, corrections_rad)):
        warn(f"the heading in {wrong} of the photographs does not fit the way the ground moves; it was corrected")
    for each, pose, correction_rad in zip(photographs, poses, corrections_rad, strict=True):
        yield replace(pose, orientation=product(turn(2, correction_rad), pose.orientation))
        yield Shot(str(each.path), pose.time_s, pose.time_s, partial(_load, each))


def _overlooks(photographs: Sequence[Photograph], poses: Sequence[Pose], mission: Mission) -> Iterator[Overlook]:
    for each, pose in zip(photographs, poses, strict=True):
        view = CameraPose(pose.time_s, pose.position_m, product(pose.orientation, LOOKING_DOWN))
        height_m = max(pose.position_m[2] - mission.site.ground.up_m(*pose.position_m[:2]), 1.0)
        try:
            yield overlook(_load(each)[0], each.intrinsics, view, height_m)
        except InputError:  # it is reported when its turn comes
            yield Overlook(0j, height_m, None, None)


def _load(photograph: Photograph) -> tuple[Image, Intrinsics]:
    return read_image_file(photograph.path, upright=False), photograph.intrinsics
