"""Draws the features of the team's maps and the terrain on a lattice."""

import math
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from uav_search.belief.lattice import Floats, Lattice
from uav_search.formats.areas.features import Line, Region
from uav_search.formats.areas.kinds import LINEAR_KINDS
from uav_search.formats.rasters import Bounds, Raster
from uav_search.geo.frames import MapFrame
from uav_search.geo.shapes import polygons_of
from uav_search.preparation.chart import shapes_near
from uav_search.preparation.elevation import read_elevation
from uav_search.preparation.request import Request

FINEST_M = 10
SQUARES = 250_000

Mask = NDArray[np.bool_]


def lattice_over(bounds_m: Bounds, squares: int = SQUARES) -> Lattice:
    west_m, south_m, east_m, north_m = bounds_m
    pixel_m = float(max(FINEST_M, math.ceil(math.sqrt((east_m - west_m) * (north_m - south_m) / squares))))
    west_m, south_m = (math.floor(edge_m / pixel_m) * pixel_m for edge_m in (west_m, south_m))
    rows, cols = (math.ceil(span_m / pixel_m) or 1 for span_m in (north_m - south_m, east_m - west_m))
    return Lattice(west_m, south_m, pixel_m, rows, cols)


def raster_of(frame: MapFrame, lattice: Lattice) -> Raster:
    return Raster.lattice(frame, lattice.west_m, lattice.south_m, lattice.pixel_m, lattice.shape)


def shapes_by_kind(request: Request, frame: MapFrame, bounds_m: Bounds) -> defaultdict[str, list[BaseGeometry]]:
    shapes: defaultdict[str, list[BaseGeometry]] = defaultdict(list)
    for feature, shape in shapes_near(frame, request.ground, bounds_m):
        if isinstance(feature, Region):
            shapes[str(feature.kind)] += [
                each.boundary if feature.kind in LINEAR_KINDS else each for each in polygons_of(shape)
            ]
        elif isinstance(feature, Line) or feature.kind == "building":
            shapes[feature.kind].append(shape)
    return shapes


def heights_on(request: Request, frame: MapFrame, lattice: Lattice, bounds_m: Bounds) -> Floats:
    """Above sea level, and NaN where unknown. The model is read only within the bounds."""
    if not request.terrain:
        return np.full(lattice.shape, np.nan)
    model = read_elevation(request.terrain, frame, bounds_m, [])
    return model.onto(raster_of(frame, lattice), "average" if model.pixel_m < lattice.pixel_m else "bilinear")


def widened(mask: Mask, squares: int) -> Mask:
    """By steps to the four and the eight neighbours in turn, which makes a point an octagon."""
    for step in range(squares):
        rows = np.pad(mask, ((1, 1), (0, 0)))
        tall = rows[:-2] | mask | rows[2:]
        cols = np.pad(tall if step % 2 else mask, ((0, 0), (1, 1)))
        mask = cols[:, :-2] | tall | cols[:, 2:]
    return mask
