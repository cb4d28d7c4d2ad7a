"""Makes one elevation model of the user's tiles: metres above mean sea level, NaN where the ground is not known."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from uav_search.errors import InputError
from uav_search.formats.raster_files import Tile, read_tiles
from uav_search.formats.rasters import Bounds, Raster, mosaic
from uav_search.geo.frames import MapFrame
from uav_search.geo.grid import label_groups
from uav_search.geo.terrain import Relief
from uav_search.mission.area import HIGHEST_GROUND_M, LOWEST_GROUND_M

SHORE_M = 10.0
STEEP_SHORE_M = 50.0  # the first pixel of land, in a coarse model
HIGHEST_SEA_CLIFF_M = 300.0
SEA_LEVEL_M = 1.0  # water, to within a model's noise
WGS84_ELLIPSOID, WGS84_EGM96 = "EPSG:4979", "EPSG:4326+5773"


@dataclass(frozen=True)
class ElevationSource:
    files: list[Path] = field(default_factory=list)
    gaps_are_sea: bool = False
    geoid_height_m: float | None = None  # of mean sea level above the ellipsoid, when the heights are above the latter


def read_elevation(source: ElevationSource, frame: MapFrame, bounds_m: Bounds, notes: list[str]) -> Raster:
    tiles = read_tiles(source.files, frame, bounds_m, notes, heights=True)
    rasters = [_above_sea_level(tile, source, frame, notes) for tile in tiles]
    if not source.gaps_are_sea:
        model = rasters[0] if len(rasters) == 1 else mosaic(rasters, frame, bounds_m)
        if (model.values < -SHORE_M).any():
            notes.append("The elevation model goes below sea level. If that is the sea bed, give --sea.")
        return model
    model = mosaic(rasters, frame, bounds_m)
    covered = mosaic([each.holding(np.ones_like(each.values)) for each in rasters], frame, bounds_m)
    return model.holding(_with_sea(model.values, ~np.isnan(covered.values)))


def _above_sea_level(tile: Tile, source: ElevationSource, frame: MapFrame, notes: list[str]) -> Raster:
    values = tile.raster.values
    # Undeclared markers such as -9999 and -32768 are gaps too, and so are the ocean's depths until they are the sea.
    values[(values < LOWEST_GROUND_M) | (values > HIGHEST_GROUND_M)] = np.nan
    # So is a 0 that no ground comes down to: clipping tools fill with it, above all where no marker is declared.
    shore_m = SHORE_M if tile.no_data is None else STEEP_SHORE_M
    if not ((values != 0) & (values < shore_m)).any() and (values > 0).any():
        values[values == 0] = np.nan

    crs, geoid_m = CRS.from_user_input(tile.raster.crs), source.geoid_height_m
    vertical = [axis.name for axis in crs.axis_info[2:]] + [part.name for part in crs.sub_crs_list[1:]]
    is_ellipsoidal = "ellipsoid" in " ".join(vertical).lower()
    if geoid_m is not None and vertical and not is_ellipsoidal:
        raise InputError(f"{tile.name} says that its heights are above sea level already; leave out --geoid-height")
    if geoid_m is None and is_ellipsoidal:
        geoid_m = _egm96_height_m(tile.name, frame)
    if geoid_m is None:
        return tile.raster
    notes.append(f"The heights in {tile.name} are above the ellipsoid; sea level is taken as {geoid_m:+.1f} m there.")
    return tile.raster.holding(values - geoid_m)


def _egm96_height_m(name: str, frame: MapFrame) -> float:
    """From PROJ's grid, if it is installed. Over a search area the geoid is all but level."""
    try:
        to_geoid = Transformer.from_crs(WGS84_ELLIPSOID, WGS84_EGM96, allow_ballpark=False)
        return -to_geoid.transform(frame.latitude_deg, frame.longitude_deg, 0.0, errcheck=True)[2]
    except ProjError:
        raise InputError(
            f"{name} has heights above the WGS84 ellipsoid, not above sea level, and no geoid is installed to convert "
            f"them; give the geoid's height at {frame.describe(0, 0)} with --geoid-height, or install EGM96 with "
            "`pyproj sync --file us_nga_egm96_15`"
        ) from None


def _with_sea(values: NDArray[np.float32], covered: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Gaps and the sea bed become 0. A void among hills stays a gap, and so does what lies beyond an edge on land."""
    gaps = label_groups(np.isnan(values) & covered)
    padded = np.pad(values, 1, constant_values=np.nan)
    beside_m = np.fmin(np.fmin(padded[:-2, 1:-1], padded[2:, 1:-1]), np.fmin(padded[1:-1, :-2], padded[1:-1, 2:]))
    rim_m = np.full(gaps.max() + 1, np.nan, dtype=np.float32)
    on_rim = (gaps > 0) & ~np.isnan(beside_m)
    np.fmin.at(rim_m, gaps[on_rim], beside_m[on_rim])
    outside = np.pad(~covered, 1, constant_values=True)
    at_edge = outside[:-2, 1:-1] | outside[2:, 1:-1] | outside[1:-1, :-2] | outside[1:-1, 2:]
    is_open = np.isin(np.arange(len(rim_m)), gaps[at_edge])
    is_sea = ~(rim_m > np.where(is_open, HIGHEST_SEA_CLIFF_M, STEEP_SHORE_M))
    values = np.where((gaps > 0) & is_sea[gaps], 0, np.maximum(values, 0))
    if not covered.all():
        inside = np.where(covered, np.nan_to_num(values, nan=HIGHEST_GROUND_M), np.nan)
        nearest_m = Relief(inside, 0, 0, 1).without_gaps().posts_up_m
        values[~covered & (nearest_m <= SEA_LEVEL_M)] = 0
    return values
