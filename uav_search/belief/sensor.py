"""The sensor model: the chance that one pass detects a target.

    P(detect | not hidden) = p_detect · R(pixels on the target) · A(angle off nadir) · G(canopy, angle off nadir)

inside the image, within range and in line of sight, and 0 elsewhere. R is the detector's curve, A falls from 1 to 0
between 60 and 70 degrees, and G is `cover.gap_chance`. Frames of one pass miss for the same reasons, so a pass counts
once, at its best view, however long it lasts. Passes are independent, but for the share of targets that is hidden:

    P(missed) = h + (1 - h) · product over passes of (1 - P(detect | not hidden))
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from uav_search.belief.cover import Canopy, gap_chance, hidden_share
from uav_search.belief.footprint import (
    CORNERS,
    MAX_OFF_NADIR_RAD,
    Vector,
    axes_of,
    camera_footprints,
    rotations,
)
from uav_search.belief.lattice import Floats
from uav_search.events.sweeps import Optics, View
from uav_search.geo.rings import Point
from uav_search.geo.terrain import HeightField, Relief
from uav_search.mission.detectors import DETECTION_CURVES, WORKING_PX
from uav_search.mission.mission import Mission
from uav_search.mission.site import Site

NEW_PASS_AFTER_S = 5.0  # out of view
CLEAR_OFF_NADIR_RAD = math.radians(60)
WORKS_WELL_PX = 7.5  # across the target: where `p_detect` holds
# Pixels across the target, and the share of `p_detect` that is left, for a detector that has not been measured.
ASSUMED_CURVE = ((2.0, 0.0), (4.0, 0.5), (7.5, 1.0))
# The time, at cruise speed, by which a slot may close before braking distance and its last frame may precede it.
CLOSING_LEAD_S = 0.75

_PAIRS_AT_ONCE = 32_768  # what fits the processor's cache
_SIGHT_LINE = np.linspace(0.3, 0.95, 8)[:, None]

Chances = NDArray[np.float32]


def optics_of(mission: Mission, vehicle: str) -> Optics:
    """The vehicle's sensor, as the mission describes it."""
    sensor, flight = mission.sensor, mission.flight
    camera = sensor.camera
    if camera is None:
        short_m = flight.speed_mps**2 / (2 * flight.acceleration_mps2) + CLOSING_LEAD_S * flight.speed_mps
        return Optics(sensor.p_detect, sensor.footprint_m or mission.area.cell_size_m + 2 * short_m)
    curve = _share_of_p_detect(DETECTION_CURVES.get(camera.detector, ASSUMED_CURVE))
    return Optics(
        p_detect=sensor.p_detect,
        width_px=camera.width_px,
        height_px=camera.height_px,
        focal_px=camera.focal_px,
        max_range_m=camera.max_range_m or camera.target_size_m * camera.focal_px / curve[0][0],
        target_size_m=camera.target_size_m,
        curve=curve,
        working_px=WORKING_PX.get(camera.detector, 0.0),
    )


def _share_of_p_detect(measured: Sequence[tuple[float, float]]) -> tuple[tuple[float, float], ...]:
    """Scaled to 1 at `WORKS_WELL_PX`, and no higher with more pixels."""
    full = float(np.interp(WORKS_WELL_PX, [px for px, _ in measured], [share for _, share in measured]))
    below = ((px, round(min(share / full, 1.0), 3)) for px, share in measured if px < WORKS_WELL_PX)
    return (*below, (WORKS_WELL_PX, 1.0))


def working_range_m(optics: Optics) -> float:
    """Out to here a camera's detector has all of its `p_detect`."""
    return min(optics.max_range_m, optics.target_size_m * optics.focal_px / optics.curve[-1][0])


