"""Reads the part of a raster file that lies under a box of the map frame: GeoTIFF, .hgt, DTED or ASCII grid."""

import gzip
import math
import re
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import rasterio
from pyproj import CRS
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from uav_search.errors import InputError
from uav_search.formats import archives
from uav_search.formats.files import read_limited
from uav_search.formats.mission_file import blaming
from uav_search.formats.rasters import MAX_PIXELS, TOO_FINE, Bounds, Raster, pixel_ranges
from uav_search.geo.frames import MapFrame

DRIVERS = ["GTiff", "SRTMHGT", "DTED", "AAIGrid"]  # none of them can refer to another file or an address
SUFFIXES = (".tif", ".tiff", ".hgt", ".dt0", ".dt1", ".dt2", ".asc")  # of what is taken from a folder or an archive
MAX_UNPACKED_BYTES = 200_000_000
NO_DATA_BEYOND = 1e30  # some tools write the largest float without declaring it
METRES_PER_UNIT = {"m": 1.0, "metre": 1.0, "meter": 1.0, "ft": 0.3048, "foot": 0.3048, "feet": 0.3048}
METRES_PER_UNIT |= {"metres": 1.0, "meters": 1.0, "us survey foot": 1200 / 3937, "us-ft": 1200 / 3937}
COARSEST_PIXEL_DEG = 0.01  # no grid in metres is as fine as this
_GZIP_MAGIC = b"\x1f\x8b"
_HGT_NAME = re.compile(r"^.*?([NS]\d\d[EW]\d{3}).*\.hgt$", re.IGNORECASE)
_UNPACK_IT = "unpack it, and give the files in it"


@dataclass(frozen=True)
class Tile:
    """One file's pixels, and what it says about them."""

    name: str
    raster: Raster
    no_data: float | None
    has_palette: bool


def read_tiles(
    paths: list[Path], frame: MapFrame, bounds_m: Bounds, notes: list[str], *, heights: bool = False
) -> list[Tile]:
    """From files, archives and folders. `heights` are converted to metres."""
    tiles, elsewhere = [], []
    for path in paths:
        with blaming(path), _unpacked(path) as files:
            for file in files:
                tile = _read_tile(file, frame, bounds_m, notes, heights)
                tiles += [tile] if tile else []
                elsewhere += [] if tile else [file.name]
    if not tiles:
        raise InputError(f"{', '.join(map(str, paths))} does not cover the area; use data that does")
    if elsewhere:
        more = f" and {len(elsewhere) - 5} more" * (len(elsewhere) > 5)
        notes.append(f"Not under the area, and not used: {', '.join(elsewhere[:5])}{more}.")
    return tiles


