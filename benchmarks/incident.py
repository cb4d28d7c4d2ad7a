"""The time to rebuild the belief from an incident log on disk, and to write the commander's files from it.

A sortie is four vehicles for 1,200 s each over 10 km², at 70 m and 10 m/s, on straight legs between random places. Each
gives a view a second of a 45 degree camera.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import numpy as np

from uav_search.belief.footprint import LOOKING_DOWN, product, turn
from uav_search.belief.sensor import optics_of
from uav_search.events.sweeps import Sweep
from uav_search.formats.incident.journal import Journal
from uav_search.formats.incident.log import IncidentLog
from uav_search.formats.incident.results import write_results
from uav_search.mission.mission import Mission

SIDE_M, SORTIE_S, SWAP_S, SPEED_MPS, VIEWS_A_SWEEP = 3200.0, 1200, 300, 10.0, 3
CLUE = {"place": {"east_m": 1600, "north_m": 1600}, "radius_m": 600, "age_s": 3600}
PRIORS = {"a map": {}, "a walker's clue": {"last_known": [CLUE | {"speed_mps": 0.3}]}}


def mission_with(prior):
    settings = {
        "area": {"rows": 80, "cols": 80, "cell_size_m": SIDE_M / 80},
        "vehicles": [{"name": f"uav{number}"} for number in range(1, 5)],
        "sensor": {"camera": {"horizontal_fov_deg": 45, "width_px": 640, "height_px": 512}},
        "prior": prior,
    }
    return msgspec.convert(settings, Mission)


def sweeps(mission, vehicle, start_s, random):
    corners = random.uniform(0, SIDE_M, (30, 2)) @ [1, 1j]
    along_m = np.concatenate([[0], np.cumsum(np.abs(np.diff(corners)))])
    places = np.interp(np.arange(SORTIE_S) * SPEED_MPS, along_m, corners)
    views = [
        (second % VIEWS_A_SWEEP, place.real, place.imag, 70.0, *product(turn(2, heading_rad), LOOKING_DOWN))
        for second, (place, heading_rad) in enumerate(zip(places.tolist(), np.angle(np.gradient(places)), strict=True))
    ]
    for first in range(0, SORTIE_S, VIEWS_A_SWEEP):
        some = tuple(views[first : first + VIEWS_A_SWEEP])
        yield Sweep(float(start_s + first), vehicle, start_s + first, optics_of(mission, vehicle), some)


def write_log(file, sorties):
    mission, random = mission_with({}), np.random.default_rng(sorties)
    log = IncidentLog(Journal(), mission, 0.0)
    for sortie in range(sorties):
        for vehicle in mission.names:
            for sweep in sweeps(mission, vehicle, sortie * (SORTIE_S + SWAP_S), random):
                log.add(vehicle, sweep, sweep.time_s)
    log.journal.save(file)


def read_log(file, prior):
    journal = Journal()
    journal.load(file)
    log = IncidentLog(journal, mission_with(prior), 0.0)
    log.open(0.0, simulated=True)
    return log


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out 100 sorties")
    print("| sorties | log | prior | read and rebuild | the same, with all the results |")
    for sorties in (1, 10) if parser.parse_args().quick else (1, 10, 100):
        with TemporaryDirectory() as scratch:
            write_log(file := Path(scratch, "incident.jsonl"), sorties)
            for name, prior in PRIORS.items():
                start_s = time.process_time()
                log = read_log(file, prior)
                log.belief().shares(log.last_s)
                rebuilt_s = time.process_time()
                write_results(Path(scratch), read_log(file, prior), log.last_s, simulated=True)
                times = f"{rebuilt_s - start_s:.2f} s | {time.process_time() - rebuilt_s:.2f} s"
                print(f"| {sorties} | {file.stat().st_size / 1e6:.1f} MB | {name} | {times} |", flush=True)


if __name__ == "__main__":
    main()
