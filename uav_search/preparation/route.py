"""The routes that the vehicles would fly if they saw nothing, for an autopilot to fly by itself."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from shapely import LineString, distance, points

from uav_search.belief.belief import Belief
from uav_search.belief.lattice import Floats
from uav_search.errors import InputError
from uav_search.events.paths import PathProgress
from uav_search.events.search import Observation
from uav_search.formats.qgc_route import MAX_ITEMS, OTHER_ITEMS, Waypoint
from uav_search.geo.rings import Point
from uav_search.mission.fleet_size import with_fleet_size
from uav_search.mission.flight import FlightSettings
from uav_search.mission.mission import Mission
from uav_search.mission.site import Site
from uav_search.planning.core import planner_for
from uav_search.planning.paths.costs import TURNS_RAD
from uav_search.planning.paths.itinerary import Itinerary
from uav_search.planning.paths.outlook import Outlook
from uav_search.planning.paths.problem import Strip
from uav_search.planning.paths.raster import Raster, as_complex, as_point
from uav_search.planning.paths.swath import fixed_strip
from uav_search.planning.registry import flies_paths, load_path_planner
from uav_search.seeds import derive_seed

MAX_BATTERIES = 10
BATTERY_CHANGE_S = 300.0  # assumed; it matters only for a target that moves
ATTEMPTS = 8  # of a path planner
# The autopilot flies straight between waypoints, which keeps it within this of its layer.
HEIGHT_TOLERANCE_M = 0.5
PROFILE_STEP_M = 0.5
STRAIGHT_M = 1e-6
# How far before a waypoint the autopilot may start its turn. The least is inside any margin.
LEAST_RADIUS_M, MOST_RADIUS_M = 1.0, 12.0
TURN_MPS2 = 1.5  # MPC_XY_TRAJ_P times MPC_ACC_HOR, at PX4's defaults
# What PX4 takes beyond braking and speeding up at a stop, and beyond climbing and descending at the full rates.
SETTLING_S = 3.0
TAKE_OFF_AND_LANDING_S = 35.0


@dataclass(frozen=True)
class Route:
    vehicle: str
    battery: int  # from 1
    waypoints: list[Waypoint]  # from above the launch point and back
    radii_m: list[float]  # of acceptance
    cells: frozenset[int]
    duration_s: float  # estimated, from take-off to landing

    @property
    def length_m(self) -> float:
        return sum(math.dist(a[:2], b[:2]) for a, b in pairwise(self.waypoints))


def plan_routes(mission: Mission, batteries: int = 1) -> list[Route]:
    """For each battery and vehicle, on what those before it leave. A planner on cells gives the first alone."""
    if not 1 <= batteries <= MAX_BATTERIES:
        raise InputError(f"give 1 to {MAX_BATTERIES} batteries")
    if not flies_paths(mission.planner):
        if batteries > 1:
            raise InputError(f"{mission.planner.name} plans one battery only; use the planner adaptive or survey")
        grid, limits = mission.site.grid, _Limits(mission, mission.names[0], MOST_RADIUS_M)
        return [limits.route(map(grid.centre, _cells(mission, limits.search_s)), 1, grid.cell_size_m)]
    routes: list[Route] = []
    flown: list[tuple[Itinerary, Strip]] = []
    belief, time_s = Belief(mission, 0.0), 0.0
    for battery in range(1, batteries + 1):
        for name in mission.names:
            strip = fixed_strip(mission, name)
            limits = _Limits(mission, name, min(strip.width_m / 4, MOST_RADIUS_M))
            corners = _corners(mission, limits, strip, belief, time_s, flown)
            routes.append(limits.route(corners, battery, strip.width_m))
        time_s += max(route.duration_s for route in routes) + BATTERY_CHANGE_S
    return routes


class _Limits:
    """What fits one vehicle's battery, the mission's duration and the autopilot's memory."""

    def __init__(self, mission: Mission, name: str, radius_m: float) -> None:
        self._mission, self.name = mission, name
        site, flight = mission.site, mission.flight
        self.launch, self._layer_m = site.launch_points[name], site.layers_m[name]
        climb_m = site.surface.up_m(*self.launch) + self._layer_m - site.ground.up_m(*self.launch)
        self._vertical_s = climb_m / flight.climb_mps + climb_m / flight.descent_mps + TAKE_OFF_AND_LANDING_S
        self.flying_s = flight.endurance_s * (1 - flight.battery_reserve) - self._vertical_s
        self.search_s = min(self.flying_s, mission.duration_s)
        # A wide turn over a slope would also cut into the height.
        self.radius_m = max(min(radius_m, 1 / site.slope_limit) if site.survey else radius_m, LEAST_RADIUS_M)
        self._walls = site.airspace_shape(name).boundary

    def route(self, goals: Iterable[Point], battery: int, swath_m: float) -> Route:
        """Through as many of the goals as fit, and home."""
        site, path, round_trips = self._mission.site, [self.launch], []
        for goal in goals:
            path = self._extended(path, goal)
            round_trips.append(self._extended(path, self.launch))
            if LineString(path).length > self.search_s * self._mission.flight.speed_mps or len(path) > MAX_ITEMS:
                break

        def is_too_long(trip: list[Point]) -> bool:
            # Following the terrain adds waypoints, so the longest trip that fits is found with them in.
            waypoints = _at_layer(site, trip, self._layer_m)
            home_s = math.dist(*trip[-2:]) / self._mission.flight.speed_mps
            allowed_s = min(self.flying_s, self._mission.duration_s + home_s)
            return len(waypoints) - 1 + OTHER_ITEMS > MAX_ITEMS or self._time_s(waypoints) > allowed_s

        if not (fitting := bisect_left(round_trips, True, key=is_too_long)):
            raise InputError(
                "a battery does not last to the first waypoint and back; launch closer, or raise flight.endurance_s"
            )
        trip, grid = round_trips[fitting - 1], site.grid
        waypoints = _at_layer(site, trip, self._layer_m)
        passes = Raster(np.pad(grid.open_mask, 1), -(1 + 1j) * grid.cell_size_m, grid.cell_size_m).passes(
            as_complex(trip), swath_m
        )
        cells = frozenset(np.flatnonzero((passes[1:-1, 1:-1] > 0.4) & grid.open_mask).tolist())
        radii_m = self._radii_m(waypoints).tolist()
        return Route(self.name, battery, waypoints, radii_m, cells, self._time_s(waypoints) + self._vertical_s)

    def _extended(self, path: list[Point], goal: Point) -> list[Point]:
        airspace = self._mission.site.airspace(self.name)
        way = airspace.route(path[-1], airspace.nearest_inside(goal))
        if way is None:
            raise InputError(f"no way leads through the airspace of {self.name}; widen the narrow parts of the area")
        path = path[:-2] + _straightened([*path[-2:], *way])
        return path if len(path) > 1 else path * 2

    def _radii_m(self, waypoints: Sequence[Waypoint]) -> Floats:
        """As wide as keeps each turn inside the airspace, and off the turns before and after it."""
        places_m = np.array(waypoints)[:, :2]
        legs_m = np.r_[0, np.abs(np.diff(as_complex(places_m))), 0]
        room_m = np.minimum(np.minimum(legs_m[:-1], legs_m[1:]) / 3, distance(self._walls, points(places_m)))
        return room_m.clip(LEAST_RADIUS_M, self.radius_m)

    def _time_s(self, waypoints: Sequence[Waypoint]) -> float:
        flight, spans_m = self._mission.flight, np.diff(waypoints, axis=0)
        legs, rises_m = as_complex(spans_m[:, :2]), spans_m[:, 2]
        legs_s = np.max([np.abs(legs) / flight.speed_mps, rises_m / flight.climb_mps, -rises_m / flight.descent_mps], 0)
        turns_rad = np.r_[np.abs(np.angle(legs[1:] * legs[:-1].conj())), math.pi]
        return float(legs_s.sum() + _turns_s(flight, turns_rad, self._radii_m(waypoints)[1:]).sum())