def is_raster(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (*SUFFIXES, ".gz")


@contextmanager
def _unpacked(path: Path) -> Iterator[list[Path]]:
    if path.is_dir():
        yield sorted(file for file in path.rglob("[!.]*") if file.suffix.lower() in SUFFIXES and file.is_file())
        return
    if not path.is_file():
        raise InputError("cannot be read: there is no such file")
    with path.open("rb") as file:
        start = file.read(4)
    if start.startswith(archives.MAGIC):
        content = read_limited(path, MAX_UNPACKED_BYTES, _UNPACK_IT)
        unpacked = archives.unpack(content, (*SUFFIXES, ".prj"), MAX_UNPACKED_BYTES, _UNPACK_IT)
        members = {name.name: member for name, member in unpacked.items()}
        if len(members) < len(unpacked):
            raise InputError(f"holds two files of one name; {_UNPACK_IT}")
    elif start.startswith(_GZIP_MAGIC):
        members = {path.stem: _gunzip(path)}
    elif path.suffix.lower() == ".hgt":
        members = {path.name: read_limited(path, MAX_UNPACKED_BYTES, "give an SRTM tile")}
    else:
        yield [path]
        return
    with TemporaryDirectory() as folder:
        # All that says where an .hgt tile lies is its name, to which browsers and people add.
        members = {_HGT_NAME.sub(r"\1.hgt", name): member for name, member in members.items()}
        for name, member in members.items():
            Path(folder, name).write_bytes(member)
        if not (files := [Path(folder, name) for name in members if not name.lower().endswith(".prj")]):
            raise InputError("is an archive with no GeoTIFF, .hgt, DTED or .asc file in it; give the raster itself")
        yield files


def _gunzip(path: Path) -> bytes:
    try:
        with gzip.open(path) as file:
            content = file.read(MAX_UNPACKED_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"is damaged ({error}); download it again") from None
    if len(content) > MAX_UNPACKED_BYTES:
        raise InputError(f"unpacks to more than the limit of {MAX_UNPACKED_BYTES // 1_000_000} MB; {_UNPACK_IT}")
    return content


def _read_tile(path: Path, frame: MapFrame, bounds_m: Bounds, notes: list[str], heights: bool) -> Tile | None:
    # With no listing of the folder, GDAL opens no side file but an ASCII grid's .prj.
    options = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR", "GTIFF_REPORT_COMPD_CS": "YES"}
    with rasterio.Env(**options), warnings.catch_warnings():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        try:
            with DatasetReader(path.resolve(), driver=DRIVERS) as file:
                crs = _crs(file, path, notes)
                _require_usable(file)
                unit_m = _height_unit_m(file, crs) if heights else 1.0
                if not (window := _window(file, crs, frame, bounds_m)):
                    return None
                values = file.read(1, window=window, masked=True, out_dtype="float32").filled(np.nan)
                values[~(np.abs(values) < NO_DATA_BEYOND)] = np.nan
                values *= file.scales[0] * unit_m
                values += file.offsets[0] * unit_m
                raster = Raster(values, file.window_transform(window), crs)
                return Tile(path.name, raster, file.nodata, file.colorinterp[0].name == "palette")
        except RasterioError:
            if path.suffix.lower() == ".hgt":
                raise InputError("is cut short, or lacks the name that says where it is, such as N46E009.hgt") from None
            raise InputError(
                "is not a GeoTIFF, .hgt, DTED or ASCII grid, or is damaged; export it again as GeoTIFF"
            ) from None


def _crs(file: Any, path: Path, notes: list[str]) -> Any:
    if file.crs and (file.crs.is_geographic or file.crs.is_projected) and not file.transform.is_identity:
        return file.crs
    if file.driver != "AAIGrid":
        raise InputError("does not say where it is; export it as a GeoTIFF with its coordinate system inside")
    if file.res[0] > COARSEST_PIXEL_DEG or abs(file.bounds.left) > 360 or abs(file.bounds.top) > 91:
        raise InputError(f"does not say its coordinate system; put the {path.stem}.prj that came with it beside it")
    notes.append(f"{path.name} has no .prj file. Its numbers can only be degrees, and are taken as WGS84.")
    return rasterio.CRS.from_epsg(4326)


def _require_usable(file: Any) -> None:
    if file.count > 1 and [band.name for band in file.colorinterp[1:]] != ["alpha"]:
        raise InputError(f"has {file.count} bands, like a picture; export the values themselves, as one band")
    if math.prod(file.block_shapes[0]) > 10 * MAX_PIXELS:
        raise InputError("is stored in pieces too large to unpack; export it as a tiled GeoTIFF")


def _height_unit_m(file: Any, crs: Any) -> float:
    if file.dtypes[0] == "uint8" and file.scales[0] == 1:
        raise InputError("holds 8-bit values, like a hillshade; give the elevation model itself")
    axes = CRS.from_user_input(crs).axis_info
    unit = (file.units[0] or "").lower()
    if unit in METRES_PER_UNIT:
        return METRES_PER_UNIT[unit]
    if len(axes) == 3:
        return axes[2].unit_conversion_factor
    if unit or "foot" in axes[0].unit_name:
        raise InputError(
            "does not say whether its heights are metres or feet; set that with gdal_edit -units m (or ft)"
        )
    return 1.0


def _window(file: Any, crs: Any, frame: MapFrame, bounds_m: Bounds) -> Window | None:
    windows = [
        Window.from_slices((max(top, 0), min(bottom, file.height)), (max(left, 0), min(right, file.width)))
        for top, bottom, left, right in pixel_ranges(file.transform, crs, file.shape, frame, bounds_m)
    ]
    window = rasterio.windows.union(*windows) if windows else None
    if window and window.width * window.height > MAX_PIXELS:
        raise InputError(TOO_FINE)
    return window
