"""Calibration: whether the claimed chance of detection, what remains, and finds' confidences are what happens."""

import argparse
import math
import random
import sys
import time
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from uav_search.formats.mission_file import load_mission
from uav_search.mission.cover import write_canopy
from uav_search.mission.mission import Mission

sys.path.append(str(Path(__file__).parents[1] / "test"))
from support.searches import Search
from support.sensing import Survey, count_people, lanes

GROUND_A_TARGET_M2 = 1500.0  # targets seldom stand near enough to be taken for each other
FOUND_WITHIN_M = 2.0
PLANNERS = {"lawnmower": 12, "random": 6, "survey": 1, "adaptive": 1}  # those that plan paths cost far more time
ROOT = Path(__file__).parents[1]


def random_settings(draw, seed):
    side = draw.randint(4, 9)
    width_px = draw.choice((320, 640, 640, 1280))
    return {
        "seed": seed,
        "duration_s": draw.uniform(30, 130),
        "area": {"rows": side, "cols": side, "cell_size_m": 36.0},
        "vehicles": [{"name": f"uav{n + 1}"} for n in range(draw.choice((1, 1, 1, 2)))],
        "flight": {"height_m": draw.uniform(30, 100), "speed_mps": draw.uniform(6, 12), "climb_mps": 5.0},
        "planner": {"name": draw.choices(list(PLANNERS), list(PLANNERS.values()))[0], "objective": "find"},
        "sensor": {
            "p_detect": draw.uniform(0.5, 0.95),
            "camera": {
                "detector": draw.choice(("thermal", "colour")),
                "horizontal_fov_deg": draw.uniform(30, 75),
                "width_px": width_px,
                "height_px": round(width_px * draw.choice((0.5625, 0.75, 0.8))),
                "tilt_deg": draw.choice((0, draw.uniform(0, 40))),
                "stabilised": draw.random() < 0.3,
            },
        },
        "simulation": {"targets": {"world": "still"}, "wind_east_mps": draw.uniform(-4, 4)},
    }


def random_search(seed, gimbal):
    """Many targets, placed almost exactly, so that it is known which of them each find is."""
    draw = random.Random(seed)
    settings = random_settings(draw, seed)
    area, sensor = settings["area"], settings["sensor"]
    side_m = area["rows"] * area["cell_size_m"]
    settings["simulation"]["targets"]["count"] = round(side_m**2 / GROUND_A_TARGET_M2)
    sensor["position_error_m"], sensor["camera"]["pointing_error_deg"] = 0.2, 0.1
    if gimbal:
        sensor["camera"] |= {"gimbal": {"max_rate_dps": draw.choice((60, 90, 180))}, "tilt_deg": 0}
        settings["flight"]["height_m"], settings["planner"]["name"] = draw.uniform(30, 60), "adaptive"
    if draw.random() < 0.5:
        canopy = np.array([[draw.choice((0, draw.uniform(0.2, 0.9))) for _ in range(4)] for _ in range(4)])
        area["cover"] = {"west_m": 0, "south_m": 0, "spacing_m": side_m / 4, "canopy_tenths": write_canopy(canopy)}
    if draw.random() < 0.25:
        posts_m, slope = range(-200, 600, 40), draw.uniform(-0.1, 0.1)
        heights = [" ".join(f"{490 + slope * e + 3 * math.sin(n / 60):.1f}" for e in posts_m) for n in posts_m]
        area["terrain"] = {"west_m": -200, "south_m": -200, "spacing_m": 40, "heights_amsl_m": heights}
    return Search(msgspec.convert(settings, Mission), draw.choice((1, 1, 2, 3)))


def targets_found(search):
    """Each find stands for one target at most."""
    finds_m = [(find.east_m, find.north_m) for find in search.log.finds()]
    found = 0
    for target_m in search.targets_m:
        nearest_m = min(finds_m, key=lambda find_m, target_m=target_m: math.dist(find_m, target_m), default=None)
        if nearest_m and math.dist(nearest_m, target_m) <= FOUND_WITHIN_M:
            finds_m.remove(nearest_m)
            found += 1
    return found


def print_bands(rows, edges, counted):
    """Each row is a claim, a count of trials and a count of successes."""
    claims, trials, successes = np.array(rows, float).T
    bands = np.digitize(claims, edges[1:-1])
    named = [(f"{edges[band]:.0%} to {edges[band + 1]:.0%}", bands == band) for band in range(len(edges) - 1)]
    for name, within in (*named, ("all", bands >= 0)):
        if count := trials[within].sum():
            claimed, happened = (claims * trials)[within].sum() / count, successes[within].sum() / count
            margin = 1.96 * math.sqrt(claimed * (1 - claimed) / count)
            print(f"  {name:12} {within.sum():5} {counted}, {count:6.0f} trials: claimed {claimed:6.1%}, ", end="")
            print(f"happened {happened:6.1%} (chance alone: ±{margin:.1%})")


