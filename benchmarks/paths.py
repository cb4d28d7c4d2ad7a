"""Whole rehearsed sorties against the ceiling and the best survey, scored from the camera's true poses.

--maps takes probability maps as NumPy files of 60 x 60 cells of 60 m, such as the central discs of SAREnv's.
"""

import argparse
import time
from dataclasses import replace
from functools import cache, partial
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks.yardstick import CELL_M, DISC, PLACES, RADIUS_M, Sortie, bell, patch, position
from uav_search.studies.output import BLUE, ORANGE, figure
from uav_search.studies.sorties.flight import fly
from uav_search.studies.sorties.score import Poses, level_poses

MADE_UP = {"even patch": patch(-450 + 350j, 1100, 750, 25), "bell": bell(350 + 250j, 380)}
GIMBAL = {"height_m": 45.0, "camera": (("gimbal", {"max_rate_dps": 90}),), "range_m": 80.0}
CANOPY = 0.5
SWEEP_STARES_DEG, SWEEP_STARE_S, SWEEP_SWATH_M = (0, 35, 0, -35), 0.7, 120 / 0.9


def hillside():
    """A slope of about 19 degrees, with ridges and gullies."""
    side_m = (np.arange(80) - 39.5) * CELL_M
    east_m, north_m = np.meshgrid(side_m, side_m)
    return 1500 + 0.3 * east_m + 0.15 * north_m + 35 * np.sin(north_m / 260 + east_m / 700)


ZONES = "--no-fly-circle", position(420 - 80j), 140, "--no-fly-circle", position(-250 + 520j), 200
CONDITIONS = {
    "fixed camera that tilts": {"camera": ()},
    "60°, 50 m, 14 m/s": {"fov_deg": 60.0, "size_px": (1280, 720), "height_m": 50.0, "speed_mps": 14.0},
    "32°, 60 m, 7 m/s": {"fov_deg": 32.0, "height_m": 60.0, "speed_mps": 7.0},
    "75°, 100 m, 12 m/s": {"fov_deg": 75.0, "size_px": (1920, 1080), "height_m": 100.0, "speed_mps": 12.0},
    "8 m/s of wind": {"wind_mps": (-5.66, 5.66)},
    "hillside with zones": {"heights_m": hillside(), "options": ZONES},
}


def shares(values):
    return " / ".join(f"{100 * value:.1f}" for value in values)


@cache
def flown(sortie):
    mission, started_s = sortie.mission, time.process_time()
    return fly(mission), time.process_time() - started_s


@cache
def surveyed(sortie):
    """A camera that tilts with the airframe sees more than a level one, so its survey is rehearsed too."""
    poses = sortie.survey() if sortie.camera else fly(replace(sortie, planner="survey").mission)[0]
    return poses, sortie.found([poses])


def against_survey(sorties):
    print("| sortie | adaptive, % of the ceiling at 5 / 10 / 20 min | survey | ratio at 20 min | processor s |")
    rows = []
    for name, sortie in sorties.items():
        flights, processor_s = flown(sortie)
        rows.append([sortie.found(flights) / sortie.ceiling(), surveyed(sortie)[1] / sortie.ceiling()])
        ours, survey = rows[-1]
        print(f"| {name} | {shares(ours)} | {shares(survey)} | {ours[-1] / survey[-1]:.2f} | {processor_s:.1f} |")
    ours, survey = np.mean(rows, axis=0)
    print(f"| mean | {shares(ours)} | {shares(survey)} | {np.mean([a[-1] / b[-1] for a, b in rows]):.2f} | |")


def conditions(sorties):
    """The maps take turns, from the last."""
    chosen = zip(CONDITIONS.items(), cycle(reversed(sorties.items())))
    against_survey({f"{label}, {name}": replace(sortie, **changes) for (label, changes), (name, sortie) in chosen})


def fleets(sorties):
    print("| vehicles | messages lost | % of the joint ceiling on each map | mean |")
    for vehicles, loss in ((2, 1 / 3), (4, 1 / 3), (2, 0.0), (4, 0.0)):
        fleet = [replace(sortie, vehicles=vehicles, loss=loss) for sortie in sorties.values()]
        found = [(each.found(fly(each.mission)) / each.ceiling())[-1] for each in fleet]
        print(f"| {vehicles} | {loss:.0%} | {shares(found)} | {shares([np.mean(found)])} |")


def swept_side_to_side(sortie):
    """The best survey for lanes 120 m apart, with a camera that rolls to each side and is sharp at every stare."""
    return _rolling(sortie.survey(SWEEP_SWATH_M, _rolling))


