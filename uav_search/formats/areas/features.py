"""What a map file holds, whatever its format. Positions are WGS84."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import Geod, Transformer
from shapely.geometry.base import BaseGeometry

from uav_search.errors import InputError
from uav_search.formats.areas.kinds import LINEAR_KINDS, line_kind, loop_kind, polygon_kind, tagged_kind
from uav_search.geo.frames import MapFrame
from uav_search.geo.shapes import polygons_of
from uav_search.mission.area import LandmarkKind

MAX_FILE_VERTICES = 1_000_000
MAX_FEATURES = 20_000
MAX_NAME_LENGTH = 150
MAX_RADIUS_M = 1e6
CIRCLE_VERTICES = 90
NAME_FIELDS = ("title", "name", "label")
UNNAMED = "unnamed"
OSM_IDS = {"osm_id", "@id"}  # the fields by which exports of OpenStreetMap are known
# An outline that was walked or clicked ends only near its start. One that encloses little went out and back.
CLOSING_GAP_M, CLOSING_GAP_SHARE, LEAST_AREA_PER_LENGTH2 = 30.0, 0.02, 0.01
MAIN_LOOP_SHARE = 0.99
MAX_VERTICES = 50_000  # of the shapes that a mission uses
MAX_WINDING = 150  # the time to offset or mend an outline grows with the square of how tightly it is folded

WGS84 = Geod(ellps="WGS84")

Path = NDArray[np.float64]  # n x 2: longitude and latitude, in degrees


@dataclass(frozen=True)
class Marker:
    name: str
    latitude_deg: float
    longitude_deg: float
    kind: LandmarkKind = "marker"


@dataclass(frozen=True)
class Region:
    name: str
    polygons: list[list[Path]]  # each an outline and then its holes
    centre: Marker | None = None  # with `radius_m`, when it was drawn as a circle
    radius_m: float | None = None
    kind: LandmarkKind | None = None  # None: not ground of some kind, but a segment or a zone
    is_strip: bool = False  # the ground beside a line. Its holes are only where the line loops

    @property
    def vertices(self) -> Path:
        return np.concatenate([ring for polygon in self.polygons for ring in polygon])

    @property
    def rings(self) -> list[Path]:
        """Each ends where it starts."""
        return [np.vstack([ring, ring[:1]]) for polygon in self.polygons for ring in polygon]

    @property
    def outline_m(self) -> float:
        return sum(WGS84.polygon_area_perimeter(*ring.T)[1] for polygon in self.polygons for ring in polygon)

    @property
    def area_m2(self) -> float:
        """Geodesic, without the holes."""
        sizes = [[abs(WGS84.polygon_area_perimeter(*ring.T)[0]) for ring in polygon] for polygon in self.polygons]
        return sum(outline - sum(holes) for outline, *holes in sizes)


@dataclass(frozen=True)
class Line:
    name: str
    paths: list[Path]
    kind: LandmarkKind = "line"
    width_m: float | None = None  # when the file gives one

    @property
    def vertices(self) -> Path:
        return np.concatenate(self.paths)

    @property
    def length_m(self) -> float:
        return sum(WGS84.line_length(*path.T) for path in self.paths)

    def strip(self, side_m: float, ends: str = "round") -> Region:
        """The ground within `side_m` of the line. Its `ends` are round, flat or square."""
        frame = MapFrame(self.paths[0][0, 1], self.paths[0][0, 0], 0.0)
        lines = [shapely.LineString(np.column_stack(frame.projection(*path.T))) for path in self.paths]
        if len(self.vertices) > MAX_VERTICES or is_tangled(shapely.MultiLineString(lines)):
            raise InputError(
                f"the line {self.name!r} is over the limit of {MAX_VERTICES:,} vertices or {MAX_WINDING} times as long "
                "as it is across; simplify it in the mapping tool"
            )
        # Receivers log a point a second, and the time to offset a line grows with the square of its wiggles.
        lines = [line.simplify(side_m / 100) for line in lines]
        strips = shapely.buffer(lines, side_m, cap_style=ends, join_style="mitre" if ends == "square" else "round")
        if not (region := region_of(self.name, frame, shapely.union_all(strips))).polygons:
            raise InputError(f"the line {self.name!r} has no length; draw it again")
        return replace(region, is_strip=True)


@dataclass
class MapFile:
    """Readers fill it through its methods, which check each feature and keep to the limits."""

    regions: list[Region] = field(default_factory=list)
    fences: list[Region] = field(default_factory=list)
    no_fly: list[Region] = field(default_factory=list)
    markers: list[Marker] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)  # what else the file holds, in words
    is_flight_plan: bool = False  # so all of its patterns were meant to be flown
    files: list["MapFile"] = field(default_factory=list)  # that were merged into this one
    home: Marker | None = None
    home_amsl_m: float | None = None
    to_wgs84: Transformer | None = None  # for the features that follow
    max_shapes: int = MAX_FEATURES
    within: tuple[float, float, float, float] | None = None  # a reader may leave out what is outside this box
    _vertices: int = 0
    _paths: int = 0

    def merge(self, other: "MapFile") -> None:
        self.files.append(other)
        for kind in ("regions", "fences", "no_fly", "markers", "lines", "passed_over"):
            getattr(self, kind).extend(getattr(other, kind))
        if other.home and self.home:
            self.passed_over.append("a second plan's home position")
        elif other.home:
            self.home, self.home_amsl_m = other.home, other.home_amsl_m

    def add_feature(
        self,
        name: object,
        polygons: Sequence[Sequence[Any]],
        lines: Sequence[Any],
        points: Sequence[Any],
        tags: Mapping[str, object] | None = None,
    ) -> None:
        """Take one named thing's geometry. A line that ends where it starts is an outline, unless tagged as a way."""
        label, kind = clean_name(name), tagged_kind(tags or {})
        paths = [self.path(label, line) for line in lines if len(line)]
        outlines = [[self.path(label, ring) for ring in rings] for rings in polygons if len(rings)]
        label = label or UNNAMED
        if self.within and not kind and OSM_IDS & set(tags or ()):  # such as a boundary or a ferry's route
            return self.passed_over.append(repr(label))
        if kind not in LINEAR_KINDS:
            # A receiver starts a new piece whenever it is paused.
            if len(paths) > 1 and _follow_on(paths) and all(_outline(path) is None for path in paths):
                paths = paths if _outline(whole := np.concatenate(paths)) is None else [whole]
            rings = list(map(_outline, paths))
            outlines += [[ring] for ring in rings if ring is not None]
            paths = [path for path, ring in zip(paths, rings, strict=True) if ring is None]
        if outlines:
            is_assignment = (tags or {}).get("class") == "Assignment"  # CalTopo's
            guessed = polygon_kind(label) if polygons else loop_kind(label)
            self.regions.append(Region(label, outlines, kind=None if is_assignment else kind or guessed))
        if ways := [path for path in paths if len(path) > 1]:
            self.lines.append(Line(label, ways, kind or line_kind(label)))
        self.markers += [self.marker(label, point, kind or "marker") for point in points]
        if not (outlines or ways or points):
            self.passed_over.append(f"{label!r}, which has no shape")

    def polygon(self, name: str, outline: Any) -> Region:
        return Region(name, [[self.path(name, outline)]])

    def marker(self, name: str, point: Any, kind: LandmarkKind = "marker") -> Marker:
        longitude_deg, latitude_deg = self.path(name, [point])[0].tolist()
        return Marker(name, latitude_deg, longitude_deg, kind)

    def path(self, name: str, points: Any) -> Path:
        """Check a list of positions, each east first. Heights and times after the first two numbers are dropped."""
        self._vertices += len(points)
        self._paths += 1
        if self._vertices > MAX_FILE_VERTICES or self._paths > self.max_shapes:
            raise InputError(
                f"holds more than the limit of {MAX_FILE_VERTICES:,} vertices or {self.max_shapes:,} shapes; export "
                "only the search area"
            )
        subject = f"{name!r}" if name else "a shape"
        try:
            path = np.array([(east, north) for east, north, *_ in points], dtype=float).reshape(len(points), 2)
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"{subject} has a position that is not a pair of numbers; export it again") from None
        if not len(path):
            raise InputError(f"{subject} has no corners; draw it again")
        if not np.isfinite(path).all():
            raise InputError(f"{subject} has a position with a missing number; export it again")
        if self.to_wgs84:
            path = np.column_stack(self.to_wgs84.transform(*path.T))
        wrong = ~((np.abs(path[:, 0]) <= 360) & (np.abs(path[:, 1]) <= 90))
        if wrong.any():
            raise InputError(
                "{} has longitude {:g} and latitude {:g}, which is not on Earth; ".format(subject, *path[wrong][0])
                + "export it in WGS84, and check that the two are not swapped"
            )
        path[:, 0] -= 360 * np.round(path[:, 0] / 360)
        return path


