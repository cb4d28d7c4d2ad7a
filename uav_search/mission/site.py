"""The geometry that follows from a mission's settings, in the map frame.

Everything is worked out when first asked for, and shapely and pyproj load only then.
"""

import hashlib
import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from uav_search.errors import InputError, SettingError
from uav_search.events.search import Clue
from uav_search.geo.coordinates import parse_position
from uav_search.geo.frames import MapFrame
from uav_search.geo.grid import Grid, row_runs
from uav_search.geo.rings import CORNER_ROOM_M, Interior, Point, Ring, ring_around
from uav_search.geo.terrain import HeightField, Relief
from uav_search.mission.area import HIGHEST_GROUND_M, LOWEST_GROUND_M, MAX_POSTS, SKIPPED, AreaSettings, Place
from uav_search.mission.base import blaming_key
from uav_search.mission.flight import FlightSettings
from uav_search.mission.prior import PriorSettings
from uav_search.mission.table import read_table
from uav_search.mission.vehicle import VehicleSettings

if TYPE_CHECKING:
    from shapely.geometry import Polygon
    from shapely.geometry.base import BaseGeometry

    from uav_search.geo.airspace import Airspace
    from uav_search.mission.drawn_limits import DrawnLimits
    from uav_search.mission.failsafe import Failsafe

DEFAULT_LAUNCH_SPACING_M = 20.0
ALWAYS_NEAR_M = 1000.0
# How far a vehicle may be from its setpoint without breaking separation.
HORIZONTAL_ERROR_M = 2.0
VERTICAL_ERROR_M = 1.0
# How far from its launch point a vehicle may stand.
LAUNCH_ERROR_M = 3.0
# The share of the climb and descent rates that following the surface may take; the rest corrects errors.
RATE_SHARE = 0.9
STEEPEST_SLOPE = 1.0  # on which a vehicle is still 0.7 of its height from the hillside
COLUMN_SIDES = 12


def column_radius_m(flight: FlightSettings) -> float:
    """Of the column above a launch point, which is closed to the other vehicles."""
    return flight.separation_m + LAUNCH_ERROR_M + HORIZONTAL_ERROR_M


def launch_room_m(flight: FlightSettings) -> float:
    """Room round a launch point for another vehicle to pass its column."""
    return 1.5 * column_radius_m(flight)


def launch_spacing_m(flight: FlightSettings) -> float:
    """Between launch points that nobody chose: their columns do not touch."""
    return max(DEFAULT_LAUNCH_SPACING_M, 2.2 * column_radius_m(flight))


def launch_reach_m(flight: FlightSettings) -> float:
    """The farthest that the area may be from a launch point: there and back on one battery."""
    return max(ALWAYS_NEAR_M, flight.speed_mps * flight.endurance_s * (1 - flight.battery_reserve) / 2)


def launch_gap_m(flight: FlightSettings) -> int:
    """The least distance between launch points: each is outside the others' columns."""
    return math.ceil((column_radius_m(flight) + CORNER_ROOM_M) / math.cos(math.pi / COLUMN_SIDES) + 0.1)


