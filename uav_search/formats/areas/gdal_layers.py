"""The formats that GDAL reads for us: shapefiles, GeoPackages and OpenStreetMap extracts.

GDAL picks a driver by content, and some of its drivers open other files and addresses. So it is only shown copies, in a
folder of their own, of files whose first bytes are those of one of these formats.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import shapely
from pyogrio import list_layers, raw
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import CRS, Transformer

from uav_search.errors import InputError
from uav_search.formats.areas.features import NAME_FIELDS, MapFile, clean_name
from uav_search.formats.areas.geojson import add_geometry

SHAPEFILE_SUFFIXES = (".shp", ".shx", ".dbf", ".prj", ".cpg")
SHAPEFILE_MAGIC = b"\x00\x00\x27\x0a"
GEOPACKAGE_MAGIC = b"SQLite format 3\0"
_OSM_LAYERS = ("points", "lines", "multipolygons")  # the others repeat these lines as routes
_OTHER_TAG = re.compile(r'"([^"]*)"=>"([^"]*)"')


def read_shapefile(name: str, parts: Mapping[str, bytes], found: MapFile) -> None:
    """`parts` holds the files' contents by lower-case suffix."""
    for suffix, purpose in ((".shx", "its index"), (".prj", "its coordinate system")):
        if suffix not in parts:
            raise InputError(
                f"has no {name}{suffix}, which holds {purpose}; keep all of the shapefile's files together"
            )
    if not parts[".shp"].startswith(SHAPEFILE_MAGIC):
        raise InputError(f"holds a {name}.shp that is not a shapefile; export it again")
    _read_copy(parts, ".shp", name, found)


def read_geopackage(content: bytes, journal: bytes, found: MapFile) -> None:
    """While QGIS has the file open, its latest edits are in the write-ahead `journal`."""
    if content[68:70] != b"GP":
        raise InputError("is a database but not a GeoPackage; export the layer as GeoPackage or GeoJSON")
    _read_copy({".gpkg": content, ".gpkg-wal": journal}, ".gpkg", "", found)


def is_osm_pbf(content: bytes) -> bool:
    return content[:2] == b"\0\0" and content[6:15] == b"OSMHeader"


def read_osm(content: bytes, found: MapFile) -> None:
    suffix = ".pbf" if is_osm_pbf(content) else ".osm"
    _read_copy({suffix: content}, suffix, "", found)


def _read_copy(parts: Mapping[str, bytes], main_suffix: str, name: str, found: MapFile) -> None:
    with TemporaryDirectory() as folder:
        for suffix, content in parts.items():
            Path(folder, "map" + suffix).write_bytes(content)
        path = Path(folder, "map" + main_suffix)
        try:
            if main_suffix in (".osm", ".pbf"):
                for layer in _OSM_LAYERS:
                    # The quicker index needs the nodes in order, which editors and Overpass do not keep.
                    _read_layer(path, layer, "", found, bbox=found.within, USE_CUSTOM_INDEXING="NO")
                return
            for layer, geometry in list_layers(path):
                if geometry:
                    _read_layer(path, layer, name or layer, found)
        except (DataSourceError, DataLayerError) as error:
            raise InputError(f"is damaged ({str(error).replace(folder + '/', '')}); export it again") from None


def _read_layer(path: Path, layer: str, name: str, found: MapFile, **options: object) -> None:
    """A feature with no name of its own takes `name`."""
    about, _, shapes, columns = raw.read(path, layer=layer, force_2d=True, max_features=found.max_shapes + 1, **options)
    if not about["crs"] or CRS(about["crs"]).is_engineering:
        raise InputError(f"names no coordinate system for {name!r}; export it again, in WGS84")
    # In a shapefile, that is also how a file that was cut short looks.
    if path.suffix == ".shp" and any(shape is None for shape in shapes):
        raise InputError("holds a record whose shape is missing or damaged; delete it, or export the file again")
    found.to_wgs84 = None if about["crs"] == "EPSG:4326" else Transformer.from_crs(about["crs"], 4326, always_xy=True)
    fields = [field.lower() for field in about["fields"]]
    naming = [key for key in NAME_FIELDS if key in fields] + [key for key in fields if "name" in key]
    for shape, *values in zip(shapely.from_wkb(shapes, on_invalid="raise"), *columns, strict=True):
        tags = dict(zip(fields, values, strict=True))
        tags |= _OTHER_TAG.findall(str(tags.get("other_tags")))
        label = next(filter(None, (clean_name(tags[key]) for key in naming)), name)
        add_geometry(found, label, shape.__geo_interface__ if shape else None, tags)
