"""What a step of a path costs in time and battery, tabulated by place and heading so that a search can look it up."""

import math
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from shapely.geometry import LineString

from uav_search.belief.lattice import Floats
from uav_search.geo.rings import Point
from uav_search.geo.shapes import lattice_inside
from uav_search.geo.terrain import Relief
from uav_search.mission.site import Site
from uav_search.mission.travel import HOME_MARGIN, Travel
from uav_search.planning.paths.raster import Points, Raster, as_pairs, as_point

HEADINGS = 24
TURNS_RAD = np.linspace(0, math.pi, 13)
FAR_OFF_M = 1e6 + 1e6j  # beyond any terrain, where the ground is level
SLOPE_CELLS, HOME_CELLS, AIRSPACE_CELLS = 4_000, 400, 250_000  # at most, in each table


class Region:
    """Where one vehicle may fly."""

    def __init__(self, site: Site, vehicle: str) -> None:
        self.site = site
        self.airspace = site.airspace(vehicle)
        self.home = complex(*site.launch_points[vehicle])
        self._shape = site.airspace_shape(vehicle)

    def raster(self, most_cells: int, least_cell_m: float) -> Raster:
        """Zeros over all of it, and one cell beyond."""
        west, south, east, north = self._shape.bounds
        cell_m = max(math.sqrt((east - west) * (north - south) / most_cells), least_cell_m)
        shape = math.ceil((north - south) / cell_m) + 2, math.ceil((east - west) / cell_m) + 2
        return Raster(np.zeros(shape), complex(west - cell_m, south - cell_m), cell_m)

    @cached_property
    def closed(self) -> Raster:
        raster = self.raster(AIRSPACE_CELLS, self.site.grid.cell_size_m / 8)
        centres = raster.centres()
        return raster.holding(~lattice_inside(self._shape, centres[0].real, centres[:, 0].imag))

    @cached_property
    def detours(self) -> Raster:
        """The length of the way home, over that of the straight line."""
        raster = self.raster(HOME_CELLS, 1.0)
        places = [self.inside(centre) for centre in raster.centres().ravel()]
        ways = [
            np.abs(np.diff(self.route(place, self.home))).sum() / max(abs(place - self.home), 1) for place in places
        ]
        return raster.holding(np.maximum(ways, 1.0).reshape(raster.values.shape))

    def inside(self, point: complex) -> complex:
        return complex(*self.airspace.nearest_inside(as_point(point)))

    def route(self, start: complex, goal: complex) -> Points:
        """The shortest way, with both ends."""
        way = self.airspace.route(as_point(self.inside(start)), as_point(self.inside(goal))) or []
        return np.array([start, *(complex(*point) for point in way)])

    def flyable(self, corners: Points) -> tuple[Points, NDArray[np.intp]]:
        """The corners moved inside, with more where a leg must go round something; and which each one leads to."""
        if len(corners) > 1 and self._shape.covers(LineString(as_pairs(corners))):
            return corners, np.arange(len(corners))
        inside = [self.inside(corner) for corner in corners]
        ways = [np.array(inside[:1]), *(self.route(a, b)[1:] for a, b in pairwise(inside))]
        return np.concatenate(ways), np.repeat(np.arange(len(ways)), [len(way) for way in ways])


class Costs:
    """For steps of about `step_m` in one wind. Battery is counted in seconds of cruise in still air."""

    def __init__(self, region: Region, step_m: float, wind_mps: Point | None) -> None:
        self.region, self.step_m, self.wind_mps = region, step_m, wind_mps
        site = region.site
        flight, travel = site.flight, Travel(site)
        self.speed_mps = flight.speed_mps
        stop_s = flight.speed_mps / (2 * flight.acceleration_mps2)
        braking_m = stop_s * flight.speed_mps

        hilly = isinstance(site.surface, Relief)
        self._places = region.raster(SLOPE_CELLS, step_m / 2) if hilly else Raster(np.zeros((1, 1)), 0j, 1.0)
        half = np.exp(1j * math.tau * np.arange(HEADINGS) / HEADINGS)[:, None] * [
            -step_m / 2,
            step_m / 2,
            step_m / 2 + braking_m,
        ]
        legs = as_pairs(self._places.centres().reshape(-1, 1, 1) + half)
        # The second leg only keeps the vehicle from braking on the first.
        self._s_per_m = travel.leg_times_s(legs, wind_mps, self.speed_mps)[..., 0].ravel() / step_m
        self._drain_per_m = travel.leg_drains_s(legs, wind_mps, self.speed_mps)[..., 0].ravel() / step_m

        # Half of what a step saves over the way back, which is owed by a path that has gone downwind, say.
        self._owed_per_m = [
            (np.roll(table.reshape(-1, HEADINGS), HEADINGS // 2, axis=1).ravel() - table) / 2
            for table in (self._s_per_m, self._drain_per_m)
        ]

        # Sharp turns mostly come in pairs, as at the end of a lane.
        pair = np.exp(1j * TURNS_RAD[:, None] * [0, 0, 1, 2]) * [0, 1e3, step_m, 1e3]
        level = travel.leg_times_s(as_pairs(FAR_OFF_M + pair.cumsum(axis=1)), None, self.speed_mps).sum(axis=1)
        self.turn_times_s = np.maximum(level - level[0], 0) / 2  # for each of TURNS_RAD

        detours = region.detours
        lines = np.stack(np.broadcast_arrays(detours.centres(), region.home), axis=-1)
        drains_s = travel.home_drains_s(as_pairs(lines), wind_mps)[..., 0] - 2 * stop_s
        per_m = np.maximum(drains_s / np.maximum(np.abs(lines[..., 0] - region.home), 1), 1 / self.speed_mps)
        self._home_per_m = detours.holding(HOME_MARGIN * detours.values * per_m)
        self._home_s = HOME_MARGIN * 2 * stop_s

    def per_m(self, places: Points, bearings_rad: Floats) -> tuple[Floats, Floats]:
        """Seconds and battery, for flying straight on."""
        index = self._index(places, bearings_rad)
        return self._s_per_m.take(index), self._drain_per_m.take(index)

    def owed_s(self, places: Points, bearings_rad: Floats, of_battery: bool) -> Floats:
        """For a step: what makes its cost the mean of there and back."""
        return self._owed_per_m[of_battery].take(self._index(places, bearings_rad)) * self.step_m

    def _index(self, places: Points, bearings_rad: Floats) -> NDArray[np.intp]:
        index: NDArray[np.intp] = np.rint(bearings_rad * (HEADINGS / math.tau)).astype(np.intp) % HEADINGS
        if self._places.values.size > 1:
            index += self._places.cells(places) * HEADINGS
        return index

    def turn_s(self, turns_rad: Floats) -> Floats:
        return np.interp(np.abs(turns_rad), TURNS_RAD, self.turn_times_s)

    def home_s(self, places: Points) -> Floats:
        """The battery that flight keeps back at each place for the way home."""
        return self._home_s + np.abs(places - self.region.home) * self._home_per_m.nearest(places)
