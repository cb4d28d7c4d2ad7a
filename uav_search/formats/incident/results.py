"""The commander's files, over all sorties: `pod.tif`, `coverage.geojson` and `segments.csv`."""

import csv
import io
import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from uav_search.belief.belief import LOOKED_AT_CHANCE, Belief
from uav_search.belief.lattice import Floats, Lattice
from uav_search.belief.results import NextPlace, SegmentResult, next_places, segment_results
from uav_search.events.search import Effort
from uav_search.formats.files import write_atomically
from uav_search.formats.incident.log import IncidentLog
from uav_search.geo.coordinates import grid_reference
from uav_search.geo.frames import MapFrame
from uav_search.mission.mission import Mission

NO_DATA = -1.0
TRACK_GAP_S = 30.0
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# GeoTIFF's keys for degrees of WGS84, with each value standing for its whole pixel.
_GEO_KEYS = (1, 1, 0, 3, 1024, 0, 1, 2, 1025, 0, 1, 1, 2048, 0, 1, 4326)
_LATTICE_STEP = 32  # pixels between the points that are projected; the rest are interpolated


def write_results(folder: Path, log: IncidentLog, time_s: float, simulated: bool) -> dict[str, Any]:
    """Write the files as things stand at that time. Returns the keys for `summary.json`."""
    belief, mission = log.belief(), log.mission
    shares, pod = belief.shares(time_s), belief.pod()
    segments = segment_results(belief, mission, time_s)
    places = [_place(mission, place) for place in next_places(belief, mission, time_s)]
    write_atomically(folder / "segments.csv", _segments_csv(mission, segments))
    write_atomically(
        folder / "pod.tif", _geotiff(mission.site.frame, belief.lattice, np.where(belief.area, pod, NO_DATA))
    )
    features = [*_swept(mission.site.frame, belief, pod), *_tracks(log), *_markers(places)]
    for feature in features:
        feature["properties"]["title"] = "SIM " * simulated + feature["properties"]["title"]
    write_atomically(
        folder / "coverage.geojson", msgspec.json.encode({"type": "FeatureCollection", "features": features})
    )
    figures = {"looked_at": belief.looked_at(), **shares._asdict()}
    return {
        "search": {"sorties": len(log.sorties()), **{name: round(share, 4) for name, share in figures.items()}},
        "next_places": places,
    }


def _place(mission: Mission, place: NextPlace) -> dict[str, Any]:
    latitude_deg, longitude_deg = mission.site.frame.to_wgs84(place.east_m, place.north_m)
    return {
        "latitude_deg": round(latitude_deg, 6),
        "longitude_deg": round(longitude_deg, 6),
        "grid_reference": grid_reference(latitude_deg, longitude_deg, mission.coordinates),
        "side_m": round(place.side_m),
        "chance": round(place.chance, 4),
    }


def _segments_csv(mission: Mission, segments: list[SegmentResult]) -> bytes:
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(["segment", "area_km2", "start_probability", "pod", "remaining", "latitude_deg", "longitude_deg"])
    for segment in segments:
        # A spreadsheet would run a name that begins like a formula.
        name = "'" * segment.name.lstrip(" ").startswith(_FORMULA_STARTS) + segment.name
        figures = segment.area_m2 / 1e6, segment.start_probability, segment.pod, segment.remaining
        middle = mission.site.frame.to_wgs84(*segment.middle_m)
        table.writerow([name, *(f"{figure:.4f}" for figure in figures), *(f"{angle:.6f}" for angle in middle)])
    return text.getvalue().encode()


