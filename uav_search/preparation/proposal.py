"""Proposes the area when the team has drawn none: the likeliest ground that the fleet can sweep on four batteries."""

import math

import numpy as np
import shapely
from msgspec.structs import replace
from shapely.geometry.base import BaseGeometry

from uav_search.belief.footing import FootingMap
from uav_search.belief.lattice import Floats
from uav_search.belief.scenarios import clue_trajectories
from uav_search.errors import InputError
from uav_search.events.search import Clue
from uav_search.formats.areas.features import Line, Marker, Region, region_of
from uav_search.geo.frames import MapFrame
from uav_search.geo.rings import Point
from uav_search.mission.prior import LastKnown
from uav_search.mission.site import launch_reach_m
from uav_search.preparation.cells import camera_cell_m
from uav_search.preparation.prospects import BATTERIES, fleet_swath, flown_m, search_s
from uav_search.preparation.request import Request
from uav_search.preparation.sea import shore_footing

NAME = "Proposed area"
SPARE = 1.5  # times what the batteries can sweep, so that the planner has ground to choose from
SPARE_ALONG_LINES = 2.0  # as much again, since a far trail is better ground than a near hillside
REACH_SHARE = 2 / 3  # of there and back on a battery, which leaves a third of it to search
HELD_SHARE = 0.99
PARTICLES = 2000
BINS = 24  # across the cloud, when ranking particles by how crowded they are
SLACK_M = 60.0


def propose_area(request: Request) -> tuple[Region, Marker]:
    """With where to launch, if the team has not said: the planning point, or the middle of the drift."""
    known, missing = request.last_known, request.missing
    place = missing.subject.place if missing else known and known.place
    assert place and place.latitude_deg is not None and place.longitude_deg is not None
    frame = MapFrame(place.latitude_deg, place.longitude_deg, 0.0)
    cell_m = request.cell_size_m or camera_cell_m(request.camera, min(request.base.site.layers_m.values()))
    fleet = replace(request.base, area=replace(request.base.area, cell_size_m=cell_m))
    budget_m2 = SPARE * max(BATTERIES) * fleet_swath(fleet)[0] * flown_m(fleet)

    middle: Point = (0.0, 0.0)
    if known:
        likely, middle = _round_the_particles(request, known, frame, budget_m2)
    elif missing:
        budget_m2 *= SPARE_ALONG_LINES if any(isinstance(each, Line) for each in request.ground) else 1.0
        likely = shapely.Point(middle).buffer(
            min(math.sqrt(budget_m2 / math.pi), missing.subject.rings_m[-1] + SLACK_M), 8
        )
    launch = request.launches[0] if request.launches else Marker(NAME, *frame.to_wgs84(*middle))
    reach_m = REACH_SHARE * launch_reach_m(request.base.flight)
    base = shapely.Point(frame.to_map(launch.latitude_deg, launch.longitude_deg))
    area = likely.intersection(base.buffer(reach_m, 8))
    if area.area < 4 * cell_m**2:
        away_m = base.distance(shapely.Point(middle))
        raise InputError(
            f"the target is most likely near {frame.describe(*middle)}, {away_m / 1000:,.1f} km from the launch point, "
            f"and the fleet can search out to {reach_m / 1000:.1f} km; give a nearer --launch"
        )
    return region_of(NAME, frame, area), launch


def _round_the_particles(
    request: Request, known: LastKnown, frame: MapFrame, budget_m2: float
) -> tuple[BaseGeometry, Point]:
    """The outline of the likeliest of them while the batteries last, and where they are thickest at the start."""
    clue = Clue(0.0, 0.0, known.radius_m, 0.0, known.speed_mps, *known.mean_drift_mps, "", known.drift_error_mps)
    times_s = known.age_s + search_s(request.base) * np.arange(max(BATTERIES) + 1)

    def clouds_m(shore: FootingMap | None) -> list[Floats]:
        trajectories = clue_trajectories(clue, known, 0.0, PARTICLES, 0, shore)
        return [trajectories.at(time_s)[0] for time_s in times_s.tolist()]

    clouds = clouds_m(None)
    if known.drifts and (
        footing := shore_footing(request, known, frame, shapely.multipoints(np.vstack(clouds)).bounds)
    ):
        clouds = clouds_m(FootingMap(footing))
    kept = [_likeliest(cloud_m, budget_m2) for cloud_m in clouds]
    east_m, north_m = np.median(kept[0][: PARTICLES // 4], axis=0).tolist()
    return shapely.multipoints(np.vstack(kept)).convex_hull.buffer(SLACK_M, 2).simplify(SLACK_M / 4), (east_m, north_m)


def _likeliest(cloud_m: Floats, budget_m2: float) -> Floats:
    """The particles in the most crowded squares, most crowded first."""
    side_m = max(float(np.ptp(cloud_m, axis=0).max()) / BINS, 1.0)
    _, squares, counts = np.unique(
        np.floor(cloud_m / side_m) @ np.array([1, 1j]), return_inverse=True, return_counts=True
    )
    ranks = np.argsort(np.argsort(-counts, kind="stable"))[squares]
    order = np.argsort(ranks, kind="stable")[: round(HELD_SHARE * len(cloud_m))]
    kept_m = cloud_m[order[ranks[order] <= budget_m2 / side_m**2]]
    # A cloud may be so wide that one square is already too much.
    middle_m = np.median(kept_m, axis=0)
    return middle_m + (kept_m - middle_m) * min(math.sqrt(budget_m2) / side_m, 1.0)
