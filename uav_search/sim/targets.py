"""A mission's simulated targets, in metres and seconds."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uav_search.belief.clues import clue_map
from uav_search.belief.lattice import Lattice, cell_lattice
from uav_search.belief.scenarios import Scenarios
from uav_search.errors import InputError, SettingError
from uav_search.mission.mission import Mission
from uav_search.seeds import derive_seed
from uav_search.sim.worlds import WORLDS, make_world

# At the cell level members jump to new places each slot. Under a real sensor they have to walk there.
_SHUFFLE_SLOTS = 8


def _true_prior(mission: Mission) -> NDArray[np.float64] | None:
    """Where simulated targets start: the mission's map and its first clue are taken to be right."""
    site = mission.site
    if not site.clues:
        return site.prior
    return clue_map(cell_lattice(site.grid), site.clues[0], site.grid.open_mask if site.prior is None else site.prior)


def world_options(mission: Mission) -> dict[str, Any]:
    """The options of `make_world` that the mission's settings stand for."""
    settings, size_m, slot_s = mission.simulation.targets, mission.area.cell_size_m, mission.slot_s
    options: dict[str, Any] = {
        "count": settings.count,
        "prior": _true_prior(mission),
        "speed": settings.speed_mps and settings.speed_mps * slot_s / size_m,
        "spread": settings.spread_m and settings.spread_m / size_m,
        "shuffle_slots": _SHUFFLE_SLOTS,
        "roam": settings.roam_m and tuple(distance_m / size_m for distance_m in settings.roam_m),
        "switch_slots": settings.switch_s and max(1, round(settings.switch_s / slot_s)),
        "heading_deg": settings.heading_deg,
        "frame": None if settings.fit else mission.site.frame,
        "slot_s": slot_s,
    }
    for clue in mission.site.clues[:1] if settings.world == "drift" and settings.heading_deg is None else ():
        if drift_mps := math.hypot(clue.drift_east_mps, clue.drift_north_mps):
            options["heading_deg"] = math.degrees(math.atan2(clue.drift_east_mps, clue.drift_north_mps))
            options["speed"] = drift_mps * slot_s / size_m if settings.speed_mps is None else options["speed"]
    if settings.start:
        east_m, north_m = mission.site.locate(settings.start)
        if mission.site.grid.cell_at(east_m, north_m) is None:
            raise SettingError("simulation.targets.start", "it is outside the search area; move it inside")
        options["start"] = (east_m / size_m, north_m / size_m)
    if settings.file:
        from uav_search.formats.tracks import read_track

        try:
            options["track"] = read_track(settings.file, settings.trip)
            make_world("track", mission.site.grid, 0, track=options["track"], frame=options["frame"])
        except (InputError, OSError) as error:
            raise SettingError("simulation.targets.file", str(error)) from error
    taken = WORLDS[settings.world].defaults
    return {key: value for key, value in options.items() if key in taken and value is not None}


class Targets:
    """The same mission gives the same paths."""

    def __init__(self, mission: Mission) -> None:
        settings = mission.simulation.targets
        self._world = None if settings.follow_prior else _WorldTargets(mission)
        self._paths = []
        if settings.follow_prior:
            scenarios = Scenarios(mission, Lattice.over(mission.site.grid))
            self._paths = [
                scenarios.draw(derive_seed(mission.seed, "world", str(each))) for each in range(settings.count or 1)
            ]

    def positions_m(self, elapsed_s: float) -> list[tuple[float, float]]:
        """East and north of each target. In a world, a time before the slot last asked for gives that slot's start."""
        return self._world.positions_m(elapsed_s) if self._world else [path(elapsed_s) for path in self._paths]

    def note_vehicle(self, name: str, east_m: float, north_m: float) -> None:
        """Say where a vehicle is, for targets that evade."""
        if self._world:
            self._world.note_vehicle(name, east_m, north_m)


class _WorldTargets:
    """Moves a world's targets straight from each slot's places to the next."""

    def __init__(self, mission: Mission) -> None:
        self._grid = mission.site.grid
        self._slot_s = mission.slot_s
        name = mission.simulation.targets.world
        self._world = make_world(name, self._grid, derive_seed(mission.seed, "world"), **world_options(mission))
        self._vehicle_cells: dict[str, int | None] = {}
        self._slot = -1
        self._after_m = self._world_positions_m()
        self._advance()

    def positions_m(self, elapsed_s: float) -> list[tuple[float, float]]:
        slots = elapsed_s / self._slot_s
        while slots >= self._slot + 1:
            self._advance()
        share = max(0.0, slots - self._slot)
        return [
            (east_m + (next_east_m - east_m) * share, north_m + (next_north_m - north_m) * share)
            for (east_m, north_m), (next_east_m, next_north_m) in zip(self._before_m, self._after_m, strict=True)
        ]

    def note_vehicle(self, name: str, east_m: float, north_m: float) -> None:
        self._vehicle_cells[name] = self._grid.cell_at(east_m, north_m)

    def _advance(self) -> None:
        self._world.step([cell for cell in self._vehicle_cells.values() if cell is not None])
        self._before_m = self._after_m
        self._after_m = self._world_positions_m()
        self._slot += 1

    def _world_positions_m(self) -> list[tuple[float, float]]:
        size_m = self._grid.cell_size_m
        return [(east * size_m, north * size_m) for east, north in self._world.positions]