def is_tangled(shape: BaseGeometry) -> bool:
    west, south, east, north = shape.bounds
    return bool(shape.length > MAX_WINDING * math.hypot(east - west, north - south))


def _outline(path: Path) -> Path | None:
    """What a line encloses, if it comes back to its start."""
    if len(path) <= 3 or (gap_m := _gap_m(path[-1], path[0])) > CLOSING_GAP_M:
        return None
    if len(path) > MAX_VERTICES or is_tangled(shapely.LineString(path)):
        return path if gap_m == 0 else None
    # Where the walker overshot the start or stood still, a receiver's track crosses itself in tiny loops.
    whole = shapely.make_valid(shapely.Polygon(np.unwrap(path, period=360, axis=0)))
    largest = max(polygons_of(whole), key=shapely.area, default=None)
    if largest and largest.area > MAIN_LOOP_SHARE * whole.area:
        ring = np.array(largest.exterior.coords)
        area_m2, length_m = WGS84.polygon_area_perimeter(*ring.T)
        encloses = abs(area_m2) > LEAST_AREA_PER_LENGTH2 * WGS84.line_length(*path.T) ** 2
        if gap_m == 0 or (gap_m < CLOSING_GAP_SHARE * length_m and encloses):
            return ring
    return path if gap_m == 0 else None


