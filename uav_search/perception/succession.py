"""Which finds are, or may be, one person who has walked on."""

import math
from collections.abc import Iterable, Sequence

from uav_search.belief.sensor import SensorModel
from uav_search.events.search import FindStatus
from uav_search.events.sensing import CONFIDENT
from uav_search.events.sweeps import Sweep
from uav_search.mission.mission import Mission
from uav_search.perception.candidate import ROAM_M, Candidate, Expected
from uav_search.perception.misses import SweepIndex, Tile
from uav_search.perception.tracklets import TARGET_SPEED_MPS

OVERLOOKED = 0.03  # the chance, at most, of all the misses that it would take for two finds to be two people
LOOKED = 0.5  # a place has been looked at when a target there would be missed less often than this
REPORTED_S = 10.0  # a view is a miss only once any sighting in it has had time to come
REVIEW_S = 5.0
TYPICAL_PACE = 0.6  # as a share of a lost person's top speed
DRIFT_ERROR = 0.25  # as a share of the drift


def expected_motion(mission: Mission) -> Expected:
    """By the freshest clue, or else by the kind of person who is lost."""
    group = mission.planner.objective == "contact"
    clue = min(mission.site.clues, key=lambda clue: clue.age_s, default=None)
    if clue is None:
        person = mission.prior.subject
        return Expected(TYPICAL_PACE * person.speed_mps if person and person.walking else 0.0, group=group)
    drift_mps = clue.drift_east_mps, clue.drift_north_mps
    return Expected(clue.speed_mps + DRIFT_ERROR * math.hypot(*drift_mps), drift_mps, group)


class Succession:
    def __init__(self, mission: Mission) -> None:
        self.expected = expected_motion(mission)
        self._index = SweepIndex(SensorModel(mission.site), self.expected.drift_mps)
        self._swept_s: dict[Tile, float] = {}  # when news last came of each tile that is still to be reviewed
        self._reviewed_s = -math.inf

    def add(self, sweep: Sweep, now_s: float | None) -> None:
        """With no time, it is old news and calls for no review."""
        tiles = self._index.add(sweep)
        if now_s is not None:
            self._swept_s |= dict.fromkeys(tiles, now_s)

    def review(self, candidates: Iterable[Candidate], now_s: float) -> list[Candidate]:
        """Those whose places have been seen empty since the last review."""
        if 0 <= now_s - self._reviewed_s < REVIEW_S:
            return []
        self._reviewed_s, swept = now_s, self._swept_s
        self._swept_s = {tile: time_s for tile, time_s in swept.items() if 0 <= now_s - time_s <= REPORTED_S}
        return [
            candidate
            for candidate in candidates
            if self._index.tile(candidate.place_m, candidate.last_seen_s) in swept
            and self._look_again(candidate, now_s)
        ]

    def became(self, earlier: Candidate, later: Candidate) -> bool:
        """Whether it has walked on and is the other. One pass does not tell a slow walker from someone who stands."""
        if earlier.status is not FindStatus.UNCONFIRMED or later.status is FindStatus.REJECTED:
            return False
        after, expected = earlier.missed_since, self.expected
        if after > LOOKED or later.id in earlier.company:
            return False
        walks = bool(earlier.moving_for_s or expected.speed_mps)
        if self._near(earlier, later.first_m, later.first_seen_s):
            # The other was not there all along, and this one is no longer here.
            before = self._index.missed(later.first_m, later.error_m, later.first_seen_s, -math.inf, later.first_seen_s)
            both = after * before
            if before <= LOOKED and (both <= OVERLOOKED if walks else after <= OVERLOOKED and both <= OVERLOOKED**2):
                return True
        # Or this was only where a walker had paused.
        if expected.speed_mps:
            return after <= OVERLOOKED and earlier.may_become(later, expected)
        gone = not earlier.moving_for_s and after <= OVERLOOKED**2
        return gone and later.moving_for_s > 0 and self._near(earlier, later.place_m, later.last_seen_s)

    def links(self, likely: Sequence[Candidate]) -> list[tuple[str, str]]:
        """Each candidate with the next one in time that it may have become."""
        ordered = sorted((s for s in likely if s.status is not FindStatus.REJECTED), key=lambda s: s.last_seen_s)
        pairs = []
        for index, earlier in enumerate(ordered):
            if later := next((s for s in ordered[index + 1 :] if earlier.may_become(s, self.expected)), None):
                pairs.append((earlier.id, later.id))
        return pairs

    def _near(self, candidate: Candidate, place_m: tuple[float, float], time_s: float) -> bool:
        close = math.hypot(*candidate.offset_m(place_m, time_s, self.expected)) <= ROAM_M
        return close and candidate.reaches(place_m, time_s, TARGET_SPEED_MPS, self.expected)

    def _look_again(self, candidate: Candidate, now_s: float) -> bool:
        seen_s, end_s = candidate.last_seen_s, now_s - REPORTED_S
        if end_s <= seen_s or (candidate.confidence < CONFIDENT and candidate.missed_since <= OVERLOOKED):
            return False
        missed = self._index.missed(candidate.place_m, candidate.error_m, seen_s, seen_s, end_s)
        if missed >= 0.99 * candidate.missed_since:
            return False
        candidate.missed_since = missed
        return True
