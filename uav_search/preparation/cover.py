"""Lays the woods of the team's maps and canopy rasters on the mission's lattice of cover."""

from pathlib import Path

import numpy as np

from uav_search.belief.lattice import Floats
from uav_search.errors import InputError
from uav_search.formats.areas.features import Region
from uav_search.formats.raster_files import Tile, read_tiles
from uav_search.formats.rasters import Bounds
from uav_search.geo.frames import MapFrame
from uav_search.mission.cover import CoverSettings, write_canopy
from uav_search.preparation.chart import shapes_near
from uav_search.preparation.ground import lattice_over, raster_of
from uav_search.preparation.request import Cover, Request

WOODS_CANOPY = 0.7  # assumed where a map says only that there are trees
FEW_CLASSES = 20


def lay_cover(request: Request, frame: MapFrame, bounds_m: Bounds) -> CoverSettings | None:
    """A map's woods come first, and each `--cover` overrides what came before it wherever it has a value."""
    woods = [each for each in request.ground if isinstance(each, Region) and each.kind == "woods"]
    if not (request.cover or woods):
        return None
    squares = lattice_over(bounds_m)
    lattice, canopy = raster_of(frame, squares), np.zeros(squares.shape)
    for cover in [Cover("woods", woods), *request.cover]:
        if isinstance(cover.source, Path):
            for tile in read_tiles([cover.source], frame, bounds_m, request.notes):
                shares = tile.raster.holding(_shares(tile, cover, request.cover_classes)).onto(lattice, "average")
                canopy = np.where(np.isnan(shares), canopy, shares)
            continue
        under = lattice.touched([shape for _, shape in shapes_near(frame, cover.source, bounds_m)], centres=True)
        canopy[under] = WOODS_CANOPY if cover.share is None else cover.share
        if not under.any() and cover.source is not woods:
            request.notes.append(f"The cover {cover.name!r} is not over the area, and is not used.")
    if not (canopy >= 0.05).any():
        return None
    return CoverSettings(
        west_m=squares.west_m, south_m=squares.south_m, spacing_m=squares.pixel_m, canopy_tenths=write_canopy(canopy)
    )


def _shares(tile: Tile, cover: Cover, classes: list[float]) -> Floats:
    """From a map of classes, a mask, or the canopy in shares of 1 or in percent."""
    values = tile.raster.values
    distinct = np.unique(values[~np.isnan(values)])
    if classes or np.isin(distinct, (0, 1)).all():
        share = WOODS_CANOPY if cover.share is None else cover.share
        return np.where(np.isnan(values), np.nan, share * np.isin(values, classes or [1]))
    if cover.share is not None or (tile.has_palette and len(distinct) <= FEW_CLASSES):
        raise InputError(
            f"{tile.name} has the values {', '.join(f'{value:g}' for value in distinct[:FEW_CLASSES])}, which may be "
            "classes of land; say which are trees with --cover-class, once for each"
        )
    # Canopy maps mark water and clouds with codes above 100.
    values = np.where((values >= 0) & (values <= 100), values, np.nan)
    return values / 100 if (values > 1).any() else values
