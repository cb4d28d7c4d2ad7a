"""Puts a mission together from a request."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from msgspec.structs import replace
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from uav_search.errors import InputError, SettingError
from uav_search.formats.areas.features import Marker, region_of
from uav_search.geo.rings import Point
from uav_search.geo.shapes import cells_shape, grown, polygons_of, rings_of
from uav_search.mission.area import SEARCHED, SKIPPED, AreaSettings, Place, Zone
from uav_search.mission.failsafe_planning import with_room_for_failsafes
from uav_search.mission.mission import Mission
from uav_search.mission.site import launch_reach_m, launch_room_m, launch_spacing_m
from uav_search.mission.site_checks import check_site
from uav_search.preparation import limits
from uav_search.preparation.cells import Cells, camera_cell_m, fit_cells, lay_cells
from uav_search.preparation.chart import Chart, Obstacle, draw_chart, project
from uav_search.preparation.cover import lay_cover
from uav_search.preparation.elevation import ElevationSource
from uav_search.preparation.heights import above_the_limit, follow_terrain, heights_above_ground_m, sample_terrain
from uav_search.preparation.landmarks import landmarks, segments
from uav_search.preparation.priors import prior_settings
from uav_search.preparation.request import Request, require_within_limits
from uav_search.preparation.shore import pick_launch
from uav_search.preparation.sight import require_sight

TOO_STEEP = "too steep"
NOTED_LOSS = 0.02
OPTIONS = {".launch": "--launch", ".last_known": "--last-known", ".terrain": "--terrain"}  # by the settings they give


@dataclass(frozen=True)
class Draft:
    mission: Mission
    chart: Chart
    cells: Cells
    heights_above_ground_m: tuple[float, float]


def draft_mission(request: Request) -> Draft:
    """A mission that passes the checks before flight. What was assumed or left out is added to the request's notes."""
    require_within_limits(request)
    base, notes = request.base, request.notes
    noted = len(notes)
    require_sight(base, notes)
    if (top_m := max(base.site.layers_m.values())) > base.flight.max_height_m:
        raise InputError(
            f"the top layer is {top_m:g} m above the ground, and the limit is {base.flight.max_height_m:g} m; give a "
            "lower --height, or --max-height if more is allowed"
        )
    chart = draw_chart(request)
    cells, fence, obstacles, launches = _lay_out(request, chart)
    rows, cols = cells.open.shape
    area = AreaSettings(
        latitude_deg=chart.frame.latitude_deg,
        longitude_deg=chart.frame.longitude_deg,
        ground_amsl_m=request.ground_amsl_m or 0.0,
        rows=rows,
        cols=cols,
        cell_size_m=cells.size_m,
        mask=tuple("".join(SEARCHED if is_open else SKIPPED for is_open in row) for row in cells.open[::-1].tolist()),
        fence=_corners(chart, fence),
        no_fly=tuple(_zone(chart, obstacle) for obstacle in obstacles),
        margin_m=base.area.margin_m,
        cover=lay_cover(request, chart.frame, fence.bounds),
        segments=segments(request, chart),
        landmarks=landmarks(request, chart, fence),
    )
    mission = replace(
        base,
        area=area,
        vehicles=tuple(replace(each, launch=chart.place(at)) for each, at in zip(base.vehicles, launches, strict=True)),
        prior=prior_settings(request, chart.frame, cells),
    )
    if request.terrain:
        mission = _with_terrain(mission, request.terrain, fence, notes)
        mission = follow_terrain(mission, notes)
        if steep := above_the_limit(mission.site):
            del notes[noted:]
            return draft_mission(_closing(request, chart, steep))
    elif request.ground_amsl_m is None:
        notes.append(
            "The ground's elevation is not known, and is taken as 0 m. That will do for a rehearsal; an aircraft "
            "needs --terrain or --ground-amsl."
        )
    else:
        notes.append(f"The ground is taken as flat, at {request.ground_amsl_m:g} m. If it is not, give --terrain.")
    try:
        check_site(mission.site)
    except SettingError as error:
        option = next((option for key, option in OPTIONS.items() if key in error.key), error.key)
        hint = ". If the gap is the sea, give --sea" * (option == "--terrain" and "gap" in error.problem)
        raise InputError(f"the mission cannot be flown: {option}: {error.problem}{hint}") from None
    wider = limits.straight_home_fence(fence, chart.search) if chart.fence is None else None
    mission = with_room_for_failsafes(mission, _corners(chart, wider) if wider else (), notes)
    notes += _doubts(request, mission)

    heights_m = heights_above_ground_m(mission.site)
    east_m, north_m = np.meshgrid(*cells.centres_m)
    away_m = np.min([np.hypot(east_m - east, north_m - north) for east, north in launches], axis=0)[cells.searched]
    if (beyond := (away_m > launch_reach_m(mission.flight)).mean()) > NOTED_LOSS:
        notes.append(f"{beyond:.0%} of the cells are too far to reach and return from on a battery. Split the area.")
    if (
        points := limits.corners([Polygon(mission.site.fence), *(each.shape for each in obstacles)])
    ) > limits.PX4_FENCE_POINTS:
        notes.append(
            f"The fence and zones have {points} corners and PX4 stores {limits.PX4_FENCE_POINTS}, so they cannot be "
            "uploaded. The flight node keeps to them all the same."
        )
    return Draft(mission, chart, cells, heights_m)


