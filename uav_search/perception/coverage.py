"""How well views cover the grid's cells, by the sensor model."""

import math

import numpy as np
from numpy.typing import NDArray

from uav_search.belief.lattice import Floats
from uav_search.belief.sensor import Chances, SensorModel
from uav_search.events.sweeps import Optics
from uav_search.geo.grid import Grid

MAX_PATCHES = 16  # along a cell's side
PATCHES_ACROSS_VIEW = 64  # at least, where cells are small


class CellCoverage:
    """Samples each cell at the centres of a square of patches."""

    def __init__(self, grid: Grid, model: SensorModel, reach_m: float) -> None:
        """`reach_m` is about how far from the vehicle the sensor sees."""
        self._grid = grid
        self._model = model
        wanted = PATCHES_ACROSS_VIEW * grid.cell_size_m / (2 * max(reach_m, 1.0))
        side = min(2 ** max(math.ceil(math.log2(wanted)), 0), MAX_PATCHES)
        within_m = (np.arange(side) + 0.5) * (grid.cell_size_m / side)
        self._within_m = np.stack(np.meshgrid(within_m, within_m), axis=-1).reshape(-1, 2)
        self.patches = side * side

    def of(self, optics: Optics, views: Floats) -> tuple[NDArray[np.intp], Chances]:
        """The cells near the views, n x 8, and for each view, cell and patch the share of `p_detect` that it has."""
        grid, lenses_m, orientations = self._grid, views[:, 1:4], views[:, 4:]
        corners = self._model.footprints(optics, lenses_m, orientations).reshape(-1, 2) / grid.cell_size_m
        bounds = np.clip([corners.min(axis=0), corners.max(axis=0) + 1], 0, (grid.cols, grid.rows)).astype(np.intp)
        cells = (np.arange(*bounds[:, 1])[:, None] * grid.cols + np.arange(*bounds[:, 0])).ravel()
        south_west_m = np.column_stack([cells % grid.cols, cells // grid.cols]) * grid.cell_size_m
        points_m = (south_west_m[:, None] + self._within_m).reshape(-1, 2)
        for_each_m = np.broadcast_to(points_m, (len(views), *points_m.shape))
        chances = self._model.detection_chance(optics, lenses_m, orientations, for_each_m)
        chances *= 1 - self._model.hidden_share(points_m)
        return cells, (chances / np.float32(optics.p_detect)).reshape(len(views), len(cells), self.patches)