class Site:
    def __init__(
        self, area: AreaSettings, vehicles: Sequence[VehicleSettings], flight: FlightSettings, prior: PriorSettings
    ) -> None:
        self.area = area
        self.vehicles = vehicles
        self.flight = flight
        self.clearance_m = area.margin_m + CORNER_ROOM_M  # of routes and cell centres, from the hard limits
        self._prior = prior
        self._airspaces: dict[str, Airspace] = {}
        self.frame = MapFrame(area.latitude_deg, area.longitude_deg, area.ground_amsl_m)

    @cached_property
    def grid(self) -> Grid:
        """A mask says which cells are searched. Without one, those that the fence and the zones leave room for are."""
        area = self.area
        skipped = [cell for cell, mark in enumerate("".join(reversed(area.mask))) if mark == SKIPPED]
        if not area.mask and (area.fence or area.no_fly):
            skipped = self._drawn.cells_without_room(self.clearance_m)
        try:
            return Grid(area.rows, area.cols, {*area.blocked, *skipped}, area.cell_size_m)
        except InputError:
            raise SettingError(self.closing_key, "leaves no cell to search; open at least one") from None

    @property
    def closing_key(self) -> str:
        """The setting to blame for which cells are closed."""
        return "area." + next((key for key in ("mask", "no_fly", "fence") if getattr(self.area, key)), "blocked")

    @cached_property
    def fingerprint(self) -> str:
        """The same for two missions when a cell's number means the same ground in both."""
        area = self.area
        anchor = f"{area.latitude_deg:.7f} {area.longitude_deg:.7f} {area.rows} {area.cols} {area.cell_size_m:.3f}"
        return hashlib.sha256(anchor.encode() + self.grid.open_mask.tobytes()).hexdigest()[:12]

    def locate(self, place: Place) -> Point:
        return place.on_map(self.frame)

    @cached_property
    def launch_points(self) -> dict[str, Point]:
        """East and north per vehicle. Those that name none stand in a row south of the grid."""
        spacing_m = max(launch_spacing_m(self.flight), 2 * self.clearance_m)
        return {
            vehicle.name: self.locate(vehicle.launch) if vehicle.launch else (index * spacing_m, -spacing_m)
            for index, vehicle in enumerate(self.vehicles)
        }

    @cached_property
    def layers_m(self) -> dict[str, float]:
        """Each vehicle's height above the shared surface."""
        return {
            vehicle.name: vehicle.height_m or self.flight.height_m + index * self.flight.layer_spacing_m
            for index, vehicle in enumerate(self.vehicles)
        }

    @cached_property
    def fence(self) -> Ring:
        """The hard limit that no vehicle may leave."""
        if self.area.fence:
            return self._drawn.fence
        from uav_search.geo.shapes import grown, hull, rings_of

        size_m = self.grid.cell_size_m
        points = [
            (col * size_m, edge * size_m)
            for row, first, end in row_runs(self.grid.open_mask)
            for col in (first, end)
            for edge in (row, row + 1)
        ]
        for launch in self.launch_points.values():
            points += ring_around(launch, launch_room_m(self.flight), sides=4)
        return rings_of(grown(hull(points), self.clearance_m))[0]

    @cached_property
    def no_fly(self) -> tuple[Ring, ...]:
        """The hard limits that no vehicle may enter: the zones in order, then the outlines of blocked cells."""
        rings = list(self._drawn.zones)
        if self.area.blocked:
            from uav_search.geo.shapes import cells_shape, polygons_of, rings_of

            blocked = np.isin(np.arange(self.grid.size), self.area.blocked).reshape(self.grid.open_mask.shape)
            rings += [rings_of(piece)[0] for piece in polygons_of(cells_shape(blocked, self.grid.cell_size_m))]
        return tuple(rings)

    def breaches(self, point: Point) -> bool:
        """Whether the point is outside the fence or in a no-fly zone."""
        return not self._allowed.contains(point)

    def airspace(self, name: str) -> "Airspace":
        """Where the vehicle's setpoints may go. The first call prepares its routes, so make it before flight."""
        if name not in self._airspaces:
            from uav_search.geo.airspace import Airspace

            self._airspaces[name] = Airspace(self.airspace_shape(name))
        return self._airspaces[name]

    def airspace_shape(self, name: str) -> "Polygon":
        return self.failsafes[name].airspace

    @cached_property
    def failsafes(self) -> dict[str, "Failsafe"]:
        from uav_search.mission.failsafe import Failsafe

        return {name: Failsafe(self, name) for name in self.launch_points}

    @cached_property
    def fleet_airspace_shape(self) -> "BaseGeometry":
        """Where routes may turn, were there no columns."""
        from uav_search.geo.airspace import within_limits

        return within_limits(self.fence, self.no_fly, self.clearance_m)

    @cached_property
    def columns(self) -> dict[str, Ring]:
        """Per vehicle, the outline that the others' routes go round."""
        radius_m = column_radius_m(self.flight) + CORNER_ROOM_M
        return {name: ring_around(launch, radius_m, COLUMN_SIDES) for name, launch in self.launch_points.items()}

    @cached_property
    def survey(self) -> Relief | None:
        """The terrain as given, gaps and all."""
        terrain, key = self.area.terrain, "area.terrain.heights_amsl_m"
        if terrain is None:
            return None
        heights_amsl_m = read_table(key, terrain.heights_amsl_m)
        if heights_amsl_m.shape[1] < 2 or heights_amsl_m.size > MAX_POSTS:
            raise SettingError(key, f"give at least 2 x 2 heights and at most {MAX_POSTS:,}")
        if ((heights_amsl_m < LOWEST_GROUND_M) | (heights_amsl_m > HIGHEST_GROUND_M)).any():
            raise SettingError(key, f"heights run from {LOWEST_GROUND_M} to {HIGHEST_GROUND_M} m; write nan for a gap")
        return Relief(heights_amsl_m - self.area.ground_amsl_m, terrain.west_m, terrain.south_m, terrain.spacing_m)

    @cached_property
    def ground(self) -> HeightField:
        return self.survey.without_gaps() if self.survey else HeightField()

    @cached_property
    def surface(self) -> HeightField:
        """What the layers are measured from: never below the ground, and never steeper than `slope_limit`."""
        return self.survey.slope_limited(self.slope_limit) if self.survey else HeightField()

    @cached_property
    def slope_limit(self) -> float:
        """The steepest rise over run that vehicles follow: one on which their layers stay apart.

        Layers a gap apart on a slope s are gap / sqrt(1 + s^2) from each other.
        """
        gap_m = float(np.diff(sorted(self.layers_m.values())).min(initial=math.inf))
        return min(STEEPEST_SLOPE, math.sqrt(max((gap_m / self.layer_gap_needed_m) ** 2 - 1, 0.0)))

    @property
    def layer_gap_needed_m(self) -> float:
        return self.flight.separation_m + 2 * VERTICAL_ERROR_M

    @cached_property
    def prior(self) -> NDArray[np.float64] | None:
        """Rows x cols, summing to 1 over the open cells. It leaves out the clues."""
        if not self._prior.weights:
            return None
        key, grid = "prior.weights", self.grid
        weights = read_table(key, self._prior.weights)
        if weights.shape != (grid.rows, grid.cols):
            raise SettingError(key, f"give {grid.rows} lines of {grid.cols} numbers, one for each cell")
        if not (np.isfinite(weights) & (weights >= 0)).all():
            raise SettingError(key, "each weight must be a number of 0 or more")
        weights = weights * grid.open_mask
        if not weights.any():
            raise SettingError(key, "every open cell has weight 0; raise some, or leave the weights out")
        weights /= weights.max()
        return weights / weights.sum()

    @cached_property
    def clues(self) -> list[Clue]:
        clues = []
        for index, known in enumerate(self._prior.last_known):
            with blaming_key(f"prior.last_known[{index}].position"):
                place = known.place
                point = self.locate(place) if place else self.frame.to_map(*parse_position(known.position or ""))
            motion = known.age_s, known.speed_mps, *known.mean_drift_mps
            clues.append(Clue(*point, known.radius_m, *motion, drift_error_mps=known.drift_error_mps))
        return clues

    def distance_m(self, point: Point) -> float:
        """To the centre of the nearest open cell."""
        return math.dist(point, self.grid.centre(self.grid.nearest_open(*point)))

    def beyond_reach_m(self, clue: Clue) -> float:
        """How much further from the area the clue is than its error and the target's speed account for."""
        now = clue.east_m + clue.drift_east_mps * clue.age_s, clue.north_m + clue.drift_north_mps * clue.age_s
        return self.distance_m(now) - 3 * clue.radius_m - clue.speed_mps * clue.age_s

    @cached_property
    def _allowed(self) -> Interior:
        from uav_search.geo.airspace import within_limits
        from uav_search.geo.shapes import rings_of

        return Interior(rings_of(within_limits(self.fence, self.no_fly, margin_m=0.0)))

    @cached_property
    def _drawn(self) -> "DrawnLimits":
        from uav_search.mission.drawn_limits import DrawnLimits

        return DrawnLimits(self.area, self.frame)