def _closing(request: Request, chart: Chart, steep: list[Polygon]) -> Request:
    """The request, with the ground closed over which the fleet would break its height limit."""
    limit = f"{request.base.flight.max_height_m:g} m"
    times = sum(zone.name == TOO_STEEP for zone in request.no_fly)
    if times > 1 or not chart.search.difference(shapely.union_all(steep)).area:
        raise InputError(
            f"the ground is too steep to follow within {limit} of it; give a lower --height or fewer --vehicles, or "
            "--max-height if more is allowed"
        )
    if not times:
        request.notes.append(f"Ground too steep to follow within {limit} of it is closed. A lower --height opens more.")
    request.no_fly = [*request.no_fly, region_of(TOO_STEEP, chart.frame, shapely.MultiPolygon(steep))]
    return request


def _doubts(request: Request, mission: Mission) -> Iterator[str]:
    """What can be flown, but is more likely a slip than meant."""
    site = mission.site
    across_m, along_m = request.camera.footprint_m(min(site.layers_m.values()))
    size_m = mission.area.cell_size_m
    if request.cell_size_m and size_m > min(across_m, along_m):
        yield (
            f"The camera sees {across_m:.0f} x {along_m:.0f} m, which is less than a cell, so ground is left out "
            "between passes. Give a smaller --cell-size, or a greater --height."
        )
    for clue in site.clues:
        if (beyond_m := site.beyond_reach_m(clue)) > size_m:
            yield (
                f"The last known position is {beyond_m:,.0f} m too far away for the target to be in the area, so the "
                "search keeps to the nearest edge. Check it, or give --radius, --age and --target-speed."
            )


