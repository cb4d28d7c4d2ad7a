"""Works out the fence, the no-fly zones and the launch points."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import shapely
from shapely import LineString, MultiPoint, Polygon
from shapely.geometry.base import BaseGeometry
from shapely.ops import nearest_points

from uav_search.errors import InputError
from uav_search.geo.airspace import Airspace
from uav_search.geo.rings import Point
from uav_search.geo.shapes import cells_shape, grown, polygons_of
from uav_search.preparation.cells import Cells
from uav_search.preparation.chart import Obstacle

PX4_FENCE_POINTS = 64
# Half of what a mission may hold, which leaves room for the fence round the area.
OBSTACLE_CORNERS = 1000
FENCE_CORNERS = 900
# Kept beyond what the mission's checks ask, for rounding and simplifying.
SLACK_M = 0.2
# Zones farther than this from the area and the launch points cannot matter to any route.
SURROUNDINGS_M = 2000.0
NEARLY_CONVEX = 0.9  # of the area of its convex hull


def corners(shapes: Sequence[BaseGeometry]) -> int:
    return sum(len(polygon.exterior.coords) - 1 for shape in shapes for polygon in polygons_of(shape))


def simpler(shape: BaseGeometry, tolerance_m: float) -> BaseGeometry:
    """With fewer corners: one that contains the shape or, for a negative tolerance, one that it contains."""
    if not tolerance_m:
        return shape
    simple = grown(shape.simplify(abs(tolerance_m)), 1.05 * tolerance_m)
    # GEOS can stray beyond the tolerance where a ring starts.
    simple = simple.union(shape) if tolerance_m > 0 else simple.intersection(shape)
    return simple if corners([simple]) < corners([shape]) else shape


def tolerances_m() -> Iterator[float]:
    yield 0.0
    yield from (0.125 * 2 ** (step / 2) for step in range(30))


def obstacles_within(obstacles: Sequence[Obstacle], bounds: BaseGeometry) -> list[Obstacle]:
    """Of a zone as large as an airport's, only the part nearby is kept."""
    kept = []
    for each in obstacles:
        if each.shape.intersects(bounds):
            whole = each.drawn or bounds.covers(each.shape)
            kept += [each] if whole else [Obstacle(each.name, part) for part in polygons_of(each.shape & bounds)]
    return kept


def simplify_obstacles(obstacles: Sequence[Obstacle], small_m: float) -> list[Obstacle]:
    """Few enough corners for an autopilot if that costs no more than `small_m`, and in any case for a mission."""
    fitting = None
    for tolerance_m in tolerances_m():
        if tolerance_m > small_m and fitting is not None:
            return fitting
        simple = [
            each if each.drawn else Obstacle(each.name, Polygon(simpler(each.shape, tolerance_m).exterior))
            for each in obstacles
        ]
        total = corners([each.shape for each in simple])
        if total <= PX4_FENCE_POINTS // 2:
            return simple
        if total <= OBSTACLE_CORNERS and fitting is None:
            fitting = simple
        if tolerance_m > 20 * small_m or 3 * len(obstacles) > OBSTACLE_CORNERS:
            break
    raise InputError(
        f"the {len(obstacles):,} no-fly zones and holes need more than the limit of {OBSTACLE_CORNERS:,} corners; "
        "merge them in the mapping tool, or split the area"
    )


def simplify_fence(fence: BaseGeometry, spare_corners: int, small_m: float, *, outwards: bool) -> BaseGeometry:
    """As `simplify_obstacles`. A fence that the user drew only ever shrinks."""
    fitting = None
    for tolerance_m in tolerances_m():
        if tolerance_m > small_m and fitting is not None:
            break
        simple = simpler(fence, tolerance_m if outwards else -tolerance_m)
        if corners([simple]) <= spare_corners:
            return simple
        if corners([simple]) <= FENCE_CORNERS and fitting is None:
            fitting = simple
    return fence if fitting is None else fitting


