"""One list of finds for the whole fleet, on the ground."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from operator import attrgetter

from msgspec.structs import replace

from uav_search.events.search import FindStatus
from uav_search.events.sensing import Find

_Fix = tuple[float, float, float]  # when and where a find was last seen
_fix: Callable[[Find], _Fix] = attrgetter("last_seen_s", "east_m", "north_m")
_totals = attrgetter("first_seen_s", "confidence", "sightings", "vehicles")


class FleetFinds:
    """Folds each vehicle's `Finds` into one list.

    Vehicles that did not hear each other give one object different ids. It keeps the id that arrived first.
    Vehicles also differ on which of several walkers a shared sighting was of. It then places only one of them.
    """

    def __init__(self) -> None:
        self._finds: dict[str, Find] = {}
        self._versions: dict[str, dict[str, Find]] = defaultdict(dict)  # fleet id: vehicle: its latest version
        self._fleet_ids: dict[tuple[str, str], str] = {}  # by vehicle and that vehicle's id
        self._statuses: dict[str, FindStatus] = {}
        self._claims: dict[_Fix, list[str]] = defaultdict(list)  # the fleet id of each version that has the fix
        self._placed: dict[str, _Fix | None] = {}  # the fix that each was given, unless it has changed since

    @property
    def finds(self) -> list[Find]:
        """In the order in which they were first reported."""
        return list(self._finds.values())

    def add(self, vehicle: str, finds: Iterable[Find]) -> list[Find]:
        """Take the finds of one `Finds` event of that vehicle. Returns the fleet's finds that are new or changed."""
        rivals = self._with_rivals([name for find in finds for name in self._take(vehicle, find)])
        fixes = self._share_fixes(rivals)
        folded = [self._fold(name, fix) for name, fix in fixes.items() if self._placed.get(name, ()) != fix]
        self._placed |= fixes
        changed = [find for find in folded if find != self._finds.get(find.id)]
        self._finds.update((find.id, find) for find in changed)
        return changed

    def _take(self, vehicle: str, find: Find) -> list[str]:
        """Returns the fleet ids that this may change."""
        if (vehicle, find.id) not in self._fleet_ids:
            self._fleet_ids[vehicle, find.id] = self._identify(vehicle, find)
        name = self._fleet_ids[vehicle, find.id]
        before = self._versions[name].get(vehicle)
        self._versions[name][vehicle] = find
        self._claims[_fix(find)].append(name)
        self._placed.pop(name, None)
        # A vehicle that missed the operator's verdict does not undo it.
        if find.status is not (before.status if before and before.id == find.id else FindStatus.UNCONFIRMED):
            self._statuses[name] = find.status
        if before is None:
            return [name]
        others = self._claims[_fix(before)]
        others.remove(name)
        if not others:
            del self._claims[_fix(before)]
        if before.id == find.id:
            return [name, *others]
        # The vehicle tells apart two finds that were joined here, so the other needs an entry of its own.
        del self._fleet_ids[vehicle, before.id]
        return [name, *others, *self._take(vehicle, before)]

    def _identify(self, vehicle: str, find: Find) -> str:
        if find.id in self._finds:
            return find.id
        # Two finds that one vehicle tells apart are two objects.
        near = [
            (distance_m, other.id)
            for other in self._finds.values()
            if vehicle not in self._versions[other.id]
            and (distance_m := math.hypot(other.east_m - find.east_m, other.north_m - find.north_m))
            <= other.error_radius_m + find.error_radius_m
        ]
        return min(near)[1] if near else find.id

    def _with_rivals(self, names: list[str]) -> dict[str, set[_Fix]]:
        """Those finds, and all that a chain of shared fixes joins to them, each with its versions' fixes."""
        joined: dict[str, set[_Fix]] = {}
        for name in names:  # which grows meanwhile
            if name not in joined:
                joined[name] = set(map(_fix, self._versions[name].values()))
                names += sorted(set().union(*map(self._claims.__getitem__, joined[name])) - joined.keys())
        return joined

    def _share_fixes(self, left: dict[str, set[_Fix]]) -> dict[str, _Fix | None]:
        """Newest first, a fix goes to one find: one with no other fix left, or else the one most vehicles say."""
        given: dict[str, _Fix | None] = dict.fromkeys(left)
        for fix in sorted(set().union(*left.values()), reverse=True):
            claims = self._claims[fix]
            if waiting := left.keys() & claims:
                winner = max((len(left[name]) == 1, claims.count(name), name) for name in waiting)[-1]
                for name in waiting:
                    left[name].remove(fix)
                given[winner] = fix
                del left[winner]
                if not left:
                    break
        return given

    def _fold(self, name: str, fix: _Fix | None) -> Find:
        versions = sorted(self._versions[name].values(), key=attrgetter("last_seen_s"), reverse=True)
        placed = next((version for version in versions if _fix(version) == fix), versions[0])
        firsts_s, confidences, sightings, seers = zip(*map(_totals, versions), strict=True)
        links = (
            self._fleet_ids.get((vehicle, other), other)
            for vehicle, version in self._versions[name].items()
            for other in version.may_be
        )
        return replace(
            placed,
            id=name,
            status=self._statuses.get(name, FindStatus.UNCONFIRMED),
            first_seen_s=min(firsts_s),
            # The versions may hold the same shared sightings, so they are not added up.
            confidence=max(confidences),
            steady=any(version.steady for version in versions),
            may_be=tuple(dict.fromkeys(linked for linked in links if linked != name)),
            sightings=max(sightings),
            vehicles=tuple(sorted(set().union(*seers))),
            thumbnail_jpeg=next(filter(None, map(attrgetter("thumbnail_jpeg"), (placed, *versions))), b""),
        )
