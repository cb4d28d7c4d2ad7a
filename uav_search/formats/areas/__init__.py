"""Reads a search team's map files. The format is told from the content, so a file's name does not matter."""

import json
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import TypeVar

from lxml import etree
from pyproj.exceptions import ProjError
from shapely.errors import GEOSException

from uav_search.errors import InputError
from uav_search.formats import archives
from uav_search.formats.areas import gdal_layers
from uav_search.formats.areas.features import Line, MapFile, Marker, Region, clean_name
from uav_search.formats.areas.geojson import read_geojson
from uav_search.formats.areas.gpx import read_gpx
from uav_search.formats.areas.kml import read_kml
from uav_search.formats.areas.poly import read_poly
from uav_search.formats.areas.qgc import read_plan
from uav_search.formats.files import read_limited
from uav_search.formats.mission_file import blaming
from uav_search.formats.xml import first_character, parse_xml

MAX_BYTES = 32_000_000  # of a file, and of what is unpacked from an archive
MAX_EXTRACT_SHAPES = 200_000
TOO_LARGE = "export only the search area"
SUFFIXES = (".shp", ".kml", ".geojson", ".gpx", ".gpkg", ".poly", ".plan", ".osm")  # of the maps in an archive
FORMATS = "give GeoJSON, KML, KMZ, GPX, a GeoPackage, a shapefile, a QGroundControl .plan or a Mission Planner .poly"

Named = TypeVar("Named", Region, Line, Marker)


def read_map(path: Path) -> MapFile:
    return read_maps([path])


def read_maps(paths: Sequence[Path]) -> MapFile:
    """As one map. Lines that share a name are one line; other features are numbered: `Ridge #1`, `Ridge #2`."""
    found = MapFile()
    for path in paths:
        found.merge(_read_file(path, MapFile()))
    found.regions, found.no_fly = _numbered(found.regions), _numbered(found.no_fly)
    found.lines, found.markers = _numbered(found.lines), _numbered(found.markers)
    return found


def read_extract(path: Path, within: tuple[float, float, float, float]) -> MapFile:
    """A map of the ground, such as OpenStreetMap's, of which only a box is needed: west, south, east and north."""
    return _read_file(path, MapFile(max_shapes=MAX_EXTRACT_SHAPES, within=within))


def _read_file(path: Path, found: MapFile) -> MapFile:
    with blaming(path), warnings.catch_warnings():
        # GDAL remarks on what it repairs, such as the direction of a ring.
        warnings.simplefilter("ignore", RuntimeWarning)
        files: dict[PurePath, bytes] = {path: _read(path)}
        maps = list(files)
        if files[path].startswith(archives.MAGIC):
            members = archives.unpack(files.pop(path), SUFFIXES + gdal_layers.SHAPEFILE_SUFFIXES, MAX_BYTES, TOO_LARGE)
            files.update(members.items())
            if not (maps := [name for name in files if name.suffix.lower() in SUFFIXES]):
                raise InputError(f"is an archive with no map in it; {FORMATS}")
        elif files[path].startswith((gdal_layers.SHAPEFILE_MAGIC, gdal_layers.GEOPACKAGE_MAGIC)):
            sides = (*gdal_layers.SHAPEFILE_SUFFIXES, ".gpkg-wal")
            beside = (file for file in path.parent.iterdir() if file.stem == path.stem and file.suffix.lower() in sides)
            files |= {file: _read(file) for file in beside}
        try:
            for name in maps:
                found.to_wgs84 = None
                _read_member(name, files, found)
        except ProjError:
            raise InputError("is in a coordinate system that cannot be converted; export it in WGS84") from None
        except GEOSException as error:
            raise InputError(f"is damaged ({error}); export it again") from None
    found.lines = _joined(found.lines)
    return found


def _read(path: Path) -> bytes:
    return read_limited(path, MAX_BYTES, TOO_LARGE)


def _read_member(name: PurePath, files: Mapping[PurePath, bytes], found: MapFile) -> None:
    content, stem = files[name], str(name.with_suffix("")).lower()
    parts = {part.suffix.lower(): files[part] for part in files if str(part.with_suffix("")).lower() == stem}
    first = first_character(content)
    if content.startswith(gdal_layers.SHAPEFILE_MAGIC) or name.suffix.lower() == ".shp":
        shapefile = {suffix: parts[suffix] for suffix in gdal_layers.SHAPEFILE_SUFFIXES if suffix in parts}
        gdal_layers.read_shapefile(clean_name(name.stem), {**shapefile, ".shp": content}, found)
    elif content.startswith(gdal_layers.GEOPACKAGE_MAGIC):
        gdal_layers.read_geopackage(content, parts.get(".gpkg-wal", b""), found)
    elif gdal_layers.is_osm_pbf(content):
        gdal_layers.read_osm(content, found)
    elif first == b"<":
        _read_xml(parse_xml(content), found)
    elif first == b"{":
        _read_json(content, found)
    elif not read_poly(name.stem, content.decode(json.detect_encoding(content), errors="replace"), found):
        raise InputError(f"is {'not a map file' if first else 'empty'}; {FORMATS}")


def _read_xml(root: etree._Element, found: MapFile) -> None:
    kind = root.tag.rpartition("}")[2]
    if kind in ("kml", "Document", "Folder", "Placemark"):
        read_kml(root, found)
    elif kind == "gpx":
        read_gpx(root, found)
    elif kind == "osm":
        root[:] = sorted(root, key=lambda element: (element.tag != "node", element.tag != "way"))  # as GDAL needs
        gdal_layers.read_osm(etree.tostring(root, encoding="utf-8"), found)
    else:
        raise InputError(f"is XML but not KML, GPX or OpenStreetMap's; {FORMATS}")


def _read_json(content: bytes, found: MapFile) -> None:
    try:
        document = json.loads(content)
    except UnicodeDecodeError:
        raise InputError("is not UTF-8 text; save it as UTF-8") from None
    except ValueError as error:
        raise InputError(f"is not valid JSON ({error}); export it again") from None
    except RecursionError:
        raise InputError("is nested too deeply to be a map; export it again") from None
    kind, read = ("QGroundControl plan", read_plan) if "fileType" in document else ("GeoJSON", read_geojson)
    try:
        read(document, found)
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"is not valid {kind}: {error} is missing; export it again") from None
    except (AttributeError, IndexError, OverflowError, TypeError, ValueError):
        raise InputError(f"is not valid {kind}: a value has the wrong type; export it again") from None


def _joined(lines: list[Line]) -> list[Line]:
    """Maps draw one trail in many pieces."""
    pieces: dict[tuple[str, str, float | None], list[Line]] = {}
    for line in lines:
        pieces.setdefault((line.name.casefold(), line.kind, line.width_m), []).append(line)
    return [replace(same[0], paths=[path for line in same for path in line.paths]) for same in pieces.values()]


def _numbered(features: list[Named]) -> list[Named]:
    totals = Counter(feature.name.casefold() for feature in features)
    seen: Counter[str] = Counter()
    numbered = []
    for feature in features:
        key = feature.name.casefold()
        seen[key] += 1
        numbered.append(replace(feature, name=f"{feature.name} #{seen[key]}") if totals[key] > 1 else feature)
    return numbered
