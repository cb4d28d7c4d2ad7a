"""A lost person who is still walking: along trails where there are any, and never across water or a cliff."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from uav_search.belief.footing import FootingMap
from uav_search.belief.lattice import Floats
from uav_search.belief.lost_person import SLOWEST_SHARE
from uav_search.belief.motion import HEADING_MEMORY_S

# All assumed.
WALK_ON_S = 7200.0  # on average, before stopping for good
KEEP_TO_WAY_M = 3000.0  # on average, before leaving a way
OFF_WAY_SHARE = 0.6  # of the pace on a way, as in Tobler's hiking function
_TURNS_RAD = np.radians([0, 25, -25, 50, -50, 80, -80, 115, -115])
_LOOK_AHEAD_SQUARES = 1.5
_LONGEST_STEP_SQUARES = 1.5


@dataclass(frozen=True)
class TrailWalk:
    """Off a way it is a correlated random walk. On one, a walker takes the least turn that stays on it.

    Each has a pace of their own, even between a quarter of `speed_mps` and all of it.
    """

    speed_mps: float
    footing: FootingMap | None = None

    def steps(self, starts_m: Floats, times_s: Iterable[float], random: np.random.Generator) -> Iterator[Floats]:
        count = len(starts_m)
        paces_mps = self.speed_mps * random.uniform(SLOWEST_SHARE, 1, count)
        headings_rad = random.uniform(0, math.tau, count)
        stops_s = random.exponential(WALK_ON_S, count)
        places_m = np.array(starts_m, dtype=float)
        longest_m = _LONGEST_STEP_SQUARES * self.footing.lattice.pixel_m if self.footing else math.inf
        yield places_m.copy()
        for before_s, after_s in pairwise(times_s):
            walking = np.flatnonzero(stops_s > before_s)
            parts = math.ceil((after_s - before_s) * self.speed_mps / longest_m) or 1
            for _ in range(parts if len(walking) else 0):
                places_m[walking], headings_rad[walking] = self._step(
                    places_m[walking], headings_rad[walking], paces_mps[walking], (after_s - before_s) / parts, random
                )
            yield places_m.copy()

    def _step(
        self, places_m: Floats, headings_rad: Floats, paces_mps: Floats, step_s: float, random: np.random.Generator
    ) -> tuple[Floats, Floats]:
        count, footing = len(places_m), self.footing
        headings_rad = headings_rad + random.normal(0, math.sqrt(2 * step_s / HEADING_MEMORY_S), count)
        lengths_m = OFF_WAY_SHARE * paces_mps * step_s
        if footing is None:
            return places_m + lengths_m[:, None] * _along(headings_rad), headings_rad

        on_way = np.flatnonzero(footing.on_way(places_m))
        lengths_m[on_way] /= OFF_WAY_SHARE
        choices_rad = headings_rad[on_way, None] + _TURNS_RAD * random.choice([-1, 1], (len(on_way), 1))
        here_m, ahead = places_m[on_way, None], _along(choices_rad)
        next_on = footing.on_way(here_m + lengths_m[on_way, None, None] * ahead)
        later_on = footing.on_way(here_m + _LOOK_AHEAD_SQUARES * footing.lattice.pixel_m * ahead)
        # Where the way ends, that is straight on.
        headings_rad[on_way] = choices_rad[np.arange(len(on_way)), (next_on * (1 + later_on)).argmax(axis=1)]
        leaving = on_way[random.random(len(on_way)) < lengths_m[on_way] / KEEP_TO_WAY_M]
        headings_rad[leaving] += random.choice([-1, 1], len(leaving)) * math.pi / 2
        lengths_m[leaving] = 3 * footing.lattice.pixel_m

        places_m, stopped = footing.advance(places_m, lengths_m[:, None] * _along(headings_rad))
        headings_rad[stopped] = random.uniform(0, math.tau, int(stopped.sum()))
        return places_m, headings_rad


def _along(headings_rad: Floats) -> Floats:
    return np.stack([np.cos(headings_rad), np.sin(headings_rad)], axis=-1)
