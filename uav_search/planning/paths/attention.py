"""When a vehicle breaks off its search for a find: to look again, to stay over it, or to follow it."""

import cmath
import math
from dataclasses import dataclass
from enum import Enum

from uav_search.events.core import Level, Notice
from uav_search.events.orders import Assignment, Task
from uav_search.events.search import FindStatus
from uav_search.events.sensing import Find
from uav_search.planning.paths.raster import Points

FRESH_S = 15.0  # an older sighting is not worth turning round for
LEAST_CONFIDENCE = 0.1  # below it, later frames have already shown the place to be empty
WEAK_CHECK_EVERY_S = 45.0  # so that clutter cannot stop the search
SURE_CONFIDENCE = 0.9  # a find that is surer, after two sightings, needs no better look
LOST_AFTER_S = 15.0  # over a find, with no sighting of it
TRIES = 3  # passes over the place of a lost find
HAND_OVER_S = 20.0  # how long a drifting find is left to the vehicle that saw it
STALE_S = 300.0  # a drifting find that nobody has seen for longer is not gone back to
VELOCITY_SPAN_S = 20.0  # the least between two places that give a find's velocity
FASTEST_MPS = 5.0


class Duty(Enum):
    SEARCH = "search"
    CHECK = "check"
    STAY = "stay"
    FOLLOW = "follow"


@dataclass
class Lead:
    """What the planner knows of a find."""

    id: str
    place: complex
    seen_s: float
    heard_s: float  # when it first became worth the operator's attention
    earlier: tuple[complex, float]  # a place and its time
    velocity_mps: complex | None = None
    own: bool = False  # nobody else had seen it by then
    confidence: float = 0.0
    confident: bool = False
    checked: bool = False
    released: bool = False  # by the operator, or because it was lost

    def place_at(self, time_s: float, drift_mps: complex) -> complex:
        velocity_mps = drift_mps if self.velocity_mps is None else self.velocity_mps
        return self.place + velocity_mps * min(max(time_s - self.seen_s, 0.0), STALE_S if drift_mps else LOST_AFTER_S)


