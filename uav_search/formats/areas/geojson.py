"""GeoJSON, as CalTopo, SARTopo, QGIS and web maps export it."""

import re
from typing import Any

from pyproj import Transformer

from uav_search.errors import InputError
from uav_search.formats.areas.features import NAME_FIELDS, MapFile, circle, clean_name


def read_geojson(document: Any, found: MapFile) -> None:
    if "type" not in document:
        if {"Shape", "Marker", "Folder"} & set(document):
            raise InputError("is CalTopo's old JSON format, not GeoJSON; export the map from CalTopo as GeoJSON")
        raise InputError("is JSON, but neither GeoJSON nor a QGroundControl plan; export the area as GeoJSON")
    found.to_wgs84 = _transformer(document.get("crs"))
    for feature in document["features"] if document["type"] == "FeatureCollection" else [document]:
        properties = {key.strip().lower(): value for key, value in (feature.get("properties") or {}).items()}
        name = next(filter(None, (clean_name(properties.get(key)) for key in NAME_FIELDS)), "")
        geometry = feature.get("geometry") if feature["type"] == "Feature" else feature
        if geometry and geometry["type"] == "Point" and properties.get("radius"):
            # GeoJSON has no circles; web maps write one as a point with a radius in metres.
            centre = found.marker(name or "circle", geometry["coordinates"])
            found.regions.append(circle(centre, float(properties["radius"])))
        else:
            add_geometry(found, name, geometry, properties)


def add_geometry(found: MapFile, name: object, geometry: dict[str, Any] | None, tags: dict[str, Any]) -> None:
    parts: dict[str, list[Any]] = {"Polygon": [], "LineString": [], "Point": []}
    pending = [geometry] if geometry else []
    while pending:
        part = pending.pop()
        kind = part["type"].removeprefix("Multi")
        if kind == "GeometryCollection":
            pending += part["geometries"]
        elif kind not in parts:
            raise InputError(f"has the type {part['type']!r:.40}, which GeoJSON lacks; export the area as GeoJSON")
        elif part["coordinates"]:
            parts[kind] += [part["coordinates"]] if kind == part["type"] else part["coordinates"]
    if geometry or tags.get("class") not in ("Folder", "OperationalPeriod"):  # which CalTopo lists among its features
        found.add_feature(name, parts["Polygon"], parts["LineString"], parts["Point"], tags)


def _transformer(crs: Any) -> Transformer | None:
    """Files from before RFC 7946 may name another coordinate system, or link to one."""
    if not crs:
        return None
    name = crs["properties"].get("name", "")
    if name.endswith("CRS84"):
        return None
    code = re.search(r"EPSG\b.*?(\d+)$", name, re.IGNORECASE) if len(name) < 100 else None
    if not code:
        raise InputError("has a `crs` that is not an EPSG code; export it in WGS84")
    return Transformer.from_crs(int(code[1]), 4326, always_xy=True)
