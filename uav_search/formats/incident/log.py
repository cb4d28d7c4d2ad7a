"""The incident log as one run sees it: events go in and come out in that run's map frame and on its clock."""

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from uav_search.belief.belief import Belief
from uav_search.belief.clues import MISSION_CLUE, mission_clues
from uav_search.belief.orders import Order, check_order, order_id
from uav_search.errors import InputError
from uav_search.events.core import Event
from uav_search.events.fleet import SharedSightings
from uav_search.events.search import Clue, Effort, SearchBegan, Verdict, Withdrawal
from uav_search.events.sensing import Find, Finds, Sighting, Sightings
from uav_search.events.sweeps import SharedSweeps, Sweep
from uav_search.events.vehicle import FlightStatus, Phase
from uav_search.formats.incident.anchoring import Anchor
from uav_search.formats.incident.journal import VERSION, Entry, Journal
from uav_search.mission.mission import Mission
from uav_search.perception.fleet_finds import FleetFinds

ORDERS: dict[str, type[Order]] = {"clue": Clue, "withdrawal": Withdrawal, "effort": Effort, "verdict": Verdict}
SAME_FLIGHT_S = 20.0  # two logs' words for when a vehicle began to search may differ by this much
SAME_SORTIE_S = 600.0  # vehicles that begin within this time fly one sortie
_ON_THE_GROUND = (Phase.WAITING, Phase.LANDED)


class Sortie(NamedTuple):
    start_s: float
    vehicles: tuple[str, ...]


class Opening(msgspec.Struct):
    """The mission with which a run took up the search. Its prior and area are the other inputs of the belief."""

    simulated: bool
    mission: dict[str, Any]


