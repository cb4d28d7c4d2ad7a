"""Perception: the detectors' speed, where finds land, and the core's cost."""

import argparse
import math
import random
import statistics
import sys
import time
import tracemalloc
from pathlib import Path

import cv2
import msgspec

from uav_search.events.sensing import Finds
from uav_search.events.vehicle import Pose
from uav_search.mission.mission import Mission
from uav_search.mission.sensor import CameraSettings
from uav_search.perception.camera.examiner import Examiner
from uav_search.perception.camera.lens import nominal_intrinsics
from uav_search.perception.fleet_finds import FleetFinds
from uav_search.sim.camera import SimulatedCamera
from uav_search.sim.rehearsal import Rehearsal

sys.path.append(str(Path(__file__).parents[1] / "test"))
from support.filming import BARREL, camera_mission, film_a_pass, hillside, misses_m
from support.sensing import LEVEL, Sortie, make_mission


def detector_speed(detector, width_px, height_px, repeats):
    """With thumbnails, from 50 m, where a target is 6 pixels in the small image."""
    camera = CameraSettings(detector=detector, width_px=width_px, height_px=height_px)
    film = SimulatedCamera(camera, nominal_intrinsics(camera, width_px, height_px))
    image = film.image(Pose(0.0, (0.0, 0.0, 50.0), (0.0, 0.0, 0.0), LEVEL), [(9 * k, 4 * k, 0) for k in range(-3, 4)])
    examiner = Examiner(camera)
    started = time.process_time()
    found = {len(examiner.examine(0.0, image, None, 50.0).boxes) for _ in range(repeats)}
    rate = repeats / (time.process_time() - started)
    print(f"{detector}, {width_px} x {height_px}: {rate:.0f} frames a second; found {found} of 7")


def placement(detector, passes):
    mission = camera_mission(hillside, detector=detector, tilt_deg=15, target_size_m=1.0)
    flown = [film_a_pass(mission, BARREL, seed) for seed in range(1000, 1000 + passes)]
    misses = [miss for targets_m, finds in flown for miss in misses_m(targets_m, finds)]
    inside = statistics.mean(miss_m <= find.error_radius_m for find, miss_m in misses)
    exact = [miss_m for seed in range(3) for _, miss_m in misses_m(*film_a_pass(mission, BARREL, seed, False))]
    print(
        f"{detector} chain: {len(misses)} finds of {6 * passes} targets, {inside:.1%} inside the error radius (target "
        f"90%); median radius {statistics.median(find.error_radius_m for find, _ in misses):.1f} m, median error "
        f"{statistics.median(miss_m for _, miss_m in misses):.1f} m; with an exact pose at most {max(exact):.2f} m"
    )


def find_counts(world, count, planner, seeds):
    counts = []
    for seed in range(100, 100 + seeds):
        targets = {"world": world, "count": count}
        settings = {"seed": seed, "duration_s": 600, "planner": {"name": planner}, "simulation": {"targets": targets}}
        counts.append(confident_finds(msgspec.convert(settings, Mission)))
    print(f"{count} {world}, {planner}: median {statistics.median(counts):g} finds, {min(counts)} to {max(counts)}")


def confident_finds(mission):
    fleet = FleetFinds()
    Rehearsal(mission, lambda vehicle, event, _: isinstance(event, Finds) and fleet.add(vehicle, event.finds)).run()
    return sum(find.confident for find in fleet.finds)


def wander(duration_s):
    """Perception, the simulated sensor and the harness, on a random walk over four targets that circle."""
    mission, draw = make_mission(6, 6), random.Random(1)
    sortie = Sortie(
        mission, lambda t: [(90 + 40 * math.cos(t / 16 + k / 3), 90 + 40 * math.sin(t / 16 + k / 3)) for k in range(4)]
    )
    while sortie.time_s < duration_s:
        sortie.visit(draw.choice(mission.site.grid.neighbours(sortie.cell)))
        sortie.events.clear()
    return sortie


def core_cost(duration_s):
    started = time.process_time()
    wander(duration_s)
    cost_ms = 1000 * (time.process_time() - started) / duration_s
    tracemalloc.start()
    sortie = wander(duration_s)
    held_kb = tracemalloc.get_traced_memory()[0] / 1000
    tracemalloc.stop()
    print(
        f"core and sensor, {sortie.time_s / 60:.0f} minutes: {cost_ms:.2f} ms a second (target 0.4), {held_kb:.0f} kB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    for detector in ("thermal", "colour"):
        detector_speed(detector, 640, 512, 20 if arguments.quick else 200)
        detector_speed(detector, 2048, 1600, 3 if arguments.quick else 30)
        placement(detector, 4 if arguments.quick else 60)
    for case in (
        ("group", 4, "adaptive"),
        ("group", 4, "c-exp3"),
        ("still", 8, "lawnmower"),
        ("wander", 1, "lawnmower"),
    ):
        find_counts(*case, seeds=1 if arguments.quick else 7)
    wander(60)  # loads the libraries for coordinates
    for duration_s in (144, 1440) if arguments.quick else (1440, 14_400):
        core_cost(duration_s)


if __name__ == "__main__":
    main()
