"""A drifting target: `adaptive` against expanding squares that are carried along with the drift."""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import msgspec
import netCDF4
import numpy as np

from benchmarks.drawn_survey import flown
from benchmarks.yardstick import TIMES_S, Sortie, degrees, position
from uav_search.mission.area import Place
from uav_search.mission.targets import TargetSettings
from uav_search.studies.sorties.flight import fly
from uav_search.studies.sorties.score import MovingTargets

AGE_S, DRIFT_MPS, DRIFT_ERROR_MPS, RADIUS_M = 2400.0, 0.5, 0.08, 100.0
DRIFTS = (-1200 + 0j, 90), (0j, 200), (500 - 900j, 330)  # the datum, from the launch point, and the bearing
ISLAND = Path(__file__).parent.parent / "docs" / "examples" / "island.nc"
PARTICLES = 20_000
SPACINGS = (0.7, 0.8, 0.9, 1.0, 1.1, 1.2)  # in swaths


def out_of_the_way(mission):
    """A vehicle that found the simulated target would stay with it, and the score is for targets not yet found."""
    targets = TargetSettings(world="still", start=Place(east_m=1.0, north_m=1.0))
    return msgspec.structs.replace(mission, simulation=msgspec.structs.replace(mission.simulation, targets=targets))


def steady_drift(datum, bearing_deg, seed, stated=True):
    drift = DRIFT_MPS * np.exp(1j * np.radians(90 - bearing_deg))
    options = "--last-known", position(datum), "--radius", RADIUS_M, "--age", f"{AGE_S:.0f}s"
    options += "--drift", DRIFT_MPS, bearing_deg, *["--drift-error", DRIFT_ERROR_MPS] * stated
    sortie = Sortie(None, options=options, seed=seed)
    errors = np.random.default_rng(seed).normal(size=(2, PARTICLES, 2)) @ [1, 1j]
    times_s = np.array([0.0, TIMES_S[-1]])
    ages_s = AGE_S + climb_s(sortie) + times_s[:, None]
    places = sortie.middle + datum + errors[0] * RADIUS_M / 2 + (drift + DRIFT_ERROR_MPS * errors[1]) * ages_s
    return sortie, times_s, places


def climb_s(sortie):
    return 6 + sortie.height_m / sortie.mission.flight.climb_mps


def drawn_square(sortie, centre, drift, spacing, stops):
    """By ideal kinematics, about a centre that moves with the drift."""
    legs = np.arange(1, 120)
    shape = np.r_[0, np.cumsum(1j**legs * ((legs + 1) // 2))] * spacing * sortie.swaths_m[0]
    corners = np.r_[sortie.middle, centre + shape]
    for _ in range(3):
        arrivals_s = flown(sortie.mission, corners, stops)[1]
        corners = np.r_[
            sortie.middle, centre + shape + drift * np.interp(np.arange(1, 121), np.arange(len(arrivals_s)), arrivals_s)
        ]
    return flown(sortie.mission, corners, stops)[0]


def compare(name, sortie, times_s, places):
    targets = MovingTargets(
        np.full(places.shape[1], 1 / places.shape[1]), times_s, np.stack([places.real, places.imag], 1)
    )
    ours, square = (
        sortie.found(fly(out_of_the_way(replace(sortie, planner=planner).mission)), targets)[-1]
        for planner in ("adaptive", "expanding-square")
    )
    centre, drift = places[0].mean(), (places[-1] - places[0]).mean() / (times_s[-1] - times_s[0])
    drawn = sortie.found([drawn_square(sortie, centre, drift, 0.9, stops=True)], targets)[-1]
    best = max(sortie.found([drawn_square(sortie, centre, drift, each, stops=False)], targets)[-1] for each in SPACINGS)
    rivals = " | ".join(f"{rival:.1%} ({ours / rival:.3f})" for rival in (drawn, square, best))
    print(f"| {name} | {ours:.1%} | {rivals} |", flush=True)


def forecast(path, folder):
    """The planner gets half of an OpenDrift file's particles, moved into the disc. The other half are the targets."""
    with netCDF4.Dataset(path) as file:
        times_s = np.array(file["time"][:] - file["time"][0], float)
        latitudes, longitudes = (np.ma.filled(file[name][:].astype(float), np.nan) for name in ("lat", "lon"))
    places = 111_250 * (longitudes * np.cos(np.radians(np.nanmean(latitudes))) + 1j * latitudes)
    for step in range(1, len(times_s)):  # a stranded particle stays where it is
        places[:, step] = np.where(np.isnan(places[:, step]), places[:, step - 1], places[:, step])
    places -= places[:, np.searchsorted(times_s, AGE_S)].mean()
    with netCDF4.Dataset(folder / "half.nc", "w") as file:
        file.createDimension("trajectory", len(places[::2]))
        file.createDimension("time", len(times_s))
        file.createVariable("time", "f8", ("time",))[:] = times_s
        file["time"].setncatts({"standard_name": "time", "units": "seconds since 2026-05-03 10:00"})
        for name, values in zip(("latitude", "longitude"), degrees(places[::2]), strict=True):
            file.createVariable(name, "f8", ("trajectory", "time"))[:] = values
            file[name].standard_name = name
    sortie = Sortie(None, options=("--forecast", folder / "half.nc", "--age", f"{AGE_S:.0f}s"))
    # Each target stands for a small cloud, or the score would be coarse.
    offsets = np.random.default_rng(0).normal(0, 15, (10 * len(places[1::2]), 2)) @ [1, 1j]
    targets = sortie.middle + places[1::2].repeat(10, axis=0).T + offsets
    times_s -= AGE_S + climb_s(sortie)
    flight_s = np.linspace(0, TIMES_S[-1], 9)
    return sortie, flight_s, np.transpose([np.interp(flight_s, times_s, track) for track in targets.T])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one case")
    parser.add_argument("--forecast", type=Path, default=ISLAND, help="a file that OpenDrift wrote, or laid out alike")
    arguments = parser.parse_args()
    print("| case | adaptive | square with stops | expanding-square | square of the best spacing, no stops |")
    with tempfile.TemporaryDirectory() as folder:
        compare("round an island", *forecast(arguments.forecast, Path(folder)))
    for seed, (datum, bearing_deg) in enumerate([] if arguments.quick else DRIFTS):
        compare(f"towards {bearing_deg}°", *steady_drift(datum, bearing_deg, seed))
    if not arguments.quick:
        compare(f"towards {DRIFTS[1][1]}°, error not stated", *steady_drift(*DRIFTS[1], seed=1, stated=False))


if __name__ == "__main__":
    main()
