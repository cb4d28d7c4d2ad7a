"""Between plain rings and shapely's polygons. Everything here works from shapely 1.8 on."""

import numpy as np
from numpy.typing import NDArray
from shapely.geometry import MultiPoint, Polygon, box
from shapely.geometry.base import BaseGeometry
from shapely.geometry.polygon import orient
from shapely.ops import unary_union
from shapely.validation import explain_validity

from uav_search.geo.grid import row_runs
from uav_search.geo.rings import Point, Ring, lattice_inside_rings

MITRE, BEVEL = 2, 3


def grown(shape: BaseGeometry, distance_m: float) -> BaseGeometry:
    """Grown, or shrunk by a negative distance. Corners stay sharp, which keeps them few and errs on the far side."""
    return shape.buffer(distance_m, join_style=MITRE, mitre_limit=1.5)


def polygons_of(shape: BaseGeometry) -> list[Polygon]:
    if isinstance(shape, Polygon):
        return [] if shape.is_empty else [shape]
    return [polygon for part in getattr(shape, "geoms", ()) for polygon in polygons_of(part)]


def rings_of(shape: BaseGeometry) -> list[Ring]:
    """Each polygon's outline and then its holes, all running with the inside on their left."""
    return [
        tuple((point[0], point[1]) for point in ring.coords[:-1])
        for polygon in map(orient, polygons_of(shape))
        for ring in (polygon.exterior, *polygon.interiors)
    ]


def hull(points: list[Point]) -> Polygon:
    return MultiPoint(points).convex_hull


def cells_shape(mask: NDArray[np.bool_], cell_size_m: float) -> BaseGeometry:
    """The ground that the marked cells cover."""
    boxes = [
        box(first * cell_size_m, row * cell_size_m, end * cell_size_m, (row + 1) * cell_size_m)
        for row, first, end in row_runs(mask)
    ]
    return unary_union(boxes).simplify(0)


def flaw(polygon: BaseGeometry) -> tuple[str, Point] | None:
    """What makes a polygon unusable, in words that follow its name, and where."""
    if polygon.is_valid:
        return None
    reason, _, where = explain_validity(polygon).rstrip("]").partition("[")
    east_m, north_m = map(float, where.split()[:2])
    if polygon.convex_hull.area == 0:
        return "encloses no area", (east_m, north_m)
    words = "crosses itself (a self-intersection)" if "intersection" in reason else f"is not valid ({reason.lower()})"
    return words, (east_m, north_m)


def lattice_inside(shape: BaseGeometry, east_m: NDArray[np.float64], north_m: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which points of a lattice are in the shape: a row per northing, a column per easting, both ascending."""
    return lattice_inside_rings(rings_of(shape), east_m, north_m)
