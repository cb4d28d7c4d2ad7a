"""`uav-search calibrate`: the camera's mounting and delay, from a recorded flight over one marker."""

import argparse
import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from uav_search.belief.footprint import Mount, rotations
from uav_search.belief.lattice import Floats
from uav_search.cli.detect import add_flight_arguments, flown, warn
from uav_search.errors import InputError
from uav_search.events.vehicle import CameraPose, Pose
from uav_search.mission.mission import Mission
from uav_search.mission.sensor import CameraSettings

if TYPE_CHECKING:
    from uav_search.formats.footage.shots import Shot
    from uav_search.perception.camera.calibration import Calibration

EVERY_S = 0.15  # nearer frames share their errors
LEAST_HEIGHT_M = 5.0
USUAL_LATENCY_S = 0.2
# One standard deviation, beyond which the flight has not told enough.
MAX_ANGLE_ERROR_DEG, MAX_DELAY_ERROR_S = 0.5, 0.02


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=Path, metavar="DIR", help="a run's folder with recorded frames, or a bag")
    parser.add_argument("--detector", choices=("colour", "thermal"), help="for the marker, in place of the mission's")
    add_flight_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from uav_search.formats.footage.bags import read_bag
    from uav_search.formats.footage.shots import Shot, is_recording
    from uav_search.perception.camera.calibration import ADVICE, calibrate
    from uav_search.perception.camera.stamps import IMAGES

    if not is_recording(arguments.recording):
        raise InputError(f"{arguments.recording} is neither a bag nor the folder of a run")
    mission, started = flown(arguments.recording, arguments)
    camera = mission.sensor.camera
    if camera is None:
        raise InputError("the mission has no sensor.camera; describe the camera there, with its angles roughly")
    if arguments.detector:
        camera = replace(camera, detector=arguments.detector, model=None, classes=())
    elif camera.detector == "boxes":
        raise InputError("the mission's detector is your own; choose one for the marker with --detector")
    seen = _Sightings(mission, camera)
    for item in read_bag(arguments.recording, camera, started.vehicles[0], warn):
        if isinstance(item, Shot):
            seen.add_shot(item)
        else:
            seen.add_pose(item)
    if not seen.lags_s:
        raise InputError("the recording has no frames with poses of the camera; with a gimbal, record camera/pose too")
    # The stamps may be of any clock, so the search for the delay starts from the arrivals.
    lag_s = float(np.median(seen.lags_s)) - USUAL_LATENCY_S
    found = calibrate(seen.views, np.add(seen.stamps_s, lag_s), np.reshape(seen.rays, (-1, 3)))
    found = found._replace(delay_s=found.delay_s - lag_s)
    errors = f"{found.angle_error_deg:.2f} degrees and {1000 * found.delay_error_s:.0f} ms"
    if found.angle_error_deg > MAX_ANGLE_ERROR_DEG or found.delay_error_s > MAX_DELAY_ERROR_S:
        raise InputError(f"this flight leaves errors of {errors}; {ADVICE}")
    age_s = float(np.quantile(seen.ages_s, 1 / IMAGES))  # in flight it is the least among so many images
    print(f"# {found.sightings} sightings fit, with a scatter of {found.scatter_deg:.2f} degrees.")
    print(f"# Errors, as one standard deviation: {errors}.")
    print(*_mission_lines(found, camera, age_s), sep="\n")
    return 0


class _Sightings:
    """The camera's nominal track, and the stamp and the ray of each frame's best detection."""

    def __init__(self, mission: Mission, camera: CameraSettings) -> None:
        from uav_search.perception.camera.examiner import Examiner

        self._ground, self._steered = mission.site.ground, camera.gimbal is not None
        self._examiner, self._mount = Examiner(camera), Mount(camera)
        self._examined_s = -math.inf
        self.views: list[CameraPose] = []
        self.stamps_s: list[float] = []
        self.rays: list[Floats] = []
        self.ages_s: list[float] = []  # of each stamp, when its image arrived
        self.lags_s: list[float] = []  # of each stamp, behind the latest pose

    def add_pose(self, pose: Pose | CameraPose) -> None:
        later = not self.views or pose.time_s > self.views[-1].time_s
        finite = math.isfinite(pose.time_s + sum(pose.position_m) + sum(pose.orientation))
        if later and finite and isinstance(pose, CameraPose) == self._steered:
            placed = pose.position_m, pose.orientation
            self.views.append(CameraPose(pose.time_s, *(placed if self._steered else self._mount.place(*placed))))

    def add_shot(self, shot: "Shot") -> None:
        from uav_search.perception.camera.lens import lens_of

        if not self.views:
            return
        self.ages_s.append(shot.arrived_s - shot.stamp_s)
        self.lags_s.append(self.views[-1].time_s - shot.stamp_s)
        east_m, north_m, up_m = self.views[-1].position_m
        height_m = up_m - self._ground.up_m(east_m, north_m)
        if height_m < LEAST_HEIGHT_M or abs(shot.stamp_s - self._examined_s) < EVERY_S:
            return
        self._examined_s = shot.stamp_s
        try:
            frame = self._examiner.examine(shot.stamp_s, *shot.load(), height_m)
        except InputError as error:
            warn(f"{shot.name} is left out: {error}")
            return
        if frame.boxes:
            self.stamps_s.append(shot.stamp_s)
            self.rays.append(lens_of(frame.intrinsics).rays([(frame.boxes[0].x_px, frame.boxes[0].y_px)])[0])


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
    settings["delay_s"] = round(found.delay_s, 3) if abs(found.delay_s) < 2 else 0.0
    if -0.05 < found.delay_s + age_s < 5:  # otherwise the bag's own times are of another clock
        settings["latency_s"] = round(max(found.delay_s + age_s, 0.0), 3)
    return [*(f"# {note}" for note in notes), "sensor:", "  camera:", *(f"    {k}: {v}" for k, v in settings.items())]
