"""Picks a launch point when nobody chose one: out of the water, and near the target."""

import numpy as np
import shapely
from shapely import Polygon

from uav_search.formats.areas.features import Region
from uav_search.formats.rasters import Raster
from uav_search.geo.rings import Point
from uav_search.geo.shapes import grown, lattice_inside
from uav_search.preparation.chart import Chart, shapes_near
from uav_search.preparation.elevation import read_elevation
from uav_search.preparation.request import Request

SAMPLES = 50  # along the longer side
BESIDE_M = 100.0


def pick_launch(request: Request, chart: Chart, free: Polygon, room_m: float) -> Point | None:
    """None if anywhere beside the area will do."""
    proposed = chart.point(request.proposed_launch) if request.proposed_launch else None
    if proposed and not grown(free, -room_m).contains(shapely.Point(proposed)):
        proposed = None
    if proposed and request.missing:
        return proposed
    return _dry_spot(request, chart, free, room_m) or proposed


def _dry_spot(request: Request, chart: Chart, free: Polygon, room_m: float) -> Point | None:
    """The land by the area that is farthest from the water. None where there is only one of the two."""
    lakes = [each for each in request.ground if isinstance(each, Region) and each.kind == "water"]
    if not (lakes or request.terrain):
        return None
    near = grown(chart.search, BESIDE_M)
    west_m, south_m, east_m, north_m = near.bounds
    step_m = max(east_m - west_m, north_m - south_m) / SAMPLES
    eastings_m, northings_m = (np.arange(*span, step_m) + step_m / 2 for span in ((west_m, east_m), (south_m, north_m)))
    lattice = Raster.lattice(chart.frame, west_m, south_m, step_m, (len(northings_m), len(eastings_m)))
    wet = lattice.touched([shape for _, shape in shapes_near(chart.frame, lakes, near.bounds)])
    dry = lattice_inside(grown(free, -room_m).intersection(near), eastings_m, northings_m) & ~wet
    if request.terrain:
        heights_m = read_elevation(request.terrain, chart.frame, near.bounds, []).onto(lattice, "nearest")
        wet |= heights_m == 0
        dry &= np.abs(heights_m) > 0
    if not (wet.any() and dry.any()):
        return None
    points = np.stack(np.meshgrid(eastings_m, northings_m), axis=-1)
    east_m, north_m = points[dry][
        shapely.distance(shapely.points(points[dry]), shapely.multipoints(points[wet])).argmax()
    ]
    return float(east_m), float(north_m)
