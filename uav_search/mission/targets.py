"""Settings for the simulated targets."""

from typing import Annotated, Literal

from msgspec import Meta

from uav_search.errors import SettingError
from uav_search.mission.area import Place
from uav_search.mission.base import FilePath, NonNegative, Positive, Settings

_GROUPS = ("group", "switching", "evader")
_PLACED = (*_GROUPS, "patrol", "drift", "wander", "still")
_WORLDS_OF = {
    "count": _PLACED,
    "start": _PLACED,
    "speed_mps": (*_GROUPS, "patrol", "drift", "wander", "track"),
    "spread_m": _GROUPS,
    "roam_m": _GROUPS,
    "switch_s": ("switching",),
    "heading_deg": ("drift",),
    "file": ("track",),
    "trip": ("track",),
    "fit": ("track",),
}


class TargetSettings(Settings, frozen=True, kw_only=True):
    """What is left out takes the world's default, in proportion to the cell and the slot."""

    world: Literal["group", "switching", "evader", "patrol", "drift", "wander", "still", "track"] = "group"
    # In flight, draw the targets from the mission's prior or first clue, and move them as that says. The world then
    # only stands in for them in studies on cells.
    follow_prior: bool = False
    count: Annotated[int, Meta(ge=1, le=100)] | None = None  # 4 in a group, otherwise 1
    start: Place | None = None  # a group's home; left out, it is drawn from the prior and its first clue
    speed_mps: Annotated[float, Meta(ge=0, le=100)] | None = None
    spread_m: NonNegative | None = None  # members stay this near their leader
    roam_m: tuple[NonNegative, NonNegative] | None = None  # the leader's nearest and farthest destination from home
    switch_s: Positive | None = None  # how often the home moves
    heading_deg: Annotated[float, Meta(ge=0, le=360)] | None = None  # where the drift goes, clockwise from north
    file: FilePath | None = None  # the track: GPX, KML or CSV
    trip: str | None = None  # which of the file's tracks, when it has several
    fit: bool | None = None  # scale the track onto the area, in place of replaying it where it was recorded

    def __post_init__(self) -> None:
        for key, worlds in _WORLDS_OF.items():
            if getattr(self, key) is not None and self.world not in worlds:
                problem = f"the {self.world} world does not use it; remove it, or set world to {' or '.join(worlds)}"
                raise SettingError(key, problem)
        if self.follow_prior and (self.start or self.file):
            raise SettingError("follow_prior", "the prior says where the targets start; remove this, or start and file")
        if self.world == "track" and self.file is None:
            raise SettingError("file", "the track world needs one; name a GPX, KML or CSV file")
        if self.world == "track" and self.speed_mps is not None and not self.fit:
            raise SettingError("speed_mps", "a track keeps its recorded speed; remove this, or set fit to true")
        if self.roam_m and self.roam_m[0] > self.roam_m[1]:
            raise SettingError("roam_m", "give the nearest distance first, then the farthest")
