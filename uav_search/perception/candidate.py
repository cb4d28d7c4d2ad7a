"""The person or thing behind a find, and which sightings may be of it.

In doubt there are two finds, linked: one too many costs a glance, but a wrong merge hides a person.
"""

import math
from typing import NamedTuple

import msgspec

from uav_search.events.search import FindStatus
from uav_search.events.sensing import CONFIDENT, Sighting
from uav_search.geo.rings import Point
from uav_search.perception.tracklets import GATE_SIGMAS, TARGET_SPEED_MPS

MIN_ERROR_M = 0.3
ROUGH_M, ROUGH_RATIO = 10.0, 4.0
MAX_CONFIDENCE = 0.99  # only the operator makes a find certain
LEFT_CONFIDENCE = 0.1  # of a place that its candidate has left for another find's
WANDERS_OFF = 0.3  # the chance that a target which was thought to be still has left its place
SET_OFF_S = 8.0  # for this long after a sighting, a candidate a jog away may be the same one
FOLLOW_S = 20.0  # or for this long, if it was moving
EARLIER_PLACES = 3
MAX_COMPANY = 20
APART_S = 0.7  # candidates that were in view together have mean times closer than this
ROAM_M = 150.0  # how far a candidate that is known to move may have gone unseen
ROAM_MPS = 8.0  # and how fast
WALK_MPS = 1.5  # one pass at cruise speed cannot tell this from standing
SETTLE_S = 60.0  # after this long in view in one place, it no longer counts as moving


class Expected(NamedTuple):
    """How the mission expects its targets to move."""

    speed_mps: float = 0.0  # in an unknown direction
    drift_mps: Point = (0.0, 0.0)
    group: bool = False  # they are kept in sight and not counted, so a walker is any walker that was lost near by


