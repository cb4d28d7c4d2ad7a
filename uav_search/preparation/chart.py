"""The request's shapes, drawn in a map frame whose origin is the area's south-west corner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import shapely
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from uav_search.errors import InputError
from uav_search.formats.areas.features import Line, Marker, Region, is_tangled
from uav_search.formats.rasters import Bounds
from uav_search.geo.frames import MapFrame
from uav_search.geo.rings import Point, ring_around
from uav_search.geo.shapes import flaw, grown, polygons_of
from uav_search.mission.area import MAX_EXTENT_M, Place
from uav_search.mission.drawn_limits import CIRCLE_SIDES
from uav_search.preparation.request import Request, distances_m

DECIMALS = 8  # of a degree: a millimetre
# Mapping tools repeat and nearly repeat vertices, which only slows what follows.
NOISE_M = 0.02
ANCHOR_STEPS = 8  # each leaves at most a third of the error, even next to a pole

F = TypeVar("F", bound=Region | Line | Marker)


@dataclass(frozen=True)
class Obstacle:
    name: str
    shape: Polygon
    drawn: Region | None = None  # when it is a circle, which the mission keeps as one


@dataclass(frozen=True)
class Chart:
    frame: MapFrame
    area: BaseGeometry  # as drawn
    search: BaseGeometry  # with the buffer
    fence: BaseGeometry | None
    obstacles: list[Obstacle]

    def point(self, marker: Marker) -> Point:
        return self.frame.to_map(marker.latitude_deg, marker.longitude_deg)

    def place(self, point: Point) -> Place:
        """In WGS84, so that it stays put if someone moves the grid."""
        latitude_deg, longitude_deg = self.frame.to_wgs84(*point)
        return Place(latitude_deg=round(latitude_deg, DECIMALS), longitude_deg=round(longitude_deg, DECIMALS))


def draw_chart(request: Request) -> Chart:
    frame = _anchor(request)
    parts = [part for region in request.regions if not region.is_strip for part in _polygons(frame, region)]
    strips = [part for region in request.regions if region.is_strip for part in _polygons(frame, region)]
    area = search = shapely.union_all(parts + strips)
    if request.buffer_m:  # a strip has its buffer already
        search = shapely.union_all([grown(shapely.union_all(parts), request.buffer_m), *strips])

    # A hole is closed, unless something that is to be searched lies in it.
    shapely.prepare(area)
    holes = [Polygon(hole) for part in parts for hole in part.interiors]
    obstacles = [Obstacle("hole", hole) for hole in holes if not area.intersects(grown(hole, -5 * NOISE_M))]
    for zone in request.no_fly:
        if _is_beyond_reach(frame, zone):
            request.notes.append(f"The no-fly zone {zone.name!r} is far from the area, and is left out.")
        elif zone.centre and zone.radius_m:
            centre = frame.to_map(zone.centre.latitude_deg, zone.centre.longitude_deg)
            obstacles.append(Obstacle(zone.name, Polygon(ring_around(centre, zone.radius_m, CIRCLE_SIDES)), zone))
        else:
            obstacles += [Obstacle(zone.name, Polygon(part.exterior)) for part in _polygons(frame, zone)]

    fence = None
    if request.fences:
        # As on PX4, a vehicle must be inside all of them.
        fence = shapely.intersection_all([project(frame, region) for region in request.fences])
        gaps = [Polygon(hole) for part in polygons_of(fence) for hole in part.interiors]
        obstacles += [Obstacle("hole in the fence", gap) for gap in gaps]
    return Chart(frame, area, search, fence, obstacles)


def project(frame: MapFrame, region: Region) -> BaseGeometry:
    return shapely.union_all(_polygons(frame, region))


def shapes_near(frame: MapFrame, features: Sequence[F], bounds_m: Bounds) -> list[tuple[F, BaseGeometry]]:
    """Those that reach into a box, each with its shape. A flawed outline is mended, since nothing flies by it."""
    shapes = np.array([_in_degrees(feature) for feature in features], dtype=object)
    shapes = shapely.transform(shapes, lambda degrees: np.column_stack(frame.projection(*degrees.T)))
    west_m, south_m, east_m, north_m = shapely.bounds(shapes).reshape(-1, 4).T
    near = (west_m <= bounds_m[2]) & (east_m >= bounds_m[0]) & (south_m <= bounds_m[3]) & (north_m >= bounds_m[1])
    near &= np.hypot(east_m - west_m, north_m - south_m) < 10 * MAX_EXTENT_M  # the far side of the Earth wraps round
    pairs = ((features[index], shapes[index]) for index in np.flatnonzero(near).tolist())
    return [
        (each, shapely.make_valid(shape)) for each, shape in pairs if isinstance(each, Line) or not is_tangled(shape)
    ]


def _in_degrees(feature: Region | Line | Marker) -> BaseGeometry:
    if isinstance(feature, Marker):
        return shapely.Point(feature.longitude_deg, feature.latitude_deg)
    if isinstance(feature, Line):
        return shapely.MultiLineString(feature.paths)
    drawn = [[ring for ring in rings if len(ring) > 2] for rings in feature.polygons if len(rings[0]) > 2]
    parts = [Polygon(outline, holes) for outline, *holes in drawn]
    return parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts)


def _polygons(frame: MapFrame, region: Region) -> list[Polygon]:
    polygons = []
    for rings in region.polygons:
        outline, *holes = (np.column_stack(frame.projection(*ring.T)) for ring in rings)
        if min(len(np.unique(ring, axis=0)) for ring in (outline, *holes)) < 3:
            raise InputError(f"{region.name!r} has an outline with fewer than three corners; draw it again")
        polygon = Polygon(outline, holes)
        if found := flaw(polygon):
            where = frame.describe(*found[1])
            raise InputError(f"the polygon {region.name!r} {found[0]} at {where}; correct it in the mapping tool")
        polygons.append(polygon.simplify(NOISE_M))
    return polygons


def _anchor(request: Request) -> MapFrame:
    """North turns a little as the origin moves, so the corner is found in a few steps."""
    vertices = np.concatenate([region.vertices for region in request.regions])
    buffers_m = np.concatenate(
        [np.full(len(each.vertices), request.buffer_m * (not each.is_strip)) for each in request.regions]
    )
    frame = MapFrame(vertices[0, 1], vertices[0, 0], 0.0)
    for _ in range(ANCHOR_STEPS):
        east_m, north_m = frame.projection(*vertices.T)
        corner = frame.to_wgs84((east_m - buffers_m).min(), (north_m - buffers_m).min())
        frame = MapFrame(round(float(corner[0]), DECIMALS), round(float(corner[1]), DECIMALS), 0.0)
    return frame


def _is_beyond_reach(frame: MapFrame, zone: Region) -> bool:
    """Whether even a circle round the whole zone is farther away than any area reaches."""
    vertices = zone.vertices
    away_m = distances_m(vertices[:1], (frame.longitude_deg, frame.latitude_deg))[0]
    return bool(away_m - distances_m(vertices, vertices[0]).max() > 2 * MAX_EXTENT_M)
