"""Pixels and rays. Rays are in the optical frame: x right, y down, z out of the lens."""

import math
from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from uav_search.errors import InputError
from uav_search.events.sensing import Intrinsics
from uav_search.mission.sensor import CameraSettings

Floats = NDArray[np.float64]

_COEFFICIENTS = {"plumb_bob": (4, 5, 8), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}
_EDGE_POINTS = 12  # a side
_MAX_SLOPE = 6.0  # 80 degrees off the axis
_UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-4)


def nominal_intrinsics(camera: CameraSettings, width_px: int, height_px: int) -> Intrinsics:
    """An ideal lens with the mission's field of view."""
    focal_px = camera.focal_px * width_px / camera.width_px
    return Intrinsics(width_px, height_px, (focal_px, focal_px), ((width_px - 1) / 2, (height_px - 1) / 2))


def calibrated_intrinsics(
    size_px: tuple[int, int], matrix: Sequence[float], model: str, distortion: Sequence[float]
) -> Intrinsics | None:
    """From the fields of a CameraInfo, with its 3 x 3 `matrix` row by row. None if it is not calibrated."""
    if matrix[0] == 0:
        return None
    focal_px, centre_px = (float(matrix[0]), float(matrix[4])), (float(matrix[2]), float(matrix[5]))
    if not (all(map(math.isfinite, (*matrix, *distortion))) and min(focal_px) > 1 and min(size_px) > 0):
        raise InputError("its CameraInfo has an impossible size, matrix or distortion; calibrate the camera again")
    fisheye = model == "equidistant"
    if not (fisheye or any(distortion)):
        return Intrinsics(*size_px, focal_px, centre_px)
    if len(distortion) not in _COEFFICIENTS.get(model, ()):
        raise InputError(
            f"its CameraInfo has {len(distortion)} coefficients of the distortion model {model[:40]!r}; "
            "calibrate with plumb_bob, rational_polynomial or equidistant"
        )
    return Intrinsics(*size_px, focal_px, centre_px, tuple(map(float, distortion)), fisheye)


def resized(intrinsics: Intrinsics, width_px: int, height_px: int) -> Intrinsics:
    """For the same view at another resolution."""
    scale = width_px / intrinsics.width_px
    if abs(intrinsics.height_px * scale - height_px) > 1.5:
        raise InputError(
            f"the image is {width_px} x {height_px} but its CameraInfo is for {intrinsics.width_px} x "
            f"{intrinsics.height_px}; calibrate the camera at the size that it runs at"
        )
    (focal_x, focal_y), (centre_x, centre_y) = intrinsics.focal_px, intrinsics.centre_px
    focal_px = focal_x * scale, focal_y * scale
    centre_px = (centre_x + 0.5) * scale - 0.5, (centre_y + 0.5) * scale - 0.5
    return Intrinsics(width_px, height_px, focal_px, centre_px, intrinsics.distortion, intrinsics.fisheye)


class Lens:
    def __init__(self, intrinsics: Intrinsics) -> None:
        self._intrinsics = intrinsics
        (focal_x, focal_y), (centre_x, centre_y) = intrinsics.focal_px, intrinsics.centre_px
        self._matrix = np.array([[focal_x, 0, centre_x], [0, focal_y, centre_y], [0, 0, 1.0]])
        corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]) * (intrinsics.width_px, intrinsics.height_px) - 0.5
        edge_px = np.linspace(corners[:-1], corners[1:], _EDGE_POINTS, endpoint=False, axis=1).reshape(-1, 2)
        edge = self.rays(edge_px)
        sides = np.abs(edge[:, :2] / edge[:, 2:]).reshape(4, _EDGE_POINTS, 2)  # top, right, bottom and left
        corner = np.maximum(sides[:, 0].min(axis=0), 1e-6)
        # Across and down: the slopes of the nearest corner, and the `waist` of an `Optics` that stays inside the image.
        self.corner_slopes: list[float] = corner.tolist()
        self.waist = _waist(sides[1::2] / corner), _waist((sides[::2] / corner)[..., ::-1])

    def rays(self, pixels: ArrayLike) -> Floats:
        """Unit vectors, n x 3, through pixels (x, y)."""
        points = np.asarray(pixels, dtype=np.float64).reshape(-1, 1, 2)
        distortion = np.array(self._intrinsics.distortion or (0.0,) * 4)
        if self._intrinsics.fisheye:
            slopes = cv2.fisheye.undistortPoints(points, self._matrix, distortion).reshape(-1, 2)
            # OpenCV marks a pixel that it cannot undistort with a huge value. Such pixels lie at the rim.
            outward = points.reshape(-1, 2) - self._intrinsics.centre_px
            slopes = np.where(np.abs(slopes) < 1e5, slopes, outward)
        else:
            slopes = _undistort(points, self._matrix, distortion, R=None, P=None, criteria=_UNTIL_EXACT).reshape(-1, 2)
        slopes = np.nan_to_num(slopes, posinf=_MAX_SLOPE, neginf=-_MAX_SLOPE)
        slopes = slopes / np.maximum(np.hypot(slopes[:, :1], slopes[:, 1:]) / _MAX_SLOPE, 1.0)
        rays = np.column_stack([slopes, np.ones(len(slopes))])
        return rays / np.linalg.norm(rays, axis=1, keepdims=True)


def _waist(edge: Floats) -> float:
    """The largest w for which out = w + (1 - w) along² passes inside these points of an edge, (out, along)."""
    out, rise = edge[..., 0], np.minimum(edge[..., 1] ** 2, 0.9)
    return round(float(np.clip(((out - rise) / (1 - rise)).min(), 0, 1)), 3)


# OpenCV 4 has a separate name for the form that iterates until it is exact.
_undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)

lens_of = lru_cache(maxsize=2)(Lens)
