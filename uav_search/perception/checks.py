"""What perception refuses of a detector, and of a peer."""

import math

from uav_search.events.sensing import CameraFrame, Detection, Sighting
from uav_search.events.vehicle import Pose
from uav_search.geo.grid import Grid

MAX_POINTS = 100  # in one frame
MAX_RANGE_M = 500.0  # beyond the footprint
MAX_ERROR_M = 100.0
FROZEN_OVER_M = 2.0  # an image that is the same from this far away is a stuck one


class ImageCheck:
    def __init__(self) -> None:
        self._last: tuple[int | None, Pose] | None = None  # the last image's fingerprint, and where it first came

    def problem(self, frame: CameraFrame, pose: Pose) -> str:
        if frame.blank:
            return "the image is blank; check the lens cap and the exposure"
        if frame.fingerprint is None or self._last is None or self._last[0] != frame.fingerprint:
            self._last = frame.fingerprint, pose
        elif math.dist(self._last[1].position_m, pose.position_m) > FROZEN_OVER_M:
            return "the image is frozen; restart the camera's driver"
        return ""


def detection_problem(point: Detection, pose: Pose, footprint_m: float) -> str:
    range_m = math.hypot(point.east_m - pose.position_m[0], point.north_m - pose.position_m[1])
    if not math.isfinite(range_m):
        return "a detection's position is not finite"
    if range_m > footprint_m + MAX_RANGE_M:
        return f"a detection is {range_m:.3g} m from the vehicle; give metres east and north in the map frame"
    if not 0 <= point.confidence <= 1:
        return f"a detection's confidence is {point.confidence:.3g}; give it from 0 to 1"
    if point.error_m is not None and not 0 <= point.error_m <= MAX_ERROR_M:
        return f"a detection's error is {point.error_m:.3g} m; give it from 0 to {MAX_ERROR_M:.0f}"
    return ""


def is_plausible(sighting: Sighting, grid: Grid) -> bool:
    reach_m = (grid.rows + grid.cols) * grid.cell_size_m + 20 * MAX_RANGE_M
    return (
        math.isfinite(sighting.time_s)
        and math.hypot(sighting.east_m, sighting.north_m) <= reach_m
        and 0 <= sighting.error_m <= MAX_ERROR_M
        and 0 <= sighting.confidence <= 1
        and 0 <= sighting.target_share <= 1
    )