def _geotiff(frame: MapFrame, lattice: Lattice, values: Floats) -> bytes:
    """In plain degrees, which every mapping tool opens."""
    import tifffile

    west_m, south_m, east_m, north_m = lattice.bounds_m
    corners = [frame.to_wgs84(east, north) for east in (west_m, east_m) for north in (south_m, north_m)]
    latitudes_deg, longitudes_deg = np.transpose(corners)
    longitudes_deg = np.unwrap(longitudes_deg, period=360)
    steps_deg = np.ptp(longitudes_deg) / lattice.cols, np.ptp(latitudes_deg) / lattice.rows
    rows_deg = latitudes_deg.max() - (np.arange(lattice.rows) + 0.5) * steps_deg[1]
    knots = np.linspace(0, lattice.cols, math.ceil(lattice.cols / _LATTICE_STEP) + 1)
    knots_m = frame.projection(*np.meshgrid(longitudes_deg.min() + knots * steps_deg[0], rows_deg))
    cols = np.arange(lattice.cols) + 0.5
    points_m = np.stack([[np.interp(cols, knots, row) for row in axis] for axis in knots_m], axis=-1)
    tags: list[Any] = [
        (33550, "d", 3, (*steps_deg, 0.0)),  # the size of a pixel
        (33922, "d", 6, (0.0, 0.0, 0.0, longitudes_deg.min(), latitudes_deg.max(), 0.0)),  # the north-west corner
        (34735, "H", len(_GEO_KEYS), _GEO_KEYS),
        (42113, "s", 0, f"{NO_DATA:g}"),
    ]
    file = io.BytesIO()
    pixels = lattice.sample(values, points_m, outside=NO_DATA).round(3).astype(np.float32)
    tifffile.imwrite(file, pixels, photometric="minisblack", compression="zlib", metadata=None, extratags=tags)
    return file.getvalue()


def _swept(frame: MapFrame, belief: Belief, pod: Floats) -> Iterator[dict[str, Any]]:
    from uav_search.geo.shapes import cells_shape, polygons_of, rings_of

    pixel_m = belief.lattice.pixel_m
    for polygon in polygons_of(cells_shape(belief.area & (pod >= LOOKED_AT_CHANCE), pixel_m)):
        rings = [_degrees(frame, [*ring, ring[0]]) for ring in rings_of(polygon.simplify(0.75 * pixel_m))]
        yield _feature("Polygon", rings, kind="swept", title="Swept", fill="#2e7d32", stroke="#2e7d32")


def _tracks(log: IncidentLog) -> Iterator[dict[str, Any]]:
    from shapely.geometry import LineString

    lines: dict[str, list[list[tuple[float, ...]]]] = defaultdict(list)
    ended_s: dict[str, float] = {}
    for sweep in log.sweeps():
        if sweep.time_s - ended_s.get(sweep.vehicle, -math.inf) > TRACK_GAP_S:
            lines[sweep.vehicle].append([])
        lines[sweep.vehicle][-1] += [view[1:3] for view in sweep.views]
        ended_s[sweep.vehicle] = sweep.time_s
    for effort in log.standing_orders():
        if isinstance(effort, Effort):
            lines[effort.name] += map(list, effort.tracks_m)
    for name, own in lines.items():
        for line in own:
            if len(set(line)) > 1:
                corners = _degrees(
                    log.mission.site.frame, LineString(line).simplify(1.0, preserve_topology=False).coords
                )
                yield _feature("LineString", corners, kind="track", title=name, stroke="#1565c0")


def _markers(places: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for rank, place in enumerate(places, start=1):
        words = f"{place['chance']:.1%} in the {place['side_m']} m square round {place['grid_reference']}"
        point = [place["longitude_deg"], place["latitude_deg"]]
        yield _feature("Point", point, kind="next", title=f"Search next {rank}", description=words)


def _degrees(frame: MapFrame, points_m: Any) -> list[list[float]]:
    east_m, north_m = np.transpose(points_m)
    return np.column_stack(frame.projection(east_m, north_m, inverse=True)).round(7).tolist()


def _feature(shape: str, coordinates: Any, **properties: str) -> dict[str, Any]:
    return {"type": "Feature", "geometry": {"type": shape, "coordinates": coordinates}, "properties": properties}