def _follow_on(paths: Sequence[Path]) -> bool:
    return all(_gap_m(before[-1], after[0]) <= CLOSING_GAP_M for before, after in pairwise(paths))


def _gap_m(one: NDArray[np.float64], other: NDArray[np.float64]) -> float:
    return WGS84.inv(*one.tolist(), *other.tolist())[2]


def region_of(name: str, frame: MapFrame, shape: BaseGeometry) -> Region:
    """From polygons in a map frame."""

    def degrees(ring: shapely.LinearRing) -> Path:
        east_m, north_m = np.array(ring.coords).T
        return np.column_stack(frame.projection(east_m, north_m, inverse=True))

    return Region(name, [[degrees(part.exterior), *map(degrees, part.interiors)] for part in polygons_of(shape)])


def circle(centre: Marker, radius_m: float) -> Region:
    if not 0 < radius_m <= MAX_RADIUS_M:
        raise InputError(f"the radius of {centre.name!r} must be above 0 and at most {MAX_RADIUS_M:,.0f} m")
    bearings_deg = np.linspace(0, 360, CIRCLE_VERTICES, endpoint=False)
    each = np.ones(CIRCLE_VERTICES)
    outline = WGS84.fwd(centre.longitude_deg * each, centre.latitude_deg * each, bearings_deg, radius_m * each)
    return Region(centre.name, [[np.column_stack(outline[:2])]], centre, radius_m)


def clean_name(name: object) -> str:
    """One line of printable text, with accents composed as a keyboard types them."""
    if name is None or (isinstance(name, float) and math.isnan(name)):
        return ""
    words = unicodedata.normalize("NFC", str(name)[: 10 * MAX_NAME_LENGTH]).split()
    return "".join(filter(str.isprintable, " ".join(words)))[:MAX_NAME_LENGTH]
