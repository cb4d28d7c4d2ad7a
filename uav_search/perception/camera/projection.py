"""Puts an image on the ground. A pose here is the camera's: the lens, and the optical frame's orientation."""

import math

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from uav_search.belief.footprint import MAX_OFF_NADIR_RAD, rotations
from uav_search.events.sensing import CameraFrame, Detection, Intrinsics
from uav_search.events.sweeps import Optics
from uav_search.events.vehicle import Pose
from uav_search.mission.mission import Mission
from uav_search.mission.sensor import CameraSettings
from uav_search.perception.camera.lens import Floats, lens_of

MAX_RANGE_HEIGHTS = 8.0
TIMING_ERROR_S = 0.04  # one standard deviation, between the exposure and the pose
_RAY_STEPS = np.linspace(0.0, 1.0, 129)


class Projector:
    def __init__(self, mission: Mission, camera: CameraSettings) -> None:
        self._camera = camera
        self._ground = mission.site.ground
        self._position_error_m = mission.sensor.position_error_m

    def range_m(self, pose: Pose) -> float:
        """About how far the ground in the middle of the image is."""
        down = -float(rotations(pose.orientation)[2, 2])
        return self._height_m(np.array(pose.position_m)) / max(down, math.cos(MAX_OFF_NADIR_RAD))

    def optics(self, nominal: Optics, intrinsics: Intrinsics) -> Optics:
        """The mission's optics, with this lens."""
        lens, focal_px = lens_of(intrinsics), min(intrinsics.focal_px)
        width_px, height_px = (max(round(2 * slope * focal_px), 1) for slope in lens.corner_slopes)
        range_m = self._camera.max_range_m or nominal.max_range_m * focal_px / nominal.focal_px
        shape = {"width_px": width_px, "height_px": height_px, "waist": lens.waist}
        return replace(nominal, focal_px=focal_px, max_range_m=range_m, **shape)

    def locate(self, frame: CameraFrame, pose: Pose, turn_radps: float = 0.0) -> list[Detection]:
        """A box whose ray does not meet the ground is left out. `turn_radps` is how fast the camera is turning."""
        boxes, intrinsics, timing_s = frame.boxes, frame.intrinsics, math.hypot(TIMING_ERROR_S, frame.time_error_s)
        if not boxes:
            return []
        origin_m = np.array(pose.position_m)
        rays = lens_of(intrinsics).rays([(box.x_px, box.y_px) for box in boxes]) @ rotations(pose.orientation).T
        ranges_m, met = self._meet_ground(origin_m, rays)
        places_m = origin_m + rays * ranges_m[:, None]

        pointing_rad = math.hypot(math.radians(self._camera.pointing_error_deg), turn_radps * timing_s)
        # A ray that grazes the ground slides far along it for a small error in angle or height.
        ahead_m = places_m + rays
        closing = self._ground.up_at(ahead_m[:, 0], ahead_m[:, 1]) - ahead_m[:, 2]
        stretch = 1 / np.clip(closing, 0.1, 1.0)
        box_rad = np.array([max(box.width_px, box.height_px) for box in boxes]) / (4 * intrinsics.focal_px[0])
        errors_m = np.sqrt(
            self._position_error_m**2 * (1 + (np.hypot(rays[:, 0], rays[:, 1]) * stretch) ** 2)
            + (ranges_m * stretch) ** 2 * (pointing_rad**2 + box_rad**2)
            + (math.hypot(*pose.velocity_mps) * timing_s) ** 2
        )
        return [
            Detection(east_m, north_m, box.confidence, error_m, box.thumbnail_jpeg)
            for box, (east_m, north_m, _), error_m, on_ground in zip(
                boxes, places_m.tolist(), errors_m.tolist(), met, strict=True
            )
            if on_ground
        ]

    def _height_m(self, origin_m: Floats) -> float:
        return max(origin_m[2] - self._ground.up_m(origin_m[0], origin_m[1]), 1.0)

    def _meet_ground(self, origin_m: Floats, rays: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        """How far along each ray the ground first comes, and whether it does. If not, the furthest range tried."""
        steps_m = _RAY_STEPS * MAX_RANGE_HEIGHTS * self._height_m(origin_m)
        along_m = origin_m + rays[:, None, :] * steps_m[:, None]
        above_m = along_m[..., 2] - self._ground.up_at(along_m[..., 0], along_m[..., 1])
        each, below = np.arange(len(rays)), np.argmax(above_m <= 0, axis=1)
        met = below > 0
        before_m, after_m = above_m[each, below - 1], above_m[each, below]
        ranges_m = steps_m[below - 1] + steps_m[1] * before_m / np.where(met, before_m - after_m, 1.0)
        return np.where(met, ranges_m, steps_m[-1]), met
