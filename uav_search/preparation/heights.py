"""Takes the terrain from an elevation model, and keeps the fleet near it and under its height limit."""

import math

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from shapely import Polygon
from shapely.affinity import translate

from uav_search.errors import InputError
from uav_search.formats.rasters import Bounds, Raster
from uav_search.geo.frames import MapFrame
from uav_search.geo.shapes import cells_shape, grown, lattice_inside, polygons_of
from uav_search.mission.area import TerrainSettings
from uav_search.mission.mission import Mission
from uav_search.mission.site import STEEPEST_SLOPE, Site
from uav_search.mission.table import write_table
from uav_search.preparation.elevation import ElevationSource, read_elevation

POSTS = 200_000
POSTS_PER_CELL = 4  # along its side, at most
COARSE_PIXEL_M = 40.0  # global models have 30 m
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


def follow_terrain(mission: Mission, notes: list[str]) -> Mission:
    """Part the layers, if they must be further apart for the shared surface to stay near the ground."""
    asked = mission.flight
    widest_m = math.ceil(10 * mission.site.layer_gap_needed_m * math.hypot(1, STEEPEST_SLOPE)) / 10
    if len(mission.vehicles) > 1 and widest_m > asked.layer_spacing_m:
        parted = replace(mission, flight=replace(asked, layer_spacing_m=widest_m))
        added_m = max(parted.site.layers_m.values()) - max(mission.site.layers_m.values())
        if _extra_over_cells_m(parted.site).max() + added_m < _extra_over_cells_m(mission.site).max():
            mission = parted
            notes.append(f"The layers are {widest_m:g} m apart, not {asked.layer_spacing_m:g}, to follow the slopes.")
    extra_m = float(np.quantile(_extra_over_cells_m(mission.site), CELLS_QUANTILE))
    if extra_m > EXTRA_HEIGHT_SHARE * asked.height_m:
        notes.append(
            f"The ground is too steep to follow: a tenth of the cells are seen from {extra_m:.0f} m higher or more."
        )
    return mission


def above_the_limit(site: Site) -> list[Polygon]:
    """The ground over which the top layer would be above `flight.max_height_m`, as at the foot of a cliff."""
    if site.survey is None:
        return []
    east_m, north_m = site.survey.posts_m
    too_high = _extra_m(site, east_m, north_m) + max(site.layers_m.values()) > site.flight.max_height_m
    spacing_m = site.survey.spacing_m
    squares = translate(cells_shape(too_high, spacing_m), east_m[0] - spacing_m / 2, north_m[0] - spacing_m / 2)
    # Between a post that is too high and the next, so is some of the ground.
    zones = polygons_of(grown(squares, spacing_m))
    return [zone for zone in zones if zone.intersects(site.fleet_airspace_shape)]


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