def _turns_s(flight: FlightSettings, turns_rad: Floats, radius_m: Floats | float) -> Floats:
    """The time lost at waypoints. PX4 slows to sqrt(a r / tan(turn / 2)), in its `computeMaxSpeedInWaypoint`."""
    speeds_mps = np.sqrt(TURN_MPS2 * radius_m / (np.tan(turns_rad / 2) + 1e-9))
    slowed = np.maximum(1 - speeds_mps / flight.speed_mps, 0)
    return slowed**2 * flight.speed_mps / flight.acceleration_mps2 + slowed * SETTLING_S


def _corners(
    mission: Mission, limits: _Limits, strip: Strip, belief: Belief, time_s: float, flown: list[tuple[Itinerary, Strip]]
) -> list[Point]:
    """A path planner's, for one battery. Its itineraries are added to `flown`."""
    name, outlook = limits.name, Outlook(mission, limits.name)
    kind = load_path_planner(mission.planner.name)
    planner = kind(derive_seed(mission.seed, "planner", name), mission.index(name), len(mission.names))
    # A pattern has its own way to share the ground among those that fly together.
    earlier = [each for each in flown if kind.adapts or each[0].time_s < time_s]
    corners, spent_s = [limits.launch], 0.0
    while spent_s < 0.9 * limits.search_s and len(corners) < MAX_ITEMS:
        now_s, left_s = time_s + spent_s, (limits.flying_s - spent_s, mission.duration_s - spent_s)
        progress = PathProgress(now_s, None, 0, corners[-1], (0.0, 0.0), *left_s)
        problem = outlook.problem(belief, progress, strip, one_drift=not kind.adapts)
        problem.costs.turn_times_s = _turns_s(mission.flight, TURNS_RAD, limits.radius_m)
        for itinerary, other in earlier:
            problem = problem.without(itinerary.ahead(0, now_s)[0], other)
        path = np.array([problem.start])
        for attempt in range(ATTEMPTS if kind.adapts else 1):
            path = planner.plan(problem, path, 1, attempt)
        path = problem.in_steps(path)
        if not len(times_s := problem.steps(path).time_s):
            break
        earlier.append((Itinerary.of(problem, path[: len(times_s) + 1], now_s, path[:1]), strip))
        flown.append(earlier[-1])
        corners += map(as_point, earlier[-1][0].corners[1:])
        spent_s += float(times_s[-1])
    return corners[1:]


