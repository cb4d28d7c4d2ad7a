"""How long vehicles are one above another, and how near a blind descent passes, with and without their beacons."""

import argparse
import math
import random
from itertools import combinations

import msgspec
import numpy as np

from uav_search.events.fleet import PeerBeacon
from uav_search.mission.mission import Mission
from uav_search.sim.rehearsal import STEPS_PER_S, Rehearsal

FIRST_SEED = 7000  # the rules were written on seeds below 10
APART_M, IN_COLUMN_M = 15.0, 4.0
SEARCH_S = 180.0
CASES = {
    "two over a still target": (2, "still", "adaptive", 0.0),
    "two following a group": (2, "group", "adaptive", 0.0),
    "two flying C-Exp3": (2, "group", "c-exp3", 0.0),
    "four over a still target, a third of packets lost": (4, "still", "adaptive", 1 / 3),
}


def rehearsal_of(seed, size, world, planner, loss, with_beacons, **simulation):
    settings = {
        "seed": seed,
        "duration_s": SEARCH_S,
        "vehicles": [{"name": f"uav{number + 1}"} for number in range(size)],
        "planner": {"name": planner},
        "simulation": {"targets": {"world": world}, "radio": {"loss": loss}, **simulation},
    }
    rehearsal = Rehearsal(msgspec.convert(settings, Mission))
    if not with_beacons:
        for vehicle in rehearsal.vehicles.values():
            vehicle.flight.consumes = tuple(kind for kind in vehicle.flight.consumes if kind is not PeerBeacon)
            vehicle._wire()
    return rehearsal


def pairs(rehearsal, until_s):
    """At each step, the true places of each pair that is in the air and outside its launch columns."""
    launches = rehearsal.mission.site.launch_points
    while rehearsal.now.mission_s < until_s and not rehearsal.over:
        rehearsal.step()
        places = {name: vehicle.aircraft.position_m for name, vehicle in rehearsal.vehicles.items()}
        away = [name for name, at in places.items() if at[2] > 0 and math.dist(at[:2], launches[name]) > IN_COLUMN_M]
        yield from (((a, b), places[a], places[b]) for a, b in combinations(away, 2))


def stacking(rehearsal):
    """The share of a pair's time that it is stacked, and the length of each spell."""
    spells, steps, count = [], {}, 0
    for pair, a, b in pairs(rehearsal, math.inf):
        count += 1
        if math.dist(a[:2], b[:2]) < APART_M:
            steps[pair] = steps.get(pair, 0) + 1
        elif pair in steps:
            spells.append(steps.pop(pair))
    spells += steps.values()
    return sum(spells) / count, [spell / STEPS_PER_S for spell in spells]


def blind_descent_m(seed, with_beacons):
    """The least distance once the upper of two has lost its position, at a random time and in a random wind."""
    rng = random.Random(seed)
    at_s, wind_mps, bearing = rng.uniform(25, 100), rng.uniform(0, 5) * (seed % 2), rng.uniform(0, math.tau)
    rehearsal = rehearsal_of(
        seed,
        2,
        ("still", "group")[seed // 2 % 2],
        "adaptive",
        (0.0, 1 / 3)[seed // 4 % 2],
        with_beacons,
        faults=[{"kind": "position-lost", "vehicle": "uav2", "at_s": at_s, "duration_s": 60}],
        wind_east_mps=wind_mps * math.cos(bearing),
        wind_north_mps=wind_mps * math.sin(bearing),
    )
    distances_m = (math.dist(a, b) for _, a, b in pairs(rehearsal, at_s + 30) if rehearsal.now.mission_s > at_s)
    return min(distances_m, default=math.inf)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a fifth of the seeds")
    count = 1 if parser.parse_args().quick else 5
    print("| fleet | beacons | time within 15 m | median spell | longest |")
    for label, case in CASES.items():
        for with_beacons in (False, True):
            flights = [stacking(rehearsal_of(FIRST_SEED + seed, *case, with_beacons)) for seed in range(count)]
            spells_s = [spell for _, spells in flights for spell in spells] or [0.0]
            share = np.mean([share for share, _ in flights])
            figures = f"{share:.1%} | {np.median(spells_s):.1f} s | {max(spells_s):.0f} s"
            print(f"| {label} | {'heard' if with_beacons else 'ignored'} | {figures} |", flush=True)
    for with_beacons in (False, True):
        least_m = np.array([blind_descent_m(FIRST_SEED + seed, with_beacons) for seed in range(8 * count)])
        print(
            f"blind descents with beacons {'heard' if with_beacons else 'ignored'}: {(least_m < 4).sum()} of "
            f"{len(least_m)} within 4 m; the nearest {least_m.min():.1f} m, the median {np.median(least_m):.1f} m",
            flush=True,
        )


if __name__ == "__main__":
    main()