class SensorModel:
    """Views come as `lenses_m`, n x 3, and the optical frames' `orientations`, n x 4.

    A sensor with no camera covers a square whose sides run east and north, whatever its orientation and height.
    """

    def __init__(self, site: Site) -> None:
        self._ground = site.ground
        self._steepest = _steepest_slope(site.ground)
        self.canopy = Canopy(site.area.cover) if site.area.cover else None

    def footprints(self, optics: Optics, lenses_m: Floats, orientations: Floats) -> Floats:
        """For each view, n x 4 x 2, a convex polygon round the ground that it can count."""
        if optics.square_m:
            return lenses_m[:, None, :2] + CORNERS * (optics.square_m / 2)
        return camera_footprints(optics, self._ground, lenses_m, orientations)

    def detection_chance(self, optics: Optics, lenses_m: Floats, orientations: Floats, points_m: Floats) -> Chances:
        """For points n x m x 2: the chance that a pass whose best view is this detects a target that is not hidden."""
        chances = np.empty(points_m.shape[:2], np.float32)
        step = max(_PAIRS_AT_ONCE // max(points_m.shape[1], 1), 1)
        for first in range(0, len(points_m), step):
            some = slice(first, first + step)
            chances[some] = self._chances(optics, lenses_m[some], orientations[some], points_m[some])
        return chances

    def hidden_share(self, points_m: Floats) -> Chances:
        """For points ... x 2: the chance that a target there cannot be seen on any pass."""
        if self.canopy is None:
            return np.zeros(points_m.shape[:-1], np.float32)
        return hidden_share(self.canopy.closure(points_m[..., 0], points_m[..., 1]))

    def chances_in(self, optics: Optics, view: View, places_m: Sequence[Point]) -> list[float]:
        """`detection_chance` for one view and a few places."""
        row = np.array([view])
        chances: list[float] = self._chances(optics, row[:, 1:4], row[:, 4:], np.array([places_m]))[0].tolist()
        return chances

    def reach_m(self, optics: Optics, view: View) -> float:
        """A quick bound on how far to the east, west, north or south of the lens a view counts ground."""
        if optics.square_m:
            return optics.square_m / 2
        half_rad = math.atan(math.hypot(optics.width_px, optics.height_px) / (2 * optics.focal_px))
        off_nadir_rad = math.acos(min(max(-axes_of(view[4:])[2][2], -1.0), 1.0))
        slope = math.tan(min(off_nadir_rad + half_rad, MAX_OFF_NADIR_RAD))
        # The ground may fall away as steeply as it does anywhere.
        over_ground_m = self.height_m(view[1:4]) * slope / max(1 - slope * self._steepest, 1e-9)
        return min(over_ground_m, optics.max_range_m * slope / math.hypot(1, slope))

    def height_m(self, lens_m: Vector) -> float:
        """Above the ground, and at least a metre."""
        return max(lens_m[2] - self._ground.up_m(lens_m[0], lens_m[1]), 1.0)

    def _chances(self, optics: Optics, lenses_m: Floats, orientations: Floats, points_m: Floats) -> Chances:
        east_m, north_m = points_m[..., 0], points_m[..., 1]
        offsets_m = np.empty((len(points_m), 3, points_m.shape[1]), np.float32)
        offsets_m[:, 0], offsets_m[:, 1] = east_m - lenses_m[:, :1], north_m - lenses_m[:, 1:2]
        if optics.square_m:
            inside = np.maximum(np.abs(offsets_m[:, 0]), np.abs(offsets_m[:, 1])) < optics.square_m / 2
            chances, cosines = inside * np.float32(optics.p_detect), np.ones_like(offsets_m[:, 0])
        else:
            up_m = self._ground.up_at(east_m, north_m) if self._steepest else self._ground.up_m(0.0, 0.0)
            offsets_m[:, 2] = up_m - lenses_m[:, 2:]
            chances, cosines = _in_the_open(optics, orientations, offsets_m)
            if self._steepest:
                self._shade(chances, cosines, lenses_m, offsets_m)
        if self.canopy:
            chances *= gap_chance(self.canopy.closure(east_m, north_m), np.maximum(cosines, np.float32(0.1)))
        return chances

    def _shade(self, chances: Chances, cosines: Chances, lenses_m: Floats, offsets_m: Chances) -> None:
        """Zero what lies behind a hill. Only a line of sight that is flatter than the steepest ground can."""
        views, points = np.nonzero((chances > 0) & (cosines < self._steepest / math.hypot(1, self._steepest)))
        if len(views):
            along_m = lenses_m[views].T[:, None] + _SIGHT_LINE * offsets_m[views, :, points].T[:, None]
            behind = (along_m[2] < self._ground.up_at(along_m[0], along_m[1])).any(axis=0)
            chances[views[behind], points[behind]] = 0


def _in_the_open(optics: Optics, orientations: Floats, offsets_m: Chances) -> tuple[Chances, Chances]:
    """The chance of detection with nothing in the way, and the cosine of the angle off nadir."""
    axes = rotations(orientations).swapaxes(1, 2).astype(np.float32, order="C")
    right_m, down_m, depth_m = (axes @ offsets_m).swapaxes(0, 1)
    ranges_m = np.sqrt(right_m * right_m + down_m * down_m + depth_m * depth_m) + np.float32(1e-6)
    depth_m = np.maximum(depth_m, np.float32(1e-3))
    across = np.abs(right_m) / (depth_m * (optics.width_px / (2 * optics.focal_px)))  # 1 at the image's edge
    down = np.abs(down_m) / (depth_m * (optics.height_px / (2 * optics.focal_px)))
    seen = np.maximum(across, down) <= 1
    for waist, out, along in zip(optics.waist, (across, down), (down, across), strict=True):
        if waist < 1:
            seen &= out <= waist + (1 - waist) * along * along
    seen &= ranges_m <= optics.max_range_m
    cosines = -offsets_m[:, 2] / ranges_m
    flattest, clear = math.cos(MAX_OFF_NADIR_RAD), math.cos(CLEAR_OFF_NADIR_RAD)
    chances = np.minimum(np.maximum((cosines - flattest) / (clear - flattest), 0), 1) * optics.p_detect * seen
    pixels = optics.target_size_m * optics.focal_px / ranges_m
    if optics.working_px:  # the range of the image's middle is to this point's as their cosines are, inversely
        in_the_middle = pixels * np.maximum(-axes[:, 2, 2:], flattest) / np.maximum(cosines, flattest)
        pixels /= np.maximum(np.floor(in_the_middle / optics.working_px), 1)
    chances *= np.interp(pixels, [px for px, _ in optics.curve], [share for _, share in optics.curve])
    return chances, cosines


def _steepest_slope(ground: HeightField) -> float:
    if not isinstance(ground, Relief):
        return 0.0
    return math.hypot(*(np.abs(np.diff(ground.posts_up_m, axis=axis)).max() for axis in (0, 1))) / ground.spacing_m
