"""The ways an unseen target may move, and those that a clue suggests."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from msgspec.structs import astuple

from uav_search.errors import InputError
from uav_search.events.search import Clue
from uav_search.geo.grid import Grid
from uav_search.planning.adaptive.arrays import Floats

# (share, times the stated drift): what floats rarely goes at just the speed that was reckoned.
_DRIFTS = ((0.3, 0.65), (0.4, 1.0), (0.3, 1.35))
_MAX_RATE = 0.2  # above this the explicit diffusion step rings
_MAX_SPEED = 4.0  # cells a slot
_FAR = 1e6  # cells


@dataclass
class Motion:
    """A random walk with drift, in cells and slots."""

    rate: float = 0.0  # the chance of a step to each of the four sides
    keeps_to_prior: bool = False  # it wanders, but stays as likely to be in each cell as the prior says
    extent: int = 0  # in `footprint.EXTENTS`
    drift_east: float = 0.0
    drift_north: float = 0.0
    owed_east: float = 0.0  # drift is applied in whole cells, which does not blur the map
    owed_north: float = 0.0

    @property
    def leaving(self) -> float:
        """The rate at which a target leaves its cell."""
        return 4 * self.rate + abs(self.drift_east) + abs(self.drift_north)


def clue_maps(grid: Grid, clue: Clue, slot_s: float) -> Iterator[tuple[Motion, Floats]]:
    """Each way the clue's target may be moving, with where it would be now. The maps together sum to 1."""
    if not all(math.isfinite(value) for value in astuple(clue) if isinstance(value, float)):
        raise InputError(f"a clue's numbers must all be finite: {clue}")
    size_m = grid.cell_size_m
    drift_mps = np.array([clue.drift_east_mps, clue.drift_north_mps])
    stray_mps = math.hypot(clue.speed_mps, math.hypot(*drift_mps) / 2)
    sigma = math.hypot(clue.radius_m, stray_mps * clue.age_s, size_m / 2) / size_m / 2
    # A walker that keeps its heading for about four slots spreads like a random walk of this rate.
    rate = min(min(stray_mps * slot_s / size_m, 1) ** 2, _MAX_RATE)
    rows, cols = np.indices((grid.rows, grid.cols)) + 0.5
    for share, scale in _DRIFTS if drift_mps.any() else ((1.0, 0.0),):
        place_m = (clue.east_m, clue.north_m) + scale * drift_mps * clue.age_s
        east, north = np.clip(place_m / size_m, -_FAR, _FAR)
        exponent = np.where(grid.open_mask, -((np.hypot(cols - east, rows - north) / sigma) ** 2) / 2, -np.inf)
        bell = np.exp(exponent - exponent.max())
        drift_east, drift_north = np.clip(scale * drift_mps * slot_s / size_m, -_MAX_SPEED, _MAX_SPEED).tolist()
        yield Motion(rate, drift_east=drift_east, drift_north=drift_north), share * bell / bell.sum()