def home_piece(free: BaseGeometry, search: BaseGeometry, launch: Point | None) -> Polygon:
    """The connected piece of the free air that the fleet will fly in."""
    pieces = polygons_of(free)
    if launch is not None:
        pieces = [piece for piece in pieces if piece.contains(shapely.Point(launch))]
    best = max(pieces, key=lambda piece: piece.intersection(search).area, default=Polygon())
    if best.intersection(search).area == 0:
        raise InputError(
            "none of the area can be reached: it is outside the fence, in a no-fly zone, cut off from the launch point "
            "or narrower than the margin; check the fence and the zones"
        )
    return best


def place_launches(given: Sequence[Point], wanted: int, free: Polygon, cells: Cells, spacing_m: float) -> list[Point]:
    """The given points, then more beside the first. With none given, they stand just south of the area."""
    launches = list(given)
    row, col = np.argwhere(cells.searched)[0]
    south = (col + 0.5) * cells.size_m, (row + 0.5) * cells.size_m - max(cells.size_m, spacing_m)
    # In the open, one vehicle's column cannot shut another in.
    for room_m in (spacing_m * 0.75, 1.0):
        roomy = grown(free, -room_m)
        if roomy.is_empty or len(launches) == wanted:
            continue
        east_m, north_m = (
            launches[0]
            if launches
            else nearest_points(grown(free, -room_m - 0.1) or roomy, shapely.Point(south))[0].coords[0]
        )
        for north, east in sorted(
            product(range(-8, 9), repeat=2), key=lambda at: (math.hypot(1.1 * at[0], at[1]), -at[1])
        ):
            point = east_m + east * spacing_m, north_m + north * spacing_m
            apart = all(math.dist(point, other) > 0.99 * spacing_m for other in launches)
            if len(launches) < wanted and apart and roomy.contains(shapely.Point(point)):
                launches.append(point)
    if len(launches) < wanted:
        raise InputError(
            f"there is no room for {wanted} launch points; give each with --launch, or use fewer --vehicles"
        )
    return launches


def enclose(
    search: BaseGeometry, cells: Cells, launches: Sequence[Point], free: Polygon, room_m: float, clearance_m: float
) -> Polygon:
    """A fence round the area and the launch points, with corridors that join them round the no-fly zones."""
    pad = MultiPoint(launches).convex_hull.buffer(room_m, cap_style="square", join_style="mitre", mitre_limit=1.5)
    links = simpler(grown(cells_shape(cells.transit, cells.size_m), 0.1 * cells.size_m), 0.8 * cells.size_m)
    wanted = shapely.union_all([search, links, pad])
    visited = shapely.multipoints(np.vstack([(np.argwhere(cells.open)[:, ::-1] + 0.5) * cells.size_m, launches]))
    # Routes fit anywhere in `free` within this shape, since the fence stands their clearance beyond it.
    wanted = grown(wanted, SLACK_M)
    pieces = polygons_of(wanted.intersection(free))
    shapely.prepare(pieces)
    pieces = [piece for piece in pieces if piece.intersects(visited)]
    joined = pieces.pop(int(shapely.distance(pieces, shapely.Point(launches[0])).argmin()))
    air = Airspace(free) if pieces else None
    corridors = []
    while air and pieces:
        piece = pieces.pop(int(shapely.distance(pieces, joined).argmin()))
        start, goal = (air.nearest_inside(end.coords[0]) for end in nearest_points(joined, piece))
        way = LineString([start, *(air.route(start, goal) or [goal])])
        corridors.append(way.buffer(room_m, cap_style="square", join_style="mitre", mitre_limit=1.5))
        joined = joined.union(piece)
    outlines = polygons_of(grown(shapely.union_all([wanted, *corridors]), clearance_m + SLACK_M))
    return Polygon(min(outlines, key=shapely.Point(launches[0]).distance).exterior)


def straight_home_fence(fence: Polygon, search: BaseGeometry) -> Polygon | None:
    """A fence with no bay for a straight way home to cross. None for an area that was drawn round something."""
    return fence.convex_hull if search.area >= NEARLY_CONVEX * search.convex_hull.area else None
