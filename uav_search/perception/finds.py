"""Merges sightings, from any vehicle, into finds."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

import msgspec

from uav_search.events.pictures import SharedPicture
from uav_search.events.search import FindStatus, Verdict
from uav_search.events.sensing import CONFIDENT, Find, Sighting
from uav_search.events.sweeps import Sweep
from uav_search.geo.coordinates import parse_position, to_mgrs
from uav_search.mission.mission import Mission
from uav_search.perception.candidate import MAX_CONFIDENCE, MIN_ERROR_M, ROAM_M, SET_OFF_S, SETTLE_S, Candidate
from uav_search.perception.false_alarms import HIT_LOG_RATIO, FalseAlarms
from uav_search.perception.succession import Succession
from uav_search.perception.tracklets import GATE_SIGMAS, ONE_OFF_PRESENCE, nearest_first

RADIUS_SIGMAS = 2.45  # a circle that holds 95% of a round Gaussian
MAX_FINDS = 500
COMPANY_M = 20.0
WORTH_REVIEW = 0.05  # of confidence
SAME_TIME_S = 0.25  # the log and the saved state reach today's clock by different sums
_ID_LETTERS = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"  # none that are mistaken for another


class FindList:
    """One vehicle's finds. A find is named after its first sighting, so vehicles that share it use the same id."""

    def __init__(self, mission: Mission, alarms: FalseAlarms) -> None:
        self._frame = mission.site.frame
        self._alarms = alarms
        self._succession = Succession(mission)
        self._expected = self._succession.expected
        self._candidates: dict[str, Candidate] = {}
        self._changed: dict[str, None] = {}
        self._followed: dict[str, None] = {}  # changed, but only by a peer that is following it
        self._early_verdicts: dict[str, Verdict] = {}
        self._links: dict[str, tuple[str, ...]] = {}

    def __len__(self) -> int:
        return len(self._candidates)

    def add(
        self, sightings: Sequence[Sighting], thumbnails: dict[int, bytes] | None = None, *, shared: bool = False
    ) -> None:
        """`thumbnails` are by sequence number, for this vehicle's own sightings. `shared` ones are a peer's."""
        for together in _looks(sightings):
            matches = self._match(together)
            seen = []
            for index in sorted(range(len(together)), key=matches.__contains__, reverse=True):
                sighting = together[index]
                known = matches[index] if index in matches else self._candidate_for(sighting, matches.values())
                routine = shared and index in matches and known.confidence >= CONFIDENT
                thumbnail_jpeg = thumbnails.get(sighting.sequence, b"") if thumbnails else b""
                known.add(sighting, thumbnail_jpeg, self._coincidence(known, sighting), self._expected)
                (self._followed if routine else self._changed)[known.id] = None
                seen += [known] * (sighting.presence >= CONFIDENT)
            for known in seen:
                known.note_company([other.id for other in seen])
        while len(self._candidates) > MAX_FINDS:
            least = min(self._candidates.values(), key=lambda o: (o.status is not FindStatus.UNCONFIRMED, o.confidence))
            del self._candidates[least.id]
        if self._early_verdicts:
            for verdict in list(self._early_verdicts.values()):
                self.judge(verdict, late=True)

    def note_sweep(self, sweep: Sweep, now_s: float | None) -> None:
        """Any vehicle's. With no time, it is recalled and not new."""
        self._succession.add(sweep, now_s)

    def review(self, now_s: float) -> None:
        """A find whose place turns out empty gives way to the one that it walked on to."""
        worthy = (known for known in self._candidates.values() if known.confidence >= WORTH_REVIEW and not known.became)
        for earlier in self._succession.review(worthy, now_s):
            self._changed[earlier.id] = None
            if earlier.confidence >= CONFIDENT:
                self._give_way(earlier)

    def _give_way(self, earlier: Candidate) -> None:
        heirs = (later for later in sorted(self._likely(), key=lambda s: s.first_seen_s) if later is not earlier)
        if heir := next((later for later in heirs if self._succession.became(earlier, later)), None):
            heir.succeed(earlier)
            self._changed |= {earlier.id: None, heir.id: None}

    def judge(self, verdict: Verdict, late: bool = False) -> None:
        """A verdict on a find that is not known yet is kept until it is."""
        self._early_verdicts.pop(verdict.find_id, None)
        known = self._candidates.get(verdict.find_id) or self._meant_by(verdict, late)
        if known is None:
            self._early_verdicts[verdict.find_id] = verdict
            if len(self._early_verdicts) > MAX_FINDS:
                del self._early_verdicts[next(iter(self._early_verdicts))]
        elif (known.status, known.judged_as) != (verdict.status, verdict.find_id):
            known.status, known.judged_as = verdict.status, verdict.find_id
            self._changed[known.id] = None

    def add_picture(self, picture: SharedPicture) -> None:
        """A peer's, for a find that this vehicle has not seen itself."""
        place_m = picture.east_m, picture.north_m
        near = (s for s in self._candidates.values() if math.dist(s.place_m, place_m) <= RADIUS_SIGMAS * s.error_m)
        known = self._candidates.get(picture.find_id) or min(
            near, key=lambda s: math.dist(s.place_m, place_m), default=None
        )
        if known and not known.thumbnail_jpeg:
            known.thumbnail_jpeg = picture.jpeg
            self._changed[known.id] = None

    def take_changed(self, *, followed_too: bool = True) -> list[Find]:
        if followed_too:
            self._changed, self._followed = self._changed | self._followed, {}
        if self._changed:
            self._link()
        changed, self._changed = self._changed, {}
        return [self._describe(self._candidates[name]) for name in changed if name in self._candidates]

    def state(self) -> dict[str, Any]:
        saved = {"objects": list(self._candidates.values()), "verdicts": list(self._early_verdicts.values())}
        return msgspec.to_builtins(saved, builtin_types=(bytes,))

    def restore(self, state: dict[str, Any], shift_s: float) -> None:
        """`shift_s` moves saved times to the present clock. Every find is then published again."""
        for known in msgspec.convert(state["objects"], list[Candidate]):
            known.first_seen_s += shift_s
            known.last_seen_s += shift_s
            self._candidates[known.id] = known
            self._changed[known.id] = None
        self._early_verdicts = {v.find_id: v for v in msgspec.convert(state["verdicts"], list[Verdict])}

    def recall(self, finds: Iterable[Find], sightings: Iterable[Sighting]) -> None:
        """Take up the finds of the incident log, and the sightings that came too late to be in them."""
        for find in finds:
            self._adopt(find)
        counted_s: dict[str, float] = {}
        for known in self._candidates.values():
            for vehicle in known.vehicles:
                counted_s[vehicle] = max(counted_s.get(vehicle, -math.inf), known.last_seen_s + SAME_TIME_S)
        self.add([sighting for sighting in sightings if sighting.time_s > counted_s.get(sighting.vehicle, -math.inf)])

    def _adopt(self, find: Find) -> None:
        place_m, error_m = (find.east_m, find.north_m), max(find.error_radius_m / RADIUS_SIGMAS, MIN_ERROR_M)
        known = self._candidates.get(find.id)
        if known and known.last_seen_s > find.last_seen_s + SAME_TIME_S:
            return
        if known is None:
            # Another vehicle's name for a find that this one has under its own.
            for other in self._candidates.values():
                shares_sighting = abs(other.last_seen_s - find.last_seen_s) < SAME_TIME_S
                if shares_sighting and math.dist(other.place_m, place_m) < MIN_ERROR_M:
                    return
            known = self._candidates[find.id] = Candidate(find.id, *place_m, error_m, 0.0, 0.0, first_m=place_m)
        if find.sightings > known.sightings or not known.vehicles:
            known.confidence = MAX_CONFIDENCE if find.steady and find.confidence < CONFIDENT else find.confidence
            known.confidence = min(known.confidence, MAX_CONFIDENCE)
            known.target_share = min(find.confidence / known.confidence, 1.0) if known.confidence else 1.0
            known.sightings, known.vehicles = find.sightings, find.vehicles
            known.moving_for_s = SETTLE_S * find.moving
            known.earlier_m = tuple(self._frame.to_map(*parse_position(place)) for place in find.earlier_mgrs)
            known.became = "" if find.confident else next(iter(find.may_be), "")
        known.east_m, known.north_m, known.error_m = *place_m, error_m
        known.first_seen_s, known.last_seen_s = find.first_seen_s, find.last_seen_s
        known.thumbnail_jpeg = known.thumbnail_jpeg or find.thumbnail_jpeg
        if find.status is not FindStatus.UNCONFIRMED and not known.judged_as:
            known.status, known.judged_as = find.status, find.id
        self._changed[find.id] = None

    def _link(self) -> None:
        pairs = self._succession.links(self._likely())
        pairs += [(known.id, known.became) for known in self._candidates.values() if known.became]
        links: dict[str, tuple[str, ...]] = {}
        for one, other in (*pairs, *(pair[::-1] for pair in pairs)):
            links[one] = (*links.get(one, ()), other)
        self._changed |= {name: None for name in links | self._links if links.get(name) != self._links.get(name)}
        self._links = links

    def _coincidence(self, known: Candidate, sighting: Sighting) -> float:
        """Within one pass a sighting only adds glimpses: its first detection counts as one more that showed."""
        if sighting.vehicle in known.vehicles and abs(sighting.time_s - known.last_seen_s) <= SET_OFF_S:
            first = self._alarms.first_odds((1 + self._alarms.lowest_score) / 2)
            if sighting.presence < CONFIDENT:  # its odds were capped
                first = min(first, ONE_OFF_PRESENCE / (1 - ONE_OFF_PRESENCE))
            return first / math.exp(HIT_LOG_RATIO)
        offset_m = known.offset_m((sighting.east_m, sighting.north_m), sighting.time_s, self._expected)
        radius_m = max(math.hypot(*offset_m), GATE_SIGMAS * math.hypot(known.error_m, sighting.error_m))
        return math.pi * radius_m**2 * (self._alarms.targets_per_m2 + self._alarms.decoys_per_m2)

    def _likely(self) -> list[Candidate]:
        return [known for known in self._candidates.values() if known.confidence >= CONFIDENT]

    def _match(self, together: list[Sighting]) -> dict[int, Candidate]:
        """One to one, by index. One-offs are many and seldom needed, so they are tried only for what is left over."""
        walking = [_may_walk(sighting, together) for sighting in together]

        def pairs(indices: Iterable[int], candidates: list[Candidate], most: float) -> dict[int, Candidate]:
            costs = [
                (cost, index, number)
                for index in indices
                for number, known in enumerate(candidates)
                if (cost := known.cost(together[index], walking[index], self._expected)) is not None and cost < most
            ]
            return {index: candidates[number] for index, number in nearest_first(costs).items()}

        matches = pairs(range(len(together)), self._likely(), ROAM_M)
        if len(matches) < len(together):
            taken = {known.id for known in matches.values()}
            others = [known for known in self._candidates.values() if known.id not in taken]
            matches |= pairs(set(range(len(together))) - matches.keys(), others, math.inf)
        return matches

    def _candidate_for(self, sighting: Sighting, matched: Iterable[Candidate]) -> Candidate:
        """For a sighting that matches none: a walker glimpsed twice, one that has left its place, or a new one."""
        if resumed := next((known for known in matched if known.resumed_by(sighting, self._expected)), None):
            return resumed
        place_m, time_s = (sighting.east_m, sighting.north_m), sighting.time_s
        new = Candidate(self._name(sighting), *place_m, max(sighting.error_m, MIN_ERROR_M), time_s, time_s)
        new.first_m = place_m
        if sighting.presence >= CONFIDENT:
            walkers = [known for known in self._likely() if self._succession.became(known, new)]
            # Of two who have both gone, it is not known which this is.
            if len(walkers) == 1 or (walkers and self._expected.group):
                return max(walkers, key=lambda known: known.last_seen_s)
        self._candidates[new.id] = new
        return new

    def _name(self, sighting: Sighting) -> str:
        number = int.from_bytes(hashlib.sha256(f"{sighting.vehicle} {sighting.sequence}".encode()).digest(), "big")
        name = f"{sighting.vehicle}-"
        while len(name) < len(sighting.vehicle) + 6 or name in self._candidates:
            number, letter = divmod(number, len(_ID_LETTERS))
            name += _ID_LETTERS[letter]
        return name

    def _meant_by(self, verdict: Verdict, late: bool) -> Candidate | None:
        """The find that another vehicle knows by the verdict's id. A walker that passes the place later is not it."""
        candidates = []
        for known in self._candidates.values():
            if known.judged_as == verdict.find_id:
                return known
            distance_m = math.hypot(known.east_m - verdict.east_m, known.north_m - verdict.north_m)
            free = not (known.judged_as or (late and known.moving_for_s))
            if free and distance_m <= 2 * RADIUS_SIGMAS * known.error_m:
                candidates.append((distance_m, known.id))
        return self._candidates[min(candidates)[1]] if candidates else None

    def _describe(self, known: Candidate) -> Find:
        latitude_deg, longitude_deg = self._frame.to_wgs84(known.east_m, known.north_m)
        presence = known.presence(self._expected)
        return Find(
            id=known.id,
            east_m=known.east_m,
            north_m=known.north_m,
            latitude_deg=latitude_deg,
            longitude_deg=longitude_deg,
            mgrs=to_mgrs(latitude_deg, longitude_deg),
            error_radius_m=RADIUS_SIGMAS * known.error_m,
            first_seen_s=known.first_seen_s,
            last_seen_s=known.last_seen_s,
            confidence=presence * known.target_share,
            sightings=known.sightings,
            vehicles=known.vehicles,
            status=known.status,
            thumbnail_jpeg=known.thumbnail_jpeg,
            moving=known.moving_for_s > 0,
            earlier_mgrs=tuple(to_mgrs(*self._frame.to_wgs84(*place_m)) for place_m in known.earlier_m),
            steady=presence >= CONFIDENT,
            may_be=self._links.get(known.id, ()),
        )


def _may_walk(sighting: Sighting, together: list[Sighting]) -> bool:
    """Neither still nor a one-off, or else in the company of a walker."""
    return (sighting.moving is not False and sighting.presence >= CONFIDENT) or any(
        other.moving and math.hypot(other.east_m - sighting.east_m, other.north_m - sighting.north_m) <= COMPANY_M
        for other in together
    )


def _looks(sightings: Sequence[Sighting]) -> list[list[Sighting]]:
    """Split into sets of distinct objects: what one vehicle reported at once, which it numbers without gaps."""
    ordered = sorted(sightings, key=lambda sighting: (sighting.vehicle, sighting.sequence))
    runs = groupby(enumerate(ordered), key=lambda item: (item[1].vehicle, item[1].sequence - item[0]))
    return sorted(([sighting for _, sighting in run] for _, run in runs), key=lambda run: run[0].time_s)
