"""How far from the planning point a lost person is, by the kind of person and country and the time missing.

A subject walks away at a pace V until they are as far as they will get, D. After a time t their distance is
min(D, V t), so

    P(distance <= r) = 1 - (1 - P(D <= r)) * (1 - P(V <= r / t))

and the chance that they are still walking is P(D > V t). log D is normal, or piecewise so through a team's own rings.
V is assumed to be even between a quarter of the subject's top speed and all of it.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from uav_search.belief.lattice import Floats

RING_SHARES = (0.25, 0.5, 0.75, 0.95)
SLOWEST_SHARE = 0.25
COUNTRIES = ("temperate-flat", "temperate-mountains", "dry-flat", "dry-mountains", "urban")

# The mean and standard deviation of log(km) from the planning point to the find, in the order of `COUNTRIES`. They are
# the MapScore project's fits to the International Search and Rescue Incident Database (github.com/ctwardy/mapscore,
# arc-models/lognorm_params.csv). Its "else" stands for temperate flat country, and for towns where it has no fit.
LOG_KM = {
    "hiker": ((0.588, 1.207), (0.962, 1.258), (0.903, 1.113), (1.233, 1.074), (0.588, 1.207)),
    "dementia": ((-0.031, 1.619), (-0.313, 1.512), (0.435, 1.484), (0.536, 0.958), (-0.159, 1.652)),
    "child-1-3": ((-0.012, 1.379), (-0.316, 1.375), (0.024, 1.116), (0.024, 1.116), (-1.298, 1.778)),
    "child-4-6": ((-0.033, 1.527), (-0.365, 1.071), (0.383, 1.115), (0.383, 1.115), (-1.008, 2.225)),
    "child-7-9": ((0.251, 1.211), (0.353, 1.319), (0.077, 1.870), (0.077, 1.870), (-1.420, 2.279)),
    "child-10-12": ((0.294, 1.261), (0.626, 1.060), (1.128, 1.081), (1.128, 1.081), (0.052, 1.053)),
    "child-13-15": ((0.438, 1.334), (1.135, 1.207), (0.843, 1.614), (0.843, 1.614), (-0.833, 1.995)),
}
# Assumed. An adult's is the 5 km/h of Naismith's rule.
ADULT_MPS = 1.4
TOP_SPEEDS_MPS = {"dementia": 1.0, "child-1-3": 0.5, "child-4-6": 0.8, "child-7-9": 1.0, "child-10-12": 1.2}

_RING_SCORES = np.array([NormalDist().inv_cdf(share) for share in RING_SHARES])
_SCORES = np.linspace(-6, 6, 1201)
_SHARES = np.array([NormalDist().cdf(score) for score in _SCORES])

Rings = tuple[float, float, float, float]


def published_rings_m(kind: str, country: str) -> Rings:
    mean, deviation = LOG_KM[kind][COUNTRIES.index(country)]
    return tuple((1000 * np.exp(mean + deviation * _RING_SCORES)).tolist())


@dataclass(frozen=True)
class LostPerson:
    found_within_m: Rings  # of past subjects, `RING_SHARES` were found this near
    speed_mps: float = ADULT_MPS
    missing_s: float = math.inf

    def share_within(self, distances_m: Floats) -> Floats:
        paces = np.asarray(distances_m) / (self.speed_mps * self.missing_s)
        slower = np.clip((paces - SLOWEST_SHARE) / (1 - SLOWEST_SHARE), 0, 1)
        return 1 - (1 - self._stops_within(distances_m)) * (1 - slower)

    @property
    def rings_m(self) -> Rings:
        """As limited by the time missing."""
        distances_m = np.geomspace(0.1, 1.01 * self.found_within_m[-1], 4000)
        near, median, far, farthest = np.interp(RING_SHARES, self.share_within(distances_m), distances_m).tolist()
        return near, median, far, farthest

    @property
    def walking(self) -> float:
        walked_m = np.linspace(SLOWEST_SHARE, 1, 100) * self.speed_mps * self.missing_s
        return float(1 - self._stops_within(walked_m).mean())

    def _stops_within(self, distances_m: Floats) -> Floats:
        logs = np.log(self.found_within_m)
        slopes = np.diff(logs) / np.diff(_RING_SCORES)
        inner, outer = (
            logs[0] + slopes[0] * (_SCORES[0] - _RING_SCORES[0]),
            logs[-1] + slopes[-1] * (_SCORES[-1] - _RING_SCORES[-1]),
        )
        scores = np.interp(
            np.log(np.maximum(distances_m, 1e-9)), [inner, *logs, outer], [_SCORES[0], *_RING_SCORES, _SCORES[-1]]
        )
        return np.interp(scores, _SCORES, _SHARES)
