"""Where a camera is, where it points, and the ground that lies before it.

The optical frame has x to the image's right, y down the image and z out of the lens.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from uav_search.belief.lattice import Floats
from uav_search.events.sweeps import Optics
from uav_search.geo.terrain import HeightField, Relief
from uav_search.mission.sensor import CameraSettings

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]  # x, y, z, w

MAX_OFF_NADIR_RAD = math.radians(70)  # further out, ground is too foreshortened to count as searched
MAX_SLEW_RADPS = math.radians(15)  # a frame from a gimbal that turns faster is blurred, and proves no miss
# The optical frame in the forward-left-up body: the lens points down, and the top of the image to the nose.
LOOKING_DOWN: Quaternion = (math.sqrt(0.5), -math.sqrt(0.5), 0.0, 0.0)
CORNERS = np.array([(-1.0, -1.0), (-1.0, 1.0), (1.0, 1.0), (1.0, -1.0)])
_SAMPLES = np.stack(np.meshgrid(*[np.linspace(0, 1, 5)] * 2), axis=-1).reshape(-1, 2)


class Mount:
    """A camera that is fixed to the vehicle, or is held against the horizon."""

    def __init__(self, camera: CameraSettings) -> None:
        self._camera = camera
        yaw, tilt, roll = map(math.radians, (camera.yaw_deg, camera.tilt_deg, camera.roll_deg))
        self._in_body = product(product(turn(2, yaw), turn(1, -tilt)), product(LOOKING_DOWN, turn(2, roll)))

    def place(self, position_m: Vector, attitude: Quaternion) -> tuple[Vector, Quaternion]:
        """The lens and the optical frame's orientation, for a vehicle there in that attitude."""
        if any(self._camera.offset_m):
            east_m, north_m, up_m = (position_m + rotations(attitude) @ self._camera.offset_m).tolist()
            position_m = east_m, north_m, up_m
        if self._camera.stabilised or self._camera.gimbal:
            nose = axes_of(attitude)[0]
            attitude = turn(2, math.atan2(nose[1], nose[0]))
        return position_m, product(attitude, self._in_body)


def turn(axis: int, angle_rad: float) -> Quaternion:
    sine = math.sin(angle_rad / 2)
    return sine * (axis == 0), sine * (axis == 1), sine * (axis == 2), math.cos(angle_rad / 2)


def product(first: Quaternion, second: Quaternion) -> Quaternion:
    """Hamilton's: `second` is a turn within the frame that `first` gives."""
    (a, b, c, d), (x, y, z, w) = first, second
    return (
        d * x + a * w + b * z - c * y,
        d * y - a * z + b * w + c * x,
        d * z + a * y - b * x + c * w,
        d * w - a * x - b * y - c * z,
    )


def angle_between_rad(first: Quaternion, second: Quaternion) -> float:
    cosine = sum(a * b for a, b in zip(first, second, strict=True)) / (math.hypot(*first) * math.hypot(*second) or 1)
    return 2 * math.acos(min(abs(cosine), 1.0))


def axes_of(quaternion: Quaternion) -> tuple[Vector, Vector, Vector]:
    """The turned x, y and z axes. Its parts may be arrays, and it may have any length."""
    x, y, z, w = quaternion
    scale = 2 / (x * x + y * y + z * z + w * w + 1e-300)
    return (
        (1 - scale * (y * y + z * z), scale * (x * y + w * z), scale * (x * z - w * y)),
        (scale * (x * y - w * z), 1 - scale * (x * x + z * z), scale * (y * z + w * x)),
        (scale * (x * z + w * y), scale * (y * z - w * x), 1 - scale * (x * x + y * y)),
    )


def rotations(quaternions: ArrayLike) -> Floats:
    """From ... x 4 to matrices ... x 3 x 3 whose columns are the turned axes."""
    parts = np.asarray(quaternions, dtype=np.float64)
    if parts.size == 4:  # plain numbers are several times quicker
        x, y, z, w = parts.ravel().tolist()
        return np.array(axes_of((x, y, z, w)), dtype=np.float64).T.reshape(*parts.shape[:-1], 3, 3)
    return np.array(axes_of(tuple(parts.T))).T


def camera_footprints(optics: Optics, ground: HeightField, lenses_m: Floats, orientations: Floats) -> Floats:
    """Four corners a view: the image's own where they all meet level ground in range, else a rectangle round it."""
    axes = rotations(orientations)
    half = np.array([optics.width_px, optics.height_px]) / (2 * optics.focal_px)
    rays = np.column_stack([CORNERS * half, np.ones(4)]) @ axes.swapaxes(1, 2)
    # Over the ground for each metre of descent.
    slopes = rays[..., :2] / np.maximum(-rays[..., 2:], 1e-9)
    bearing = np.arctan2(axes[:, 1, 0], axes[:, 0, 0])
    cosine, sine = np.cos(bearing), np.sin(bearing)
    sides = np.stack([cosine, sine, -sine, cosine], axis=-1).reshape(-1, 2, 2)  # of the rectangle, as rows
    aligned = slopes @ sides.swapaxes(1, 2)
    steepest = math.tan(MAX_OFF_NADIR_RAD)
    skyward = rays[..., 2].max(axis=1, keepdims=True) >= 0
    least = np.where(skyward, -steepest, aligned.min(axis=1).clip(-steepest, steepest))
    most = np.where(skyward, steepest, aligned.max(axis=1).clip(-steepest, steepest))

    def rectangle(near_m: Floats, far_m: Floats, shares: Floats) -> Floats:
        """Points within the bounds of what is seen between those two depths below the lens."""
        near_m, far_m = (depth_m.clip(0, optics.max_range_m)[:, None] for depth_m in (near_m, far_m))
        reach_m = np.sqrt(optics.max_range_m**2 - near_m**2)
        low_m = np.minimum(least * near_m, least * far_m).clip(-reach_m, reach_m)
        high_m = np.maximum(most * near_m, most * far_m).clip(-reach_m, reach_m)
        return lenses_m[:, None, :2] + (low_m[:, None] + shares * (high_m - low_m)[:, None]) @ sides

    if isinstance(ground, Relief):
        near_m, far_m = np.zeros(len(lenses_m)), np.full(len(lenses_m), optics.max_range_m)
        for _ in range(2):  # the ground within each bound gives a tighter one
            samples_m = rectangle(near_m, far_m, _SAMPLES)
            depths_m = lenses_m[:, 2:] - ground.up_at(samples_m[..., 0], samples_m[..., 1])
            near_m, far_m = 0.9 * depths_m.min(axis=1), 1.1 * depths_m.max(axis=1)  # for what lies between samples
        return rectangle(near_m, far_m, (CORNERS + 1) / 2)
    height_m = lenses_m[:, 2]
    widest = np.square(slopes).sum(axis=2).max(axis=1)
    whole = (widest <= steepest**2) & (height_m > 0) & (height_m**2 * (1 + widest) <= optics.max_range_m**2)
    own_m = lenses_m[:, None, :2] + slopes * height_m[:, None, None]
    return np.where(whole[:, None, None], own_m, rectangle(height_m, height_m, (CORNERS + 1) / 2))