class IncidentLog:
    def __init__(self, journal: Journal, mission: Mission, utc_offset_s: float) -> None:
        self.journal = journal
        self.mission = mission
        self._anchor = Anchor(mission.site.frame, utc_offset_s)
        self._searching: set[str] = set()

    def open(self, time_s: float, simulated: bool) -> None:
        """Take up the search with this mission. A clue that corrects an earlier one keeps that one's time."""
        earlier = last_opening(self.journal)
        opening = Opening(simulated, msgspec.json.decode(msgspec.json.encode(self.mission)))
        if opening != earlier:
            self._put("opening", f"{time_s + self._anchor.utc_offset_s:.6f}", time_s, opening)
        clues = mission_clues(self.mission)
        dropped = [
            (self._anchor.load(entry.data, Clue), self._time_s(entry))
            for entry in self.journal.of("clue")
            if entry.key.startswith(MISSION_CLUE) and entry.key not in {clue.order_id for clue in clues}
        ]
        for clue in clues:
            given_s = next((given_s for old, given_s in dropped[::-1] if _corrects(clue, old)), time_s)
            self._put("clue", clue.order_id, given_s, self._anchor.store(clue))

    def add(self, vehicle: str, event: Event, time_s: float) -> bool:
        """Keep what the event says about the search, if anything. False if there was nothing new."""
        match event:
            case Sweep():
                return self._add_sweeps([event])
            case SharedSweeps():
                return self._add_sweeps(event.sweeps)
            case Sightings() | SharedSightings():
                return sum(map(self._add_sighting, event.sightings)) > 0
            case Finds():
                return sum(self._add_find(vehicle, find, time_s) for find in event.finds) > 0
            case FlightStatus():
                return self._add_status(vehicle, event)
            case Clue() | Withdrawal() | Effort() | Verdict():
                # The planners tell the operator why they refuse one.
                with suppress(InputError):
                    check_order(self.mission.site, event)
                    name = order_id(event) + f"-{time_s:.3f}" * (isinstance(event, Verdict) and not event.order_id)
                    stored = self._anchor.store(replace(event, order_id=name))
                    return self._put(type(event).__name__.lower(), name, time_s, stored)
        return False

    @property
    def began_s(self) -> float:
        return min(map(self._time_s, self.journal.of("opening") or self.journal), default=0.0)

    @property
    def last_s(self) -> float:
        return last_unix_s(self.journal) - self._anchor.utc_offset_s

    def sorties(self) -> list[Sortie]:
        sorties: list[Sortie] = []
        began_s: dict[str, float] = {}
        for time_s, vehicle in sorted((self._time_s(entry), entry.vehicle) for entry in self.journal.of("flight")):
            if time_s - began_s.get(vehicle, -math.inf) < SAME_FLIGHT_S:
                continue
            began_s[vehicle] = time_s
            if sorties and vehicle not in sorties[-1].vehicles and time_s - sorties[-1].start_s < SAME_SORTIE_S:
                sorties[-1] = Sortie(sorties[-1].start_s, (*sorties[-1].vehicles, vehicle))
            else:
                sorties.append(Sortie(time_s, (vehicle,)))
        return sorties

    def sweeps(self) -> list[Sweep]:
        entries = sorted(self.journal.of("sweep"), key=lambda entry: entry.unix_s)
        return self._anchor.load_sweeps([entry.data for entry in entries])

    def orders(self) -> list[tuple[float, Order]]:
        """Each with the time at which it was given, oldest first. A clue taken out of the mission file is left out."""
        standing = {clue.order_id: clue for clue in mission_clues(self.mission)}
        return [
            (self._time_s(entry), standing.get(entry.key) or self._anchor.load(entry.data, ORDERS[entry.kind]))
            for entry in sorted(self.journal.of(*ORDERS), key=lambda entry: entry.unix_s)
            if entry.key in standing or not entry.key.startswith(MISSION_CLUE)
        ]

    def standing_orders(self) -> list[Order]:
        """Those that have not been withdrawn."""
        orders = [order for _, order in self.orders()]
        withdrawn = {order.withdrawn_id for order in orders if isinstance(order, Withdrawal)}
        return [order for order in orders if order.order_id not in withdrawn]

    def finds_by_vehicle(self) -> list[tuple[str, Find]]:
        """Each vehicle's latest word on each find."""
        finds = []
        for entry in self.journal.of("find"):
            find = self._anchor.load(entry.data, Find)
            if picture := self.journal.get("thumbnail", entry.key):
                find = replace(find, thumbnail_jpeg=msgspec.json.decode(picture.data, type=bytes))
            finds.append((entry.vehicle, find))
        return finds

    def fleet_finds(self) -> FleetFinds:
        fleet = FleetFinds()
        for vehicle, find in self.finds_by_vehicle():
            fleet.add(vehicle, [find])
        return fleet

    def finds(self) -> list[Find]:
        """The fleet's one list, with the operator's verdicts whether or not a vehicle heard them."""
        return judged(self.fleet_finds().finds, self.standing_orders())

    def belief(self) -> Belief:
        belief = Belief(self.mission, self.began_s)
        for time_s, event in (*self.orders(), (0.0, SharedSweeps(0.0, tuple(self.sweeps())))):
            belief.add(event, time_s)
        return belief

    def recollection(self, vehicle: str, now_s: float) -> list[Event]:
        """The whole search, for `Core.recall`."""
        # A computer with no battery clock can wake before the log's last entry.
        if (early_s := self.last_s - now_s) > SAME_FLIGHT_S:
            later = IncidentLog(self.journal, self.mission, self._anchor.utc_offset_s + early_s)
            return later.recollection(vehicle, now_s)
        own = [find for seer, find in self.finds_by_vehicle() if seer == vehicle]
        sightings = (self._anchor.load(entry.data, Sighting) for entry in self.journal.of("sighting"))
        return [
            SearchBegan(min(self.began_s, now_s)),
            SharedSweeps(now_s, tuple(self.sweeps())),
            Finds(now_s, tuple(own or self.finds())),
            SharedSightings(now_s, tuple(sorted(sightings, key=lambda sighting: sighting.time_s))),
            *(
                replace(order, age_s=max(order.age_s + now_s - time_s, 0.0))
                if isinstance(order, Clue | Effort)
                else order
                for time_s, order in self.orders()
            ),
        ]

    def _add_sweeps(self, sweeps: Iterable[Sweep]) -> bool:
        added = False
        for sweep in sweeps:
            key = f"{sweep.vehicle}/{sweep.sequence}"
            if not self.journal.get("sweep", key) and math.isfinite(sum(map(sum, sweep.views), sweep.time_s)):
                added |= self._put("sweep", key, sweep.time_s, self._anchor.store_sweep(sweep), sweep.vehicle)
        return added

    def _add_sighting(self, sighting: Sighting) -> bool:
        key, stored = f"{sighting.vehicle}/{sighting.sequence}", self._anchor.store(sighting)
        return self._put("sighting", key, sighting.time_s, stored, sighting.vehicle)

    def _add_find(self, vehicle: str, find: Find, time_s: float) -> bool:
        key = f"{vehicle}/{find.id}"
        if known := self.journal.get("find", key):
            time_s = max(time_s, self._time_s(known) + 1e-3)  # whatever the clock has done, this is the later word
        # A find changes often and its picture seldom.
        pictured = bool(find.thumbnail_jpeg) and self._put("thumbnail", key, time_s, find.thumbnail_jpeg, vehicle)
        return (
            self._put("find", key, time_s, self._anchor.store(replace(find, thumbnail_jpeg=b"")), vehicle) or pictured
        )

    def _add_status(self, vehicle: str, status: FlightStatus) -> bool:
        if status.phase in _ON_THE_GROUND:
            self._searching.discard(vehicle)
        if status.phase is not Phase.SEARCHING or vehicle in self._searching:
            return False
        self._searching.add(vehicle)
        began_s = status.time_s - status.search_s
        return self._put("flight", f"{vehicle}/{began_s + self._anchor.utc_offset_s:.0f}", began_s, None, vehicle)

    def _put(self, kind: str, key: str, time_s: float, data: Any, vehicle: str = "") -> bool:
        unix_s = time_s + self._anchor.utc_offset_s
        entry = Entry(VERSION, kind, key, unix_s, vehicle, msgspec.Raw(msgspec.json.encode(data)))
        return math.isfinite(unix_s) and self.journal.add(entry)

    def _time_s(self, entry: Entry) -> float:
        return entry.unix_s - self._anchor.utc_offset_s


def _corrects(clue: Clue, old: Clue) -> bool:
    """It states the same age. With none stated, it must also be of about the same place."""
    near = math.hypot(clue.east_m - old.east_m, clue.north_m - old.north_m) <= clue.radius_m + old.radius_m
    return clue.age_s == old.age_s and (clue.age_s > 0 or near)


def last_opening(journal: Journal) -> Opening | None:
    openings = journal.of("opening")
    return msgspec.json.decode(openings[-1].data, type=Opening) if openings else None


def last_unix_s(journal: Journal) -> float:
    return max((entry.unix_s for entry in journal), default=-math.inf)


def judged(finds: list[Find], orders: Iterable[Event]) -> list[Find]:
    """The finds with the last verdict on each."""
    statuses = {order.find_id: order.status for order in orders if isinstance(order, Verdict)}
    return [replace(find, status=statuses.get(find.id, find.status)) for find in finds]
