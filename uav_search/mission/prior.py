"""Settings for what is known about the targets before the flight."""

import math
from itertools import pairwise
from typing import Annotated

from msgspec import Meta

from uav_search.errors import SettingError
from uav_search.mission.area import Label, Place, Row
from uav_search.mission.base import Chance, NonNegative, Positive, Settings, Signed
from uav_search.mission.table import read_table

MAX_SQUARES = 1_000_000
MAX_MEMBERS = 1000
MAX_FORECAST_TIMES = 100
OPEN, WAY, BARRIER = ".=#"

Drift = Annotated[float, Meta(ge=-50, le=50)]
# A slope in percent of the wind's speed, then an offset and a standard error in cm/s, as the Coast Guard tabulates.
Regression = tuple[Drift, Drift, Annotated[float, Meta(ge=0, le=100)]]
Marks = Annotated[str, Meta(pattern=r"\A[.=#]+\Z", description='a line such as "..==#..": one of . = # a square')]


class Leeway(Settings, frozen=True, kw_only=True):
    """How a steady wind pushes an object through the water: downwind, and to the right or the left of that."""

    name: Label = ""
    wind_east_mps: Drift  # where the wind goes, 10 m above the sea
    wind_north_mps: Drift
    downwind: Regression
    right: Regression
    left: Regression  # negative, where the right is positive

    @property
    def mean_mps(self) -> tuple[float, float]:
        """East and north, before any error."""
        wind_mps = math.hypot(self.wind_east_mps, self.wind_north_mps)
        if not wind_mps:
            return 0.0, 0.0
        down, right, left = ((slope * wind_mps + offset) / 100 for slope, offset, _ in self.regressions)
        mean_mps = complex(down, -(right + left) / 2) * complex(self.wind_east_mps, self.wind_north_mps) / wind_mps
        return mean_mps.real, mean_mps.imag

    @property
    def regressions(self) -> tuple[Regression, Regression, Regression]:
        return self.downwind, self.right, self.left


class Forecast(Settings, frozen=True, kw_only=True):
    """Equally likely tracks from a drift model. `uav-search plan --forecast` writes it."""

    times_s: Annotated[tuple[NonNegative, ...], Meta(min_length=2, max_length=MAX_FORECAST_TIMES)]  # since the datum
    # One line a track: its metres east and north of the datum at each of the times.
    tracks_m: Annotated[tuple[Row, ...], Meta(min_length=1, max_length=MAX_MEMBERS)]
    blur_m: NonNegative = 0.0  # fills the gaps between the tracks

    def __post_init__(self) -> None:
        if any(before >= after for before, after in pairwise(self.times_s)):
            raise SettingError("times_s", "each must be later than the one before")
        tracks_m = read_table("tracks_m", self.tracks_m)
        if tracks_m.shape[1] != 2 * len(self.times_s) or not (abs(tracks_m) < 1e7).all():
            raise SettingError("tracks_m", f"give {2 * len(self.times_s)} numbers a line: east and north at each time")


class LastKnown(Settings, frozen=True, kw_only=True):
    position: str | None = None  # as typed: decimal degrees, degrees and minutes (and seconds), MGRS or UTM
    place: Place | None = None  # instead of `position`
    radius_m: Positive = 100.0  # how far off the position may be
    age_s: NonNegative = 0.0  # when the search starts
    speed_mps: Annotated[float, Meta(ge=0, le=50)] = 0.0  # in an unknown direction
    drift_east_mps: Drift = 0.0  # with `leeway`, the current alone
    drift_north_mps: Drift = 0.0
    drift_error_mps: Annotated[float, Meta(ge=0, le=50)] | None = None  # along each axis; None: a quarter of the drift
    leeway: Leeway | None = None
    forecast: Forecast | None = None  # in place of the drift, which then only sums it up for the search patterns

    def __post_init__(self) -> None:
        if (self.position is None) == (self.place is None):
            raise SettingError("", "give position or place, and not both")
        if sum(map(bool, (self.speed_mps, self.leeway, self.forecast))) > 1:
            raise SettingError("", "give only one of speed_mps, leeway and forecast")

    @property
    def drifts(self) -> bool:
        return bool(self.leeway or self.forecast or self.drift_east_mps or self.drift_north_mps or self.drift_error_mps)

    @property
    def mean_drift_mps(self) -> tuple[float, float]:
        east_mps, north_mps = self.leeway.mean_mps if self.leeway else (0.0, 0.0)
        return self.drift_east_mps + east_mps, self.drift_north_mps + north_mps


class Subject(Settings, frozen=True, kw_only=True):
    """A person lost on land. `uav-search plan --subject` writes it, with the weights that follow from it."""

    name: Label = ""
    place: Place  # the planning point
    rings_m: tuple[Positive, Positive, Positive, Positive]  # 25, 50, 75 and 95% are this near it
    walking: Chance = 0.0  # that they are still on the move when the search starts
    speed_mps: Annotated[float, Meta(ge=0, le=10)] = 0.0  # at most


class Footing(Settings, frozen=True, kw_only=True):
    """Where a moving target goes, on a lattice of squares with open ground or water beyond it."""

    west_m: Signed  # the lattice's south-west corner, from the grid's
    south_m: Signed
    spacing_m: Annotated[float, Meta(ge=1, le=10_000)]
    # One line a row, north first. A walker follows `=`. A walker turns back at `#`, and what drifts is stranded there.
    marks: Annotated[tuple[Marks, ...], Meta(min_length=1)]

    def __post_init__(self) -> None:
        if len(set(map(len, self.marks))) > 1 or sum(map(len, self.marks)) > MAX_SQUARES:
            raise SettingError("marks", f"give lines of one length, with at most {MAX_SQUARES:,} squares in all")


class PriorSettings(Settings, frozen=True, kw_only=True):
    weights: tuple[Row, ...] = ()  # one line of numbers a row of cells, north first; only their ratios count
    outside: Annotated[float, Meta(ge=0, lt=1)] = 0.0  # the chance that the target is in none of the cells
    last_known: Annotated[tuple[LastKnown, ...], Meta(max_length=100)] = ()
    subject: Subject | None = None
    footing: Footing | None = None