def detection(seeds, gimbal=False):
    print(f"chance of having found the target, {'with a gimbal' if gimbal else 'fixed cameras'}")
    searches = (random_search(seed, gimbal) for seed in seeds)
    rows = [(search.shares.detected, len(search.targets_m), targets_found(search)) for search in searches]
    print_bands(rows, (0, 0.2, 0.4, 0.6, 0.8, 1), "searches")


def remaining(seeds):
    """The scorer knows nothing of pixels, so the target is large enough to show well over the whole image."""
    errors = []
    for seed in seeds:
        draw = random.Random(seed)
        settings = random_settings(draw, seed)
        fixed = {"detector": "boxes", "target_size_m": 5, "stabilised": False, "tilt_deg": draw.choice((0, 0, 15))}
        settings["sensor"]["camera"] |= fixed | {"horizontal_fov_deg": draw.uniform(30, 60)}
        search = Search(msgspec.convert(settings, Mission), draw.choice((1, 2)))
        errors.append(100 * (search.shares.remaining - search.remaining_by_poses()))
    print(f"remaining, less a scorer of poses, {len(errors)} searches: mean {np.mean(errors):+.1f} points, ", end="")
    print(f"from {min(errors):+.1f} to {max(errors):+.1f}; {sum(abs(error) > 3 for error in errors)} beyond 3")


def confidence(seeds):
    """One target a search, with the default position errors. Perception and the sensor alone fly level lanes."""
    rows, inside = [], []
    for seed in seeds:
        draw = random.Random(seed)
        settings = random_settings(draw, seed)
        settings["area"] |= {"rows": 8, "cols": 8}
        settings["sensor"] |= {
            "p_false_alarm": draw.choice((0.005, 0.02, 0.05)),
            "decoy_share": draw.choice((0, 0.1, 0.3)),
        }
        height_m = draw.uniform(30, 70)
        survey = Survey(msgspec.convert(settings, Mission), height_m)
        survey.fly(lanes(288, 48) * draw.choice((1, 2)))
        [target_m] = survey.scene.truth(0.0).positions_m
        # Beyond the area there are no targets to find, though perception does not assume so.
        finds = [find for find in survey.finds() if 0 <= find.east_m <= 288 and 0 <= find.north_m <= 288]
        radii = [math.dist(target_m, (find.east_m, find.north_m)) / find.error_radius_m for find in finds]
        rows += [(find.confidence, 1, radius <= 1.6) for find, radius in zip(finds, radii, strict=True)]
        inside += [radius <= 1 for find, radius in zip(finds, radii, strict=True) if find.confident and radius <= 1.6]
    print(f"finds that are real, {len(seeds)} searches; {np.mean(inside):.1%} of those hold the target in their radius")
    print_bands(rows, (0, 0.1, 0.5, 0.85, 0.95, 1), "finds")


def one_person(count):
    runs = [
        *(("config/lost_person.yaml", seed) for seed in (2, 4, 6, 7, 8)),
        ("test/perception/cases/sea_drift.yaml", 2),
    ]
    for file, seed in runs[:count]:
        finds = Search(replace(load_mission(ROOT / file), seed=seed)).log.finds()
        confident = sum(find.confident for find in finds)
        print(f"{Path(file).name}, seed {seed}: {confident} confident finds, {count_people(finds)} with links joined")


def main():
    parts = {
        "detection": (detection, 500),
        "gimbal": (lambda seeds: detection(seeds, gimbal=True), 40),
        "remaining": (remaining, 30),
        "confidence": (confidence, 1500),
        "one-person": (lambda seeds: one_person(len(seeds)), 6),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="about a twentieth of the searches")
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--searches", type=int, help="for each part, in place of its own count")
    parser.add_argument("--first-seed", type=int, default=10_000)
    arguments = parser.parse_args()
    for name in arguments.only or parts:
        (run, count), started_s = parts[name], time.process_time()
        count = arguments.searches or (count // 20 + 1 if arguments.quick else count)
        run(range(arguments.first_seed, arguments.first_seed + count))
        print(f"  ({time.process_time() - started_s:.0f} s of processor time)", flush=True)


if __name__ == "__main__":
    main()
