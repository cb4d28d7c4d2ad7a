"""Follows a target that has been seen: a particle filter over its place, course, home and parameters."""

import math
from typing import Any

import numpy as np

from uav_search.belief import occupancy
from uav_search.belief.cell_filter import widened
from uav_search.belief.lattice import Floats, Indices, totals
from uav_search.belief.packing import pack, unpack
from uav_search.geo.grid import Grid
from uav_search.planning.adaptive.particle_motion import (
    EAST,
    EXTENT,
    NORTH,
    PARAMETERS,
    ROWS,
    STEP_EAST,
    STEP_NORTH,
    ParticleMotion,
    birth_side,
)

COUNT = 3000
_MIDDLE = (2 * occupancy.REACH + 1) ** 2 // 2
_STALE_SLOTS = 6.0  # a look this old says little about where a particle is now


class ParticleFilter:
    """Weighted particles. The weights sum to the chance that the target is one of them, and not in the `CellFilter`."""

    def __init__(self, grid: Grid, random: np.random.Generator) -> None:
        self._grid = grid
        self._random = random
        self._motion = ParticleMotion(grid, random)
        self.table: Floats = np.zeros((ROWS, COUNT), np.float32)
        self.weights: Floats = np.zeros(COUNT)
        self.learned = False  # the particles' parameters come from a real target
        self._in_cell: dict[int, Floats] = {}  # until the particles change: a fleet looks at the same few cells

    def step(self) -> None:
        total = self.weights.sum()
        if total**2 < 0.6 * COUNT * (self.weights @ self.weights):
            self._resample(self.table, self.weights)
        self._motion.step(self.table)
        self._in_cell.clear()

    def in_cells(self, cell: int, slots_ahead: float = 0.0) -> Floats:
        """Particles x 25: the chance that each has a member in each of the cells round this one, if it holds course."""
        rows, table = self._around(cell, slots_ahead)
        return table.take(rows, axis=0)

    def in_cell(self, cell: int, age_slots: float = 0.0) -> Floats:
        """The chance that each particle had a member in the cell. They move in whole slots, so ages are rounded."""
        age = round(min(age_slots, 10 * _STALE_SLOTS))
        if age:
            chance = self._chance(cell, -min(age, _STALE_SLOTS))
            trust = math.exp(-((age / _STALE_SLOTS) ** 2))
            return trust * chance + (1 - trust) * (chance @ self.weights) / self.weights.sum()
        if cell not in self._in_cell:
            self._in_cell[cell] = self._chance(cell, 0)
        return self._in_cell[cell]

    def missed_by(self, cells: list[int], p_detect: float) -> Floats:
        """The weights, less what looks at these cells will see."""
        weights = self.weights
        for cell in cells:
            weights = weights * (1 - min(p_detect, 0.99) * self.in_cell(cell))
        return weights

    def add(self, cell: int, mass: float, age_slots: float = 0.0) -> None:
        """Add the hypothesis of a target that was not being followed, and was seen in this cell."""
        total = mass + self.weights.sum()
        if mass * COUNT <= 2 * total:
            return
        row, col = divmod(cell, self._grid.cols)
        count = math.ceil(2 * COUNT * mass / total) + 50  # about half will be weighed out
        born = self._motion.draw(count, col + 0.5, row + 0.5, self.table[PARAMETERS] if self.learned else None)
        rows, table = occupancy.around(born[EAST], born[NORTH], born[EXTENT], row, col)
        weights = table[rows, _MIDDLE].astype(np.float64) * birth_side(born) ** 2
        for _ in range(round(min(age_slots, 10 * _STALE_SLOTS))):
            self._motion.step(born)
        self._resample(np.hstack([self.table, born]), np.concatenate([self.weights, weights * mass / weights.sum()]))

    def forecast(self, weights: Floats, count: int, slots: int) -> tuple[Floats, Floats]:
        """The places, as slots x 2 x count, and the extents of a sample of the particles."""
        sample = self.table.take(self._pick(weights, count), axis=1)
        return self._motion.forecast(sample, slots), sample[EXTENT]

    def centres(self, wide: bool | None = None) -> Floats:
        """Rows x cols: the chance of the target's centre in each cell."""
        grid = self._grid
        rows = np.clip(self.table[NORTH].astype(np.intp), 0, grid.rows - 1)
        cols = np.clip(self.table[EAST].astype(np.intp), 0, grid.cols - 1)
        weights = self.weights if wide is None else self.weights * ((self.table[EXTENT] >= occupancy.GROUP) == wide)
        return totals(rows * grid.cols + cols, weights, grid.size).reshape(grid.rows, grid.cols)

    def presence(self) -> Floats:
        """Rows x cols: the chance of a member in each cell."""
        return self.centres(wide=False) + widened(self.centres(wide=True), occupancy.GROUP)

    def state(self) -> dict[str, Any]:
        return {"table": pack(self.table), "weights": pack(self.weights), "learned": self.learned}

    def restore(self, state: dict[str, Any]) -> None:
        self.table = unpack(state["table"], self.table)
        self.weights = unpack(state["weights"], self.weights)
        self.learned = state["learned"]
        self._in_cell.clear()

    def _chance(self, cell: int, slots_ahead: float) -> Floats:
        rows, table = self._around(cell, slots_ahead)
        return table[rows, _MIDDLE].astype(np.float64)

    def _around(self, cell: int, slots_ahead: float) -> tuple[Indices, Floats]:
        place = self.table[:2] + slots_ahead * self.table[STEP_EAST : STEP_NORTH + 1] if slots_ahead else self.table
        return occupancy.around(place[EAST], place[NORTH], self.table[EXTENT], *divmod(cell, self._grid.cols))

    def _resample(self, table: Floats, weights: Floats) -> None:
        self.table = table.take(self._pick(weights, COUNT), axis=1)
        self.weights = np.full(COUNT, weights.sum() / COUNT)
        self._in_cell.clear()

    def _pick(self, weights: Floats, count: int) -> Indices:
        """Systematic sampling."""
        running = weights.cumsum()
        ends = (running * (count / running[-1]) + self._random.uniform(0.001, 0.999)).astype(np.intp)
        return np.bincount(ends, minlength=count)[:count].cumsum()
