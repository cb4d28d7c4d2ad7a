"""Settings for where the search takes place."""

from typing import Annotated, Literal

from msgspec import Meta

from uav_search.errors import SettingError
from uav_search.geo.frames import MapFrame
from uav_search.geo.grid import MAX_CELLS
from uav_search.geo.rings import Point, Ring
from uav_search.mission.base import Latitude, Longitude, Positive, Settings, Signed
from uav_search.mission.cover import CoverSettings

MAX_CORNERS = 2000  # of the fence and all no-fly zones together, blocked cells included
MAX_EXTENT_M = 150_000.0  # over this distance the map frame's scale is true to 1 part in 10,000
MAX_SEGMENTS = 300
MAX_LANDMARKS = 1000
MAX_POSTS = 500_000
MIN_CELL_SIZE_M = 2.0
MAX_CELL_SIZE_M = 2000.0
LOWEST_GROUND_M, HIGHEST_GROUND_M = -500, 9000
SEARCHED, SKIPPED = "x", "."

Altitude = Annotated[float, Meta(ge=LOWEST_GROUND_M, le=HIGHEST_GROUND_M)]
Row = Annotated[str, Meta(pattern=r"\S", description='a line of numbers such as "1 2.5 3"')]


class Place(Settings, frozen=True, kw_only=True):
    """A point in WGS84, or in metres from the grid's south-west corner."""

    latitude_deg: Latitude | None = None
    longitude_deg: Longitude | None = None
    east_m: Signed | None = None
    north_m: Signed | None = None

    def __post_init__(self) -> None:
        given = [value is not None for value in (self.latitude_deg, self.longitude_deg, self.east_m, self.north_m)]
        if given not in ([True, True, False, False], [False, False, True, True]):
            raise SettingError("", "give latitude_deg and longitude_deg, or east_m and north_m")

    def on_map(self, frame: MapFrame) -> tuple[float, float]:
        if self.latitude_deg is not None and self.longitude_deg is not None:
            return frame.to_map(self.latitude_deg, self.longitude_deg)
        return self.east_m or 0.0, self.north_m or 0.0


Corners = Annotated[tuple[Place, ...], Meta(max_length=MAX_CORNERS)]
Label = Annotated[str, Meta(max_length=200)]
LandmarkKind = Literal["marker", "line", "trail", "road", "stream", "water", "woods", "building", "cliff"]


class Zone(Settings, frozen=True, kw_only=True):
    """A polygon or a circle, closed at every height."""

    name: Label = ""
    corners: Corners = ()
    centre: Place | None = None
    radius_m: Positive | None = None

    def __post_init__(self) -> None:
        circle = [self.centre is not None, self.radius_m is not None]
        if not (all(circle) and not self.corners) and not (len(self.corners) >= 3 and not any(circle)):
            raise SettingError("", "give three or more corners, or centre and radius_m")


class Segment(Settings, frozen=True, kw_only=True):
    """A named part of the ground, for which results are given. Segments may overlap."""

    name: Label
    outlines: tuple[Corners, ...]  # one that lies inside another is a hole

    def __post_init__(self) -> None:
        if min(map(len, self.outlines), default=0) < 3:
            raise SettingError("outlines", "give one or more lists of three or more corners")

    def rings(self, frame: MapFrame) -> tuple[Ring, ...]:
        """In the map frame. The segment is what lies inside an odd number of them, as for `geo.rings.Interior`."""
        return tuple(tuple(corner.on_map(frame) for corner in outline) for outline in self.outlines)


class Landmark(Settings, frozen=True, kw_only=True):
    """Something on the team's map, kept so that the pages can show it."""

    name: Label = ""
    kind: LandmarkKind = "line"
    points: Annotated[
        tuple[Place, ...], Meta(min_length=1, max_length=MAX_CORNERS)
    ]  # one for a marker; an outline ends where it starts

    def on_map(self, frame: MapFrame) -> tuple[Point, ...]:
        return tuple(point.on_map(frame) for point in self.points)


class TerrainSettings(Settings, frozen=True, kw_only=True):
    """Ground heights on a square lattice of posts. `uav-search plan --terrain` writes it."""

    west_m: Signed  # the south-west post, from the grid's south-west corner
    south_m: Signed
    spacing_m: Annotated[float, Meta(ge=0.1, le=10_000)]
    # One line of numbers a row of posts, north first; `nan` where unknown.
    heights_amsl_m: Annotated[tuple[Row, ...], Meta(min_length=2)]


class AreaSettings(Settings, frozen=True, kw_only=True):
    # The south-west corner. The defaults are where PX4's simulator starts.
    latitude_deg: Latitude = 47.397742
    longitude_deg: Longitude = 8.545594
    ground_amsl_m: Altitude = 489.4  # the map frame's zero; with no terrain, the height of all the ground
    rows: Annotated[int, Meta(ge=1, le=MAX_CELLS)] = 6
    cols: Annotated[int, Meta(ge=1, le=MAX_CELLS)] = 6
    cell_size_m: Annotated[float, Meta(ge=MIN_CELL_SIZE_M, le=MAX_CELL_SIZE_M)] = 30.0
    blocked: tuple[int, ...] = ()  # cells that are neither searched nor flown over
    # One line a row, north first: `x` is searched, `.` is not but may be flown over. Without a mask, every cell is
    # searched whose centre has room inside the fence and outside the zones.
    mask: tuple[str, ...] = ()
    fence: Corners = ()  # by default, the convex outline of the open cells and the launch points
    no_fly: Annotated[tuple[Zone, ...], Meta(max_length=MAX_CORNERS // 3)] = ()
    margin_m: Annotated[float, Meta(ge=0.5, le=200)] = 3.0  # setpoints stay this far from the fence and zones
    terrain: TerrainSettings | None = None
    cover: CoverSettings | None = None
    segments: Annotated[tuple[Segment, ...], Meta(max_length=MAX_SEGMENTS)] = ()
    landmarks: Annotated[tuple[Landmark, ...], Meta(max_length=MAX_LANDMARKS)] = ()

    def __post_init__(self) -> None:
        size = self.rows * self.cols
        if size > MAX_CELLS:
            problem = f"{self.rows} x {self.cols} is more than the limit of {MAX_CELLS:,} cells; use larger cells"
            raise SettingError("rows", problem)
        for cell in self.blocked:
            if not 0 <= cell < size:
                raise SettingError("blocked", f"cell {cell} is not on the grid; cells are numbered 0 to {size - 1}")
        if self.mask and len(self.mask) != self.rows:
            raise SettingError("mask", f"has {len(self.mask)} lines; give one for each of the {self.rows} rows")
        for index, line in enumerate(self.mask):
            if len(line) != self.cols or line.strip(SEARCHED + SKIPPED):
                raise SettingError(f"mask[{index}]", f"must be {self.cols} characters, each {SEARCHED} or {SKIPPED}")
        if 0 < len(self.fence) < 3:
            raise SettingError("fence", "give three or more corners, or none")
