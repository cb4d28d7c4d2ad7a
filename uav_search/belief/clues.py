"""What a clue says about where the target is. Every belief, and the simulator's first draw, take it from here."""

import math
from zlib import crc32

import msgspec
import numpy as np
from msgspec.structs import replace

from uav_search.belief.lattice import Floats, Lattice
from uav_search.belief.motion import Passable, RandomWalk
from uav_search.errors import InputError
from uav_search.events.search import Clue
from uav_search.mission.mission import Mission

CLUE_SHARE = 0.8  # the chance that one of the clues is right. They share it equally, so their order does not count
DRIFT_ERROR_SHARE = 0.25  # of a drift's speed, along each axis, when the clue states no error
MISSION_CLUE = "mission-"  # begins the id of each clue in the mission file
LARGEST = 1e7


def mission_clues(mission: Mission) -> list[Clue]:
    """The mission file's clues. Each keeps its id for as long as its lines in the file stay the same."""
    return [
        replace(clue, order_id=f"{MISSION_CLUE}{crc32(msgspec.json.encode(known)):08x}")
        for clue, known in zip(mission.site.clues, mission.prior.last_known, strict=True)
    ]


def check_clue(clue: Clue) -> None:
    numbers = clue.east_m, clue.north_m, clue.drift_east_mps, clue.drift_north_mps
    if not all(abs(number) < LARGEST for number in numbers):
        raise InputError(f"a clue's place and drift must be finite numbers, not {numbers}")
    if not all(0 <= size < LARGEST for size in (clue.radius_m, clue.age_s, clue.speed_mps, clue.drift_error_mps or 0)):
        raise InputError("a clue's radius, age, speed and drift error must be 0 or more")


def clue_motion(clue: Clue, passable: Passable | None = None) -> RandomWalk:
    drift_mps = clue.drift_east_mps, clue.drift_north_mps
    error_mps = DRIFT_ERROR_SHARE * math.hypot(*drift_mps) if clue.drift_error_mps is None else clue.drift_error_mps
    return RandomWalk(clue.speed_mps, drift_mps, error_mps, passable)


def clue_sigma_m(clue: Clue) -> float:
    """Of the place where the target was seen, along each axis. The radius then holds 86% of the probability."""
    return clue.radius_m / 2


def clue_bell(clue: Clue, pixel_m: float) -> tuple[tuple[float, float], float]:
    """The middle and the standard deviation of where the target is now, never narrower than pixels can show."""
    middle_m = clue.east_m + clue.drift_east_mps * clue.age_s, clue.north_m + clue.drift_north_mps * clue.age_s
    return middle_m, math.hypot(clue_sigma_m(clue), clue_motion(clue).spread_m(clue.age_s), pixel_m / 4)


def clue_map(lattice: Lattice, clue: Clue, prior: Floats) -> Floats:
    """Summing to 1: where the target is now, given that it is on the lattice.

    For a still target that is the clue's bell times the prior. One that moves may be anywhere the prior is not 0.
    """
    (east_m, north_m), sigma_m = clue_bell(clue, lattice.pixel_m)
    squares = (lattice.northings_m[:, None] - north_m) ** 2 + (lattice.eastings_m - east_m) ** 2
    exponent = np.where(prior > 0, squares / (-2 * sigma_m**2), -np.inf)
    weights = np.exp(exponent - exponent.max()) * (1.0 if clue_motion(clue).moves else prior)
    return weights / weights.sum()