class Attention:
    def __init__(self, vehicle: str, swath_m: float) -> None:
        self.duty = Duty.SEARCH
        self.lead: Lead | None = None
        self.ordered: Assignment | None = None
        self.peers: dict[str, Points] = {}  # the paths of those that search, from where they are
        self.notices: list[Notice] = []
        self._vehicle, self._swath_m = vehicle, swath_m
        self._leads: dict[str, Lead] = {}
        self._weak_check_s = -math.inf
        self._arrived_s: float | None = None
        self._tries = 0

    def hear(self, find: Find, time_s: float) -> None:
        place = complex(find.east_m, find.north_m)
        lead = self._leads.setdefault(find.id, Lead(find.id, place, 0.0, time_s, (place, find.last_seen_s)))
        if not lead.confident:
            lead.heard_s, lead.own = time_s, find.vehicles == (self._vehicle,)
        if (span_s := find.last_seen_s - lead.earlier[1]) >= VELOCITY_SPAN_S:
            velocity_mps = (place - lead.earlier[0]) / span_s
            lead.velocity_mps = velocity_mps if abs(velocity_mps) < FASTEST_MPS else None
            lead.earlier = place, find.last_seen_s
        if lead is self.lead and find.last_seen_s > lead.seen_s:
            self._tries = 0
        lead.place, lead.seen_s, lead.confident = place, find.last_seen_s, find.confident
        lead.confidence = find.confidence
        lead.checked |= find.status is not FindStatus.UNCONFIRMED
        lead.checked |= find.sightings > 1 and find.confidence >= SURE_CONFIDENCE and lead is not self.lead
        if find.status is FindStatus.REJECTED and lead is self.lead:
            self._search(time_s, f"{find.id} was rejected")

    def obey(self, order: Assignment, time_s: float) -> None:
        if order.task is Task.SEARCH:
            # Peers must not step in for a vehicle that the operator has sent on.
            for each in self._leads.values():
                is_kept = each is self.lead if order.vehicle == self._vehicle else order.vehicle in self._keepers(each)
                each.released |= is_kept or each.id == order.find_id
            if order.vehicle == self._vehicle and self.duty is not Duty.SEARCH:
                self._search(time_s, "the operator said so")
        elif order.vehicle == self._vehicle:
            place = complex(order.east_m, order.north_m)
            lead = self._leads.setdefault(order.find_id, Lead(order.find_id, place, time_s, time_s, (place, time_s)))
            self._take(Duty(order.task.value), lead, time_s, "the operator said so")
            self.ordered = order

    def choose(self, time_s: float, position: complex, adrift: bool) -> None:
        """`adrift` says that the target is thought to drift."""
        if self.ordered or self.duty is Duty.CHECK:
            return
        if self.lead:
            keeper = min(self._keepers(self.lead), default=self._vehicle)
            if keeper < self._vehicle:
                self._search(time_s, f"{keeper} stays with {self.lead.id}")
            return
        self._leads = {
            name: lead for name, lead in self._leads.items() if lead.confident or time_s - lead.seen_s < STALE_S
        }
        for lead in self._leads.values():
            age_s = time_s - lead.seen_s
            if adrift and lead.confident and not lead.released and age_s < STALE_S:
                nearest = all(abs(path[0] - lead.place) > abs(position - lead.place) for path in self.peers.values())
                ours = lead.own if time_s - lead.heard_s < HAND_OVER_S else nearest
                if ours and not self._keepers(lead):
                    return self._take(Duty.FOLLOW, lead, time_s, "it drifts")
            due = lead.confident or (
                lead.confidence >= LEAST_CONFIDENCE and time_s - self._weak_check_s > WEAK_CHECK_EVERY_S
            )
            if lead.own and not lead.checked and age_s < FRESH_S and due:
                self._weak_check_s = self._weak_check_s if lead.confident else time_s
                return self._take(Duty.CHECK, lead, time_s, "")

    def looked(self, time_s: float) -> None:
        """The better look has been had."""
        self._search(time_s, "")

    def hover(self, time_s: float, position: complex, drift_mps: complex, stand_off_m: float) -> list[complex]:
        """The corners for `STAY` and `FOLLOW`. A lost find gets a few fresh passes, since a stare misses as a whole."""
        assert self.lead
        stays = self.ordered if self.duty is Duty.STAY else None
        place = complex(stays.east_m, stays.north_m) if stays else self.lead.place_at(time_s, drift_mps)
        if stand_off_m > self._swath_m / 10:
            place += cmath.rect(stand_off_m, cmath.phase(position - place))
        if stays:
            return [place]
        if abs(position - place) > self._swath_m / 4:
            self._arrived_s = None
        elif self._arrived_s is None:
            self._arrived_s = time_s
        elif time_s - max(self._arrived_s, self.lead.seen_s) > LOST_AFTER_S and self._tries <= TRIES:
            self._tries, self._arrived_s = self._tries + 1, None
            if self._tries <= TRIES:
                out = cmath.rect(1.2 * self._swath_m, math.tau * self._tries / TRIES)
                return [place + out, place + out * 1j, place]
            self.notices.append(Notice(time_s, Level.WARN, f"lost sight of {self.lead.id}"))
            if not self.ordered:
                self.lead.released = True
                self._search(time_s, "it cannot follow what it does not see")
        return [place]

    def _keepers(self, lead: Lead) -> list[str]:
        """The peers that are over the find, or on their way to stay there."""
        return [
            name
            for name, path in self.peers.items()
            if len(path) <= 4 and abs(path[-1] - lead.place) < 2 * self._swath_m
        ]

    def _take(self, duty: Duty, lead: Lead, time_s: float, why: str) -> None:
        self.duty, self.lead, lead.checked = duty, lead, True
        self._arrived_s, self._tries = None, 0
        if why:
            doing = "staying over" if duty is Duty.STAY else "following"
            self.notices.append(Notice(time_s, Level.OK, f"{doing} {lead.id or 'the place given'}: {why}"))

    def _search(self, time_s: float, why: str) -> None:
        if why and self.duty is not Duty.CHECK:
            self.notices.append(Notice(time_s, Level.OK, f"searching again: {why}"))
        self.duty, self.lead, self.ordered = Duty.SEARCH, None, None
