"""What one, two and four batteries would be likely to find, without flying them.

The effort, sweep width times distance flown, is spent on the best ground first, second passes included (Koopman's
allocation). No path quite does that, so only a share of the effort counts.
"""

import math
from dataclasses import dataclass

import numpy as np

from uav_search.belief.belief import Belief
from uav_search.belief.lattice import Floats, Lattice, cell_lattice
from uav_search.mission.mission import Mission
from uav_search.planning.paths.advice import sweeping

BATTERIES = (1, 2, 4)
USEFUL_SHARE = 0.85  # of the effort; the rest goes on turns, overlap and ground crossed on the way
STEPS = 2  # in a battery, between which the target moves on
MOST_PASSES = 4  # in a step
CLOUD_PIXELS = 1500  # few enough that chance clumps of particles do not look like good ground


@dataclass(frozen=True)
class Prospects:
    outside: float  # the chance that the target is not in the area when the search starts
    found: dict[int, float]  # by the number of batteries for each vehicle


def search_s(mission: Mission) -> float:
    """On one battery, with no way to go to the area."""
    flight = mission.flight
    climb_s = flight.height_m / flight.climb_mps + flight.height_m / flight.descent_mps
    return max(min(mission.duration_s, flight.endurance_s * (1 - flight.battery_reserve) - climb_s), 0.0)


def fleet_swath(mission: Mission) -> tuple[float, float]:
    """The width that the vehicles usefully sweep between them, and the chance of detection in it."""
    swaths = [sweeping(mission, height_m) for height_m in mission.site.layers_m.values()]
    width_m = sum(each.swath_m for each in swaths)
    return USEFUL_SHARE * width_m, sum(each.swath_m * each.p_detect for each in swaths) / width_m


def flown_m(mission: Mission, away_m: float = 0.0) -> float:
    """In search on one battery, at `away_m` from the launch point."""
    return max(mission.flight.speed_mps * search_s(mission) - 2 * away_m, 0.0)


def prospects(mission: Mission) -> Prospects:
    belief, lattice = Belief(mission, 0.0), cell_lattice(mission.site.grid)
    if any(known.drifts or known.speed_mps for known in mission.prior.last_known):
        _, _, east_m, north_m = lattice.bounds_m
        pixel_m = math.sqrt(east_m * north_m / CLOUD_PIXELS)
        lattice = Lattice(0.0, 0.0, pixel_m, math.ceil(north_m / pixel_m), math.ceil(east_m / pixel_m))
    distances_m = np.linalg.norm(lattice.centres_m() - mission.site.launch_points[mission.names[0]], axis=-1)
    width_m, p_detect = fleet_swath(mission)
    gains = p_detect * (1 - p_detect) ** np.arange(MOST_PASSES)
    missed, found, total = np.ones(1), {}, 0.0
    for step in range(STEPS * max(BATTERIES)):
        places_m, _, weights = belief.particles((step + 0.5) / STEPS * search_s(mission), lattice)
        weights = weights * missed * belief.lattice.sample(belief.area, places_m)
        chances = lattice.gather(places_m, weights)
        away_m = float(distances_m[chances >= chances.max() / 4].min())
        passes = _allocate(
            np.multiply.outer(gains, chances), width_m * flown_m(mission, away_m) / STEPS / lattice.pixel_m**2
        )
        seen = lattice.sample(np.tensordot(gains, passes, 1), places_m)
        missed, total = missed * (1 - seen), total + float(weights @ seen)
        found[step // STEPS + 1] = total
    return Prospects(belief.shares(0.0).outside, {batteries: found[batteries] for batteries in BATTERIES})


def _allocate(gains: Floats, count: float) -> Floats:
    """How much of each pass to fly, so that the best `count` of them are flown."""
    flown = np.zeros(gains.size)
    best = np.argsort(gains, axis=None)[::-1][: math.ceil(count)]
    flown[best] = np.minimum(count - np.arange(len(best)), 1)
    return flown.reshape(gains.shape)