def _lay_out(request: Request, chart: Chart) -> tuple[Cells, Polygon, list[Obstacle], list[Point]]:
    base, notes = request.base, request.notes
    clearance_m = base.site.clearance_m
    lowest_m = min(base.site.layers_m.values())
    size_m = request.cell_size_m or camera_cell_m(request.camera, lowest_m)
    given = [chart.point(marker) for marker in request.launches]
    for marker, point in zip(request.launches, given, strict=True):
        _require_near(marker, chart.search.distance(shapely.Point(point)), launch_reach_m(base.flight))

    # Outlines may move by this much, always to the safe side, to fit in an autopilot.
    small_m = size_m / 4
    bounds = grown(
        shapely.GeometryCollection([chart.search, *shapely.points(given or [(0, 0)])]).envelope, limits.SURROUNDINGS_M
    )
    obstacles = limits.simplify_obstacles(limits.obstacles_within(chart.obstacles, bounds), small_m)
    spare_corners = limits.PX4_FENCE_POINTS - limits.corners([each.shape for each in obstacles])
    if chart.fence is not None:
        bounds = chart.fence if bounds.covers(chart.fence) else chart.fence.intersection(bounds)
        bounds = limits.simplify_fence(bounds, spare_corners, small_m, outwards=False)
    allowed = bounds.difference(shapely.union_all([each.shape for each in obstacles]))
    anywhere = grown(allowed, -clearance_m - limits.SLACK_M)
    for marker, point in zip(request.launches, given, strict=True):
        _require_free(marker, shapely.Point(point), anywhere, obstacles, clearance_m + limits.SLACK_M)
    free = limits.home_piece(anywhere, chart.search, given[0] if given else None)

    if request.cell_size_m:
        cells = lay_cells(chart.search, free, allowed, size_m)
    else:
        cells = fit_cells(chart.search, free, allowed, size_m, notes)
    if not cells.searched.any():
        raise InputError(f"no cell of {cells.size_m:g} m has its centre in the area; give a smaller --cell-size")
    if (lost := 1 - cells.cover(chart.search.intersection(allowed) or chart.search)) > 0.1:
        notes.append(
            f"{lost:.0%} of the area outside the no-fly zones is in no cell: it is too near a limit, narrower than a "
            "cell or cut off. The preview shows where."
        )
    if missed := _missed_regions(request, chart, cells):
        notes.append(
            f"Not searched at all: {', '.join(missed)}. Each is smaller than a cell, or closed or cut off by a limit. "
            "Give a smaller --cell-size, or plan it on its own."
        )
    if (outside := chart.search.difference(bounds).area / chart.search.area) > NOTED_LOSS:
        notes.append(f"{outside:.0%} of the area is outside the fence, and is not searched.")

    spacing_m = launch_spacing_m(base.flight)
    picked = None if given else pick_launch(request, chart, free, spacing_m)
    launches = limits.place_launches([picked] if picked else given, len(base.vehicles), free, cells, spacing_m)
    if len(given) < len(launches):
        notes.append(
            f"No launch point was given for {', '.join(base.names[len(given) :])}, so a spot was picked from the map. "
            "A vehicle must stand at its own; give --launch once for each."
        )
    if chart.fence is None:
        bounds = limits.enclose(chart.search, cells, launches, free, launch_room_m(base.flight), clearance_m)
        bounds = limits.simplify_fence(bounds, spare_corners, small_m, outwards=True)
    fence = Polygon(min(polygons_of(bounds), key=shapely.Point(launches[0]).distance).exterior)
    # A zone just outside the fence is kept, since the autopilot's own Return may leave the fence.
    near = fence.convex_hull
    return cells, fence, [each for each in obstacles if each.shape.intersects(near)], launches


def _missed_regions(request: Request, chart: Chart, cells: Cells) -> list[str]:
    """Regions, and separate pieces of them, that no cell reaches. They may be too small to show in the share lost."""
    reached = cells_shape(cells.open, cells.size_m)
    shapely.prepare(reached)
    missed = []
    for region in request.regions:
        pieces = shapely.intersects(reached, polygons_of(project(chart.frame, region)))
        if not pieces.all():
            missed.append(f"{'part of ' if pieces.any() else ''}{region.name!r}")
    return missed


def _require_near(launch: Marker, distance_m: float, reach_m: float) -> None:
    if not distance_m <= reach_m:
        raise InputError(
            f"the area is too far from the launch point {launch.name!r}: {distance_m / 1000:,.1f} km, and a battery "
            f"lasts for {reach_m / 1000:.1f} km out and back; give a nearer --launch, with latitude first"
        )


def _require_free(
    launch: Marker, point: shapely.Point, free: BaseGeometry, obstacles: list[Obstacle], clearance_m: float
) -> None:
    if not free.contains(point):
        zones = [each.name for each in obstacles if each.shape.distance(point) <= 1.5 * clearance_m]
        where = f"in or next to the no-fly zone {zones[0]!r}" if zones else "outside the fence or next to it"
        raise InputError(
            f"the launch point {launch.name!r} is {where}; give a --launch with {clearance_m:.0f} m of room"
        )


def _with_terrain(mission: Mission, source: ElevationSource, fence: Polygon, notes: list[str]) -> Mission:
    terrain = sample_terrain(source, mission.site.frame, fence.bounds, mission.area.cell_size_m, notes)
    site = replace(mission, area=replace(mission.area, terrain=terrain, ground_amsl_m=0.0)).site
    ground_amsl_m = round(site.ground.up_m(*site.launch_points[mission.names[0]]), 1)
    return replace(mission, area=replace(site.area, ground_amsl_m=ground_amsl_m))


def _corners(chart: Chart, shape: Polygon) -> tuple[Place, ...]:
    return tuple(chart.place(corner) for corner in rings_of(shape)[0])


def _zone(chart: Chart, obstacle: Obstacle) -> Zone:
    if obstacle.drawn and (centre := obstacle.drawn.centre):
        return Zone(name=obstacle.name, centre=chart.place(chart.point(centre)), radius_m=obstacle.drawn.radius_m)
    return Zone(name=obstacle.name, corners=_corners(chart, obstacle.shape))
