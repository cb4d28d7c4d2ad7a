"""Seeded rehearsals with random faults on planned sites: crashes, collisions, breaches, reserves and overrides."""

import math
import random
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from statistics import median

from msgspec.structs import replace

from benchmarks.flight_campaign import GUIDED, fly, random_fault, seeds_from_arguments
from benchmarks.flight_sites import planned_site
from uav_search.formats.settings_reader import read_settings
from uav_search.mission.simulation import FaultKind, SimulationSettings

# A rehearsal writes nothing in flight, and a gimbal cannot move the vehicle.
KINDS = [kind.value for kind in FaultKind if kind is not FaultKind.DISK_FULL and "gimbal" not in kind.value]
PLANNERS = ("c-exp3", "lawnmower", "adaptive")
SEEDS_A_SITE = 5


def rehearse(seed):
    """One to three faults, a quarter of them in every vehicle at once. In half the runs nobody ever steps in."""
    rng, site = random.Random(f"faults {seed}"), planned_site(seed // SEEDS_A_SITE)
    faults = [random_fault(rng, rng.choice(KINDS), len(site.names)) for _ in range(rng.randint(1, 3))]
    faults = [{**fault, "vehicle": None} if rng.random() < 0.25 else fault for fault in faults]
    for name in site.names:
        faults.append({"kind": "altitude-bias", "at_s": 0, "vehicle": name, "amount": rng.uniform(-4, 4)})
    wind_mps, wind_rad = rng.uniform(0, 7), rng.uniform(0, math.tau)
    simulation = {
        "wind_east_mps": wind_mps * math.cos(wind_rad),
        "wind_north_mps": wind_mps * math.sin(wind_rad),
        "battery": site.flight.battery_reserve + rng.uniform(0.18, 0.3),
        "targets": {"world": "still"},
        "faults": faults,
    }
    mission = replace(
        site,
        seed=seed,
        duration_s=rng.uniform(30, 60),
        planner=replace(site.planner, name=rng.choice(PLANNERS)),
        simulation=read_settings(SimulationSettings, simulation, Path()),
    )
    return mission, fly(mission, attended=rng.random() < 0.5)


def main():
    verdicts, totals = {}, Counter()
    with suppress(KeyboardInterrupt):  # Ctrl-C gives the figures so far
        for seed in seeds_from_arguments(__doc__):
            mission, verdict = rehearse(seed)
            verdicts[seed] = verdict
            totals.update(["Return" if each.returns else "Hold" for each in mission.site.failsafes.values()])
            totals.update([mission.planner.name])
            if GUIDED in dict(verdict.mishaps):
                print(f"seed {seed}: {verdict.mishaps}", flush=True)

    def report(label, failed):
        print(f"{label:<62} {len(failed):>4}   {f'seeds {sorted(failed)[:12]}' if failed else ''}")

    flights, released = sum(v.flown for v in verdicts.values()), sum(len(v.released) for v in verdicts.values())
    print(f"{len(verdicts)} rehearsals, {flights} flights, {released} of them let go at some time; {dict(totals)}")
    mishaps = defaultdict(
        set, {(GUIDED, kind): set() for kind in ("crash", "collision", "fence breach", "zone breach")}
    )
    for seed, verdict in verdicts.items():
        for mishap in verdict.mishaps:
            mishaps[mishap].add(seed)
    for (state, kind), failed in sorted(mishaps.items(), key=lambda entry: (entry[0][0] != GUIDED, entry[0])):
        report(f"{kind}, {state}", failed)
    report(
        "landings below the reserve where a return was possible", [s for s, v in verdicts.items() if v.below_reserve]
    )
    report("overrides of a pilot or a failsafe", [seed for seed, verdict in verdicts.items() if verdict.overrides])
    report("runs that never ended", [seed for seed, verdict in verdicts.items() if verdict.unfinished])
    print(f"closest two guided vehicles: {min(verdict.closest_m for verdict in verdicts.values()):.1f} m")
    drifts_m = [metres for verdict in verdicts.values() for metres in verdict.drifts_m.values()]
    if drifts_m:
        print(f"{len(drifts_m)} drifts with no position: median {median(drifts_m):.0f} m, most {max(drifts_m):.0f} m")


if __name__ == "__main__":
    main()
