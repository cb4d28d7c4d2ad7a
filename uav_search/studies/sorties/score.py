"""The chance of a find, from camera poses alone. It shares nothing with `belief/`, which so cannot flatter itself.

Each pass of the image over a target finds it with a fixed chance, and a pass is new after 5 s out of view.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from uav_search.geo.terrain import HeightField

RASTER_M = 5.0
MOST_PIXELS = 4_000_000  # a larger area gets larger pixels
NEW_PASS_S = 5.0
SHARP_RATE_DPS = 15.0  # a steered camera that turns faster sees only blur

Floats = NDArray[np.float64]


class Poses(NamedTuple):
    time_s: Floats  # from the start of the search
    position_m: Floats  # n x 3: east, north, up
    axes: Floats  # n x 3 x 3; the columns are the image's right, its down, and the line of sight

    def sharp(self) -> "Poses":
        """Those from which the camera turned slowly to the next."""
        cosines = (np.einsum("nij,nij->n", self.axes[:-1], self.axes[1:]) - 1) / 2
        slow = np.degrees(np.arccos(np.clip(cosines, -1, 1))) < SHARP_RATE_DPS * np.diff(self.time_s)
        return Poses(*(values[:-1][slow] for values in self))


def level_poses(time_s: Floats, position_m: Floats, yaw_rad: Floats) -> Poses:
    """Of a camera that looks straight down, with the top of its image towards the nose."""
    cos, sin, zero = np.cos(yaw_rad), np.sin(yaw_rad), np.zeros_like(yaw_rad)
    axes = np.array([[sin, -cos, zero], [-cos, -sin, zero], [zero, zero, zero - 1]])
    return Poses(time_s, position_m, axes.transpose(2, 0, 1))


def optical_poses(time_s: Floats, position_m: Floats, quaternions: Floats) -> Poses:
    """From the x, y, z and w of an optical frame, as on the `camera/pose` topic."""
    vector, scalar = quaternions[:, None, :3], quaternions[:, None, 3:]
    twice = 2 * np.cross(vector, np.eye(3))
    return Poses(time_s, position_m, (np.eye(3) + scalar * twice + np.cross(vector, twice)).swapaxes(1, 2))


class Camera(NamedTuple):
    half_width: float  # the tangent of half the field of view
    half_height: float
    p_detect: float
    range_m: float = math.inf


class Targets(Protocol):
    """Places where the target may be, with their chances."""

    @property
    def chance(self) -> Floats: ...

    def within(self, low_m: Floats, high_m: Floats, time_s: float) -> tuple[NDArray[np.intp], Floats]:
        """The indices of at least those in this box, and their east and north, 2 x n."""


class StillTargets:
    """A map of square cells, with row 0 and `corner_m` in the south-west, resampled to the scoring raster."""

    def __init__(
        self, weights: Floats, cell_m: float, corner_m: tuple[float, float] = (0.0, 0.0), total: float = 1.0
    ) -> None:
        self._corner_m = np.array(corner_m)
        self._pixel_m = pixel_m = max(RASTER_M, cell_m * math.sqrt(weights.size / MOST_PIXELS))
        self.pixel_m2 = pixel_m**2
        rows, cols = ((np.arange(pixel_m / 2, size * cell_m, pixel_m) // cell_m).astype(int) for size in weights.shape)
        raster = weights[np.ix_(rows, cols)]
        self.chance = raster.ravel() * (total / raster.sum(dtype=float))
        self._indices = np.arange(raster.size).reshape(raster.shape)
        self._places_m = (np.indices(raster.shape)[::-1] + 0.5) * pixel_m + self._corner_m[:, None, None]

    def within(self, low_m: Floats, high_m: Floats, time_s: float) -> tuple[NDArray[np.intp], Floats]:
        box = ([low_m, high_m] - self._corner_m) / self._pixel_m + [[0], [1]]
        (west, south), (east, north) = np.maximum(box, 0).astype(int).tolist()
        return self._indices[south:north, west:east].ravel(), self._places_m[:, south:north, west:east].reshape(2, -1)


@dataclass(frozen=True)
class MovingTargets:
    chance: Floats
    times_s: Floats
    tracks_m: Floats  # times x 2 x n

    def within(self, low_m: Floats, high_m: Floats, time_s: float) -> tuple[NDArray[np.intp], Floats]:
        before, share = divmod(np.interp(time_s, self.times_s, np.arange(len(self.times_s))) * (1 - 1e-9), 1)
        east_m, north_m = places_m = self.tracks_m[int(before)] * (1 - share) + self.tracks_m[int(before) + 1] * share
        inside = np.flatnonzero(
            (east_m > low_m[0]) & (east_m < high_m[0]) & (north_m > low_m[1]) & (north_m < high_m[1])
        )
        return inside, places_m[:, inside]


def found_by(
    times_s: Floats,
    flights: list[Poses],
    camera: Camera,
    targets: Targets,
    ground: HeightField,
    shown: Callable[[Floats, Floats, Floats], Floats] | None = None,
) -> Floats:
    """The chance that any vehicle has found the target by each time.

    `shown` gives the share of `p_detect` that is left for places, their ranges, and the cosines of their angles from
    the vertical. A pass counts at its best view.
    """
    poses = Poses(*(np.concatenate(values) for values in zip(*flights, strict=True)))
    vehicles = np.repeat(np.arange(len(flights)), [len(flight.time_s) for flight in flights])
    unfound = targets.chance.copy()
    seen_s = np.full((len(flights), len(unfound)), -np.inf, np.float32)
    best = np.zeros_like(seen_s)  # the best chance that the present pass has had
    order = np.argsort(poses.time_s, kind="stable")
    gains = np.zeros(len(order))
    lows_m, highs_m = _boxes(poses, camera, ground)
    for step, pose in enumerate(order):
        time_s, vehicle = poses.time_s[pose], vehicles[pose]
        near, places_m = targets.within(lows_m[pose], highs_m[pose], time_s)
        rays_m = np.vstack([places_m, ground.up_at(*places_m)]) - poses.position_m[pose, :, None]
        right_m, down_m, depth_m = poses.axes[pose].T @ rays_m
        range_m = np.sqrt(right_m**2 + down_m**2 + depth_m**2)
        in_view = (np.abs(right_m) <= camera.half_width * depth_m) & (np.abs(down_m) <= camera.half_height * depth_m)
        in_view &= range_m <= camera.range_m
        seen = near[in_view]
        share = shown(places_m[:, in_view], range_m[in_view], -rays_m[2, in_view] / range_m[in_view]) if shown else 1.0
        chance = camera.p_detect * share
        before = np.where(time_s - seen_s[vehicle, seen] >= NEW_PASS_S, 0.0, best[vehicle, seen])
        after = np.maximum(before, chance)
        found = unfound[seen] * (after - before) / np.maximum(1 - before, 1e-9)
        unfound[seen] -= found
        seen_s[vehicle, seen], best[vehicle, seen], gains[step] = time_s, after, found.sum()
    return np.r_[0.0, np.cumsum(gains)][np.searchsorted(poses.time_s[order], times_s, side="right")]


def ceiling(swept_m2: Floats, targets: StillTargets, p_detect: float) -> Floats:
    """The most that passes over so much ground could find: each on the best ground left, wherever it lies."""
    chances, counts = np.unique(targets.chance[targets.chance > 0], return_counts=True)
    passes = min(math.ceil(swept_m2.max() / targets.pixel_m2 / counts.sum()) + 12, 60)
    gains = np.outer(p_detect * (1 - p_detect) ** np.arange(passes), chances).ravel()
    order = np.argsort(-gains)
    cells = np.tile(counts, passes)[order]
    return np.interp(
        swept_m2 / targets.pixel_m2, np.r_[0, np.cumsum(cells)], np.r_[0.0, np.cumsum(gains[order] * cells)]
    )


def _boxes(poses: Poses, camera: Camera, ground: HeightField) -> tuple[Floats, Floats]:
    """The corners of a box round the ground in each image, with room for slopes of 45 degrees."""
    corners = np.array([[1, 1, -1, -1], [1, -1, 1, -1], [1, 1, 1, 1]]) * [
        [camera.half_width],
        [camera.half_height],
        [1],
    ]
    rays = poses.axes @ corners
    place_m = poses.position_m[:, :2]
    height_m = poses.position_m[:, 2] - ground.up_at(*place_m.T)
    offsets_m = rays[:, :2] / np.maximum(-rays[:, 2:], 0.05) * height_m[:, None, None]
    offsets_m = np.clip(offsets_m * (1 if type(ground) is HeightField else 2), -camera.range_m, camera.range_m)
    return place_m + np.minimum(offsets_m.min(axis=2), 0), place_m + np.maximum(offsets_m.max(axis=2), 0)
