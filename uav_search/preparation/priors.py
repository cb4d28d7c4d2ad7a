"""Puts together what is known of the target, with one weight a cell from the subject, a map and weighted regions."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from uav_search.belief.lattice import Lattice
from uav_search.errors import InputError
from uav_search.formats.raster_files import read_tiles
from uav_search.formats.rasters import Raster, mosaic
from uav_search.geo.frames import MapFrame
from uav_search.geo.shapes import lattice_inside
from uav_search.mission.prior import PriorSettings
from uav_search.mission.table import write_table
from uav_search.preparation.cells import Cells
from uav_search.preparation.chart import project
from uav_search.preparation.land import land_prior, walking_footing
from uav_search.preparation.request import Request, Weight
from uav_search.preparation.sea import shore_footing

LEAST_INSIDE = 1e-5

Weights = NDArray[np.float64]


def prior_settings(request: Request, frame: MapFrame, cells: Cells) -> PriorSettings:
    lattice, known = Lattice(0.0, 0.0, cells.size_m, *cells.open.shape), request.last_known
    weights, outside, footing = cells.searched.astype(float), 0.0, None
    if missing := request.missing:
        weights *= land_prior(request, missing, frame, lattice)
        if weights.sum() < LEAST_INSIDE:
            raise InputError("the subject cannot have reached the area; check --last-known and --age")
        outside, footing = round(max(1 - float(weights.sum()), 0.0), 6), walking_footing(request, frame, lattice)
    elif known and known.drifts and not known.forecast:
        footing = shore_footing(request, known, frame, lattice.bounds_m)
    return PriorSettings(
        weights=_table(weights, request, frame, cells),
        outside=outside,
        last_known=(known,) if known else (),
        subject=missing.subject if missing else None,
        footing=footing,
    )


def _table(weights: Weights, request: Request, frame: MapFrame, cells: Cells) -> tuple[str, ...]:
    """Empty when every open cell is as likely as any other."""
    if request.prior:
        weights *= _from_raster(request.prior, frame, cells, request.notes)
    weights = _weigh_regions(weights, request.weights, frame, cells)
    if not weights.any():
        raise InputError("the prior is 0 over all of the area; check --prior and --weight")
    if np.ptp(weights[cells.open]) == 0:
        return ()
    return write_table(1000 * weights / weights.max(), ".4g")


def _from_raster(paths: list[Path], frame: MapFrame, cells: Cells, notes: list[str]) -> Weights:
    rows, cols = cells.searched.shape
    bounds_m = 0, 0, cols * cells.size_m, rows * cells.size_m
    tiles = read_tiles(paths, frame, bounds_m, notes)
    name = ", ".join(tile.name for tile in tiles)
    raster = tiles[0].raster if len(tiles) == 1 else mosaic([tile.raster for tile in tiles], frame, bounds_m)
    if (raster.values < 0).any():
        raise InputError(
            f"{name} holds the negative value {np.nanmin(raster.values):g}, which is no probability; if it stands for "
            "no data, declare that in the file"
        )
    lattice = Raster.lattice(frame, 0, 0, cells.size_m, (rows, cols))
    unknown = np.isnan(raster.onto(lattice, "max"))[cells.searched].mean()
    if unknown == 1:
        raise InputError(f"{name} has no data over the area; use a map that covers it")
    if unknown:
        notes.append(f"{name} has no data for {unknown:.0%} of the cells, which get a prior of 0.")
    return np.nan_to_num(raster.holding(np.nan_to_num(raster.values)).onto(lattice, "average")).astype(float)


def _weigh_regions(weights: Weights, given: Sequence[Weight], frame: MapFrame, cells: Cells) -> Weights:
    """Factors first. Then each share is spread over its region, and what is left over the rest of the area."""
    shares = []
    for weight in given:
        inside = cells.searched & lattice_inside(project(frame, weight.region), *cells.centres_m)
        if not inside.any():
            raise InputError(
                f"--weight: no searched cell is in {weight.region.name!r}; add it with --region or, if it is smaller "
                "than a cell, give a smaller --cell-size"
            )
        if weight.is_share:
            shares.append((weight, inside))
        else:
            weights = np.where(inside, weights * weight.amount, weights)
    left = 1 - sum(weight.amount for weight, _ in shares)
    if left < -1e-9:
        raise InputError(f"--weight: the shares add up to {1 - left:.0%}; keep them to 100% at most")
    spread, rest = np.zeros_like(weights), weights.copy()
    for weight, inside in shares:
        within = weights * inside if weights[inside].any() else inside
        spread += weight.amount * within / within.sum()
        rest[inside] = 0
    return spread + max(left, 0) * rest / rest.sum() if rest.any() else spread
