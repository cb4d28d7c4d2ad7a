"""The fleet's finds as the pages list them."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from uav_search.events.search import FindStatus, Verdict
from uav_search.events.sensing import Find
from uav_search.geo.coordinates import grid_reference
from uav_search.mission.mission import Mission
from uav_search.perception.fleet_finds import FleetFinds

Standing = Literal["confirmed", "unconfirmed", "weak", "rejected"]
STANDINGS: tuple[Standing, ...] = ("confirmed", "unconfirmed", "weak", "rejected")  # as listed


class ListedFind(Struct):
    id: str
    at: float  # when it first arrived
    number: int | None  # given once it is worth attention, so that a search's only find is number 1
    standing: Standing
    point: tuple[float, float]
    wgs84: tuple[float, float]
    reference: str
    error_radius_m: float
    confidence: float
    moving: bool
    earlier: tuple[str, ...]
    may_be: tuple[str, ...]  # the ids of finds that may be the same person
    sightings: int
    vehicles: tuple[str, ...]
    first_seen_s: float
    last_seen_s: float

    @property
    def name(self) -> str:
        return f"find {self.number or self.id}"

    @property
    def counts(self) -> bool:
        """As `summary.json` counts finds."""
        return self.standing in ("confirmed", "unconfirmed")


class FindList:
    def __init__(self, mission: Mission) -> None:
        self.finds: dict[str, Find] = {}
        self.listed: dict[str, ListedFind] = {}
        self._system = mission.coordinates
        self._fleet = FleetFinds()
        self._verdicts: dict[str, FindStatus] = {}
        self._numbers: dict[str, int] = {}

    @property
    def ranked(self) -> list[ListedFind]:
        return sorted(self.listed.values(), key=lambda find: (STANDINGS.index(find.standing), -find.confidence))

    def links(self, find: ListedFind) -> list[ListedFind]:
        return [self.listed[name] for name in find.may_be if name in self.listed]

    def add(self, vehicle: str, finds: Iterable[Find], at_s: float) -> list[ListedFind]:
        """Gives those that have changed."""
        return [self._list(find, at_s) for find in self._fleet.add(vehicle, finds)]

    def judge(self, verdict: Verdict, at_s: float) -> list[ListedFind]:
        """The operator's word holds whether or not a vehicle is there to repeat it."""
        self._verdicts[verdict.find_id] = verdict.status
        return [self._list(self.finds[verdict.find_id], at_s)] if verdict.find_id in self.finds else []

    def _list(self, find: Find, at_s: float) -> ListedFind:
        find = self.finds[find.id] = replace(find, status=self._verdicts.get(find.id, find.status))
        if find.confident:
            self._numbers.setdefault(find.id, len(self._numbers) + 1)
        weak = find.status is FindStatus.UNCONFIRMED and not find.confident
        position = find.latitude_deg, find.longitude_deg
        self.listed[find.id] = ListedFind(
            id=find.id,
            at=self.listed[find.id].at if find.id in self.listed else at_s,
            number=self._numbers.get(find.id),
            standing="weak" if weak else find.status.value,
            point=(round(find.east_m, 1), round(find.north_m, 1)),
            wgs84=(round(position[0], 6), round(position[1], 6)),
            reference=find.mgrs if self._system == "mgrs" else grid_reference(*position, self._system),
            error_radius_m=round(abs(find.error_radius_m), 1),
            # Nothing that a detector reports is certain.
            confidence=min(round(find.confidence, 2), 0.99),
            moving=find.moving,
            earlier=find.earlier_mgrs,
            may_be=find.may_be,
            sightings=find.sightings,
            vehicles=find.vehicles,
            first_seen_s=round(find.first_seen_s, 1),
            last_seen_s=round(find.last_seen_s, 1),
        )
        return self.listed[find.id]
