"""What the user asks `plan` for, and the limits on it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from uav_search.belief.lost_person import LostPerson
from uav_search.errors import InputError
from uav_search.formats.areas.features import MAX_VERTICES, MAX_WINDING, WGS84, Line, Marker, Region
from uav_search.mission.area import MAX_EXTENT_M
from uav_search.mission.mission import Mission
from uav_search.mission.prior import LastKnown, Subject
from uav_search.mission.sensor import CameraSettings
from uav_search.preparation.elevation import ElevationSource

MAX_POLYGONS = 300
POLE_WIDTHS = 3  # nearer a pole, north turns too much across the area for it to have a south-west corner


@dataclass(frozen=True)
class Weight:
    region: Region
    amount: float
    is_share: bool  # of the whole probability; otherwise a factor on it


@dataclass(frozen=True)
class Cover:
    name: str
    source: list[Region] | Path  # polygons, or a raster
    share: float | None = None  # of the ground that is hidden from above


@dataclass(frozen=True)
class Missing:
    subject: Subject
    person: LostPerson


@dataclass
class Request:
    base: Mission  # everything that does not come from the maps
    regions: list[Region]  # with none, an area is proposed
    fences: list[Region] = field(default_factory=list)
    no_fly: list[Region] = field(default_factory=list)
    launches: list[Marker] = field(default_factory=list)
    cell_size_m: float | None = None
    camera: CameraSettings = field(default_factory=CameraSettings)
    buffer_m: float = 0.0
    ground_amsl_m: float | None = None
    terrain: ElevationSource | None = None
    segments: list[Region] = field(default_factory=list)  # the map's other named ground
    landmarks: list[Region | Line | Marker] = field(default_factory=list)  # to be shown
    ground: list[Region | Line | Marker] = field(default_factory=list)  # trails, water, woods and so on
    cover: list[Cover] = field(default_factory=list)
    cover_classes: list[float] = field(default_factory=list)  # the values that mean trees in a raster of classes
    prior: list[Path] = field(default_factory=list)
    weights: list[Weight] = field(default_factory=list)
    last_known: LastKnown | None = None
    missing: Missing | None = None
    shore: list[Region] = field(default_factory=list)  # land, which stops what drifts
    is_sea: bool = False
    proposed_launch: Marker | None = None
    notes: list[str] = field(default_factory=list)  # for the user: what was assumed, changed or left out


def require_within_limits(request: Request) -> None:
    used = [*request.regions, *request.fences, *request.no_fly, *(each.region for each in request.weights)]
    count = sum(len(region.vertices) for region in {id(region): region for region in used}.values())
    if count > MAX_VERTICES:
        raise InputError(
            f"the shapes have {count:,} vertices, over the limit of {MAX_VERTICES:,}; simplify them in the mapping tool"
        )
    if (pieces := sum(len(region.polygons) for region in request.regions)) > MAX_POLYGONS:
        raise InputError(f"the area is {pieces:,} polygons, over the limit of {MAX_POLYGONS}; merge or choose fewer")
    if (across_m := _across_m(request.regions)) > MAX_EXTENT_M:
        raise InputError(
            f"the area is too large: {across_m / 1000:,.0f} km across, and the limit is {MAX_EXTENT_M / 1000:.0f} km; "
            "draw the part to search"
        )
    _require_clear_of_poles(request.regions, across_m + 2 * request.buffer_m)
    for regions in [request.regions, *([region] for region in used)]:
        if sum(region.outline_m for region in regions) > MAX_WINDING * _across_m(regions):
            raise InputError(
                f"the outline of {regions[0].name!r}{' and the others' * (len(regions) > 1)} is over the limit of "
                f"{MAX_WINDING} times as long as the area is across; simplify it in the mapping tool"
            )


def _require_clear_of_poles(regions: Sequence[Region], across_m: float) -> None:
    vertices = np.concatenate([region.vertices for region in regions])
    for pole, latitude_deg in (("North", 90), ("South", -90)):
        if distances_m(vertices, (0, latitude_deg)).min() < POLE_WIDTHS * across_m:
            raise InputError(
                f"the area is on or too near the {pole} Pole, where a grid has no one north; split it into parts that "
                f"are at least {POLE_WIDTHS} times their own width from the pole"
            )


def _across_m(regions: Sequence[Region]) -> float:
    vertices = np.concatenate([region.vertices for region in regions])
    farthest = vertices[distances_m(vertices, vertices[0]).argmax()]
    return float(distances_m(vertices, farthest).max())


def distances_m(vertices: np.ndarray, origin: Iterable[float]) -> np.ndarray:
    """Geodesic, from one position to many, all longitude first."""
    longitudes_deg, latitudes_deg = (np.full(len(vertices), degrees) for degrees in origin)
    return WGS84.inv(longitudes_deg, latitudes_deg, vertices[:, 0], vertices[:, 1])[2]
