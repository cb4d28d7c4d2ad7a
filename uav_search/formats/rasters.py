"""Values on a grid of pixels in any coordinate system, and their resampling onto the map frame."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio import windows
from rasterio.enums import Resampling
from rasterio.errors import NotGeoreferencedWarning
from rasterio.features import rasterize
from rasterio.transform import Affine
from rasterio.warp import reproject, transform_bounds
from shapely.geometry.base import BaseGeometry

from uav_search.errors import InputError
from uav_search.geo.frames import MapFrame

MAX_PIXELS = 40_000_000  # under the area; the file may be far larger
TOO_FINE = f"has more than the limit of {MAX_PIXELS:,} pixels under the area; resample it more coarsely"
METRES_PER_DEGREE = 111_000
NEIGHBOURS = 2  # the pixels beyond a box that interpolation needs

Bounds = tuple[float, float, float, float]  # west, south, east and north


@dataclass(frozen=True)
class Raster:
    """Values on a grid of pixels, NaN where unknown."""

    values: NDArray[np.float32]
    transform: Affine
    crs: Any

    @classmethod
    def lattice(cls, frame: MapFrame, west_m: float, south_m: float, step_m: float, shape: tuple[int, int]) -> "Raster":
        """Empty square pixels in the map frame, from a corner. Row 0 is south."""
        values = np.full(shape, np.nan, dtype=np.float32)
        return cls(values, Affine(step_m, 0, west_m, 0, step_m, south_m), frame.projection.crs.to_wkt())

    @property
    def pixel_m(self) -> float:
        """Roughly, the distance between rows."""
        metres_per_unit = METRES_PER_DEGREE if self.crs.is_geographic else self.crs.linear_units_factor[1]
        return math.hypot(self.transform.b, self.transform.e) * metres_per_unit

    def holding(self, values: NDArray[Any]) -> "Raster":
        return Raster(values.astype(np.float32, copy=False), self.transform, self.crs)

    def onto(self, target: "Raster", method: str) -> NDArray[np.float32]:
        """Resample by `nearest`, `bilinear`, `average` or `max`."""
        values = np.full(target.values.shape, np.nan, dtype=np.float32)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            reproject(
                self.values,
                values,
                src_transform=self.transform,
                src_crs=self.crs,
                src_nodata=np.nan,
                dst_transform=target.transform,
                dst_crs=target.crs,
                dst_nodata=np.nan,
                resampling=Resampling[method],
                # Without these, bilinear smooths when the target is coarser.
                XSCALE=1,
                YSCALE=1,
            )
        return values

    def touched(self, shapes: Sequence[BaseGeometry], *, centres: bool = False) -> NDArray[np.bool_]:
        """The pixels that the shapes touch, or those whose centres they hold."""
        if not shapes:
            return np.zeros(self.values.shape, dtype=bool)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            return rasterize(shapes, self.values.shape, transform=self.transform, all_touched=not centres) > 0


def mosaic(rasters: Sequence[Raster], frame: MapFrame, bounds_m: Bounds) -> Raster:
    """All of a box, on the finest raster's pixels. Where rasters overlap, the finer counts, and then the earlier."""
    finest, *others = sorted(rasters, key=lambda raster: round(raster.pixel_m, 2))
    top, bottom, left, right = pixel_ranges(finest.transform, finest.crs, finest.values.shape, frame, bounds_m)[0]
    if (bottom - top) * (right - left) > MAX_PIXELS:
        raise InputError(f"the finest raster {TOO_FINE}")
    values = np.full((bottom - top, right - left), np.nan, dtype=np.float32)
    whole = Raster(
        values, windows.transform(windows.Window(left, top, *values.shape[::-1]), finest.transform), finest.crs
    )
    for raster in (finest, *others):
        np.copyto(values, raster.onto(whole, "nearest" if raster is finest else "bilinear"), where=np.isnan(values))
    return whole


def pixel_ranges(
    transform: Affine, crs: Any, shape: tuple[int, ...], frame: MapFrame, bounds_m: Bounds
) -> list[tuple[int, int, int, int]]:
    """The rows and columns that span a box, not cut to the raster. There are two spans if it wraps round the Earth."""
    left, bottom, right, top = transform_bounds(frame.projection.crs.to_wkt(), crs, *bounds_m)
    spans = [(left, right)]
    if crs.is_geographic:
        # Across the antimeridian the box wraps, and the file may count longitudes past 180.
        right += 360 * (right < left)
        spans = [(left + turn, right + turn) for turn in (-360, 0, 360)]
    ranges = []
    for west, east in spans if np.isfinite([left, bottom, right, top]).all() else []:
        cols, rows = np.reshape(~transform, (3, 3))[:2] @ [[west, west, east, east], [bottom, top] * 2, [1] * 4]
        if cols.max() > 0 and cols.min() < shape[1] and rows.max() > 0 and rows.min() < shape[0]:
            ranges.append((*_padded(rows), *_padded(cols)))
    return ranges


def _padded(indices: NDArray[np.float64]) -> tuple[int, int]:
    return math.floor(indices.min()) - NEIGHBOURS, math.ceil(indices.max()) + NEIGHBOURS
