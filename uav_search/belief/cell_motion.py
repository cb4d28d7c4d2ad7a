"""A motion model in the cells and slots of a cell planner."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from uav_search.belief.clues import check_clue, clue_map, clue_motion
from uav_search.belief.lattice import Floats, cell_lattice
from uav_search.events.search import Clue
from uav_search.geo.grid import Grid

# (share, times the stated drift): what floats rarely goes at just the speed that was reckoned.
_DRIFTS = ((0.3, 0.65), (0.4, 1.0), (0.3, 1.35))
_MAX_RATE = 0.2  # above this the explicit diffusion step rings
_MAX_SPEED = 4.0  # cells a slot


@dataclass
class CellMotion:
    """A random walk with drift, in cells and slots."""

    rate: float = 0.0  # the chance of a step to each of the four sides
    keeps_to_prior: bool = False  # it wanders, but stays as likely to be in each cell as the prior says
    extent: int = 0  # in `occupancy.EXTENTS`
    drift_east: float = 0.0
    drift_north: float = 0.0
    owed_east: float = 0.0  # drift is applied in whole cells, which does not blur the map
    owed_north: float = 0.0
    clue_id: str = ""  # of the clue that suggested it

    @property
    def leaving(self) -> float:
        """The rate at which a target leaves its cell."""
        return 4 * self.rate + abs(self.drift_east) + abs(self.drift_north)


def clue_maps(grid: Grid, clue: Clue, slot_s: float, prior: Floats) -> Iterator[tuple[CellMotion, Floats]]:
    """Each way the clue's target may be moving, with where it would be now. The maps together sum to 1."""
    check_clue(clue)
    walk, cells_a_slot = clue_motion(clue), slot_s / grid.cell_size_m
    # A target that keeps its course for about four slots spreads like a random walk of this rate.
    stray_mps = math.hypot(walk.speed_mps, 2 * walk.drift_error_mps)
    rate = min(min(stray_mps * cells_a_slot, 1) ** 2, _MAX_RATE)
    for share, scale in _DRIFTS if any(walk.drift_mps) else ((1.0, 0.0),):
        east_mps, north_mps = (scale * part for part in walk.drift_mps)
        scaled = replace(clue, drift_east_mps=east_mps, drift_north_mps=north_mps, drift_error_mps=walk.drift_error_mps)
        east, north = np.clip(np.multiply((east_mps, north_mps), cells_a_slot), -_MAX_SPEED, _MAX_SPEED).tolist()
        motion = CellMotion(rate, drift_east=east, drift_north=north, clue_id=clue.order_id)
        yield motion, share * clue_map(cell_lattice(grid), scaled, prior)