def _rolling(poses):
    time_s = np.arange(0, poses.time_s[-1], SWEEP_STARE_S)
    position_m = np.column_stack([np.interp(time_s, poses.time_s, side) for side in poses.position_m.T])
    nose = -poses.axes[np.searchsorted(poses.time_s, time_s), :2, 1] @ [1, 1j]
    axes = level_poses(time_s, position_m, np.angle(nose)).axes
    roll_rad = np.radians(np.resize(SWEEP_STARES_DEG, len(time_s)))[:, None]
    right, sight = axes[..., 0].copy(), axes[..., 2].copy()
    axes[..., 0] = right * np.cos(roll_rad) - sight * np.sin(roll_rad)
    axes[..., 2] = right * np.sin(roll_rad) + sight * np.cos(roll_rad)
    return Poses(time_s, position_m, axes)


def through_trees(places_m, ranges_m, cosines):
    """The gap fraction of a canopy, by the Beer-Lambert law."""
    return (1 - CANOPY) ** (1 / cosines)


def gimbal(sorties, canopy=0.0):
    print("| map | adaptive, times the fixed camera's survey | side-to-side survey |")
    rows, shown = [], through_trees if canopy else None
    for name, sortie in sorties.items():
        steered = replace(sortie, **GIMBAL, canopy=canopy)
        survey = sortie.found([surveyed(sortie)[0]], shown=shown)[-1]
        both = fly(steered.mission), [swept_side_to_side(steered)]
        rows.append([steered.found(flights, shown=shown)[-1] / survey for flights in both])
        print(f"| {name} | {rows[-1][0]:.2f} | {rows[-1][1]:.2f} |")
    print("| mean | {:.2f} | {:.2f} |".format(*np.mean(rows, axis=0)))


def trails():
    """A made-up map for the picture: likeliest some way from the start, and along two trails."""
    along = np.linspace(-1, 1, 200)
    lines = (
        1700 * along + 1j * (250 + 260 * np.sin(4 * along)),
        1700j * along - 450 + 600 * along + 170 * np.sin(6 * along),
    )
    off_m = np.abs(PLACES[..., None] - np.concatenate(lines)).min(axis=-1)
    rings = np.exp(-(np.log(np.abs(PLACES) / 500) ** 2) / 3)
    return rings * (1 + 1.2 * np.exp(-(off_m**2) / (2 * 40**2))) * DISC


def draw(path):
    sortie = Sortie(trails())
    tracks = {"the best survey": (surveyed(sortie)[0], ORANGE), "adaptive": (flown(sortie)[0][0], BLUE)}
    places_km = {
        name: (poses.position_m[:, :2] @ [1, 1j] - sortie.middle) / 1000 for name, (poses, _) in tracks.items()
    }
    both = np.concatenate(list(places_km.values()))
    middle = complex(both.real.min() + both.real.max(), both.imag.min() + both.imag.max()) / 2
    half_km = max(np.ptp(both.real), np.ptp(both.imag)) / 2 + 0.12
    title = "One battery over a made-up map with two trails; darker ground is likelier"
    with figure(path, title, 1, 2, (8.4, 4.6), sharex=True, sharey=True) as panels:
        for axes, (name, (poses, colour)) in zip(panels[0], tracks.items(), strict=True):
            extent = np.array([-1, 1, -1, 1]) * RADIUS_M / 1000
            axes.imshow(sortie.weights, "Greys", origin="lower", extent=extent, vmax=1.25 * sortie.weights.max())
            axes.plot(places_km[name].real, places_km[name].imag, color=colour, lw=1.6)
            axes.plot(0, 0, "^", color="white", mec="black", ms=8)
            share = (sortie.found([poses]) / sortie.ceiling())[-1]
            axes.set(title=f"{name}: {share:.0%} of the ceiling", xlabel="km east")
            axes.set(xlim=middle.real + np.array([-1, 1]) * half_km, ylim=middle.imag + np.array([-1, 1]) * half_km)
            axes.grid(visible=False)
        panels[0, 0].set_ylabel("km north")


PARTS = {
    "yardstick": against_survey,
    "conditions": conditions,
    "fleets": fleets,
    "gimbal": gimbal,
    "forest": partial(gimbal, canopy=CANOPY),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--maps", nargs="+", type=Path, default=[], metavar="NPY")
    parser.add_argument("--only-maps", action="store_true", help="leave out the made-up ones")
    parser.add_argument("--picture", type=Path, metavar="PNG", help="only draw both paths over a made-up map")
    parser.add_argument("--quick", action="store_true", help="the yardstick alone")
    arguments = parser.parse_args()
    if arguments.picture:
        return draw(arguments.picture)
    maps = {path.stem: np.load(path) * DISC for path in arguments.maps} | ({} if arguments.only_maps else MADE_UP)
    sorties = {name: Sortie(weights.astype(float)) for name, weights in maps.items()}
    for part in ["yardstick"] if arguments.quick else arguments.parts:
        print(f"\n## {part}")
        PARTS[part](sorties)


if __name__ == "__main__":
    main()
