"""The prior for a person lost on land: distance from the planning point, weighted by the ground.

The distance statistics give each ring round the planning point its probability, and the ground only shares that out
within the ring. So the rings keep their published meaning.
"""

import math
from dataclasses import dataclass

import numpy as np
import shapely

from uav_search.belief.footing import write_footing
from uav_search.belief.lattice import Floats, Lattice
from uav_search.belief.lost_person import LostPerson
from uav_search.formats.rasters import Bounds
from uav_search.geo.frames import MapFrame
from uav_search.mission.prior import Footing
from uav_search.preparation.ground import Mask, heights_on, lattice_over, raster_of, shapes_by_kind, widened
from uav_search.preparation.request import Missing, Request

# Where lost people were found, as SAREnv tabulates it (github.com/namurproject/SAREnv, lost_person_behavior.py).
FIND_SHARES = {"linear": 0.25, "building": 0.13, "road": 0.13, "stream": 0.12, "water": 0.08, "woods": 0.07}
# The rest is assumed.
BESIDE_M = 30.0  # a find this near a feature counts as at it
MOST_FACTOR = 10.0  # a map that shows one trail does not show all that the statistics count
CLIFF_SLOPE = 1.0
LEAST_SLOPE_FACTOR = 0.1
LEAST_SHARE = 1e-6  # of the likeliest ground, since only water is ruled out

TOBLER_DECAY = 3.5  # walking speed falls as exp(-3.5 slope)
SQUARES = 640_000
RIM_M = 300.0


@dataclass(frozen=True)
class Ground:
    beside: dict[str, Mask]  # for each of `FIND_SHARES`
    ways: Mask
    water: Mask
    cliffs: Mask
    slopes: Floats  # rise over run; NaN where unknown


def land_prior(request: Request, missing: Missing, frame: MapFrame, cells: Lattice) -> Floats:
    """The chance that the subject is in each cell."""
    east_m, north_m = missing.subject.place.on_map(frame)
    west_m, south_m, far_east_m, far_north_m = cells.bounds_m
    reach_m = math.hypot(max(east_m - west_m, far_east_m - east_m), max(north_m - south_m, far_north_m - north_m))
    lattice = lattice_over((east_m - reach_m, north_m - reach_m, east_m + reach_m, north_m + reach_m), SQUARES)
    ground = _ground(request, frame, lattice, cells.bounds_m)

    distances_m = np.hypot(lattice.eastings_m - east_m, lattice.northings_m[:, None] - north_m)
    even = _by_distance(missing.person, distances_m, lattice.pixel_m)
    factors = _feature_factors(ground, even) * _slope_factors(ground) * ~ground.water
    rings = (distances_m / (2 * lattice.pixel_m)).astype(np.intp)
    wanted, weighted = (np.bincount(rings.ravel(), each.ravel()) for each in (even, even * factors))
    chances = even * factors * np.divide(wanted, weighted, out=np.zeros_like(wanted), where=weighted > 0)[rings]
    chances = np.maximum(lattice.regrid(chances, cells), 0)
    is_dry = lattice.regrid(1.0 * ~ground.water, cells) > 1e-6
    return np.maximum(chances, max(LEAST_SHARE * chances.max(), 1e-30)) * is_dry


def walking_footing(request: Request, frame: MapFrame, cells: Lattice) -> Footing | None:
    lattice = lattice_over(shapely.box(*cells.bounds_m).buffer(RIM_M).bounds)
    ground = _ground(request, frame, lattice, cells.bounds_m)
    return write_footing(lattice, ground.ways, ground.water | ground.cliffs)


def _ground(request: Request, frame: MapFrame, lattice: Lattice, area_bounds_m: Bounds) -> Ground:
    shapes, raster = shapes_by_kind(request, frame, lattice.bounds_m), raster_of(frame, lattice)
    heights_m = heights_on(request, frame, lattice, area_bounds_m)
    slopes = np.hypot(*np.gradient(heights_m, lattice.pixel_m))
    water = raster.touched(shapes["water"], centres=True) | ((heights_m == 0) & (heights_m > 0).any())
    trails, roads = raster.touched(shapes["trail"]), raster.touched(shapes["road"])
    at = {"linear": trails | raster.touched(shapes["line"]), "road": roads, "water": water}
    at |= {kind: raster.touched(shapes[kind]) for kind in ("building", "stream")}
    beside = {
        kind: widened(mask, max(round(BESIDE_M / lattice.pixel_m - 0.5), kind == "water")) for kind, mask in at.items()
    }
    beside["woods"] = raster.touched(shapes["woods"], centres=True)
    cliffs = raster.touched(shapes["cliff"]) | (slopes > CLIFF_SLOPE)
    return Ground(beside, trails | roads, water & ~(trails | roads), cliffs, slopes)


def _by_distance(person: LostPerson, distances_m: Floats, pixel_m: float) -> Floats:
    """Each pixel's probability on featureless ground."""
    edges_m = np.arange(0, distances_m.max() + 2 * pixel_m, pixel_m)
    densities = np.diff(person.share_within(edges_m)) / (math.pi * np.diff(edges_m**2))
    return np.interp(distances_m, edges_m[1:] - pixel_m / 2, densities) * pixel_m**2


def _feature_factors(ground: Ground, even: Floats) -> Floats:
    """How many times as likely as plain ground each kind is: its share of the finds over its share of the ground.

    No kind is less likely than plain ground, which for the statistics includes whatever the map leaves out.
    """
    dry = even * ~ground.water
    shares = {kind: dry[mask].sum() / (dry.sum() or 1) for kind, mask in ground.beside.items()}
    drawn = [kind for kind, share in shares.items() if 0 < share < FIND_SHARES[kind]]
    plain = (1 - sum(FIND_SHARES[kind] for kind in drawn)) / (1 - sum(shares[kind] for kind in drawn))
    factors = np.ones_like(even)
    for kind in drawn:
        factors += ground.beside[kind] * (min(FIND_SHARES[kind] / shares[kind] / plain, MOST_FACTOR) - 1)
    return factors


def _slope_factors(ground: Ground) -> Floats:
    """In proportion to the speed of Tobler's hiking function. Where the slope is not known, it is the usual."""
    factors = np.maximum(np.exp(-TOBLER_DECAY * ground.slopes), LEAST_SLOPE_FACTOR)
    usual = np.nanmean(factors) if np.isfinite(factors).any() else 1.0
    factors = np.where(ground.cliffs, LEAST_SLOPE_FACTOR, np.where(np.isnan(factors), usual, factors))
    return np.where(ground.ways, np.maximum(factors, usual), factors)  # a trail is graded
