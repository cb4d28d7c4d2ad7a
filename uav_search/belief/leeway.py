"""How an object drifts at sea: by leeway in a steady wind and current, or as a drift model has forecast."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from uav_search.belief.footing import FootingMap
from uav_search.belief.lattice import Floats
from uav_search.mission.prior import Forecast, Leeway
from uav_search.mission.table import read_table

JIBES_PER_HOUR = 0.04
# The error of a regression is shared between its slope and its offset, so that it is the standard error at 10 m/s.
ERROR_IN_SLOPE, ERROR_IN_OFFSET = 1 / 20, 1 / 2


@dataclass(frozen=True)
class LeewayDrift:
    """The stochastic leeway model of Breivik and Allen (2008), as OpenDrift's Leeway applies it.

    In a wind of W m/s, an object moves through the water at

        (slope + e / 20) * W + offset + e / 2   cm/s

    downwind, and again across the wind, each with its own regression. Its errors e are normal and stay with it, and the
    downwind slope is never negative. Half of the objects go to the right and half to the left, and each jibes from one
    side to the other now and then. The current carries them all, with a fixed error along each axis. Land stops them.
    """

    leeway: Leeway
    current_mps: tuple[float, float] = (0.0, 0.0)
    current_error_mps: float = 0.0
    shore: FootingMap | None = None

    def steps(self, starts_m: Floats, times_s: Iterable[float], random: np.random.Generator) -> Iterator[Floats]:
        count = len(starts_m)
        rightwards_mps, leftwards_mps = self._velocities_mps(count, random)
        goes_right = np.arange(count) % 2 == 0
        places_m, afloat = starts_m, np.ones(count, dtype=bool)
        yield places_m
        for before_s, after_s in pairwise(times_s):
            step_s = after_s - before_s
            moves_m = np.where(goes_right[:, None], rightwards_mps, leftwards_mps) * (step_s * afloat[:, None])
            if self.shore:
                places_m, stranded = self.shore.advance(places_m, moves_m)
                afloat &= ~stranded
            else:
                places_m = places_m + moves_m
            goes_right ^= random.random(count) < -math.expm1(-JIBES_PER_HOUR * step_s / 3600)
            yield places_m

    def _velocities_mps(self, count: int, random: np.random.Generator) -> list[Floats]:
        """Of each object, when it goes to the right and when it goes to the left."""
        leeway = self.leeway
        wind = np.array([leeway.wind_east_mps, leeway.wind_north_mps])
        wind_mps = math.hypot(*wind)
        downwind = wind / (wind_mps or 1)
        to_right = np.array([downwind[1], -downwind[0]])

        slope, _, error = leeway.downwind
        scores = random.standard_normal(4 * count)
        down_scores = np.resize(scores[max(slope, 0) + error * scores * ERROR_IN_SLOPE >= 0], count)
        across_scores = random.standard_normal(count)
        down_mps, right_mps, left_mps = (
            ((slope + error * scores * ERROR_IN_SLOPE) * wind_mps + offset + error * scores * ERROR_IN_OFFSET) / 100
            for (slope, offset, error), scores in zip(
                leeway.regressions, (down_scores, across_scores, -across_scores), strict=True
            )
        )
        along_mps = random.normal(self.current_mps, self.current_error_mps, (count, 2)) + down_mps[:, None] * downwind
        return [along_mps + across_mps[:, None] * to_right for across_mps in (right_mps, left_mps)]


@dataclass(frozen=True)
class ForecastDrift:
    """Each target follows one of the forecast's tracks from where it starts, and keeps its last velocity after them."""

    forecast: Forecast

    def steps(self, starts_m: Floats, times_s: Iterable[float], random: np.random.Generator) -> Iterator[Floats]:
        known_s = np.array(self.forecast.times_s)
        tracks_m = read_table("tracks_m", self.forecast.tracks_m).reshape(-1, len(known_s), 2)
        members = np.resize(random.permutation(len(tracks_m)), len(starts_m))
        for time_s in times_s:
            after = int(np.clip(np.searchsorted(known_s, time_s), 1, len(known_s) - 1))
            share = max(time_s - known_s[after - 1], 0) / (known_s[after] - known_s[after - 1])
            yield starts_m + ((1 - share) * tracks_m[:, after - 1] + share * tracks_m[:, after])[members]
