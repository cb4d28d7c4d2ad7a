"""`uav-search calibrate`: the camera's mounting and delay, from a recorded flight over one marker."""

import argparse
import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from uav_search.belief.footprint import Floats, Mount, rotations
from uav_search.cli.detect import add_flight_arguments, flown, warn
from uav_search.errors import InputError
from uav_search.events.vehicle import CameraPose, Pose
from uav_search.mission.mission import Mission
from uav_search.mission.sensor import CameraSettings

if TYPE_CHECKING:
    from uav_search.formats.footage.bags import Footage
    from uav_search.perception.camera.calibration import Calibration

EVERY_S = 0.15  # nearer frames share their errors
LEAST_HEIGHT_M = 5.0
# One standard deviation, beyond which the flight has not told enough.
MAX_ANGLE_ERROR_DEG, MAX_DELAY_ERROR_S = 0.5, 0.02


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=Path, metavar="DIR", help="a run's folder with recorded frames, or a bag")
    parser.add_argument("--detector", choices=("colour", "thermal"), help="for the marker, in place of the mission's")
    add_flight_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from uav_search.formats.footage.bags import is_recording, read_bag
    from uav_search.perception.camera.calibration import ADVICE, calibrate

    if not (arguments.recording.exists() and is_recording(arguments.recording)):
        raise InputError(f"{arguments.recording} is neither a bag nor the folder of a run")
    mission, started = flown(arguments.recording, arguments)
    camera = mission.sensor.camera
    if camera is None:
        raise InputError("the mission has no sensor.camera; describe the camera there, with its angles roughly")
    if arguments.detector:
        camera = replace(camera, detector=arguments.detector, model=None, classes=())
    elif camera.detector == "boxes":
        raise InputError("the mission's detector is your own; choose one for the marker with --detector")
    footage = read_bag(arguments.recording, camera, started.vehicles[0], warn)
    views, stamps_s, rays, age_s = _sightings(footage, mission, camera)
    found = calibrate(views, stamps_s, rays)
    errors = f"{found.angle_error_deg:.2f} degrees and {1000 * found.delay_error_s:.0f} ms"
    if found.angle_error_deg > MAX_ANGLE_ERROR_DEG or found.delay_error_s > MAX_DELAY_ERROR_S:
        raise InputError(f"this flight leaves errors of {errors}; {ADVICE}")
    print(f"# {found.sightings} sightings fit, with a scatter of {found.scatter_deg:.2f} degrees.")
    print(f"# Errors, as one standard deviation: {errors}.")
    print(*_mission_lines(found, camera, age_s), sep="\n")
    return 0


def _sightings(
    footage: "Footage", mission: Mission, camera: CameraSettings
) -> tuple[list[CameraPose], Floats, Floats, float]:
    """The camera's nominal track, each sighting's stamp and ray, and a stamp's age when its image arrives quickly."""
    from uav_search.perception.camera.examiner import Examiner
    from uav_search.perception.camera.lens import lens_of
    from uav_search.perception.camera.stamps import IMAGES

    examiner, mount = Examiner(camera), Mount(camera)
    views: list[CameraPose] = []
    stamps_s, rays, ages_s, examined_s = [], [], [], -math.inf
    for item in footage:
        if isinstance(item, Pose | CameraPose):
            sound = math.isfinite(item.time_s + sum(item.position_m) + sum(item.orientation))
            if (
                sound
                and isinstance(item, CameraPose) == bool(camera.gimbal)
                and (not views or item.time_s > views[-1].time_s)
            ):
                placed = (item.position_m, item.orientation)
                views.append(CameraPose(item.time_s, *(placed if camera.gimbal else mount.place(*placed))))
            continue
        ages_s.append(item.arrived_s - item.stamp_s)
        if not views or abs(item.stamp_s - examined_s) < EVERY_S:
            continue
        examined_s, (east_m, north_m, up_m) = item.stamp_s, views[-1].position_m
        height_m = up_m - mission.site.ground.up_m(east_m, north_m)
        if height_m >= LEAST_HEIGHT_M:
            frame = examiner.examine(item.stamp_s, *item.load(), height_m)
            if frame.boxes:
                stamps_s.append(item.stamp_s)
                rays.append(lens_of(frame.intrinsics).rays([(frame.boxes[0].x_px, frame.boxes[0].y_px)])[0])
    if not views:
        raise InputError("the recording has no poses of the camera; record camera/pose too")
    # In flight it is the least age among the latest few images.
    return views, np.array(stamps_s), np.reshape(rays, (-1, 3)), float(np.quantile(ages_s, 1 / IMAGES))


def _mission_lines(found: "Calibration", camera: CameraSettings, age_s: float) -> list[str]:
    from uav_search.perception.camera.calibration import mounting_angles_deg

    off_deg = math.degrees(math.acos(min((np.trace(found.correction) - 1) / 2, 1.0)))
    notes = [f"The camera is {off_deg:.1f} degrees from where the {'gimbal' if camera.gimbal else 'mission'} says."]
    settings = {}
    if not camera.gimbal:
        axes = rotations(Mount(camera).place((0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 1.0))[1]) @ found.correction
        angles_deg = mounting_angles_deg(axes, camera.yaw_deg)
        settings = {
            f"{name}_deg": round(angle, 2) for name, angle in zip(("tilt", "yaw", "roll"), angles_deg, strict=True)
        }
    if found.delay_s < -max(3 * found.delay_error_s, 0.05):
        notes.append(f"The driver stamps images {-found.delay_s:.2f} s before their exposure; latency_s mends that.")
    settings["delay_s"] = round(found.delay_s, 3)
    if -0.05 < found.delay_s + age_s < 5:  # otherwise the bag's own times are of another clock
        settings["latency_s"] = round(max(found.delay_s + age_s, 0.0), 3)
    return [*(f"# {note}" for note in notes), "sensor:", "  camera:", *(f"    {k}: {v}" for k, v in settings.items())]
