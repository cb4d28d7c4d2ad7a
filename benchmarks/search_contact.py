"""The share of slots in contact: the adaptive planner against C-Exp3 and sweep-and-hold, on paired seeds."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.search_worlds import Band
from uav_search import Grid
from uav_search.formats.tracks import read_tracks
from uav_search.planning.adaptive import particle_motion
from uav_search.studies.comparison.intervals import mean_estimate
from uav_search.studies.episode import Scenario, run_episode
from uav_search.studies.papers.c_exp3_runs import GRID, GROUP, HOMES

FIRST_SEED = 70_000  # settings were chosen on seeds below 10,000
HOLD_SLOTS = (2, 4, 8, 16, 32, 64, 300)
TIMES_C_EXP3, TIMES_HOLD = 12, 2
SWITCH_TARGET = 0.9


def worlds(tracks):
    """By name. The first three are kinds that the settings were chosen on; the rest are held out."""
    square = {side: Grid(side, side) for side in range(6, 17)}
    cases = {
        "group, 6 x 6": Scenario(square[6], "group"),
        "switching, 11 x 11": Scenario(square[11], "switching"),
        "evader, 16 x 16": Scenario(square[16], "evader"),
        "band 0.7 from home, 8 x 8": Scenario(square[8], partial(Band, mean_distance=0.7)),
        "band 1.3 from home, 9 x 15": Scenario(Grid(9, 15), partial(Band, mean_distance=1.3)),
        "band 2 from home, 16 x 16": Scenario(square[16], partial(Band, mean_distance=2)),
        "band that jumps, 10 x 10": Scenario(square[10], partial(Band, mean_distance=1.3, jump_slots=100)),
        "band that evades, 10 x 10": Scenario(square[10], partial(Band, mean_distance=1.3, shy_slots=50)),
    }
    replays = (("hike_mojstrovka.gpx", 0, 12, 0.1), ("hike_korita.gpx", 2, 8, 0.15), ("bus_route14.csv", 9, 10, 0.3))
    for file, trip, side, speed in replays if tracks else ():
        options = {"track": read_tracks(tracks / file)[trip], "speed": speed}
        cases[f"{file} at {speed}, {side} x {side}"] = Scenario(square[side], "track", options)
    return cases


def shares(scenario, planner, seeds, **tuning):
    return np.array([run_episode(scenario, planner, seed, **tuning).contact_share for seed in seeds])


def percent(samples):
    return "{:.1%} ({:.1%} to {:.1%})".format(*mean_estimate(samples, 0, 1))


def geometric_ratio(ours, theirs):
    """Of worlds x seeds, with a 95% interval from resampling the seeds."""
    picks = np.random.default_rng(0).integers(ours.shape[1], size=(2000, ours.shape[1]))
    with np.errstate(divide="ignore"):
        resampled = np.log(ours[:, picks].mean(axis=2) / theirs[:, picks].mean(axis=2)).mean(axis=0)
        mean = np.log(ours.mean(axis=1) / theirs.mean(axis=1)).mean()
    return "{:.2f} ({:.2f} to {:.2f})".format(
        *np.exp([mean, *np.quantile(resampled, (0.025, 0.975), method="nearest")])
    )


def contact_table(tracks, seeds):
    print("| world | adaptive | C-Exp3 | sweep-and-hold | its wait | times C-Exp3 | times sweep-and-hold |")
    rows = []
    for name, scenario in worlds(tracks).items():
        holds = {slots: shares(scenario, "sweep-and-hold", seeds, hold_slots=slots) for slots in HOLD_SLOTS}
        wait = max(holds, key=lambda slots: holds[slots].mean())
        row = np.array([shares(scenario, "adaptive", seeds), shares(scenario, "c-exp3", seeds), holds[wait]])
        ratios = [geometric_ratio(row[:1], row[rival, None]) for rival in (1, 2)]
        print("|", " | ".join([name, *map(percent, row), str(wait), *ratios]), "|", flush=True)
        rows.append(row)
    for label, table in (("all", np.array(rows)), ("held-out", np.array(rows[3:]))):
        print(f"{label} worlds: {geometric_ratio(table[:, 0], table[:, 1])} times C-Exp3 (target: {TIMES_C_EXP3}),")
        print(f"  {geometric_ratio(table[:, 0], table[:, 2])} times sweep-and-hold (target: {TIMES_HOLD})")


def told_the_motion(seeds):
    """What learning costs: the same planner, with particles that all have the true speed, range and group."""
    for name, reach in (
        ("group, 6 x 6", 1.35),
        ("band 0.7 from home, 8 x 8", 0.7),
        ("band 1.3 from home, 9 x 15", 1.3),
    ):
        kind = np.array([[1, 0.3, reach, 0, 0, 0, 0, 0, 0, 1, 0, 0]])
        with patch.multiple(particle_motion, KINDS=kind, SPREADS=0 * particle_motion.SPREADS, CREEP=0):
            print(f"{name}, told the motion: {percent(shares(worlds(None)[name], 'adaptive', seeds))}", flush=True)


def after_the_switch(switch_slots, seeds):
    """The paper's Fig. 4: on 6 x 6 the home moves from its cell 10 to its cell 25, counted from 1."""
    old, new = (GRID.centre(home) for home in HOMES)
    options = GROUP | {"start": old, "next_home": new, "switch_slots": switch_slots}
    scenario = Scenario(GRID, "switching", options, slots=switch_slots + 200)
    settled = replace(scenario, world="group", world_options=GROUP | {"start": new})
    cells = settled.make_world(0).record(100_000)
    best = scenario.p_detect * max((cells == cell).any(axis=1).mean() for cell in range(GRID.size))
    ours = [run_episode(scenario, "adaptive", seed).seen[-100:].mean() / best for seed in seeds]
    print(
        "switch at slot {}, {} seeds: {:.0%} ({:.0%} to {:.0%})".format(switch_slots, len(seeds), *mean_estimate(ours)),
        f"of the new best cell's {best:.1%} in slots 100 to 200 after it (target: {SWITCH_TARGET:.0%})",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="5 seeds, and no long switch")
    parser.add_argument("--tracks", type=Path, help="a folder with the recorded tracks that the docs name")
    arguments = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + (5 if arguments.quick else 100))
    contact_table(arguments.tracks, seeds)
    told_the_motion(seeds)
    after_the_switch(300, seeds)
    if not arguments.quick:
        after_the_switch(40_000, seeds[:3])


if __name__ == "__main__":
    main()
