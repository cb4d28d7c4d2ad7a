"""Made-up sweeps, for tests of the belief and of the incident log."""

import math

import msgspec
import numpy as np

from uav_search.belief.footprint import LOOKING_DOWN, product, turn
from uav_search.events.sweeps import Optics, Sweep
from uav_search.mission.mission import Mission

SQUARE = Optics(0.8, square_m=40.0)


def mission_with(**settings):
    area = {"rows": 10, "cols": 10, "cell_size_m": 40} | settings.pop("area", {})
    return msgspec.convert({"area": area, "vehicles": [{"name": "uav1"}]} | settings, Mission)


def fly(corners_m, start_s=0.0, vehicle="uav1", optics=SQUARE, speed_mps=10.0, height_m=70.0):
    """A view a second along the corners, in sweeps of three."""
    corners = np.array(corners_m, float) @ [1, 1j]
    along_m = np.concatenate([[0], np.cumsum(np.abs(np.diff(corners)))])
    places = np.interp(np.arange(0, along_m[-1] + 1e-6, speed_mps), along_m, corners)
    headings_rad = np.angle(np.gradient(places)).tolist()
    views = [
        (float(index % 3), place.real, place.imag, height_m, *product(turn(2, heading_rad), LOOKING_DOWN))
        for index, (place, heading_rad) in enumerate(zip(places.tolist(), headings_rad, strict=True))
    ]
    return [
        Sweep(start_s + first, vehicle, math.floor(start_s) + first, optics, tuple(views[first : first + 3]))
        for first in range(0, len(views), 3)
    ]


def lanes(west_m, south_m, east_m, north_m, spacing_m=40.0):
    """Corners that cover the box once, turning well outside it."""
    ends_m = [west_m - spacing_m, east_m + spacing_m]
    northings_m = np.arange(south_m + spacing_m / 2, north_m, spacing_m).tolist()
    return [(end_m, north) for lane, north in enumerate(northings_m) for end_m in ends_m[:: (-1) ** lane]]
