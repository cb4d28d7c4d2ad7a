"""Keeps the team's segments, trails and names in the mission, in few enough points for a vehicle to load quickly."""

from collections.abc import Sequence

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from uav_search.formats.areas.features import UNNAMED, Line, Marker, Region
from uav_search.geo.shapes import polygons_of, rings_of
from uav_search.mission.area import MAX_CORNERS, MAX_LANDMARKS, MAX_SEGMENTS, Landmark, Segment
from uav_search.preparation.chart import Chart, shapes_near
from uav_search.preparation.limits import tolerances_m
from uav_search.preparation.request import Request

MAX_POINTS = 4000  # of the segments, and again of the landmarks
SURROUNDINGS_M = 300.0


def segments(request: Request, chart: Chart) -> tuple[Segment, ...]:
    """The regions searched, and the map's others that reach into them."""
    near = shapes_near(chart.frame, [*request.regions, *request.segments], chart.search.bounds)
    kept = [(each.name, shape) for each, shape in near if shape.intersection(chart.search).area > 0.001 * shape.area]
    if len(kept) > MAX_SEGMENTS:
        request.notes.append(f"Results are given for the first {MAX_SEGMENTS} of the {len(kept):,} segments.")
    shapes = _simplified([shape for _, shape in kept[:MAX_SEGMENTS]])
    return tuple(
        Segment(name=name, outlines=tuple(tuple(map(chart.place, ring)) for ring in rings_of(shape)))
        for (name, _), shape in zip(kept, shapes, strict=False)
    )


def landmarks(request: Request, chart: Chart, fence: BaseGeometry) -> tuple[Landmark, ...]:
    """What has a name goes first, then the longest, until the limits are reached."""
    bounds = fence.buffer(SURROUNDINGS_M, join_style="mitre").bounds
    parts = [
        (feature, part)
        for feature, shape in shapes_near(chart.frame, request.landmarks, bounds)
        for part in shapely.get_parts(shapely.clip_by_rect(_drawn(feature, shape), *bounds))
        if not part.is_empty
    ]
    parts.sort(key=lambda each: (each[0].name.startswith(UNNAMED), not isinstance(each[0], Marker), -each[1].length))
    parts = parts[: min(MAX_LANDMARKS, MAX_POINTS // 8)]
    return tuple(
        Landmark(
            name="" if feature.name.startswith(UNNAMED) else feature.name,
            kind="marker" if isinstance(feature, Marker) else feature.kind or "line",
            points=tuple(map(chart.place, (line.exterior if polygons_of(line) else line).coords)),
        )
        for (feature, _), line in zip(parts, _simplified([part for _, part in parts]), strict=True)
    )


def _drawn(feature: Region | Line | Marker, shape: BaseGeometry) -> BaseGeometry:
    if isinstance(feature, Region):
        return shapely.MultiPolygon(polygons_of(shape))
    return shapely.line_merge(shape) if isinstance(feature, Line) else shape


def _simplified(shapes: Sequence[BaseGeometry]) -> list[BaseGeometry]:
    simple = np.array(shapes, dtype=object)
    is_polygon = shapely.get_dimensions(simple) == 2
    for tolerance_m in tolerances_m():
        # Only a polygon needs the slower way, which keeps it from collapsing or crossing itself.
        for kind in (True, False):
            some = is_polygon == kind
            simple[some] = shapely.simplify(simple[some], max(tolerance_m, 0.5), preserve_topology=kind)
        counts = shapely.get_num_coordinates(simple)
        if counts.sum() <= MAX_POINTS and counts.max(initial=0) <= MAX_CORNERS:
            break
    return list(simple)
