"""Takes the terrain from an elevation model, and finds a speed at which the fleet can follow it."""

import math

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from uav_search.errors import InputError
from uav_search.formats.rasters import Bounds, Raster
from uav_search.geo.frames import MapFrame
from uav_search.geo.shapes import lattice_inside
from uav_search.mission.area import TerrainSettings
from uav_search.mission.mission import Mission
from uav_search.mission.site import RATE_SHARE, Site
from uav_search.mission.table import write_table
from uav_search.preparation.elevation import ElevationSource, read_elevation

POSTS = 200_000
POSTS_PER_CELL = 4  # along its side, at most
COARSE_PIXEL_M = 40.0  # global models have 30 m
SLOWEST_MPS = 2.0
SPEED_STEP_MPS = 0.5
# Nine cells in ten are to be seen from no more than half as high again as was asked.
CELLS_QUANTILE = 0.9
EXTRA_HEIGHT_SHARE = 0.5


def sample_terrain(
    source: ElevationSource, frame: MapFrame, bounds_m: Bounds, cell_size_m: float, notes: list[str]
) -> TerrainSettings:
    """Posts under the box. Between them the ground never passes below the centre of one of the model's pixels."""
    west_m, south_m, east_m, north_m = bounds_m
    finest_m = max(cell_size_m / POSTS_PER_CELL, math.sqrt((east_m - west_m) * (north_m - south_m) / POSTS))
    rim_m = 3 * max(finest_m, cell_size_m)
    model = read_elevation(source, frame, (west_m - rim_m, south_m - rim_m, east_m + rim_m, north_m + rim_m), notes)
    if model.pixel_m > COARSE_PIXEL_M:
        notes.append(
            f"The elevation model has one height every {model.pixel_m:.0f} m, which can miss ridges and crags. Use a "
            "finer one, or fly higher."
        )
    spacing_m = float(math.ceil(max(finest_m, min(model.pixel_m / 2, cell_size_m))))
    west_m, south_m = (math.floor(edge_m / spacing_m) * spacing_m for edge_m in (west_m, south_m))
    rows, cols = (math.ceil(span_m / spacing_m) + 1 for span_m in (north_m - south_m, east_m - west_m))

    # One more post on every side, so that the interpolation reaches all of the pixels that count.
    posts = Raster.lattice(frame, west_m - 1.5 * spacing_m, south_m - 1.5 * spacing_m, spacing_m, (rows + 2, cols + 2))
    posts = posts.holding(model.onto(posts, "bilinear"))
    squares = Raster.lattice(frame, west_m - spacing_m, south_m - spacing_m, spacing_m, (rows + 1, cols + 1))
    missed_m = model.holding(model.values - posts.onto(model, "bilinear")).onto(squares, "max")
    heights_m = posts.values[1:-1, 1:-1] + _most_of_four(np.nan_to_num(missed_m).clip(0))
    gaps = model.holding(np.isnan(model.values)).onto(squares, "max")
    heights_m[_most_of_four(np.nan_to_num(gaps)) > 0] = np.nan
    if np.isnan(heights_m).all():
        raise InputError("--terrain has a gap over all of the area; use data that covers it, or --sea if it is the sea")
    table = write_table(np.ceil(heights_m.astype(float) * 10 - 0.01) / 10, ".1f")
    return TerrainSettings(west_m=west_m, south_m=south_m, spacing_m=spacing_m, heights_amsl_m=table)


def follow_terrain(mission: Mission, keep_speed: bool, notes: list[str]) -> Mission:
    """Slow down, and part the layers, until the shared surface stays near the ground."""
    asked = mission.flight
    for speed_mps in [
        asked.speed_mps,
        *np.arange(asked.speed_mps - SPEED_STEP_MPS, SLOWEST_MPS - 0.01, -SPEED_STEP_MPS),
    ]:
        slope = RATE_SHARE * min(asked.climb_mps, asked.descent_mps) / speed_mps
        spacing_m = math.ceil(10 * mission.site.layer_gap_needed_m * math.hypot(1, slope)) / 10
        flight = replace(asked, speed_mps=float(speed_mps), layer_spacing_m=max(asked.layer_spacing_m, spacing_m))
        mission = replace(mission, flight=flight)
        extra_m = float(np.quantile(_extra_over_cells_m(mission.site), CELLS_QUANTILE))
        if keep_speed or extra_m <= EXTRA_HEIGHT_SHARE * asked.height_m:
            break
    if flight.speed_mps < asked.speed_mps:
        notes.append(
            f"The speed is {flight.speed_mps:g} m/s, not {asked.speed_mps:g}, to follow the slopes within the climb "
            "and descent rates. --speed overrides it; raise flight.descent_mps in --base if the aircraft can do more."
        )
    if extra_m > EXTRA_HEIGHT_SHARE * asked.height_m:
        notes.append(
            f"The ground is too steep to follow at {flight.speed_mps:g} m/s: a tenth of the cells are seen from over "
            f"{extra_m:.0f} m higher than asked. Fly slower, or search the slope in bands."
        )
    return mission


def heights_above_ground_m(site: Site) -> tuple[float, float]:
    """The least and the most of any vehicle at its layer, anywhere in the airspace."""
    layers_m = site.layers_m.values()
    if site.survey is None:
        return min(layers_m), max(layers_m)
    east_m, north_m = site.survey.posts_m
    inside = lattice_inside(site.fleet_airspace_shape, east_m, north_m)
    extra_m = np.concatenate([_extra_m(site, east_m, north_m)[inside], _extra_over_cells_m(site)])
    return min(layers_m) + float(extra_m.min()), max(layers_m) + float(extra_m.max())


def _extra_over_cells_m(site: Site) -> NDArray[np.float64]:
    return _extra_m(site, *site.grid.centres_m)[site.grid.open_mask]


def _extra_m(site: Site, east_m: NDArray[np.float64], north_m: NDArray[np.float64]) -> NDArray[np.float64]:
    lattice = np.meshgrid(east_m, north_m)
    return site.surface.up_at(*lattice) - site.ground.up_at(*lattice)


def _most_of_four(squares: NDArray[np.float32]) -> NDArray[np.float32]:
    """For each post, over the squares that meet at it."""
    return np.max([squares[:-1, :-1], squares[:-1, 1:], squares[1:, :-1], squares[1:, 1:]], axis=0)