class Candidate(msgspec.Struct):
    id: str
    east_m: float
    north_m: float
    error_m: float
    first_seen_s: float
    last_seen_s: float
    confidence: float = 0.0  # that something is there, by its sightings alone
    sightings: int = 0
    vehicles: tuple[str, ...] = ()
    status: FindStatus = FindStatus.UNCONFIRMED
    thumbnail_jpeg: bytes = b""
    thumbnail_confidence: float = 0.0
    moving_for_s: float = 0.0  # runs down while it is seen to keep still
    judged_as: str = ""  # the id in the operator's verdict, which may be another vehicle's
    earlier_m: tuple[Point, ...] = ()
    first_m: Point = (0.0, 0.0)
    target_share: float = 1.0  # the chance that it is no decoy
    missed_since: float = 1.0  # the chance that all later passes over its place would have missed it
    company: tuple[str, ...] = ()  # the candidates that it was seen with, which are therefore others
    became: str = ""  # the candidate that it is taken to have walked on to

    @property
    def place_m(self) -> Point:
        return self.east_m, self.north_m

    def presence(self, expected: Expected) -> float:
        """The chance that something was really there. A walker's empty place says nothing of that."""
        gone = 1.0 if self.moving_for_s or expected.speed_mps else WANDERS_OFF
        real = self.confidence * (self.missed_since + (1 - self.missed_since) * gone)
        return real / (real + 1 - self.confidence)

    def offset_m(self, place_m: Point, time_s: float, expected: Expected) -> Point:
        """Of that place, from where this candidate would have drifted to by then."""
        unseen_s, (east_mps, north_mps) = time_s - self.last_seen_s, expected.drift_mps
        return place_m[0] - self.east_m - east_mps * unseen_s, place_m[1] - self.north_m - north_mps * unseen_s

    def cost(self, sighting: Sighting, may_walk: bool, expected: Expected) -> float | None:
        """Lower is likelier, and over `ROAM_M` is a last resort. None if the sighting must not be taken for this."""
        place_m = sighting.east_m, sighting.north_m
        distance_m = math.hypot(*self.offset_m(place_m, sighting.time_s, expected))
        rock = self.status is FindStatus.REJECTED and not self.moving_for_s
        if rock:
            distance_m = min(distance_m, math.dist(place_m, self.place_m))
        if distance_m > ROAM_M or (rock and sighting.moving):  # someone who walks past a rejected rock
            return None
        # A very rough place fits anyone near by, and would hide whoever else it is.
        if max(self.error_m, sighting.error_m) > max(ROUGH_M, ROUGH_RATIO * min(self.error_m, sighting.error_m)):
            return None
        unseen_s = abs(sighting.time_s - self.last_seen_s)
        walked_m = 0.0 if rock else self._walked_m(sighting, unseen_s, may_walk, expected)
        if distance_m > walked_m + GATE_SIGMAS * math.hypot(self.error_m, sighting.error_m):
            return None
        # Something on the move is a known walker, if any fits, before it is a still thing or a one-off that it passes.
        if self.confidence < CONFIDENT or (sighting.moving and not self.moving_for_s and unseen_s > SET_OFF_S):
            return distance_m + ROAM_M
        return distance_m

    def _walked_m(self, sighting: Sighting, unseen_s: float, may_walk: bool, expected: Expected) -> float:
        """How far it may have gone and still be known for the same."""
        if not expected.group:
            jogs = (self.moving_for_s or sighting.moving) and may_walk and unseen_s <= SET_OFF_S
            return TARGET_SPEED_MPS * unseen_s if jogs else expected.speed_mps * min(unseen_s, FOLLOW_S)
        if not self.moving_for_s:
            return TARGET_SPEED_MPS * unseen_s if unseen_s <= SET_OFF_S and sighting.moving is not False else 0.0
        if self.status is FindStatus.UNCONFIRMED and may_walk:
            return ROAM_MPS * unseen_s
        # A rejected animal must not swallow a person, nor a walker someone who lies still, nor a one-off move it.
        return TARGET_SPEED_MPS * unseen_s if unseen_s <= FOLLOW_S else 0.0

    def resumed_by(self, sighting: Sighting, expected: Expected) -> bool:
        """Whether it may be a second glimpse, in one look, of a walker that was out of sight in between."""
        apart = abs(sighting.time_s - self.last_seen_s) >= APART_S
        return apart and expected.group and self.moving_for_s > 0 and self.cost(sighting, True, expected) is not None

    def reaches(self, place_m: Point, time_s: float, speed_mps: float, expected: Expected) -> bool:
        """Whether it could be at that place by then."""
        unseen_s, distance_m = time_s - self.last_seen_s, math.hypot(*self.offset_m(place_m, time_s, expected))
        return unseen_s >= APART_S and distance_m <= speed_mps * unseen_s + 2 * GATE_SIGMAS * self.error_m

    def may_become(self, later: "Candidate", expected: Expected) -> bool:
        """Whether the other may be this one, walked on."""
        if later.id in self.company or self.id in later.company:
            return False
        moves = bool(self.moving_for_s or later.moving_for_s)
        speed_mps = TARGET_SPEED_MPS if moves else max(2 * expected.speed_mps, WALK_MPS)
        if moves or expected.speed_mps:
            firsts_or_lasts = (later.first_m, later.first_seen_s), (later.place_m, later.last_seen_s)
            return any(self.reaches(*seen, speed_mps, expected) for seen in firsts_or_lasts)
        near = math.dist(self.place_m, later.first_m) <= ROAM_M
        return near and self.reaches(later.first_m, later.first_seen_s, speed_mps, expected)

    def add(self, sighting: Sighting, thumbnail_jpeg: bytes, coincidence: float, expected: Expected) -> None:
        """`coincidence` is the odds that a sighting of something else would fall so near."""
        error_m = max(sighting.error_m, MIN_ERROR_M)
        unseen_s = sighting.time_s - self.last_seen_s
        east_m, north_m = self.offset_m((sighting.east_m, sighting.north_m), sighting.time_s, expected)
        elsewhere = math.hypot(east_m, north_m) > GATE_SIGMAS * math.hypot(self.error_m, sighting.error_m)
        if unseen_s > FOLLOW_S and (elsewhere or any(expected.drift_mps)):
            self.earlier_m = (self.place_m, *self.earlier_m)[:EARLIER_PLACES]
        if sighting.moving or elsewhere:
            self.moving_for_s = SETTLE_S
        elif sighting.moving is False:
            self.moving_for_s = max(self.moving_for_s - min(abs(unseen_s), SET_OFF_S), 0.0)
        if self.moving_for_s == 0 and (unseen_s >= 0 or not expected.speed_mps):
            # A Kalman step. Repeats share errors of the vehicle's position, so it never claims more than the best one.
            variance = self.error_m**2 + (expected.speed_mps * unseen_s) ** 2
            kept = error_m**2 / (variance + error_m**2)
            self.east_m, self.north_m = sighting.east_m - kept * east_m, sighting.north_m - kept * north_m
            # Sightings that disagree may be of a slow walker, whom the error must still hold.
            self.error_m = max(min(math.sqrt(variance), error_m), kept * math.hypot(east_m, north_m) / 1.5)
        elif unseen_s >= 0:
            self.east_m, self.north_m, self.error_m = sighting.east_m, sighting.north_m, error_m
        if unseen_s >= 0:
            self.last_seen_s, self.missed_since = sighting.time_s, 1.0
        else:
            self.first_seen_s = min(self.first_seen_s, sighting.time_s)
        self._weigh(sighting, coincidence)
        if sighting.vehicle not in self.vehicles:
            self.vehicles = tuple(sorted((*self.vehicles, sighting.vehicle)))
        if thumbnail_jpeg and (self.moving_for_s or sighting.confidence >= self.thumbnail_confidence):
            self.thumbnail_jpeg, self.thumbnail_confidence = thumbnail_jpeg, sighting.confidence

    def _weigh(self, sighting: Sighting, coincidence: float) -> None:
        """The odds of two sightings of one thing are their product over the odds of a coincidence.

        A decoy scores alike on every pass, so repeats do not make it more of a target.
        """
        presence = min(sighting.presence, MAX_CONFIDENCE)
        if presence >= min(self.confidence, CONFIDENT):
            first = self.confidence < CONFIDENT
            self.target_share = sighting.target_share if first else max(self.target_share, sighting.target_share)
        before, new = self.confidence / (1 - self.confidence), presence / (1 - presence)
        odds = max(before, new, before * new / coincidence)
        self.confidence = min(odds / (1 + odds), MAX_CONFIDENCE)
        self.sightings += 1
        if self.confidence >= CONFIDENT:
            self.became = ""

    def note_company(self, others: list[str]) -> None:
        self.company = tuple(dict.fromkeys(name for name in (*others, *self.company) if name != self.id))[:MAX_COMPANY]

    def succeed(self, earlier: "Candidate") -> None:
        """The other was this one before it walked on. It stays listed, and counts again if it is seen again."""
        self.earlier_m = (*self.earlier_m, earlier.place_m, *earlier.earlier_m)[:EARLIER_PLACES]
        self.moving_for_s = SETTLE_S
        earlier.confidence, earlier.moving_for_s, earlier.became = LEFT_CONFIDENCE, 0.0, self.id
