"""Finds as files for mapping tools and handheld receivers: GeoJSON, GPX and KML."""

import json
import re
from collections.abc import Iterable
from datetime import datetime, timezone
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from uav_search.events.search import FindStatus
from uav_search.events.sensing import Find
from uav_search.formats.files import write_atomically
from uav_search.geo.coordinates import GridSystem, grid_reference

THUMBNAIL_FOLDER = "thumbnails"
_NOT_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def write_finds(
    folder: Path,
    finds: Iterable[Find],
    utc_offset_s: float,
    title: str = "finds",
    *,
    simulated: bool = False,
    system: GridSystem = "mgrs",
) -> None:
    """Write finds.geojson, finds.gpx, finds.kml and the thumbnails. Unix time is mission time plus `utc_offset_s`.

    The best finds come first. Rejected ones stay in the GeoJSON, but nobody should be sent to them, so the GPX leaves
    them out and the KML hides them. For the same reason a simulation's finds say so in their names.
    """
    ranked = sorted(
        finds, key=lambda find: (not find.confident, find.status is not FindStatus.CONFIRMED, -find.confidence)
    )
    folder.mkdir(parents=True, exist_ok=True)
    rows = [(find, _properties(find, utc_offset_s, simulated, system)) for find in ranked]
    # Coordinates first: on a disk that is nearly full they matter more than pictures.
    write_atomically(folder / "finds.geojson", _geojson(rows))
    write_atomically(folder / "finds.gpx", _gpx(rows, title))
    write_atomically(folder / "finds.kml", _kml(rows, title))
    for find, properties in rows:
        if find.thumbnail_jpeg:
            path = folder / properties["thumbnail"]
            if not (path.exists() and path.read_bytes() == find.thumbnail_jpeg):
                path.parent.mkdir(exist_ok=True)
                write_atomically(path, find.thumbnail_jpeg)


_Rows = list[tuple[Find, dict[str, Any]]]


def _properties(find: Find, utc_offset_s: float, simulated: bool, system: GridSystem) -> dict[str, Any]:
    file_name = re.sub(r"[^A-Za-z0-9_-]", "_", find.id)[:100]
    last_seen = _utc(find.last_seen_s + utc_offset_s)
    references = {"mgrs": find.mgrs, "utm": grid_reference(find.latitude_deg, find.longitude_deg, "utm")}
    return {
        # CalTopo and SARTopo show `title` and `description`.
        "title": f"{'SIM ' * simulated}{find.id}",
        "description": (
            f"{find.status.value}, confidence {find.confidence:.0%}, within {find.error_radius_m:.1f} m of "
            f"{references[system]}, last seen {last_seen}{', moving' * find.moving}"
            + "".join(f", earlier at {place}" for place in find.earlier_mgrs)
            + (f"; may be the same person as {' or '.join(find.may_be)}" if find.may_be else "")
        ),
        "status": find.status.value,
        **references,
        "error_radius_m": round(find.error_radius_m, 1),
        "confidence": round(find.confidence, 3),
        "first_seen": _utc(find.first_seen_s + utc_offset_s),
        "last_seen": last_seen,
        "moving": find.moving,
        "may_be": ", ".join(find.may_be),
        "sightings": find.sightings,
        "vehicles": ", ".join(find.vehicles),
        "thumbnail": f"{THUMBNAIL_FOLDER}/{file_name}.jpg" if find.thumbnail_jpeg else None,
    }


def _utc(unix_s: float) -> str:
    # A wild clock must not cost the coordinates.
    return datetime.fromtimestamp(min(max(0.0, unix_s), 2.0**37), timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def _geojson(rows: _Rows) -> bytes:
    features = [
        {
            "type": "Feature",
            "id": find.id,
            "geometry": {"type": "Point", "coordinates": [round(find.longitude_deg, 7), round(find.latitude_deg, 7)]},
            "properties": properties,
        }
        for find, properties in rows
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}, indent=1).encode()


def _gpx(rows: _Rows, title: str) -> bytes:
    root = ElementTree.Element("gpx", xmlns="http://www.topografix.com/GPX/1/1", version="1.1", creator="uav_search")
    _add(_add(root, "metadata"), "name", title)
    for find, properties in rows:
        if find.status is not FindStatus.REJECTED:
            point = _add(root, "wpt", lat=f"{find.latitude_deg:.7f}", lon=f"{find.longitude_deg:.7f}")
            _add(point, "time", properties["last_seen"])
            _add(point, "name", properties["title"])
            _add(point, "desc", properties["description"])
            if properties["thumbnail"]:
                _add(point, "link", href=properties["thumbnail"])
            _add(point, "type", properties["status"])
    return _serialise(root)


def _kml(rows: _Rows, title: str) -> bytes:
    root = ElementTree.Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = _add(root, "Document")
    _add(document, "name", title)
    for find, properties in rows:
        mark = _add(document, "Placemark")
        _add(mark, "name", properties["title"])
        _add(mark, "visibility", "0" if find.status is FindStatus.REJECTED else "1")
        # Viewers read a description as HTML, so it is built, and escaped, as markup of its own.
        balloon = ElementTree.Element("p")
        balloon.text = f"{properties['description']} by {properties['vehicles']}"
        if properties["thumbnail"]:
            _add(balloon, "br")
            _add(balloon, "img", src=properties["thumbnail"])
        _add(mark, "description", ElementTree.tostring(balloon, encoding="unicode", method="html"))
        _add(_add(mark, "Point"), "coordinates", f"{find.longitude_deg:.7f},{find.latitude_deg:.7f}")
    return _serialise(root)


def _add(parent: ElementTree.Element, tag: str, text: str = "", **attributes: str) -> ElementTree.Element:
    child = ElementTree.SubElement(parent, tag, attributes)
    child.text = _NOT_XML.sub("", text)
    return child


def _serialise(root: ElementTree.Element) -> bytes:
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
