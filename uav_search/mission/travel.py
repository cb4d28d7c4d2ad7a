"""What flying a polyline takes, in time and in battery. `flight/trajectory.py` flies what this predicts.

A turn between the unit directions u and w is a parabola at the full acceleration a. Entered at speed v, it starts
`|w - u| v^2 / 2a` before its corner and takes as long as the two straight pieces that it replaces. So a corner costs
no time, only the ground that it cuts off, unless its legs are too short for it and the vehicle has to slow down.

Polylines are arrays of shape (..., corners, 2), so that many can be priced in one call.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uav_search.geo.rings import Point
from uav_search.geo.terrain import Relief
from uav_search.mission.sensor import CameraSettings
from uav_search.mission.site import RATE_SHARE, Site

Floats = NDArray[np.float64]

HOME_MARGIN = 1.25  # flight keeps this many times the battery that the way home and the landing need
SLOWEST_SHARE = 0.25  # of cruise speed, however strong the headwind
DRAG_POWER = 0.6  # assumed at top airspeed, as a share of the power to hover; it goes with the cube
MOST_SLOPE_SAMPLES = 48  # on one leg
_TINY = 1e-9


class Travel:
    def __init__(self, site: Site, corner_cut_m: float | None = None) -> None:
        """`corner_cut_m` is the path's."""
        self._flight = flight = site.flight
        self._surface = site.surface
        self._corner_cut_m = math.inf if corner_cut_m is None else corner_cut_m
        self._cruise_m = flight.speed_mps**2 / (2 * flight.acceleration_mps2)  # speeds are kept as braking distances

    def leg_times_s(self, corners_m: ArrayLike, wind_mps: Point | None = None, speed_mps: float = 0.0) -> Floats:
        """Seconds for each leg, starting along the first at `speed_mps` and ending at rest."""
        return self._times_s(np.asarray(corners_m, dtype=np.float64), wind_mps, 0.0, speed_mps)[0]

    def leg_drains_s(self, corners_m: ArrayLike, wind_mps: Point | None = None, speed_mps: float = 0.0) -> Floats:
        """The battery that each leg uses, in seconds of cruise in still air."""
        times_s, air_mps = self._times_s(np.asarray(corners_m, dtype=np.float64), wind_mps, 0.0, speed_mps)
        return times_s * self._power(air_mps)

    def home_drains_s(self, corners_m: ArrayLike, wind_mps: Point | None) -> Floats:
        """`leg_drains_s` as flight allows for the way home: with no wind known, into `flight.headwind_mps`."""
        headwind_mps = 0.0 if wind_mps else self._flight.headwind_mps
        times_s, air_mps = self._times_s(np.asarray(corners_m, dtype=np.float64), wind_mps, headwind_mps, 0.0)
        return times_s * self._power(air_mps)

    def track_m(self, corners_m: ArrayLike, speed_mps: float = 0.0) -> Floats:
        """What is really flown over: each corner becomes the start, the middle and the end of its turn."""
        corners = np.asarray(corners_m, dtype=np.float64)
        lengths_m, directions = _legs(corners)
        rooms_m = self._turns(lengths_m, directions, speed_mps)[1][..., 1:-1, None]
        inner, before, after = corners[..., 1:-1, :], directions[..., :-1, :], directions[..., 1:, :]
        turns = np.stack(
            [inner - before * rooms_m, inner + (after - before) * rooms_m / 4, inner + after * rooms_m], -2
        )
        turns = turns.reshape(*corners.shape[:-2], -1, 2)
        return np.concatenate([corners[..., :1, :], turns, corners[..., -1:, :]], axis=-2)

    def _times_s(
        self, corners: Floats, wind_mps: Point | None, headwind_mps: float, speed_mps: float
    ) -> tuple[Floats, Floats]:
        """Each leg's time, and its airspeed."""
        flight = self._flight
        lengths_m, directions = _legs(corners)
        speeds_m, rooms_m = self._turns(lengths_m, directions, speed_mps)
        entry_m, exit_m = speeds_m[..., :-1], speeds_m[..., 1:]
        straights_m = lengths_m - rooms_m[..., :-1] - rooms_m[..., 1:]
        peak_m = np.clip((straights_m + entry_m + exit_m) / 2, _TINY, self._cruise_m)
        peaks_mps, speeds_mps = (np.sqrt(2 * flight.acceleration_mps2 * metres) for metres in (peak_m, speeds_m))
        turning_s = rooms_m / np.maximum(speeds_mps, _TINY) - speeds_mps / flight.acceleration_mps2
        times_s = turning_s[..., :-1] + turning_s[..., 1:] + 2 * peaks_mps / flight.acceleration_mps2
        times_s += (straights_m + entry_m + exit_m - 2 * peak_m) / peaks_mps

        # The vehicle holds its speed over the ground with more power, until it runs out of airspeed.
        east_mps, north_mps = wind_mps or (0.0, 0.0)
        tail_mps = east_mps * directions[..., 0] + north_mps * directions[..., 1] - headwind_mps
        cross_mps = east_mps * directions[..., 1] - north_mps * directions[..., 0]
        fastest_mps = np.sqrt(np.maximum(self._top_mps**2 - cross_mps**2, 0.0)) + tail_mps
        ground_mps = np.clip(fastest_mps, SLOWEST_SHARE * flight.speed_mps, flight.speed_mps)
        steady_s = self._over_slopes_s(corners, lengths_m / ground_mps, float(lengths_m.max(initial=0.0)))
        return times_s + steady_s - lengths_m / flight.speed_mps, np.hypot(ground_mps - tail_mps, cross_mps)

    def _turns(self, lengths_m: Floats, directions: Floats, speed_mps: float) -> tuple[Floats, Floats]:
        """At each corner, the speed as a braking distance, and how much of both legs the turn takes."""
        change = directions[..., 1:, :] - directions[..., :-1, :]
        turns = np.zeros((*lengths_m.shape[:-1], lengths_m.shape[-1] + 1))
        turns[..., 1:-1] = np.hypot(change[..., 0], change[..., 1])
        speeds_m = np.minimum(self._cruise_m, (4 * self._corner_cut_m + _TINY) / np.maximum(turns**2, _TINY**2))
        rooms_m = turns * speeds_m
        # Two turns share a short leg in proportion to their needs.
        shares = np.minimum(lengths_m / np.maximum(rooms_m[..., :-1] + rooms_m[..., 1:], _TINY), 1.0)
        speeds_m[..., 1:-1] *= np.minimum(shares[..., :-1], shares[..., 1:])
        speeds_m[..., 0] = min(speed_mps**2 / (2 * self._flight.acceleration_mps2), self._cruise_m)
        speeds_m[..., -1] = 0.0
        # Speed changes only on the straights.
        rooms_m = turns * speeds_m
        along_m = np.zeros_like(turns)
        np.cumsum(lengths_m - rooms_m[..., :-1] - rooms_m[..., 1:], axis=-1, out=along_m[..., 1:])
        speeds_m = np.minimum.accumulate((speeds_m + along_m)[..., ::-1], axis=-1)[..., ::-1] - along_m
        speeds_m = np.maximum(np.minimum.accumulate(speeds_m - along_m, axis=-1) + along_m, 0.0)
        return speeds_m, turns * speeds_m

    def _over_slopes_s(self, corners: Floats, level_s: Floats, longest_m: float) -> Floats:
        """Each stretch of a leg takes as long as its length needs, or its climb or descent if that is longer."""
        surface, flight = self._surface, self._flight
        if not isinstance(surface, Relief):
            return level_s
        count = min(int(longest_m / surface.spacing_m) + 1, MOST_SLOPE_SAMPLES)
        starts, ends = corners[..., :-1, :, None], corners[..., 1:, :, None]
        points = starts + (ends - starts) * np.linspace(0.0, 1.0, count + 1)
        rises_m = np.diff(surface.up_at(points[..., 0, :], points[..., 1, :]))
        vertical_s = np.maximum(rises_m / flight.climb_mps, -rises_m / flight.descent_mps) / RATE_SHARE
        times_s: Floats = np.maximum(vertical_s, level_s[..., None] / count).sum(axis=-1)
        return times_s

    @property
    def _top_mps(self) -> float:
        return max(self._flight.top_airspeed_mps, self._flight.speed_mps)

    def _power(self, air_mps: Floats) -> Floats:
        """As a multiple of the power to cruise in still air, below which it is not taken to fall."""
        cruise = self._flight.speed_mps / self._top_mps
        return (1 + DRAG_POWER * np.clip(air_mps / self._top_mps, cruise, 1.0) ** 3) / (1 + DRAG_POWER * cruise**3)


def nose_offset_rad(camera: CameraSettings | None) -> float:
    """The nose's angle from a path's track, anticlockwise, that lays the image's wide side across the track."""
    if camera is None or camera.gimbal:
        return 0.0
    narrow_deg = camera.yaw_deg - camera.roll_deg + 90 * (camera.height_px > camera.width_px)
    return math.remainder(-math.radians(narrow_deg), math.pi)


def _legs(corners: Floats) -> tuple[Floats, Floats]:
    """Lengths and unit directions."""
    steps = corners[..., 1:, :] - corners[..., :-1, :]
    lengths_m = np.hypot(steps[..., 0], steps[..., 1])
    return lengths_m, steps / np.maximum(lengths_m, _TINY)[..., None]
