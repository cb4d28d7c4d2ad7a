"""For something adrift: the shore that stops it, and a drift model's forecast as a clue."""

import math
import time
from datetime import datetime, timezone
from pathlib import Path

import numpy as np
import shapely

from uav_search.belief.footing import write_footing
from uav_search.errors import InputError
from uav_search.formats.rasters import Bounds
from uav_search.geo.frames import MapFrame
from uav_search.geo.shapes import polygons_of
from uav_search.mission.area import MAX_EXTENT_M, Place
from uav_search.mission.prior import MAX_MEMBERS, Footing, Forecast, LastKnown
from uav_search.mission.table import write_table
from uav_search.preparation.chart import DECIMALS, shapes_near
from uav_search.preparation.ground import heights_on, lattice_over, raster_of, shapes_by_kind
from uav_search.preparation.request import Request

RIM_M = 500.0
ABOVE_WATER_M = 0.5
# The part of a forecast that is kept: from before the search starts, for earlier sorties, to well after.
KEPT_BEFORE_S, KEPT_AFTER_S = 3 * 3600.0, 6 * 3600.0
KEPT_TIMES = 37
SHORT_FORECAST_S = 2 * 3600.0
BLUR_NEIGHBOUR = 4


def shore_footing(request: Request, known: LastKnown, frame: MapFrame, bounds_m: Bounds) -> Footing | None:
    """Land is what `--shore` draws, the terrain above the water at the datum, and all round the datum's lake."""
    datum = shapely.Point(known.place.on_map(frame) if known.place else (0, 0)).buffer(known.radius_m + 1)
    bounds_m = shapely.box(*bounds_m).union(datum).envelope.buffer(RIM_M).bounds
    lattice = lattice_over(bounds_m)
    raster = raster_of(frame, lattice)
    drawn = [part for _, shape in shapes_near(frame, request.shore, bounds_m) for part in polygons_of(shape)]
    land = raster.touched(drawn)
    heights_m = heights_on(request, frame, lattice, bounds_m)
    near_m = heights_m[raster.touched([datum])]
    land |= heights_m > ABOVE_WATER_M + (0.0 if request.is_sea or np.isnan(near_m).all() else np.nanmin(near_m))
    waters = shapes_by_kind(request, frame, bounds_m)["water"]
    if not request.is_sea and any(water.intersects(datum.centroid) for water in waters):
        land |= ~raster.touched(waters, centres=True)
    return write_footing(lattice, np.zeros_like(land), land)


def forecast_clue(path: Path, age_s: float | None, notes: list[str]) -> LastKnown:
    """`age_s` is how long after the forecast's first time the search starts; by default it starts now."""
    from uav_search.formats.forecast import read_forecast

    particles = read_forecast(path, MAX_MEMBERS)
    times_s = np.unique(np.concatenate([particle.unix_s for particle in particles]))
    start_s = time.time() if age_s is None else times_s[0] + age_s
    if not times_s[0] <= start_s < times_s[-1]:
        raise InputError(
            f"{path} runs from {_utc(times_s[0])} to {_utc(times_s[-1])}, and the search starts at {_utc(start_s)}; "
            "run the model for that time, or say with --age how far into the forecast the search starts"
        )
    notes.append(f"The search starts at {_utc(start_s)} in the forecast; see --age.")
    if (left_s := times_s[-1] - start_s) < SHORT_FORECAST_S:
        notes.append(f"The forecast ends {left_s / 60:.0f} min later. From then on each track goes straight on.")
    first, last = np.searchsorted(times_s, [start_s - KEPT_BEFORE_S, start_s + KEPT_AFTER_S], "right")
    times_s = times_s[max(first - 1, 0) : last + 1]
    if len(times_s) > KEPT_TIMES:
        times_s = np.linspace(times_s[0], times_s[-1], KEPT_TIMES)

    frame = MapFrame(particles[0].latitudes_deg[-1], particles[0].longitudes_deg[-1], 0.0)
    for _ in range(2):  # the second time, about the middle
        tracks_m = np.array(
            [
                [
                    np.interp(times_s, each.unix_s, axis_m)
                    for axis_m in frame.projection(each.longitudes_deg, each.latitudes_deg)
                ]
                for each in particles
            ]
        ).swapaxes(1, 2)
        middle_m = tracks_m.mean(axis=0)
        latitude_deg, longitude_deg = np.round(frame.to_wgs84(*middle_m[0]), DECIMALS).tolist()
        frame = MapFrame(latitude_deg, longitude_deg, 0.0)
    if not np.abs(tracks_m).max() < MAX_EXTENT_M:
        raise InputError(f"{path} spreads over more than {MAX_EXTENT_M / 1000:.0f} km; forecast one object at a time")

    now = min(max(int(np.searchsorted(times_s, start_s)), 1), len(times_s) - 1)
    places_m = tracks_m[:, now] @ np.array([1, 1j])
    apart_m = np.sort(np.abs(places_m - places_m[:, None]))[:, min(BLUR_NEIGHBOUR, len(places_m) - 1)]
    drift_mps = (middle_m[now] / (times_s[now] - times_s[0])).round(4).tolist()
    return LastKnown(
        place=Place(latitude_deg=frame.latitude_deg, longitude_deg=frame.longitude_deg),
        radius_m=float(max(math.ceil(2 * tracks_m[:, 0].std()), 1)),
        age_s=float(round(start_s - times_s[0])),
        drift_east_mps=drift_mps[0],
        drift_north_mps=drift_mps[1],
        forecast=Forecast(
            times_s=tuple((times_s - times_s[0]).round(3).tolist()),
            tracks_m=write_table(tracks_m.reshape(len(tracks_m), -1).round() + 0.0, ".0f"),
            blur_m=round(float(np.median(apart_m)), 1),
        ),
    )


def _utc(unix_s: float) -> str:
    return f"{datetime.fromtimestamp(min(max(unix_s, 0), 1e11), timezone.utc):%Y-%m-%d %H:%M} UTC"