def _cells(mission: Mission, search_s: float) -> Iterator[int]:
    """A planner that waits in a cell adds nothing to the route, so it gets only as many slots as there is time for."""
    name, grid = mission.names[0], mission.site.grid
    slots = max(math.ceil(search_s / mission.slot_s), 1)
    planner = planner_for(with_fleet_size(mission, 1), name)
    cell = grid.nearest_open(*mission.site.launch_points[name])
    for slot in range(slots):
        yield cell
        planner.observe(Observation(cell, False, time_s=slot * mission.slot_s, vehicle=name, sequence=slot))
        planner.set_slots_left(slots - slot)
        cell = planner.next_cell(cell)


def _straightened(path: list[Point]) -> list[Point]:
    """Without the points that lie on the way between their neighbours."""
    kept = path[:1]
    for point in path[1:]:
        if len(kept) > 1:
            before, last = kept[-2:]
            if math.dist(before, last) + math.dist(last, point) - math.dist(before, point) < STRAIGHT_M:
                kept.pop()
        kept.append(point)
    return kept


def _at_layer(site: Site, path: list[Point], layer_m: float) -> list[Waypoint]:
    """With more waypoints wherever the surface bends away from a straight leg."""
    waypoints = [(*path[0], site.surface.up_m(*path[0]) + layer_m)]
    for a, b in pairwise(path):
        if not (length_m := math.dist(a, b)):
            continue
        east_m, north_m = np.linspace(a, b, math.ceil(length_m / PROFILE_STEP_M) + 1).T
        profile = np.column_stack([np.linspace(0, length_m, len(east_m)), site.surface.up_at(east_m, north_m)])
        # Douglas-Peucker measures across the leg, which on a slope is less than the error in height.
        tolerance_m = HEIGHT_TOLERANCE_M / math.hypot(1, site.slope_limit)
        for along_m, up_m in LineString(profile).simplify(tolerance_m, preserve_topology=False).coords[1:]:
            share = along_m / length_m
            waypoints.append((a[0] + (b[0] - a[0]) * share, a[1] + (b[1] - a[1]) * share, up_m + layer_m))
    return waypoints
