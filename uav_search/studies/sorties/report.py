"""`compare --flights`: each planner rehearses the mission, and is scored as the chance of a find against minutes."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from uav_search.belief.belief import Belief
from uav_search.belief.cover import gap_chance
from uav_search.belief.sensor import SensorModel, optics_of
from uav_search.geo.terrain import HeightField
from uav_search.mission.mission import Mission
from uav_search.planning.paths.scans import Scans
from uav_search.studies.output import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY, figure, heading, table, write_csv
from uav_search.studies.parallel import Workers
from uav_search.studies.sorties.flight import fly
from uav_search.studies.sorties.score import Camera, Floats, MovingTargets, StillTargets, ceiling, found_by

EVERY_S = 30.0
SHOWN_AT_S = (300.0, 600.0)
COLOURS = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY)


class Trial(NamedTuple):
    found: Floats  # by each time
    searched_s: float
    tracks_m: list[Floats]


def compare_flights(mission: Mission, planners: Sequence[str], seeds: range, workers: Workers, folder: Path) -> str:
    """Writes the curves, the table and the picture, and returns the table."""
    missions = [
        replace(mission, seed=seed, planner=replace(mission.planner, name=name, objective="find"))
        for name in planners
        for seed in seeds
    ]
    trials = workers.run([partial(_trial, each) for each in missions], "flights")
    count = math.ceil(max(trial.searched_s for trial in trials) / EVERY_S - 0.1) + 1
    times_s = _times_s(mission)[: max(count, 2)]
    found = np.reshape([trial.found[: len(times_s)] for trial in trials], (len(planners), len(seeds), -1))
    best = _ceiling(mission, times_s)
    curves = {**dict(zip(planners, found.mean(axis=1), strict=True)), "ceiling": best}
    write_csv(folder / "flights.csv", ["minutes", *curves], np.column_stack([times_s / 60, *curves.values()]).tolist())

    shown = [*(int(time_s / EVERY_S) for time_s in SHOWN_AT_S if time_s < times_s[-1]), len(times_s) - 1]
    header = ["planner", *(f"found by {times_s[index] / 60:g} min" for index in shown), "of the ceiling"]
    rows = [
        [name, *(f"{curve[index]:.1%}" for index in shown), f"{curve[-1] / max(best[-1], 1e-12):.0%}"]
        for name, curve in sorted(curves.items(), key=lambda item: -item[1][-1])
    ]
    title = f"{mission.name}: the mean of {len(seeds)} rehearsal{'s' * (len(seeds) > 1)} of each planner"
    text = f"{heading(title)}\n\n{table(header, rows)}\n"
    (folder / "flights.md").write_text(text, encoding="utf-8")
    _draw(folder / "flights.png", title, mission, times_s, curves, trials[:: len(seeds)])
    return text


def _times_s(mission: Mission) -> Floats:
    longest_s = min(mission.duration_s, mission.flight.endurance_s)
    return np.append(np.arange(0, longest_s, EVERY_S), longest_s)


def _trial(mission: Mission) -> Trial:
    flights, times_s = fly(mission), _times_s(mission)
    camera, shown = _sensor(mission)
    if mission.sensor.camera is None:  # its square is the same from any height
        for poses in flights:
            poses.position_m[:, 2] = 1.0
    ground = mission.site.ground if mission.sensor.camera else HeightField()
    found = sum(found_by(times_s, flights, camera, targets, ground, shown) for targets in _targets(mission, times_s))
    searched_s = max(poses.time_s.max(initial=0.0) for poses in flights)
    return Trial(np.asarray(found), searched_s, [poses.position_m[:, :2] for poses in flights])


def _sensor(mission: Mission) -> tuple[Camera, Callable[[Floats, Floats, Floats], Floats]]:
    optics, canopy = optics_of(mission, mission.names[0]), SensorModel(mission.site).canopy

    def shown(places_m: Floats, ranges_m: Floats, cosines: Floats) -> Floats:
        share = np.ones(len(ranges_m))
        if not optics.square_m:
            pixels, shares = np.transpose(optics.curve)
            share *= np.interp(optics.target_size_m * optics.focal_px / ranges_m, pixels, shares)
        if canopy:
            cosines = np.ones_like(cosines) if optics.square_m else cosines.clip(0.1)
            share *= gap_chance(canopy.closure(*places_m), cosines.astype(np.float32))
        return share

    if optics.square_m:
        return Camera(optics.square_m / 2, optics.square_m / 2, optics.p_detect), shown
    half_width, half_height = (size_px / 2 / optics.focal_px for size_px in (optics.width_px, optics.height_px))
    return Camera(half_width, half_height, optics.p_detect, optics.max_range_m), shown


def _targets(mission: Mission, times_s: Floats) -> list[StillTargets | MovingTargets]:
    """Where the mission says that a target which can be seen may be. This belief is told of no looks."""
    belief = Belief(mission, 0.0)
    lattice, start = belief.lattice, belief.particles(0.0)
    moving = np.flatnonzero(start.velocities_mps.any(axis=1))
    still = lattice.gather(np.delete(start.positions_m, moving, axis=0), np.delete(start.weights, moving))
    targets: list[StillTargets | MovingTargets] = []
    if still.any():
        targets.append(StillTargets(still, lattice.pixel_m, total=float(still.sum())))
    if len(moving):
        tracks_m = np.array([belief.particles(time_s).positions_m[moving].T for time_s in times_s])
        targets.append(MovingTargets(start.weights[moving], times_s, tracks_m))
    return targets


def _ceiling(mission: Mission, times_s: Floats) -> Floats:
    """For a target that moves, it is that of the map at the start, and so only a guide."""
    belief = Belief(mission, 0.0)
    strips = [Scans(mission, name).strip(steered=True) for name in mission.names]
    swath_m = sum(strip.width_m for strip in strips)
    # Pixels of half a swath, since finer ones would each hold a particle or none.
    moves = belief.particles(0.0).velocities_mps.any()
    lattice = belief.lattice.over(mission.site.grid, strips[0].width_m / 2) if moves else belief.lattice
    chance = belief.raster(0.0, lattice)
    if not chance.any():
        return np.zeros(len(times_s))
    targets = StillTargets(chance, lattice.pixel_m, total=float(chance.sum()))
    return ceiling(times_s * mission.flight.speed_mps * swath_m, targets, max(strip.p_detect for strip in strips))


def _draw(
    path: Path, title: str, mission: Mission, times_s: Floats, curves: dict[str, Floats], trials: list[Trial]
) -> None:
    belief = Belief(mission, 0.0)
    west_m, south_m, east_m, north_m = belief.lattice.bounds_m
    prior = belief.prior(0.0, belief.lattice.over(mission.site.grid, mission.site.grid.cell_size_m))
    cols = min(len(trials) + 1, 3)
    rows = math.ceil((len(trials) + 1) / cols)
    with figure(path, title, rows, cols, (4.5 * cols, 4.2 * rows)) as panels:
        chart, *maps = panels.flat
        for index, (name, curve) in enumerate(curves.items()):
            style = {"color": GREY, "ls": "--"} if name == "ceiling" else {"color": COLOURS[index % len(COLOURS)]}
            chart.plot(times_s / 60, 100 * curve, label=name, **style)
        chart.set(xlabel="minutes of search", ylabel="chance of a find, %", xlim=0, ylim=0)
        chart.legend()
        for index, (axes, name, trial) in enumerate(zip(maps, curves, trials, strict=False)):
            axes.imshow(prior, "Greys", origin="lower", extent=(west_m, east_m, south_m, north_m), vmax=2 * prior.max())
            for track_m in trial.tracks_m:
                axes.plot(*track_m.T, color=COLOURS[index % len(COLOURS)], lw=1)
            axes.set(title=name, xlabel="metres east", ylabel="metres north")
            axes.grid(visible=False)
        for axes in maps[len(trials) :]:
            axes.set_visible(False)
